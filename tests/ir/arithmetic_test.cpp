#include "core/ir/arithmetic.h"

#include <gtest/gtest.h>

namespace stepwell::arithmetic {
namespace {

TEST(Arithmetic, EuclideanRemaindersAreNeverNegative) {
  for (int a = -9; a <= 9; ++a) {
    for (const int b : {-4, -1, 1, 3}) {
      const int remainder = apply<Op::Mod>(a, b);
      EXPECT_TRUE(remainder >= 0 && remainder < std::abs(b));
      EXPECT_EQ(apply<Op::Div>(a, b) * b + remainder, a);
    }
  }
  EXPECT_EQ(apply<Op::DivTrunc>(-7, 2), -3);
  EXPECT_EQ(apply<Op::ModTrunc>(-7, 2), -1);
}

TEST(Arithmetic, DivisionNeverTraps) {
  EXPECT_EQ(apply<Op::Div>(5, 0), 0);
  EXPECT_EQ(apply<Op::Mod>(5, 0), 0);
  EXPECT_EQ(apply<Op::Div>(INT32_MIN, -1), INT32_MIN);
  EXPECT_EQ(apply<Op::Mod>(-1, INT32_MIN), INT32_MAX);
}

TEST(Arithmetic, NarrowTypesWrap) {
  EXPECT_EQ(apply<Op::Add>(uint8_t{200}, uint8_t{100}), 44);
  EXPECT_EQ(apply<Op::Mul>(uint16_t{65535}, uint16_t{65535}), 1);
  EXPECT_EQ(apply<Op::Abs>(int8_t{-128}), -128);
  EXPECT_EQ(apply<Op::Abs>(uint8_t{200}), 200);
}

TEST(Arithmetic, ShiftsPastTheWidthGiveZeroOrTheSign) {
  EXPECT_EQ(apply<Op::Shl>(1, 32), 0);
  EXPECT_EQ(apply<Op::Shr>(-5, 40), -1);
  EXPECT_EQ(apply<Op::Shr>(5, -1), 0);
  EXPECT_EQ(apply<Op::Shr>(uint8_t{255}, uint8_t{8}), 0);
  EXPECT_EQ(apply<Op::Shr>(UINT64_MAX, uint64_t{64}), 0U);
}

TEST(Arithmetic, FloatsConvertTowardZeroAndSaturate) {
  EXPECT_EQ(convert<int32_t>(-2.9F), -2);
  EXPECT_EQ(convert<uint8_t>(300.0F), 255);
  EXPECT_EQ(convert<uint8_t>(-1.0F), 0);
  EXPECT_EQ(convert<int64_t>(1e30), INT64_MAX);
  EXPECT_EQ(convert<int32_t>(NAN), 0);
}

TEST(Arithmetic, MinAndMaxIgnoreNaNAndRoundingTiesToEven) {
  EXPECT_EQ(apply<Op::Min>(NAN, 1.0F), 1.0F);
  EXPECT_EQ(apply<Op::Max>(1.0F, NAN), 1.0F);
  EXPECT_EQ(apply<Op::Round>(2.5), 2.0);
  EXPECT_EQ(apply<Op::Round>(3.5), 4.0);
}

}  // namespace
}  // namespace stepwell::arithmetic
