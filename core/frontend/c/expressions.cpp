// Values and assignments. What C does in order, such as `a && b` or `x = y = z`, becomes statements.

#include <algorithm>

#include "core/frontend/c/indices.h"
#include "core/frontend/c/maths.h"
#include "core/frontend/c/translator.h"
#include "core/ir/traverse.h"

namespace stepwell::c {
namespace {

using Kind = Node::Kind;

/// Whether `expr` reads nothing but what `test` has read anyway.
bool reads_no_more(const Expr& expr, const Expr& test) {
  std::vector<Expr> safe;
  for_each_load(test, [&](const Expr& read) { safe.push_back(read); });
  bool is_safe = true;
  for_each_load(expr, [&](const Expr& read) {
    is_safe &= std::ranges::any_of(safe, [&](const Expr& other) { return equal(read, other); });
  });
  return is_safe;
}

Type number_type(const Node& node) {
  if (node.type->kind == CType::Kind::Number) return node.type->number;
  throw unsupported(node.where, "a value of the type " + node.type->spelling);
}

}  // namespace

Error unsupported(SourceRange where, const std::string& name) {
  return refusal(where, "{} is not supported in a loop nest", name)
      .help("a region may hold counted loops, if, and assignments to scalars and arrays, with arithmetic and math.h");
}

Expr selection(const Expr& test, const Expr& a, const Expr& b) {
  if (is_constant(b, 0) && b->type.is_bool()) return binary(Op::And, test, a);
  if (is_constant(a, 1) && a->type.is_bool()) return binary(Op::Or, test, b);
  if (test->op >= Op::Lt && test->op <= Op::Ge && a->type.is_integer()) {
    const bool is_less = test->op == Op::Lt || test->op == Op::Le;
    if (equal(test->args, {a, b})) return is_less ? min(a, b) : max(a, b);
    if (equal(test->args, {b, a})) return is_less ? max(a, b) : min(a, b);
  }
  return select(test, a, b);
}

Expr converted(Type type, const Expr& value) {
  if (value->op == Op::Const) return constant(convert(type, value->value));
  const bool is_of_bool = value->op == Op::Cast && value->args[0]->type.is_bool();
  return cast(type, is_of_bool ? value->args[0] : value);
}

Expr Translator::value(const Node& node) {
  switch (node.kind) {
    case Kind::Number: return constant(node.value);
    case Kind::Convert: {
      const Expr operand = value(node[0]);
      const Expr same = number_type(node) == types::i32 ? as_same_i32(operand, variables_) : Expr();
      return same && operand->type != types::i32 ? same : converted(number_type(node), operand);
    }
    case Kind::Unary: {
      if (node.op == Op::Not) return converted(types::i32, condition(node));
      const Expr operand = value(node[0]);
      return operand->op == Op::Const ? constant(apply(node.op, operand->value)) : unary(node.op, operand);
    }
    case Kind::Binary: {
      const Type type = number_type(node);
      if (type == types::f16) warn_of_half_precision(node);
      const Expr left = value(node[0]);
      return converted(type, binary_operation(node.op, left, value(node[1])));
    }
    case Kind::And:
    case Kind::Or: return converted(types::i32, condition(node));
    case Kind::Conditional:
      number_type(node);
      return choose(node, condition(node[0]), [&] { return value(node[1]); }, [&] { return value(node[2]); });
    case Kind::Assign:
    case Kind::Update: return assignment(node, true);
    case Kind::Comma: evaluate_for_effects(node[0]); return value(node[1]);
    case Kind::Call: return call(node);
    case Kind::List: return node.children.empty() ? converted(number_type(node), 0) : value(node[0]);
    case Kind::Address: throw unsupported(node.where, "an address as a number");
    default: return variables_.read(number_place(node));
  }
}

Expr Translator::condition(const Node& node) {
  const auto second = [&] { return condition(node[1]); };
  if (node.kind == Kind::And) return choose(node, condition(node[0]), second, [] { return boolean(false); });
  if (node.kind == Kind::Or) return choose(node, condition(node[0]), [] { return boolean(true); }, second);
  if (node.kind == Kind::Unary && node.op == Op::Not) return unary(Op::Not, condition(node[0]));
  const Expr number = value(node);
  const Expr truth = converted(types::boolean, number);
  const bool is_comparison = truth->op != Op::Cast;
  return is_comparison ? truth : binary_operation(Op::Ne, number, converted(number->type, 0));
}

void Translator::evaluate_for_effects(const Node& node) {
  if (node.kind == Kind::Assign || node.kind == Kind::Update) {
    assignment(node, false);
  } else if (node.kind == Kind::Comma) {
    for (const Node& part : node.children) evaluate_for_effects(part);
  } else if (node.kind != Kind::Name && node.kind != Kind::Empty && !clear_memory(node)) {
    value(node);
  }
}

Expr Translator::binary_operation(Op op, const Expr& left, const Expr& right) {
  const Expr& a = left;
  const Expr b = converted(left->type, right);
  if (a->type.is_signed() && (op == Op::Div || op == Op::Mod)) op = op == Op::Div ? Op::DivTrunc : Op::ModTrunc;
  if (a->op == Op::Const && b->op == Op::Const) return constant(apply(op, a->value, b->value));
  if (is_comparison(op) && a->type != types::i32) {
    const auto narrow = [&](const Expr& side) {
      const bool is_widened_int = side->op == Op::Cast && side->type == types::i64 && side->args[0]->type == types::i32;
      return is_widened_int ? side->args[0] : as_same_i32(side, variables_);
    };
    const Expr narrow_a = narrow(a);
    const Expr narrow_b = narrow(b);
    if (narrow_a && narrow_b) return binary(op, narrow_a, narrow_b);
  }
  return binary(op, a, b);
}

Expr Translator::call(const Node& node) {
  const auto is_number = [](const Node& part) { return part.type->kind == CType::Kind::Number; };
  std::vector<Expr> arguments;
  if (is_number(node) && std::ranges::all_of(node.children, is_number)) {
    for (const Node& argument : node.children) arguments.push_back(value(argument));
  }
  const Expr result = library_call(node.text, arguments);
  if (!result) throw unsupported(node.where, "a call to the function " + node.text);
  if (node.text == "fma" || node.text == "__builtin_fma") {
    result_.remarks.push_back(
        {Severity::Warning, "fma is taken as a product and a sum, so the simulator rounds twice", node.where});
  }
  return converted(node.type->number, result);
}

void Translator::warn_of_half_precision(const Node& node) {
  if (std::exchange(has_half_arithmetic_, true)) return;
  result_.remarks.push_back({Severity::Warning,
                             "each _Float16 operation is rounded, as on a GPU; a compiler for the CPU may keep a float "
                             "until the result is stored, and so differ in the last bit",
                             node.where});
}

Expr Translator::choose(const Node& node, const Expr& test, FunctionRef<Expr()> then, FunctionRef<Expr()> otherwise) {
  if (test->op == Op::Const) return is_constant(test, 1) ? then() : otherwise();
  Expr a;
  Expr b;
  const Variables::Known before = variables_.known;
  Block then_body = nested(node[1], [&] { a = then(); });
  variables_.known = before;
  Block else_body = nested(node.children.back(), [&] { b = otherwise(); });
  variables_.forget(assigned_in(node[1]));
  if (then_body.empty() && else_body.empty() && reads_no_more(a, test) && reads_no_more(b, test)) {
    return selection(test, a, b);
  }
  const Buffer choice("choice", a->type);
  emit(Allocate{choice});
  then_body.emplace_back(origin(), Store{choice, {}, a});
  else_body.emplace_back(origin(), Store{choice, {}, b});
  emit(If{test, std::move(then_body), std::move(else_body)});
  return load(choice, {});
}

Expr Translator::assignment(const Node& node, bool is_used) {
  if (node.type->kind != CType::Kind::Number && node.type->kind != CType::Kind::Other) {
    if (node.kind == Kind::Update) throw unsupported(node.where, "a pointer that is stepped");
    if (is_used) throw unsupported(node.where, "a chained assignment of " + node.type->spelling);
    assign_whole(written(node[0], place(node[0])), node[1]);
    return {};
  }
  Expr result = value(node[1]);
  const Place target = written(node[0], number_place(node[0]));
  const Type type = target.type->number;
  Expr old_value;
  if (node.kind == Kind::Update) {
    old_value = variables_.read(target);
    if (is_used && node.yields_old_value) old_value = variables_.named(target.name(), old_value, origin(), out_);
    result = binary_operation(node.op, converted(node.operation_type, old_value), result);
  }
  result = converted(type, result);
  if (is_used && !node.yields_old_value) result = variables_.named(target.name(), result, origin(), out_);
  variables_.write(target, result, origin(), out_);
  return node.yields_old_value ? old_value : result;
}

}  // namespace stepwell::c
