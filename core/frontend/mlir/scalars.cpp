#include "core/frontend/mlir/scalars.h"

#include <algorithm>

#include "core/analysis/simplify.h"

namespace stepwell::ml {
namespace {

template <class Value, size_t count>
std::optional<Value> look_up(const std::pair<std::string_view, Value> (&table)[count], std::string_view name) {
  const auto* row = std::ranges::find(table, name, &std::pair<std::string_view, Value>::first);
  return row == std::end(table) ? std::nullopt : std::optional(row->second);
}

constexpr std::pair<std::string_view, Op> wrapping_ops[] = {{"addi", Op::Add}, {"subi", Op::Sub}, {"muli", Op::Mul}};
constexpr std::pair<std::string_view, Op> signed_ops[] = {
    {"divsi", Op::DivTrunc}, {"remsi", Op::ModTrunc}, {"minsi", Op::Min},  {"maxsi", Op::Max},  {"andi", Op::BitAnd},
    {"ori", Op::BitOr},      {"xori", Op::BitXor},    {"cmpi eq", Op::Eq}, {"cmpi ne", Op::Ne}, {"cmpi slt", Op::Lt},
    {"cmpi sle", Op::Le},    {"cmpi sgt", Op::Gt},    {"cmpi sge", Op::Ge}};
constexpr std::pair<std::string_view, Op> unsigned_ops[] = {
    {"divui", Op::Div},   {"remui", Op::Mod},   {"minui", Op::Min},   {"maxui", Op::Max},
    {"cmpi ult", Op::Lt}, {"cmpi ule", Op::Le}, {"cmpi ugt", Op::Gt}, {"cmpi uge", Op::Ge}};
constexpr std::pair<std::string_view, Op> logical_ops[] = {{"andi", Op::And},   {"muli", Op::And},  {"ori", Op::Or},
                                                           {"xori", Op::Ne},    {"addi", Op::Ne},   {"subi", Op::Ne},
                                                           {"cmpi eq", Op::Eq}, {"cmpi ne", Op::Ne}};

class IntegerOperation {
 public:
  IntegerOperation(const ScalarOperation& operation, Integers& integers)
      : operation_(operation),
        name_(operation.name),
        a_(operation.operands.front()),
        b_(operation.operands.back()),
        bits_(operation.from.bits),
        integers_(integers) {}

  std::vector<Expr> results() {
    if (name_ == "addui_extended") {
      const Expr sum = integers_.wrapping(Op::Add, a_, b_, bits_);
      return {sum, integers_.as_unsigned(Op::Lt, sum, a_, bits_)};
    }
    if (name_ == "mulsi_extended" || name_ == "mului_extended")
      return {integers_.wrapping(Op::Mul, a_, b_, bits_), high_half(name_ == "mulsi_extended")};
    const Expr result = one_result();
    return result ? std::vector{result} : std::vector<Expr>();
  }

 private:
  Expr one_result() {
    if (const auto op = look_up(wrapping_ops, name_))
      return integers_.wrapping(*op, a_, b_, bits_, operation_.cannot_overflow);
    if (const auto op = look_up(signed_ops, name_)) return integers_.as_signed(*op, a_, b_);
    if (const auto op = look_up(unsigned_ops, name_)) return integers_.as_unsigned(*op, a_, b_, bits_);
    if (name_ == "shli") return integers_.shift(Op::Shl, a_, b_, bits_, false);
    if (name_ == "shrsi" || name_ == "shrui") return integers_.shift(Op::Shr, a_, b_, bits_, name_ == "shrsi");
    if (name_ == "floordivsi" || name_ == "ceildivsi") return rounded_quotient(name_ == "ceildivsi");
    if (name_ == "ceildivui") {
      const Expr is_inexact = integers_.as_signed(Op::Ne, integers_.as_unsigned(Op::Mod, a_, b_, bits_), number(0));
      return plus(integers_.as_unsigned(Op::Div, a_, b_, bits_), is_inexact, 1);
    }
    if (name_ == "absi")
      return integers_.choose(is_negative(a_), integers_.wrapping(Op::Sub, number(0), a_, bits_), a_);
    if (name_ == "ctpop" || name_ == "ctlz" || name_ == "cttz") return count_bits();
    return {};
  }

  [[nodiscard]] Expr number(int64_t value) const { return Integers::literal(bits_, value); }
  Expr is_negative(const Expr& value) { return integers_.as_signed(Op::Lt, value, number(0)); }
  Expr plus(const Expr& value, const Expr& condition, int step) {
    return integers_.wrapping(Op::Add, value, select(condition, number(step), number(0)), bits_);
  }

  Expr rounded_quotient(bool rounds_up) {
    if (integers_.range(b_).low > 0 && !rounds_up) return integers_.as_signed(Op::Div, a_, b_);
    if (integers_.range(b_).low > 0 && bits_ == 64) return integers_.ceil_div(a_, b_);
    const Expr is_inexact = integers_.as_signed(Op::Ne, integers_.as_signed(Op::ModTrunc, a_, b_), number(0));
    const Expr was_cut = both(is_inexact, binary(rounds_up ? Op::Eq : Op::Ne, is_negative(a_), is_negative(b_)));
    return plus(integers_.as_signed(Op::DivTrunc, a_, b_), was_cut, rounds_up ? 1 : -1);
  }

  Expr as_u64(const Expr& value) {
    return cast(types::u64, cast(unsigned_type(bits_), integers_.stored(value, bits_)));
  }

  Expr high_half(bool is_signed) {
    const auto down = [](const Expr& value, int places) {
      return binary(Op::Shr, value, constant(value->type, places));
    };
    if (bits_ < 64) {
      const auto widened = [&](const Expr& value) { return is_signed ? cast(types::i64, value) : as_u64(value); };
      return cast(signed_type(bits_), down(widened(a_) * widened(b_), bits_));
    }
    // Long multiplication, with digits of 32 bits.
    const auto digit = [](const Expr& value) { return binary(Op::BitAnd, value, constant(types::u64, UINT32_MAX)); };
    const Expr x = as_u64(a_);
    const Expr y = as_u64(b_);
    const Expr middle = down(x, 32) * digit(y) + down(digit(x) * digit(y), 32);
    Expr high = down(x, 32) * down(y, 32) + down(middle, 32) + down(digit(x) * down(y, 32) + digit(middle), 32);
    const Expr zero = constant(types::u64, 0);
    if (is_signed) high = high - select(is_negative(a_), y, zero) - select(is_negative(b_), x, zero);
    return cast(types::i64, high);
  }

  Expr count_bits() {
    const Expr value = as_u64(a_);
    Expr count = 0;
    for (int bit = 0; bit < bits_; ++bit) {
      const uint64_t own = uint64_t{1} << bit;
      const uint64_t mask = name_ == "ctpop" ? own : name_ == "cttz" ? own | (own - 1) : ~(own - 1);
      const Expr masked = binary(Op::BitAnd, value, constant(Scalar{types::u64, mask}));
      count = count + cast(types::i32, binary(name_ == "ctpop" ? Op::Ne : Op::Eq, masked, constant(types::u64, 0)));
    }
    return bits_ == 64 ? count : cast(signed_type(bits_), count);
  }

  const ScalarOperation& operation_;
  std::string_view name_;
  Expr a_;
  Expr b_;
  int bits_;
  Integers& integers_;
};

Expr conversion(const ScalarOperation& operation, Integers& integers) {
  const auto& [name, operands, from, to, cannot_overflow] = operation;
  const Expr& value = operands[0];
  if (name == "extsi" || name == "trunci" || name == "index_cast")
    return integers.resize(value, from.bits, to.bits, true);
  if (name == "extui" || name == "index_castui") return integers.resize(value, from.bits, to.bits, false);
  if (name == "bitcast") return bitcast(to, from.is_float() ? value : integers.stored(value, from.bits));
  if (name == "sitofp" && from.is_bool()) return cast(to, integers.resize(value, 1, 32, true));
  if (name != "sitofp" && name != "uitofp") return {};
  if (integers.fits(value) && (name == "sitofp" || integers.range(value).low >= 0)) return simplify(cast(to, value));
  const Expr whole = integers.stored(value, from.bits);
  return simplify(cast(to, name == "uitofp" ? cast(unsigned_type(from.bits), whole) : whole));
}

/// What has no operation on bools is done on the two values of an i8 that an i1 stands for.
std::vector<Expr> compute_on_bits(ScalarOperation operation, Integers& integers) {
  const std::vector<Expr>& operands = operation.operands;
  if (operation.name == "xori" && is_constant(operands[1], 1)) return {simplify(unary(Op::Not, operands[0]))};
  if (const auto op = look_up(logical_ops, operation.name)) return {simplify(binary(*op, operands[0], operands[1]))};
  if (operation.name.ends_with("_extended") || operation.name.starts_with("ct")) return {};
  const bool is_signed = operation.name.ends_with("si") || operation.name.starts_with("cmpi s");
  for (Expr& operand : operation.operands) operand = integers.resize(operand, 1, 8, is_signed);
  operation.from = types::i8;
  std::vector<Expr> results = IntegerOperation(operation, integers).results();
  for (Expr& result : results) result = result->type.is_bool() ? result : integers.resize(result, 8, 1, true);
  return results;
}

}  // namespace

std::vector<Expr> compute(const ScalarOperation& operation, Integers& integers) {
  const std::vector<Expr>& operands = operation.operands;
  if (operands.empty()) return {};
  if (operation.name == "select") return {integers.choose(operands[0], operands[1], operands[2])};
  if (const Expr converted = conversion(operation, integers)) return {converted};
  if (operands[0]->type.is_float()) {
    if (operation.name == "sincos") return {unary(Op::Sin, operands[0]), unary(Op::Cos, operands[0])};
    const Expr result = compute_on_floats(operation, integers);
    return result ? std::vector{result} : std::vector<Expr>();
  }
  return operation.from.is_bool() ? compute_on_bits(operation, integers)
                                  : IntegerOperation(operation, integers).results();
}

std::string_view scalar_name(std::string_view operation) {
  constexpr std::pair<std::string_view, std::string_view> of_index[] = {{"add", "addi"},
                                                                        {"sub", "subi"},
                                                                        {"mul", "muli"},
                                                                        {"divs", "divsi"},
                                                                        {"divu", "divui"},
                                                                        {"rems", "remsi"},
                                                                        {"remu", "remui"},
                                                                        {"ceildivs", "ceildivsi"},
                                                                        {"ceildivu", "ceildivui"},
                                                                        {"floordivs", "floordivsi"},
                                                                        {"maxs", "maxsi"},
                                                                        {"maxu", "maxui"},
                                                                        {"mins", "minsi"},
                                                                        {"minu", "minui"},
                                                                        {"shl", "shli"},
                                                                        {"shrs", "shrsi"},
                                                                        {"shru", "shrui"},
                                                                        {"and", "andi"},
                                                                        {"or", "ori"},
                                                                        {"xor", "xori"},
                                                                        {"cmp", "cmpi"},
                                                                        {"casts", "index_cast"},
                                                                        {"castu", "index_castui"}};
  const std::string_view name = operation.substr(operation.find('.') + 1);
  return operation.starts_with("index.") ? look_up(of_index, name).value_or(name) : name;
}

}  // namespace stepwell::ml
