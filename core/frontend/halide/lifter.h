#pragma once

// The state of one lifting. Its parts are in arguments.cpp, expressions.cpp, statements.cpp and fused.cpp.

#include <unordered_map>

#include "core/frontend/halide/halide.h"
#include "core/frontend/halide/operations.h"
#include "core/frontend/halide/sizes.h"

namespace stepwell::halide {

/// Without what no name in `.loop` text may have.
std::string plain_name(std::string_view name);
bool is_block_loop(const Node& node);
/// The outermost block loops.
std::vector<const Node*> kernels_in(std::span<const Node> nodes);
/// 0, 1 or 2, by the end of a block or thread loop's name.
int axis_of(const Node& loop);

class Lifter {
 public:
  /// `unfused` is null unless the statement is fused.
  Lifter(const SourceFile& source, const std::vector<Node>* unfused, const HalideValues& values);

  LiftedStatement lift();

 private:
  /// A let that could not be lifted matters only once it is used.
  struct Binding {
    Lanes value;
    std::optional<Error> failure;
  };
  struct Storage {
    Buffer buffer;
    /// Added to each index; may be null.
    Expr offset;
  };
  /// Forgets the names that were bound during its life.
  class NameScope {
   public:
    explicit NameScope(Lifter& lifter) : lifter_(lifter), size_(lifter.bound_.size()) {}
    NameScope(const NameScope&) = delete;
    NameScope& operator=(const NameScope&) = delete;
    ~NameScope();

   private:
    Lifter& lifter_;
    size_t size_;
  };

  // arguments.cpp
  struct BufferArgument {
    std::string_view name;
    Type type;
    int dimensions = 0;
    bool is_output = false;
    SourceRange where;
  };
  void survey();
  void declare(const BufferArgument& argument);
  /// `what` is "min", "extent" or "stride".
  Expr field(std::string_view buffer, std::string_view what, int dimension);
  Expr free_stride(const BufferArgument& argument, int dimension);
  Var param(std::string_view name, Type type, SourceRange where);
  void note_required_bounds(const Node& query, Block& out);
  void settle_params();

  // expressions.cpp. Each appends to `out` what must run first; with none, it inlines every let.
  Lanes lanes_of(const Node& node, Block* out);
  Expr integer_of(const Node& node, Block* out);
  Lanes named(const Node& node);
  Lanes loaded(const Node& node, Block* out);
  Lanes called(const Node& node, Block* out);
  Lanes guarded(const Node& node, const Lanes& conditions, Type type, Block* out,
                FunctionRef<Expr(size_t lane, bool holds, Block&)> value);
  std::pair<Buffer, Lanes> element(const Node& access, Block* out);
  void bind(const Node& let, Block* out);
  void bind(std::string_view name, Binding binding);

  // statements.cpp
  void lift_block(const std::vector<Node>& nodes, Block& out);
  void lift_on_host(const Node& node, Block& out);
  void lift_statement(const Node& node, Block& out);
  void lift_let(const Node& node, Block& out);
  void lift_assertion(const Node& node, Block& out);
  void lift_condition(const Node& node, Block& out);
  void lift_allocation(const Node& node, Block& out);
  void lift_store(const Node& node, Block& out);
  void lift_loop(const Node& node, Block& out);
  Range range_of(const Node& loop);
  Expr size_of(const Node& allocation);

  // fused.cpp
  struct Fusion;
  void lift_fused_kernel(const Node& loop, Block& out);
  void lift_launch_level(std::span<const Node> nodes, Fusion& fusion, Block& out);
  void lift_thread_body(const Node& loop, Fusion& fusion, Block& out);
  void declare_members(Fusion& fusion, Block& out);

  std::vector<Node> statements_;
  const std::vector<Node>* unfused_;
  const HalideValues& values_;
  bool has_inclusive_loops_;
  LiftedStatement result_;

  std::vector<BufferArgument> arguments_;
  /// By names such as "in.extent.0".
  std::map<std::string, const Node*, std::less<>> constraints_;
  /// By the same names. A null one is being worked out.
  std::map<std::string, Expr> fields_;
  std::vector<FreeField> free_fields_;
  std::unordered_set<Var> pinned_;
  /// Every let of the text, for a constraint that uses one before it is reached.
  std::unordered_map<std::string_view, const Node*> lets_;
  bool is_in_constraint_ = false;

  std::unordered_map<std::string_view, std::vector<Binding>> names_;
  std::vector<std::string_view> bound_;
  std::unordered_map<std::string_view, Storage> buffers_;
  /// In a fused kernel: what each access to an arena is of.
  std::unordered_map<const Node*, Buffer> members_;
  std::vector<std::string> kernel_names_;
  bool is_in_kernel_ = false;
  bool is_atomic_ = false;
  int depth_ = 0;
};

}  // namespace stepwell::halide
