#include "core/exec/code.h"

#include <algorithm>
#include <cstring>

#include "core/ir/arithmetic.h"

namespace stepwell::exec {
namespace {

template <Op op, class T>
void operate(const Instruction& step, Frame& frame) {
  const T a = *frame.at<T>(step.operands[0]);
  if constexpr (is_unary(op)) {
    *frame.at<T>(step.result) = arithmetic::apply<op>(a);
  } else {
    const auto result = arithmetic::apply<op>(a, *frame.at<T>(step.operands[1]));
    *frame.at<std::remove_const_t<decltype(result)>>(step.result) = result;
  }
}

template <class To, class From>
void convert_one(const Instruction& step, Frame& frame) {
  *frame.at<To>(step.result) = arithmetic::convert<To>(*frame.at<From>(step.operands[0]));
}

template <class T>
void copy_one(const Instruction& step, Frame& frame) {
  std::memcpy(frame.at<std::byte>(step.result), frame.at<std::byte>(step.operands[0]), sizeof(T));
}

template <class T>
void select_one(const Instruction& step, Frame& frame) {
  *frame.at<T>(step.result) = *frame.at<T>(step.operands[*frame.at<bool>(step.operands[0]) ? 1 : 2]);
}

Operation find_operation(Op wanted, Type result, Type operand) {
  return with_native_type(operand, [&]<class T>(T) -> Operation {
    if (wanted == Op::Select) return select_one<T>;
    if (wanted == Op::Bitcast) return copy_one<T>;
    if (wanted == Op::Cast) {
      return with_native_type(result, []<class To>(To) -> Operation { return convert_one<To, T>; });
    }
    return arithmetic::with_op(wanted, []<Op op>(std::integral_constant<Op, op>) -> Operation {
      if constexpr (arithmetic::accepts<op, T>()) return operate<op, T>;
      return nullptr;
    });
  });
}

template <Op op, class T>
void update_atomically(std::byte* element, const std::byte* value) {
  const T operand = *reinterpret_cast<const T*>(value);
  T* target = reinterpret_cast<T*>(element);
  T seen;
  __atomic_load(target, &seen, __ATOMIC_RELAXED);
  for (bool done = false; !done;) {
    T combined = arithmetic::apply<op>(seen, operand);
    done = __atomic_compare_exchange(target, &seen, &combined, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  }
}

/// The value, for a use that is not its last.
Value borrowed(Value value) {
  value.temporary = false;
  return value;
}

int type_key(Type type) {
  return static_cast<int>(type.kind) << 7 | type.bits;
}

/// A slot only ever holds one type. Idle lanes compute on stale values, and integers read as floats are slow denormals.
int free_list_key(const Value& value, int pool) {
  return pool << 10 | type_key(value.type) << 1 | static_cast<int>(value.varying);
}

}  // namespace

AtomicUpdate find_atomic_update(Op op, Type type) {
  return with_native_type(type, [&]<class T>(T) {
    return arithmetic::with_op(op, [&]<Op known>(std::integral_constant<Op, known>) -> AtomicUpdate {
      if constexpr (is_atomic_op(known) && arithmetic::accepts<known, T>()) return update_atomically<known, T>;
      return nullptr;
    });
  });
}

Scalar Frame::get(const Value& value) const {
  return with_native_type(value.type, [&]<class T>(T) { return Scalar::from_native(value.type, *at<T>(value.slot)); });
}

void Frame::set(const Value& value, Scalar scalar) const {
  with_native_type(value.type, [&]<class T>(T) { *at<T>(value.slot) = scalar.as<T>(); });
}

void emit(Code& code, std::function<void(Frame&)> action) {
  code.push_back(
      {.run = [](const Instruction& step, Frame& frame) { step.action(frame); }, .action = std::move(action)});
}

void FrameLayout::prepare(Bytes& memory, Frame& frame) const {
  memory.reserve(bytes, "the program's variables");
  frame.slots = memory.data();
  for (const auto& [value, scalar] : constants) frame.set(value, scalar);
}

Value ExprCompiler::compile(const Expr& expr, Code& code) {
  if (expr->type.is_vector()) throw internal_error("a vector stands where a scalar must");
  switch (expr->op) {
    case Op::Const: return constant_value(expr->value);
    case Op::Var: return variable(expr->var);
    case Op::Load: return compile_load(expr, code);
    case Op::Shuffle: return compile_shuffle(expr, code);
    case Op::BlockIndex:
    case Op::ThreadIndex: return compile_position(expr);
    default: break;
  }
  std::vector<Value> operands = compile(expr->args, code);
  return compile_operation(expr->op, expr->type, operands, code);
}

std::vector<Value> ExprCompiler::compile(const std::vector<Expr>& exprs, Code& code) {
  std::vector<Value> values;
  values.reserve(exprs.size());
  for (const Expr& expr : exprs) values.push_back(compile(expr, code));
  return values;
}

std::vector<Value> ExprCompiler::compile_elements(const Expr& expr, Code& code) {
  if (!expr->type.is_vector()) return {compile(expr, code)};
  std::vector<Value> elements;
  switch (expr->op) {
    case Op::Load: return compile_vector_load(expr, code);
    case Op::Ramp:
    case Op::AlignedRamp: return compile_ramp(expr, code);
    case Op::Var:
      for (const Var& element : elements_of(expr->var)) elements.push_back(variable(element));
      return elements;
    case Op::Broadcast: {
      const Value value = compile(expr->args[0], code);
      elements.assign(expr->type.lanes - 1, borrowed(value));
      elements.push_back(value);
      return elements;
    }
    default: break;
  }
  std::vector<std::vector<Value>> vectors;
  for (const Expr& arg : expr->args) vectors.push_back(compile_elements(arg, code));
  for (int element = 0; element < expr->type.lanes; ++element) {
    std::vector<Value> operands(vectors.size());
    for (size_t i = 0; i < vectors.size(); ++i) operands[i] = vectors[i][element];
    elements.push_back(compile_operation(expr->op, expr->type.element(), operands, code));
  }
  return elements;
}

std::vector<Value> ExprCompiler::compile_ramp(const Expr& ramp, Code& code) {
  std::vector<Value> elements = {compile(ramp->args[0], code)};
  const Value stride = compile(ramp->op == Op::Ramp ? ramp->args[1] : 1, code);
  while (elements.size() < ramp->type.lanes) {
    std::vector<Value> operands = {borrowed(elements.back()), borrowed(stride)};
    elements.push_back(compile_operation(Op::Add, types::i32, operands, code));
  }
  release(stride);
  return elements;
}

std::vector<std::vector<Value>> ExprCompiler::compile_coordinates(Exprs indices, Code& code) {
  if (indices.size() != 1) return {compile(indices, code)};
  std::vector<std::vector<Value>> coordinates;
  for (const Value& index : compile_elements(indices[0], code)) coordinates.push_back({index});
  return coordinates;
}

std::vector<Value> ExprCompiler::compile_vector_load(const Expr& load, Code& /*code*/) {
  throw internal_error("{} cannot be read as a vector here", load->buffer.name());
}

Value ExprCompiler::compile_shuffle(const Expr& /*shuffle*/, Code& /*code*/) {
  throw internal_error("a shuffle is used outside a thread body");
}

Value ExprCompiler::compile_position(const Expr& /*index*/) {
  throw internal_error("a block or thread index is used outside a kernel");
}

Value ExprCompiler::fresh(Type type, bool varying, int pool) {
  Value value{0, type, varying, true};
  std::vector<Slot>& free = free_[free_list_key(value, pool)];
  if (!free.empty()) {
    value.slot = free.back();
    free.pop_back();
    return value;
  }
  // A cache line between rows of lanes keeps them from all falling into the same cache sets.
  constexpr size_t line = 64;
  const size_t start = varying ? (layout_.bytes + line - 1) / line * line + line : layout_.bytes;
  layout_.bytes = start + (varying ? size_t{most_lanes} * type.bytes() : sizeof(uint64_t));
  if (layout_.bytes > UINT32_MAX) throw over_memory_budget(layout_.bytes, "the program's variables", UINT32_MAX);
  value.slot = static_cast<Slot>(start);
  return value;
}

void ExprCompiler::release(const Value& value, int pool) {
  if (value.temporary) free_[free_list_key(value, pool)].push_back(value.slot);
}

void ExprCompiler::release(std::span<const Value> values) {
  for (const Value& value : values) release(value);
}

Value ExprCompiler::constant_value(Scalar scalar) {
  const auto [entry, is_new] = constants_.try_emplace({type_key(scalar.type), scalar.bits});
  if (is_new) {
    constexpr int never_reused = -1;
    entry->second = fresh(scalar.type, false, never_reused);
    entry->second.temporary = false;
    layout_.constants.emplace_back(entry->second, scalar);
  }
  return entry->second;
}

void ExprCompiler::bind(const Var& var, Value value) {
  value.temporary = false;
  variables_[var] = value;
}

Value ExprCompiler::bind(const Var& var) {
  const Value value = fresh(var.type());
  bind(var, value);
  return value;
}

std::vector<Var> ExprCompiler::elements_of(const Var& var) {
  if (!var.type().is_vector()) return {var};
  std::vector<Var>& elements = vectors_[var];
  while (elements.size() < var.type().lanes) elements.emplace_back(var.name(), var.type().element());
  return elements;
}

Value ExprCompiler::variable(const Var& var) {
  const auto found = variables_.find(var);
  if (found == variables_.end()) throw internal_error("{} is used where it has no value", var.name());
  return found->second;
}

Value ExprCompiler::compile_operation(Op op, Type type, std::vector<Value>& operands, Code& code) {
  return emit_operation(find_operation(op, type, operands.back().type), type, operands, code);
}

Value ExprCompiler::emit_operation(Operation operation, Type type, std::span<const Value> operands, Code& code) {
  if (operation == nullptr) throw internal_error("an operation is not defined for {}", to_string(operands[0].type));
  // Taken before the operands are released, so that the result overlaps none of them.
  const Value result = fresh(type, std::ranges::any_of(operands, &Value::varying));
  Instruction step{.run = operation, .result = result.slot};
  std::ranges::transform(operands, step.operands.begin(), &Value::slot);
  code.push_back(std::move(step));
  release(operands);
  return result;
}

}  // namespace stepwell::exec
