#pragma once

// A static control part: statements whose instances are the integer points of polyhedra, and the elements they touch.

#include <algorithm>

#include "core/frontend/c/c.h"
#include "passes/polyhedral/model/affine.h"

namespace stepwell::poly {

struct Loop {
  /// A dimension of its statements' domains.
  Var iterator;
  /// The variable of the source, and its value. A loop with a step counts its iterations instead.
  std::string name;
  Expr shown;
  bool is_descending = false;
  Origin origin;
  std::optional<IndependentLoop> independent;
};

struct Array {
  Buffer buffer;
  /// As isl knows it.
  std::string id;
  Origin origin;
  /// Of its storage, in C's order; null where it is open.
  std::vector<Expr> extents;
  /// For a flat array that is indexed as rows: the distance between neighbours in each dimension, ending in 1.
  std::vector<Expr> strides;
  /// Each iteration of these loops has a copy of its own. They are the leading coordinates of its elements.
  std::vector<int> private_loops;
  /// Those within its extents, as far as isl can tell.
  Late<isl::set> elements;
  /// Whether the generated code has to allocate it.
  bool is_local = false;
  /// Whether it may hold values when the region starts, and whether anything may read it afterwards.
  bool is_live_in = false;
  bool is_live_out = false;

  [[nodiscard]] const std::string& name() const { return buffer.name(); }
  [[nodiscard]] int rank() const {
    return static_cast<int>(private_loops.size() + std::max(extents.size(), strides.size()));
  }
};

/// One load or store in the text.
struct Reference {
  /// Stands for the array in the statement's body, so that each reference can be sent to storage of its own.
  Buffer placeholder;
  int array = 0;
  int statement = 0;
  bool is_write = false;
  /// Under a condition on data, so that it may not happen.
  bool is_conditional = false;
  /// For a write: the element surely has a new value afterwards.
  bool is_certain = false;
  /// The element's coordinates; null for one that is not affine, and so may be anything.
  std::vector<Expr> subscripts;
  /// From instances to elements.
  Late<isl::map> access;
  Origin origin;
  /// "A[i][k]".
  std::string text;

  [[nodiscard]] bool is_exact() const {
    return std::ranges::all_of(subscripts, [](const Expr& subscript) { return static_cast<bool>(subscript); });
  }
};

struct Statement {
  std::string name;
  /// Indices of the loops around it, outermost first.
  std::vector<int> loops;
  Late<isl::set> domain;
  Block body;
  Origin origin;
  std::string text;
  /// Indices, in the order in which they happen.
  std::vector<int> references;
};

struct Scop {
  Parameters parameters;
  /// The variables that change while the region runs.
  std::unordered_set<Var> inner;
  /// The values that are known of the others.
  Bindings values;
  std::vector<Loop> loops;
  std::vector<Array> arrays;
  std::vector<Reference> references;
  /// In the order of the text.
  std::vector<Statement> statements;
  /// What no iteration changes, and what the model assumes. It goes in front of the loops.
  Block preamble;

  [[nodiscard]] std::vector<Var> iterators_of(const Statement& statement) const;
  /// The statement with this tuple.
  [[nodiscard]] static int index_of(const std::string& tuple) { return std::stoi(tuple.substr(1)); }
  [[nodiscard]] std::vector<int> references_to(int array) const;
  /// Sets `access` from `subscripts`, on these instances.
  void set_access(Reference& reference, const isl::set& instances);
  void set_elements(Array& array, isl::ctx context);
  [[nodiscard]] isl::set present_sizes(isl::ctx context) const { return parameters.at_values(context, values); }
};

/// For what only `.loop` text can have. As when a budget runs out, the loops then stay as they were written.
Error beyond_the_model(std::string_view what);

/// A new origin, for a line that stands for the same thing in each snapshot that has it.
Origin made_for(const Origin& parent, const char* pass);

/// `region` is a run of the program's statements. Remarks go to `remarks`.
Scop build_scop(const Isl& isl, const Program& program, const Block& region,
                const std::vector<IndependentLoop>& independent, std::vector<Remark>& remarks);

/// Gives the references to a flat array their coordinates: `a[i*n + j]` is row i, column j, if j is below n.
/// On entry each has its offset as its one subscript, and its instances as the domain of its `access`.
void delinearise(Scop& scop, int array, std::vector<Remark>& remarks);

}  // namespace stepwell::poly
