#include <gtest/gtest.h>

#include <random>

#include "core/analysis/intervals.h"
#include "core/analysis/simplify.h"
#include "core/ir/evaluate.h"
#include "core/ir/expr_parser.h"
#include "core/ir/printer.h"

namespace stepwell {
namespace {

/// `w` is any size, `xo` counts its tiles of 32, and `xi` is inside a tile.
class Tiled : public testing::Test {
 protected:
  Tiled() {
    for (const std::string_view name : {"w", "xo", "xi", "y"}) scope.declare_var({Token::Kind::Name, name}, types::i32);
    scope.declare_var({Token::Kind::Name, "v"}, types::f32);
    scope.declare_buffer({Token::Kind::Name, "bytes"}, types::u8);
    scope.declare_buffer({Token::Kind::Name, "reals"}, types::f32);
    prover.declare(parse("xo")->var, {0, parse("(w + 31)/32")});
    prover.declare(parse("xi")->var, {0, 32});
  }

  Expr parse(std::string_view text) const {
    TokenStream tokens(text, true);
    return parse_loop_expr(tokens, scope);
  }
  std::string simplified(std::string_view text) const { return to_string(simplify(parse(text), prover)); }
  std::string bounds(std::string_view text, std::string_view condition = "true") const {
    Intervals intervals(prover);
    intervals.vary(parse("xi")->var, Range{0, 32});
    intervals.assume(parse(condition));
    const Interval result = intervals.of(parse(text));
    return (result.low ? to_string(result.low) : "?") + " to " + (result.high ? to_string(result.high) : "?");
  }

  LoopScope scope;
  Prover prover;
};

TEST_F(Tiled, SimplifiesIndices) {
  EXPECT_EQ(simplified("(y*8 + 1 - y*8)*32 + (xo*32 + xi) - xo*32"), "xi + 32");
  EXPECT_EQ(simplified("(xo*32 + xi)/32"), "xo");
  EXPECT_EQ(simplified("(xo*32 + xi) % 8"), "xi % 8");
  EXPECT_EQ(simplified("min(xo*32 + 32, w) - xo*32"), "min(32, w - xo*32)");
  EXPECT_EQ(simplified("xi < min(32, w - xo*32)"), "xi < w - xo*32");
  EXPECT_EQ(simplified("xo*32 < w"), "true");
  EXPECT_EQ(simplified("xo*32 + xi < w"), "xo*32 + xi < w");
  EXPECT_EQ(simplified("clamp(xo*32, 0, w - 1)"), "xo*32");
}

TEST_F(Tiled, LeavesFloatsAndWrappingTypesAsWritten) {
  EXPECT_EQ(simplified("v + 1.0f - v"), "v + 1.0f - v");
  EXPECT_EQ(simplified("v*0.0f"), "v*0.0f");
  EXPECT_EQ(simplified("!(v < 1.0f)"), "!(v < 1.0f)");
  EXPECT_EQ(simplified("bytes[0] < bytes[0] + 1u8"), "bytes[0] < bytes[0] + 1u8");
  EXPECT_EQ(simplified("i32(u8(y))"), "i32(u8(y))");
}

TEST_F(Tiled, FindsConstantMaxima) {
  EXPECT_EQ(prover.maximum(parse("clamp(y + 33, 0, w) - clamp(y, 0, w)")), 33);
  EXPECT_EQ(prover.maximum(parse("min(y + 4, w) - max(min(y, w - 1), 0)")), 4);
  EXPECT_EQ(prover.maximum(parse("(y + 31)/4 - y/4")), 8);
  EXPECT_EQ(prover.maximum(parse("w - xo*32")), std::nullopt);
}

TEST_F(Tiled, BoundsCoordinates) {
  EXPECT_EQ(bounds("xo*32 + xi - 1"), "xo*32 - 1 to xo*32 + 30");
  EXPECT_EQ(bounds("xo*32 + xi", "xo*32 + xi < w"), "xo*32 to min(xo*32 + 31, w - 1)");
  EXPECT_EQ(bounds("(xi - 5)*(xi - 5)"), "0 to 676");
  EXPECT_EQ(bounds("select(xi < 40, xi, y)"), "0 to 31");
  EXPECT_EQ(bounds("(xo*32 + xi) % w", "xo*32 + xi < w"), "xo*32 to min(xo*32 + 31, w - 1)");
  EXPECT_EQ(bounds("y - xi*2"), "y - 62 to y");
  EXPECT_EQ(bounds("i32(u32(abs(y + xi)))"), "0 to max(-y, y + 31)");
  EXPECT_EQ(bounds("i32(bytes[xi]/16u8)"), "0 to 15");
  EXPECT_EQ(bounds("i32(bytes[xi] + 1u8)"), "0 to 255");
  EXPECT_EQ(bounds("i32(reals[xi])"), "? to ?");
  EXPECT_EQ(bounds("i32(clamp(reals[xi], 0.5f, 1.0f)*10.0f)"), "5 to 10");
  EXPECT_EQ(bounds("i32(sin(reals[xi])*10.0f + 20.0f)"), "0 to 30");  // NaN converts to 0.
}

/// Random expressions over a, b and c. Leaves are small, so that i32 and i64 never overflow.
class RandomExprs {
 public:
  explicit RandomExprs(uint32_t seed) : random_(seed) {
    for (int i = 0; i < 3; ++i) {
      const int begin = between(-12, 8);
      const Expr shift = i > 0 && between(0, 2) == 0 ? Expr(vars[i - 1]) : Expr(0);
      ranges[i] = {shift + begin, shift + (begin + between(1, 12))};
    }
  }

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }

  Bindings point() {
    Bindings values;
    for (int i = 0; i < 3; ++i) {
      const int64_t value =
          between(*evaluate_integer(ranges[i].begin, values), *evaluate_integer(ranges[i].end, values) - 1);
      values[vars[i]] = Scalar::from_integer(types::i32, value);
    }
    return values;
  }

  Expr make(Type type, int depth) {
    if (type.is_bool()) return condition(depth);
    if (depth <= 0 || between(0, 9) == 0)
      return between(0, 2) == 0 ? constant(type, between(type.is_unsigned() ? 0 : -6, 9))
                                : cast(type, vars[between(0, 2)]);
    const int kind = between(0, 19);
    if (kind == 0) return select(condition(depth - 1), make(type, depth - 1), make(type, depth - 1));
    if (kind <= 2) {
      constexpr Type narrow[] = {types::u8, types::i8, types::u16, types::i16};
      constexpr Type wide[] = {types::i32, types::i64, types::u32, types::u64, types::f32};
      const Expr inner = make(between(0, 1) == 0 ? narrow[between(0, 3)] : wide[between(0, 4)], depth - 1);
      // A large unsigned number or an infinity would overflow an exact type later.
      return cast(type,
                  type.is_exact() && inner->type.bits > 8 && !inner->type.is_exact() ? cast(types::i8, inner) : inner);
    }
    constexpr Op ops[] = {Op::Add, Op::Add, Op::Add,      Op::Sub,      Op::Sub,   Op::Sub,    Op::Mul,
                          Op::Mul, Op::Div, Op::Div,      Op::Mod,      Op::Min,   Op::Min,    Op::Max,
                          Op::Max, Op::Neg, Op::Abs,      Op::BitAnd,   Op::BitOr, Op::BitXor, Op::BitNot,
                          Op::Shl, Op::Shr, Op::DivTrunc, Op::ModTrunc, Op::Floor, Op::Sqrt,   Op::Sin};
    const Op op = ops[between(0, std::size(ops) - 1)];
    if (!accepts(op, type)) return make(type, depth);
    const Expr a = make(type, depth - 1);
    if (is_unary(op)) return unary(op, a);
    if (op == Op::Shl && type.is_exact()) return binary(op, a, constant(type, between(0, 3)));
    if (op == Op::Mul && depth == 2) return a * a;
    const bool small = (op == Op::Mul && type.is_exact()) || (op >= Op::Div && op <= Op::Mod && between(0, 3) > 0);
    return binary(op, a, make(type, small ? 0 : depth - 1));
  }

  Expr condition(int depth) {
    const int kind = between(0, 9);
    if (depth > 0 && kind == 0) return unary(Op::Not, condition(depth - 1));
    if (depth > 0 && kind <= 2) return binary(kind == 1 ? Op::And : Op::Or, condition(depth - 1), condition(depth - 1));
    const Type type = kind == 3 ? types::f32 : kind == 4 ? types::u8 : types::i32;
    const Expr left = make(type, depth - 1);
    const auto op = static_cast<Op>(between(static_cast<int>(Op::Eq), static_cast<int>(Op::Ge)));
    return binary(op, left, make(type, depth - 1));
  }

  const std::array<Var, 3> vars = {Var("a"), Var("b"), Var("c")};
  std::array<Range, 3> ranges;

 private:
  std::mt19937 random_;
};

constexpr uint32_t seeds = 20000;

TEST(Property, SimplifyingKeepsTheValueAndConstantBoundsHold) {
  uint32_t changed = 0;
  uint32_t bounded = 0;
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    RandomExprs random(seed);
    Prover prover;
    for (int i = 0; i < 3; ++i) prover.declare(random.vars[i], random.ranges[i]);
    const Expr assumed = random.condition(2);
    prover.assume(assumed);
    const Expr expr = random.make(seed % 4 == 0 ? types::boolean : types::i32, 4);
    const Expr simple = simplify(expr, prover);
    const ConstantRange range = prover.range(expr);
    const std::optional<int64_t> most = expr->type == types::i32 ? prover.maximum(expr) : std::nullopt;
    changed += simple.same_as(expr) ? 0 : 1;
    bounded += most ? 1 : 0;
    for (int trial = 0; trial < 12; ++trial) {
      const Bindings point = random.point();
      if (evaluate_integer(assumed, point) == 0) continue;
      const int64_t value = *evaluate_integer(expr, point);
      ASSERT_EQ(evaluate_integer(simple, point), value)
          << seed << ": " << to_string(expr) << " became " << to_string(simple);
      ASSERT_TRUE(range.low <= value && value <= range.high && value <= most.value_or(value))
          << seed << ": " << to_string(expr);
    }
  }
  EXPECT_GT(changed, seeds / 2);
  EXPECT_GT(bounded, seeds / 2);
}

TEST(Property, IntervalsHoldEveryValue) {
  uint32_t bounded = 0;
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    RandomExprs random(seed);
    Prover prover;
    if (seed % 2 == 0) prover.declare(random.vars[0], random.ranges[0]);
    Intervals intervals(prover);
    for (int i = 1; i < 3; ++i) intervals.vary(random.vars[i], random.ranges[i]);
    const Expr assumed = random.condition(2);
    intervals.assume(assumed);
    const Expr expr = random.make(types::i32, 4);
    const Interval interval = intervals.of(expr);
    bounded += interval.bounded() ? 1 : 0;
    for (int trial = 0; trial < 12; ++trial) {
      const Bindings point = random.point();
      if (evaluate_integer(assumed, point) == 0) continue;
      const int64_t value = *evaluate_integer(expr, point);
      const Bindings outer = {{random.vars[0], point.at(random.vars[0])}};
      ASSERT_TRUE(!interval.low || evaluate_integer(interval.low, outer).value() <= value)
          << seed << ": " << to_string(expr) << " from " << to_string(interval.low);
      ASSERT_TRUE(!interval.high || evaluate_integer(interval.high, outer).value() >= value)
          << seed << ": " << to_string(expr) << " to " << to_string(interval.high);
    }
  }
  EXPECT_GT(bounded, seeds / 2);  // Half the seeds leave `a` without bounds.
}

}  // namespace
}  // namespace stepwell
