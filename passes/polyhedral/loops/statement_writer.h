#pragma once

#include <functional>

#include "passes/polyhedral/loops/private_storage.h"

namespace stepwell::poly {

/// An element of some storage.
struct Element {
  Buffer buffer;
  /// In the IR's order.
  std::vector<Expr> indices;
};

/// Writes the loops of a subtree with isl, and sends each reference to its storage.
class StatementWriter {
 public:
  explicit StatementWriter(const State& state);

  /// Runs exactly these instances, given that `context` holds of the params.
  Block write(const Tree& tree, const isl::union_set& instances, const isl::set& context);
  /// Where an array itself keeps the element with these coordinates.
  [[nodiscard]] Element home_of(int array, const std::vector<Expr>& coordinates) const;
  /// The storage that `body` needs and does not declare: for a thread of this kernel, or with -1 for the whole region.
  [[nodiscard]] Block allocations_for(const Block& body, int kernel) const;

  /// Also has the loops outside, as they are bound.
  Parameters names;
  /// For the references that have been promoted: from coordinates to the element that holds their value.
  std::map<int, std::function<Element(const std::vector<Expr>&)>> promoted;

 private:
  void write_node(const isl::ast_node& node, const Tree& tree, Block& out);
  void write_loop(const isl::ast_node_for& loop, const Tree& tree, Block& out);
  void write_statement(const isl::ast_expr_op& call, Block& out);
  [[nodiscard]] Element element_for(const Buffer& placeholder, std::vector<Expr> indices) const;
  /// A reference under a condition that no instance meets has no storage here.
  [[nodiscard]] bool is_never_made(const Buffer& placeholder) const;
  [[nodiscard]] bool has_all_copies(int array) const;

  const Scop& scop_;
  std::vector<PrivateStorage> storage_;
  std::unordered_map<Buffer, int> references_;
};

}  // namespace stepwell::poly
