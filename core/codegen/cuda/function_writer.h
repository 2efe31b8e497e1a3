#pragma once

#include <unordered_map>
#include <unordered_set>

#include "core/codegen/contraction.h"
#include "core/codegen/cuda/expressions.h"
#include "core/codegen/cuda/lines.h"
#include "core/support/function_ref.h"

namespace stepwell::codegen::cu {

/// What the launcher knows of a kernel, and the kernel's writer needs.
struct KernelUse {
  std::string function;
  /// Empty if the arena is dynamic shared memory.
  std::optional<int64_t> static_shared_bytes;
  bool is_launched = false;
  /// For each scalar, a value that no launch goes below, if one is known.
  std::vector<std::optional<int>> least_scalars;
};

/// What all the functions of one file share.
struct File {
  const Program& program;
  ExactFloats exact;
  Names names;
  Helpers helpers;
  std::unordered_map<std::string, KernelUse> kernels;
};

/// Writes one C++ function from statements. This class has what a kernel and the launcher share: lets, stores,
/// conditions and loops. C++ has no arithmetic on vectors, so those are written out lane by lane.
class FunctionWriter {
 public:
  FunctionWriter(const FunctionWriter&) = delete;
  FunctionWriter& operator=(const FunctionWriter&) = delete;
  virtual ~FunctionWriter() = default;

 protected:
  FunctionWriter(File& file, Side side, Prover prover);

  /// The statements that depend on the side: Allocate, Require, Barrier, Prefetch, Launch and Copy.
  virtual void write_special(const Stmt& stmt) = 0;
  /// An atomic store to a buffer in `common_`.
  virtual void write_atomic(Op op, const Expr& element, const Expr& value, Rounding rounding) = 0;
  /// Called before the lines of each statement.
  virtual void enter(const Stmt& /*stmt*/) {}

  void write_block(const Block& block);
  /// Writes `header {`, what `write_inside` writes in a scope of its own, and `}`.
  void write_braced(const std::string& header, FunctionRef<void()> write_inside);
  /// The line accounts for all the names used since the one before, so write nothing for a later line first.
  void line(std::string text, std::optional<Names::Id> declares = {});

  /// What ExprWriter can write, or `lanes_of` split. Parts that must be evaluated first get lines of their own.
  Expr prepare(const Expr& expr, Rounding rounding = Rounding::Exact, bool is_conditional = false);
  /// A new constant with this prepared value.
  Expr declare_constant(const std::string& name, const Expr& value, Rounding rounding = Rounding::Exact);
  /// The same, unless the value is as short as a name.
  Expr named(const std::string& name, const Expr& value, Rounding rounding = Rounding::Exact);
  /// Notes how the buffer's coordinates become offsets, and returns its extents.
  std::vector<Expr> declare_shape(const Buffer& buffer, const std::vector<Range>& shape);
  /// Declares an array whose elements are in the function's frame, or have the storage that `qualifiers` give them.
  void declare_array(const Buffer& buffer, int64_t elements, const std::string& qualifiers = {});
  void find_read_buffers(const Block& body);

  File& file_;
  Names& names_;
  Prover prover_;
  ExprWriter exprs_;
  std::vector<Line> lines_;
  SourceRange where_;
  /// Buffers that other threads can reach, and that can be accessed 16 bytes at a time.
  std::unordered_set<Buffer> common_;
  /// Buffers that may share bytes with one another.
  std::unordered_set<Buffer> overlapping_;
  /// Serial loops that nvcc is to unroll whole, if they are short enough.
  std::unordered_set<Var> unrolled_;

 private:
  /// The lanes that one wide access moves, in a variable such as a float4.
  struct Packet {
    Var whole;
    std::vector<Expr> lanes;
  };

  static bool is_as_short_as_a_name(const Expr& expr) {
    return expr->size <= 3 && !expr->has_load && !(expr->type.is_float() && expr->size > 1);
  }

  void write_stmt(const Stmt& stmt);
  void write_let(const Let& let);
  void declare(const Var& var, const Expr& value, Rounding rounding);
  void write_store(const Store& store);
  void write_element_store(const Store& store, const Expr& offset, const Expr& value, Rounding rounding);
  void write_if(const If& branch);
  void write_for(const For& loop);
  void write_produce(const Produce& produce);
  Expr offset_of(const Buffer& buffer, Exprs indices);

  // Vectors, in function_writer_vectors.cpp.
  Expr vector_of(std::vector<Expr> lanes);
  std::vector<Expr> lanes_of(const Expr& prepared);
  Expr prepare_ramp(const Expr& ramp);
  /// The first element of each packet at an aligned ramp.
  std::vector<Expr> packet_elements(const Buffer& buffer, const Expr& index);
  Expr load_packets(const Expr& load, const std::string& name);
  Expr declare_lanes(const std::string& name, const Expr& prepared, Rounding rounding);
  void write_vector_let(const Let& let, Rounding rounding);
  void write_vector_store(const Store& store, Rounding rounding);
  void store_packet(const Expr& element, Exprs lanes, Rounding rounding);
  [[nodiscard]] bool moves_packets(const Buffer& buffer, Exprs indices) const;
  [[nodiscard]] bool disturbs(const Store& store, const Expr& part) const;
  std::string packet_type(Type type);

  Side side_;
  int depth_ = 0;
  std::unordered_set<Buffer> read_;
  std::unordered_map<Buffer, std::vector<Range>> shapes_;
  std::unordered_map<Var, std::vector<Expr>> lanes_;
  /// By their first lanes.
  std::unordered_map<Var, Packet> packets_;
};

}  // namespace stepwell::codegen::cu
