#pragma once

// Turns one function's operations into statements. Its parts are in importer.cpp (values and calls), arguments.cpp,
// memory.cpp, views.cpp, loops.cpp and launches.cpp.

#include <functional>
#include <set>
#include <span>

#include "core/frontend/mlir/integers.h"
#include "core/frontend/mlir/mlir.h"
#include "core/frontend/mlir/tree.h"

namespace stepwell::ml {

/// What a memref shows of a buffer. Its lists have the outermost dimension first, as in MLIR.
struct View {
  Buffer buffer;
  std::vector<Expr> sizes;
  /// From the view's subscripts to the buffer's.
  std::function<std::vector<Expr>(std::vector<Expr>)> locate;
  /// Where it lies among the buffer's elements. The offset is null if that is not known.
  Expr offset;
  std::vector<Expr> strides;
  std::vector<Expr> buffer_sizes;
  /// It is the buffer as declared.
  bool is_whole = true;
  /// It has all the buffer's elements, in their order.
  bool covers_buffer = true;
};

/// How the program uses a param, which tells what a sensible default is.
enum class Role { Unknown, LowerBound, Step, Dimension };

struct Imported {
  Program program;
  std::vector<Remark> remarks;
  struct ParamUse {
    Role role = Role::Unknown;
    bool is_set = false;
    /// The program is right for values up to this in size.
    int64_t limit = INT64_MAX;
  };
  /// One for each param.
  std::vector<ParamUse> uses;
  /// The lets that name what a combiner is given, by which lower-reductions finds it.
  std::unordered_set<Var> terms;
  /// The lets that a call is given or returns.
  std::unordered_set<Var> across_calls;
};

class Importer {
 public:
  Importer(const Module& module, const std::map<std::string, std::string>& values, const Cancellation& cancellation)
      : module_(module), given_(values), cancellation_(cancellation), meanings_(module.values.size()) {}

  Imported run();

 private:
  using Ids = std::span<const ValueId>;

  struct Meaning {
    Expr scalar;
    std::shared_ptr<const View> view;
  };
  /// One dimension of a loop operation.
  struct Dimension {
    ValueId index = 0;
    Expr lower;
    Expr upper;
    Expr step;
    std::shared_ptr<const LoopRequest> request;
  };
  /// A reduction's result so far and a new term, to their combination.
  using Combiner = std::function<Expr(const Expr&, const Expr&)>;
  struct Reduction {
    Expr initial;
    /// As `arith` spells it, if it is one operation.
    std::string name;
    Combiner combine;
  };
  /// The `gpu.launch` whose body is being read.
  struct OpenLaunch {
    Dim3 grid;
    Dim3 block;
    std::array<Var, 3> block_ids;
    std::array<Var, 3> thread_ids;
    Expr dynamic_bytes;
    Block shared;
    /// The bytes that buffers with an offset take.
    Expr arena_bytes;
    std::unordered_set<Var> inner;
    std::map<size_t, Meaning> globals;
    Meaning dynamic_arena;
  };

  // importer.cpp
  /// Returns the terminator.
  const Operation& read_region(const Region& region);
  void read_operation(const Operation& op);
  bool passes_over(const Operation& op);
  void check_types(const Operation& op) const;
  bool read_scalar(const Operation& op);
  bool read_affine_value(const Operation& op);
  void read_call(const Operation& op);
  void note_across_call(Ids ids);
  void read_inline(const Operation& op, const Region& region);
  void read_assertion(const Operation& op);
  std::vector<Expr> apply_map(const Attribute& map, Ids operands);
  Expr apply_affine(const AffineExpr& expr, std::span<const Expr> operands);
  Expr extremum(Op op, std::span<const Expr> values);
  Expr apply_named(std::string_view name, const Expr& a, const Expr& b, Type type);
  /// A list that has `dynamic` where the next of `operands` belongs.
  [[nodiscard]] std::vector<Expr> mixed_list(const Attribute& list, Ids operands) const;
  [[nodiscard]] Type type_of(ValueId id) const;
  [[nodiscard]] std::string name_of(ValueId id, const char* otherwise) const;
  [[nodiscard]] const Expr& scalar(ValueId id) const;
  [[nodiscard]] std::vector<Expr> scalars(Ids ids) const;
  /// Gives it a let unless it is a short index expression.
  void define(ValueId id, const Expr& value);
  /// Whether it reads memory, itself or through lets.
  [[nodiscard]] bool is_data(const Expr& value) const;
  Expr named(const std::string& name, const Expr& value, ConstantRange range);
  static Expr literal(Type type, const Attribute& value);
  Expr stored(const Expr& value, Type type);
  template <class Node>
  void emit(Node node) {
    out_->emplace_back(source_origin(where_), std::move(node));
  }
  Block collect(FunctionRef<void()> read);
  void note(std::string message) { result_.remarks.push_back({Severity::Note, std::move(message), where_}); }
  void warn(std::string message) { result_.remarks.push_back({Severity::Warning, std::move(message), where_}); }

  // arguments.cpp
  void declare_arguments(const Region& body);
  std::string external_name(const std::string& wanted);
  Var add_param(const std::string& name, const std::string& alias, Scalar value, Role role);
  void add_array(ValueId id, const std::string& name, const std::string& alias);
  [[nodiscard]] std::vector<Expr> declared_extents(const Value& value) const;
  void return_values(const Operation& terminator, Block& body);
  void settle_directions();
  void require_limits();
  [[nodiscard]] bool is_of_params(const Expr& value) const;
  void give_role(const Expr& value, Role role);
  /// In 32 bits, which the host checks before anything runs; null if it may need more and the host cannot tell.
  Expr checked_bound(const Expr& value);
  Expr size_of(const Expr& value);

  // memory.cpp
  bool read_memory(const Operation& op);
  [[nodiscard]] const View& view(ValueId id) const;
  static Meaning whole_view(const Buffer& buffer, const std::vector<Expr>& sizes, bool is_dense);
  Meaning allocate(const std::string& name, const ValueType& type, Type element, Ids dynamic_sizes, bool on_device);
  void read_access(const Operation& op);
  void read_atomic(const Operation& op);
  void read_global(const Operation& op);
  void read_copy(const Operation& op, const View& from, const View& to);
  void for_each_element(const View& over, FunctionRef<void(const std::vector<Expr>&)> body);
  static std::vector<Expr> subscripts(const View& of, const std::vector<Expr>& indices);

  // views.cpp
  bool read_view(const Operation& op);
  View subview(const Operation& op);
  View reinterpreted(const Operation& op);
  View expanded(const Operation& op);
  View collapsed(const Operation& op);

  // loops.cpp
  bool read_control(const Operation& op);
  void read_for(const Operation& op, const Dimension& dimension, Ids initial);
  void read_scf_parallel(const Operation& op);
  void read_affine_parallel(const Operation& op);
  void read_forall(const Operation& op);
  void read_parallel(const Operation& op, std::vector<Dimension> dimensions, const std::vector<Reduction>& reductions);
  LoopRequest request_of(const Attribute& mapping);
  Expr trip_count(const Dimension& loop);
  void emit_loops(std::span<const Dimension> dimensions, LoopKind kind, FunctionRef<void()> body);
  Var loop_var(const std::string& wanted, const char* suffix);
  void read_branches(const Operation& op, const std::vector<Expr>& conditions, std::span<const Region* const> regions);
  Buffer cell_for(ValueId id, const char* otherwise, bool is_reduction = false);
  Reduction reduction_of(const Region& region, ValueId result);
  Reduction named_reduction(const std::string& name, Type type);

  // launches.cpp
  bool read_gpu(const Operation& op);
  void read_launch(const Operation& op);
  GpuRegion closed_launch(const std::string& wanted, const Block& thread, const std::string& attributes);
  void read_shuffle(const Operation& op);
  void read_all_reduce(const Operation& op);
  View view_of_arena(const Operation& op);
  void share(Allocate allocate);
  [[nodiscard]] Expr thread_number() const;

  const Module& module_;
  const std::map<std::string, std::string>& given_;
  const Cancellation& cancellation_;
  Imported result_;
  Integers integers_;
  std::vector<Meaning> meanings_;
  Block* out_ = nullptr;
  /// What the host runs first: checks of the params, and the globals.
  Block checks_;
  Block prelude_;
  SourceRange where_;
  std::set<std::string> external_names_;
  std::set<std::string> loop_names_;
  std::set<std::string> launch_names_;
  std::map<size_t, Meaning> globals_;
  std::unordered_set<Buffer> on_device_;
  /// Arguments whose layout gives two elements one place.
  std::unordered_set<Buffer> overlapping_;
  /// The variables that come from memory.
  std::unordered_set<Var> data_;
  std::vector<size_t> open_calls_;
  std::optional<OpenLaunch> launch_;
  /// While reading a combiner, which must be one expression.
  bool inlines_all_ = false;
  int loop_depth_ = 0;
  int depth_ = 0;
  int64_t operations_ = 0;
};

/// A name that `.loop` text can hold.
std::string identifier(std::string name, const char* otherwise);
/// The first of `wanted`, `wanted_2`, … that is not yet taken.
std::string take_name(const std::string& wanted, std::set<std::string>& taken);
/// The subscripts of the element at this offset in a dense array.
std::vector<Expr> delinearised(Expr offset, const std::vector<Expr>& sizes);
/// The operands in one of the groups that `operandSegmentSizes` lists.
std::span<const ValueId> segment(const Operation& op, size_t group);
/// "x" for `#gpu<dim x>`, and for `#gpu.thread<x>`.
std::string last_word(const std::string& attribute);
/// The kinds of `memref.atomic_rmw` and `affine.parallel`, by the name of the operation in `arith`.
std::string atomic_kind_name(int64_t kind);
/// The atomic store that does what this operation of `arith` does, if there is one.
std::optional<Op> atomic_op_for(const std::string& name, Type type);
/// The attributes that belong to no dialect's definition of the operation, in MLIR's syntax.
std::string other_attributes(const Operation& op);

}  // namespace stepwell::ml
