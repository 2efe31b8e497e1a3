#pragma once

// What the host evaluator, the simulator and the reference turn IR into before they run it: lists of instructions
// over typed slots, so that no type is tested and no name is looked up while running.
// A vector becomes one value for each of its elements. Here "lane" always means a simulated thread.

#include <bit>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/exec/meter.h"
#include "core/ir/expr.h"

namespace stepwell::exec {

/// The most threads that the simulator runs side by side.
constexpr int most_lanes = Architecture::threads_per_block;

constexpr int warp_size = Architecture::warp_size;
constexpr int warp_bits = std::countr_zero(unsigned{warp_size});

/// A byte offset in a frame.
using Slot = uint32_t;

struct Value {
  Slot slot = 0;
  Type type;
  /// One element for each lane, and not one for all.
  bool varying = false;
  /// Whether its slot is free again once it has been used.
  bool temporary = false;
};

struct Frame {
  template <class T>
  [[nodiscard]] T* at(Slot slot) const {
    return reinterpret_cast<T*>(slots + slot);
  }
  [[nodiscard]] int32_t& index(Slot slot) const { return *at<int32_t>(slot); }
  [[nodiscard]] Scalar get(const Value& value) const;
  void set(const Value& value, Scalar scalar) const;

  std::byte* slots = nullptr;
  /// The lanes that arithmetic on varying values must cover.
  int first_lane = 0;
  int end_lane = 1;
};

struct Instruction;
using Operation = void (*)(const Instruction&, Frame&);

struct Instruction {
  Operation run = nullptr;
  Slot result = 0;
  std::array<Slot, 3> operands = {};
  /// For everything but arithmetic.
  std::function<void(Frame&)> action;
};

using Code = std::vector<Instruction>;

void emit(Code& code, std::function<void(Frame&)> action);

inline void execute(const Code& code, Frame& frame) {
  for (const Instruction& instruction : code) instruction.run(instruction, frame);
}

/// Copies one element. A memcpy of a size that is not a constant would be a call.
inline void copy_element(std::byte* to, const std::byte* from, int bytes) {
  switch (bytes) {
    case 1: *to = *from; break;
    case 2: __builtin_memcpy(to, from, 2); break;
    case 4: __builtin_memcpy(to, from, 4); break;
    default: __builtin_memcpy(to, from, 8);
  }
}

/// Combines `value` into `element` in one step, even where other threads of this process do the same.
using AtomicUpdate = void (*)(std::byte* element, const std::byte* value);
AtomicUpdate find_atomic_update(Op op, Type type);

/// What a frame needs before code runs on it.
struct FrameLayout {
  /// Sizes `memory`, points `frame` at it, and writes the constants.
  void prepare(Bytes& memory, Frame& frame) const;

  size_t bytes = 0;
  std::vector<std::pair<Value, Scalar>> constants;
};

/// Compiles expressions and hands out slots. Each evaluator adds its own loads and statements.
class ExprCompiler {
 public:
  virtual ~ExprCompiler() = default;

  [[nodiscard]] const FrameLayout& layout() const { return layout_; }

 protected:
  /// Appends what computes the value to `code`. Pass the value to `release` after its last use.
  Value compile(const Expr& expr, Code& code);
  std::vector<Value> compile(const std::vector<Expr>& exprs, Code& code);
  /// One value for each element of a vector, or for a scalar. Use and release them in order: they may share a slot.
  std::vector<Value> compile_elements(const Expr& expr, Code& code);
  /// The coordinates of each element that an access moves.
  std::vector<std::vector<Value>> compile_coordinates(Exprs indices, Code& code);

  /// A temporary. Values from different pools never share a slot.
  Value fresh(Type type, bool varying = false, int pool = 0);
  void release(const Value& value, int pool = 0);
  void release(std::span<const Value> values);
  /// No value from now on shares a slot with an earlier one.
  void retire_slots() { free_.clear(); }
  Value constant_value(Scalar scalar);

  /// Names the value. Using the variable never frees it.
  void bind(const Var& var, Value value);
  /// Names a new slot.
  Value bind(const Var& var);
  /// The scalar variables that stand for a vector's elements; for a scalar, itself.
  std::vector<Var> elements_of(const Var& var);
  [[nodiscard]] bool is_bound(const Var& var) const { return variables_.contains(var) || vectors_.contains(var); }

  virtual Value variable(const Var& var);
  virtual Value compile_load(const Expr& load, Code& code) = 0;
  virtual std::vector<Value> compile_vector_load(const Expr& load, Code& code);
  virtual Value compile_shuffle(const Expr& shuffle, Code& code);
  /// A block or thread index.
  virtual Value compile_position(const Expr& index);
  /// Unary and binary operations, casts and selects, with a result of `type`. This one is for operands that do not
  /// vary.
  virtual Value compile_operation(Op op, Type type, std::vector<Value>& operands, Code& code);
  /// Appends an instruction with a new result, and releases its operands.
  Value emit_operation(Operation operation, Type type, std::span<const Value> operands, Code& code);

 private:
  std::vector<Value> compile_ramp(const Expr& ramp, Code& code);

  FrameLayout layout_;
  std::unordered_map<Var, std::vector<Var>> vectors_;
  std::unordered_map<Var, Value> variables_;
  std::map<std::pair<int, uint64_t>, Value> constants_;
  std::unordered_map<int, std::vector<Slot>> free_;
};

}  // namespace stepwell::exec
