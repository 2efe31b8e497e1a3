#include "core/frontend/halide/operations.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <utility>

#include "core/ir/rounding.h"

namespace stepwell::halide {
namespace {

constexpr int most_lanes = 1024;

Error unsupported(const Node& call) {
  return refusal(call.where, "Stepwell has nothing like this call of {}", call.text);
}

Expr real(Type type, double value) {
  return constant(Scalar::from_real(type, value));
}

/// One lane of a call.
class ScalarCall {
 public:
  ScalarCall(const Node& call, std::vector<Expr> operands) : call_(call), name_(call.text), x_(std::move(operands)) {
    for (const std::string_view suffix : {"_f16", "_f32", "_f64"}) {
      if (name_.ends_with(suffix)) name_.remove_suffix(suffix.size());
    }
  }

  [[nodiscard]] Expr value() const {
    Expr result = x_.empty()       ? nullary()
                  : x_.size() == 1 ? of_one(x_[0])
                  : x_.size() == 2 ? of_two(x_[0], x_[1])
                                   : Expr();
    if (!result && x_.size() > 1) result = of_several();
    if (!result) throw unsupported(call_);
    return result;
  }

 private:
  [[nodiscard]] Expr checked(Op op, const Expr& a, const Expr& b = {}) const {
    if ((b && a->type != b->type) || !accepts(op, a->type)) throw unsupported(call_);
    return b ? binary(op, a, b) : unary(op, a);
  }

  [[nodiscard]] Expr choice(const Expr& condition, const Expr& a, const Expr& b) const {
    if (!condition->type.is_bool() || a->type != b->type) throw unsupported(call_);
    return select(condition, a, b);
  }

  [[nodiscard]] Type result_type() const { return call_.type.value_or(types::i32); }

  /// Integers of up to 32 bits, where nothing that these intrinsics do overflows but an unsigned product.
  [[nodiscard]] Expr wide(const Expr& value) const {
    if (!value->type.is_integer() || value->type.bits > 32) throw unsupported(call_);
    return cast(types::i64, value);
  }

  [[nodiscard]] Expr saturated(const Expr& value) const {
    const Type type = result_type();
    if (value->type.is_float() || type.is_float()) return cast(type, value);
    if (type.bits > 32 || value->type == types::u64) throw unsupported(call_);
    const int64_t count = int64_t{1} << type.bits;
    const int64_t least = type.is_signed() ? -count / 2 : 0;
    return cast(type,
                clamp(cast(types::i64, value), constant(types::i64, least), constant(types::i64, least + count - 1)));
  }

  [[nodiscard]] Expr nullary() const {
    if (name_ == "nan") return real(result_type(), NAN);
    return name_ == "inf" || name_ == "neg_inf" ? real(result_type(), name_ == "inf" ? INFINITY : -INFINITY) : Expr();
  }

  [[nodiscard]] Expr of_one(const Expr& a) const {
    int lanes = 1;
    if (const std::optional<Type> type = parse_type_name(name_, lanes)) return cast(*type, a);
    if (name_ == "likely" || name_ == "likely_if_innermost" || name_ == "strict_float") return a;
    if (name_ == "!") return checked(Op::Not, a);
    if (name_ == "bitwise_not") return checked(a->type.is_bool() ? Op::Not : Op::BitNot, a);
    if (name_ == "reinterpret") return result_type().bits == a->type.bits ? bitcast(result_type(), a) : Expr();
    if (name_ == "saturating_cast") return saturated(a);
    if (name_ == "abs")
      return cast(a->type.is_float() ? a->type : Type{TypeKind::UInt, a->type.bits}, checked(Op::Abs, a));
    if (!a->type.is_float()) return {};
    if (name_ == "is_nan") return checked(Op::Ne, a, a);
    if (name_ == "is_inf" || name_ == "is_finite")
      return checked(name_ == "is_inf" ? Op::Eq : Op::Lt, unary(Op::Abs, a), real(a->type, INFINITY));
    if (name_ == "trunc") return rounded_towards_zero(a);
    if (name_ == "fast_inverse") return real(a->type, 1) / a;
    if (name_ == "fast_inverse_sqrt") return real(a->type, 1) / unary(Op::Sqrt, a);
    const std::optional<Op> op = find_called_op(name_);
    return op && is_unary(*op) ? checked(*op, a) : Expr();
  }

  [[nodiscard]] Expr of_two(const Expr& a, const Expr& b) const {
    static const std::map<std::string_view, Op> named = {{"bitwise_and", Op::BitAnd},
                                                         {"bitwise_or", Op::BitOr},
                                                         {"bitwise_xor", Op::BitXor},
                                                         {"min", Op::Min},
                                                         {"max", Op::Max},
                                                         {"pow", Op::Pow},
                                                         {"atan2", Op::Atan2},
                                                         {"div_round_to_zero", Op::DivTrunc},
                                                         {"mod_round_to_zero", Op::ModTrunc}};
    if (name_ == "%" && a->type.is_float()) return a - b * unary(Op::Floor, checked(Op::Div, a, b));
    if (const std::optional<Op> op = find_infix_op(name_)) return checked(*op, a, b);
    if (const auto op = named.find(name_); op != named.end()) {
      const bool is_both = op->second == Op::BitAnd || op->second == Op::Min;
      return checked(!a->type.is_bool()         ? op->second
                     : op->second == Op::BitXor ? Op::Ne
                     : is_both                  ? Op::And
                                                : Op::Or,
                     a, b);
    }
    if (name_ == "shift_left" || name_ == "shift_right") return shifted(a, b, name_ == "shift_left");
    if (name_ == "absd") return cast(result_type(), choice(checked(Op::Lt, a, b), b - a, a - b));
    if (name_ == "return_second") return b;
    const Op op = name_.ends_with("_add") ? Op::Add : name_.ends_with("_sub") ? Op::Sub : Op::Mul;
    if (op == Op::Mul && !name_.ends_with("_mul")) return {};
    if (name_.starts_with("widen")) return checked(op, cast(result_type(), a), cast(result_type(), b));
    if (name_.starts_with("saturating_")) return saturated(binary(op, wide(a), wide(b)));
    if (name_.find("halving_") == std::string_view::npos) return {};
    const Expr rounding = constant(types::i64, name_.starts_with("rounding") ? 1 : 0);
    return cast(result_type(), (binary(op, wide(a), wide(b)) + rounding) / constant(types::i64, 2));
  }

  /// A negative count shifts the other way.
  [[nodiscard]] Expr shifted(const Expr& a, const Expr& count, bool is_left) const {
    Expr forward = checked(is_left ? Op::Shl : Op::Shr, a, cast(a->type, count));
    if (!count->type.is_signed() || as_integer(count).value_or(-1) >= 0) return forward;
    return select(less(count, constant(count->type, 0)),
                  binary(is_left ? Op::Shr : Op::Shl, a, cast(a->type, unary(Op::Neg, count))), forward);
  }

  [[nodiscard]] Expr of_several() const {
    if (name_ == "select" && x_.size() == 3) return choice(x_[0], x_[1], x_[2]);
    if (name_.ends_with("promise_clamped")) return x_[0];
    if (name_ == "lerp" && x_.size() == 3) return lerp(x_[0], x_[1], x_[2]);
    if (name_ != "mux" || !x_[0]->type.is_integer()) return {};
    Expr result = x_.back();
    for (size_t i = x_.size() - 2; i > 0; --i)
      result = choice(binary(Op::Eq, x_[0], constant(x_[0]->type, static_cast<int64_t>(i) - 1)), x_[i], result);
    return result;
  }

  /// An integer weight runs over its type's range.
  [[nodiscard]] Expr lerp(const Expr& zero, const Expr& one, const Expr& weight) const {
    const Type type = zero->type.is_float() ? zero->type : types::f64;
    Expr share = cast(type, weight);
    if (!weight->type.is_float()) share = share / real(type, std::ldexp(1, weight->type.bits) - 1);
    if (zero->type != one->type) throw unsupported(call_);
    Expr mixed = cast(type, zero) * (real(type, 1) - share) + cast(type, one) * share;
    return zero->type.is_float() ? mixed : cast(zero->type, unary(Op::Floor, mixed + real(type, 0.5)));
  }

  const Node& call_;
  std::string_view name_;
  std::vector<Expr> x_;
};

int64_t count_in(const Node& call, const Lanes& operand) {
  const int64_t count = as_integer(operand[0]).value_or(-1);
  if (count < 0 || count > most_lanes) throw unsupported(call);
  return count;
}

/// Its last operands are constants that pick from the vectors before them.
Lanes shuffled(const Node& call, std::span<const Lanes> operands) {
  size_t picks = call.text == "slice_vectors" ? 3 : call.text == "extract_element" ? 1 : 0;
  while (call.text == "shuffle" && picks + 1 < operands.size() && operands[operands.size() - picks - 1].size() == 1 &&
         as_integer(operands[operands.size() - picks - 1][0]))
    ++picks;
  if (picks >= operands.size()) throw unsupported(call);
  const std::span<const Lanes> vectors = operands.first(operands.size() - picks);
  Lanes all;
  for (const Lanes& vector : vectors) all.insert(all.end(), vector.begin(), vector.end());
  std::vector<int64_t> places;
  for (const Lanes& pick : operands.last(picks)) places.push_back(count_in(call, pick));
  if (call.text == "slice_vectors") {
    const std::vector<int64_t> slice = std::exchange(places, {});
    for (int64_t i = 0; i < slice[2]; ++i) places.push_back(slice[0] + i * slice[1]);
  }
  const int64_t count = std::ssize(vectors);
  for (int64_t i = 0; picks == 0 && i < std::ssize(all); ++i)
    places.push_back(call.text == "concat_vectors" ? i : i % count * std::ssize(vectors[0]) + i / count);
  Lanes result;
  for (const int64_t place : places) {
    if (place >= std::ssize(all)) throw unsupported(call);
    result.push_back(all[place]);
  }
  return result;
}

Lanes reduced(const Node& call, const Lanes& vector) {
  static const std::map<std::string_view, std::string_view> operators = {{"add", "+"},   {"mul", "*"},  {"min", "min"},
                                                                         {"max", "max"}, {"and", "&&"}, {"or", "||"}};
  const auto spelling = operators.find(call.text.substr(call.text.rfind('_') + 1));
  if (spelling == operators.end() || call.lanes < 1 || vector.size() % call.lanes != 0) throw unsupported(call);
  const Node combine{Node::Kind::Call, spelling->second, call.where};
  const size_t group = vector.size() / call.lanes;
  Lanes result;
  for (size_t i = 0; i < vector.size(); ++i) {
    if (i % group == 0) result.push_back(vector[i]);
    if (i % group != 0) result.back() = ScalarCall(combine, {result.back(), vector[i]}).value();
  }
  return result;
}

Lanes lane_by_lane(const Node& call, const std::vector<Lanes>& operands) {
  size_t count = 1;
  for (const Lanes& operand : operands) count = std::max(count, operand.size());
  Lanes result;
  for (size_t lane = 0; lane < count; ++lane) {
    std::vector<Expr> own;
    for (const Lanes& operand : operands) {
      if (operand.size() != 1 && operand.size() != count) throw unsupported(call);
      own.push_back(operand[lane % operand.size()]);
    }
    result.push_back(ScalarCall(call, std::move(own)).value());
  }
  return result;
}

}  // namespace

Expr number(const Node& node) {
  std::string_view text = node.text;
  const bool is_special = text.find("inf") != std::string_view::npos || text.find("nan") != std::string_view::npos;
  Type type = node.type.value_or(types::i32);
  if (is_special || text.find('.') != std::string_view::npos) {
    const bool has_suffix = (text.ends_with('f') && !text.ends_with("inf")) || text.ends_with('h');
    type = node.type.value_or(!has_suffix ? types::f64 : text.ends_with('h') ? types::f16 : types::f32);
    text.remove_suffix(has_suffix ? 1 : 0);
    double value = 0;
    if (std::from_chars(text.begin(), text.end(), value).ptr == text.end()) return real(type, value);
  }
  if (type.is_bool()) return boolean(text != "0");
  if (const std::optional<Scalar> value = parse_scalar(type, text)) return constant(*value);
  throw refusal(node.where, "'{}' is not a number of type {}", node.text, to_string(type));
}

Lanes apply_call(const Node& call, const std::vector<Lanes>& operands) {
  const std::string_view name = call.text;
  Lanes result;
  int copies = 0;
  if (name.starts_with('x') && operands.size() == 1 &&
      std::from_chars(name.begin() + 1, name.end(), copies).ptr == name.end()) {
    for (int i = 0; i < copies && result.size() <= most_lanes; ++i)
      result.insert(result.end(), operands[0].begin(), operands[0].end());
  } else if (name == "ramp" && operands.size() == 3 && operands[0].size() == operands[1].size()) {
    for (int64_t i = 0; i < count_in(call, operands[2]) && result.size() <= most_lanes; ++i) {
      for (size_t lane = 0; lane < operands[0].size(); ++lane) {
        const Expr& base = operands[0][lane];
        const Expr& stride = operands[1][lane];
        if (base->type != stride->type || base->type.is_bool()) throw unsupported(call);
        const Expr steps = constant(base->type, i);
        result.push_back(i == 0 ? base : base + (is_constant(stride, 1) ? steps : stride * steps));
      }
    }
  } else if (name.ends_with("_vectors") || name == "shuffle" || name == "extract_element") {
    result = shuffled(call, operands);
  } else if (name.starts_with("vector_reduce_") && operands.size() == 1) {
    result = reduced(call, operands[0]);
  } else {
    result = lane_by_lane(call, operands);
  }
  if (result.empty() || result.size() > most_lanes) throw unsupported(call);
  return result;
}

}  // namespace stepwell::halide
