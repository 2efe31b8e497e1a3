#include "api/access.h"
#include "core/analysis/simplify.h"
#include "core/ir/printer.h"
#include "core/ir/traverse.h"

namespace stepwell::api {
namespace {

Type type_named(std::string_view name) {
  if (const std::optional<Type> type = parse_type(name)) return *type;
  throw misuse("there is no type '{}'", name);
}

/// "-" is two operations, which the number of operands tells apart.
Op op_named(std::string_view name, size_t operands) {
  std::optional<Op> op = operands == 1 ? find_prefix_op(name) : find_infix_op(name);
  if (!op) op = find_called_op(name);
  if (op && operands == (is_unary(*op) ? 1 : 2)) return *op;
  throw misuse("there is no operation '{}' with {} operands", name, operands);
}

void check_same_type(std::string_view operation, const Expr& a, const Expr& b) {
  if (inner(a)->type == inner(b)->type) return;
  throw misuse("'{}' needs operands of one type, but {} is {} and {} is {}", operation, a.text(), a.type(), b.text(),
               b.type());
}

}  // namespace

Var::Var(std::string name, std::string_view type) : Var(outer(stepwell::Var(std::move(name), type_named(type)))) {}
std::string Var::name() const {
  return inner(*this).name();
}
std::string Var::type() const {
  return to_string(inner(*this).type());
}
bool Var::operator==(const Var& other) const {
  return inner(*this) == inner(other);
}

Buffer::Buffer(std::string name, std::string_view element_type)
    : Buffer(outer(stepwell::Buffer(std::move(name), type_named(element_type)))) {}
std::string Buffer::name() const {
  return inner(*this).name();
}
std::string Buffer::element_type() const {
  return to_string(inner(*this).type());
}
bool Buffer::operator==(const Buffer& other) const {
  return inner(*this) == inner(other);
}

Expr Expr::of_text(const std::string& integer) {
  return constant("i32", integer);
}
Expr::Expr(const Var& var) : Expr(outer(stepwell::Expr(inner(var)))) {}
std::string Expr::type() const {
  return to_string(inner(*this)->type);
}
std::string Expr::text() const {
  return to_string(inner(*this));
}

std::string Expr::operation() const {
  const Op op = inner(*this)->op;
  if (is_binary(op) || is_unary(op)) return std::string(op_info(op).spelling);
  return op == Op::Select ? "select" : op == Op::Cast ? "cast" : "";
}

std::vector<Expr> Expr::operands() const {
  return outer(std::vector<stepwell::Expr>(inner(*this)->args));
}
std::optional<int64_t> Expr::as_integer() const {
  return stepwell::as_integer(inner(*this));
}

std::optional<double> Expr::as_real() const {
  const stepwell::Expr& expr = inner(*this);
  return expr->op == Op::Const && expr->type.is_float() ? std::optional(expr->value.real()) : std::nullopt;
}

std::optional<Var> Expr::as_var() const {
  return inner(*this)->op == Op::Var ? std::optional(outer(inner(*this)->var)) : std::nullopt;
}

std::optional<Buffer> Expr::loaded_buffer() const {
  return inner(*this)->op == Op::Load ? std::optional(outer(inner(*this)->buffer)) : std::nullopt;
}

bool Expr::reads_memory() const {
  return inner(*this)->has_load;
}
bool Expr::uses(const Var& var) const {
  return stepwell::uses(inner(*this), inner(var));
}
bool Expr::equals(const Expr& other) const {
  return equal(inner(*this), inner(other));
}

Expr constant(std::string_view type, std::string_view text) {
  if (const std::optional<Scalar> value = parse_scalar(type_named(type), text))
    return outer(stepwell::constant(*value));
  throw misuse("'{}' is not a value of type {}", text, type);
}

Expr load(const Buffer& buffer, const std::vector<Expr>& indices) {
  const std::vector<stepwell::Expr> coordinates = inner(indices);
  return outer(stepwell::load(inner(buffer), coordinates));
}

Expr cast(std::string_view type, const Expr& value) {
  return outer(stepwell::cast(type_named(type), inner(value)));
}

Expr operate(std::string_view operation, const std::vector<Expr>& operands) {
  const std::vector<stepwell::Expr> args = inner(operands);
  if (operation == "select" && args.size() == 3) {
    if (!args[0]->type.is_bool())
      throw misuse("select needs a bool, but {} is {}", operands[0].text(), operands[0].type());
    check_same_type(operation, operands[1], operands[2]);
    return outer(select(args[0], args[1], args[2]));
  }
  const Op op = op_named(operation, args.size());
  check_same_type(operation, operands.front(), operands.back());
  if (!accepts(op, args[0]->type)) throw misuse("'{}' is not defined on {}", operation, operands[0].type());
  return outer(is_unary(op) ? unary(op, args[0]) : binary(op, args[0], args[1]));
}

Expr operator+(const Expr& a, const Expr& b) {
  return operate("+", {a, b});
}
Expr operator-(const Expr& a, const Expr& b) {
  return operate("-", {a, b});
}
Expr operator*(const Expr& a, const Expr& b) {
  return operate("*", {a, b});
}
Expr operator/(const Expr& a, const Expr& b) {
  return operate("/", {a, b});
}
Expr operator%(const Expr& a, const Expr& b) {
  return operate("%", {a, b});
}
Expr simplify(const Expr& expr) {
  return outer(stepwell::simplify(inner(expr)));
}

}  // namespace stepwell::api
