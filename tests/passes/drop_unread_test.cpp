#include <gtest/gtest.h>

#include "tests/passes/helpers.h"

namespace stepwell {
namespace {

TEST(DropUnread, AChainThatEndsNowhereGoesWithItsLoops) {
  expect_pass("drop-unread", R"(
    alloc a: f32[w]
    alloc b: f32[w]
    for x in 0..w { a[x] = in[x] out[x] = in[x] }
    for x in 1..w { let v = a[x] let end = x/2 for y in 0..end { b[x] = b[x - 1] + v } })",
              "for x in 0..w { out[x] = in[x] }");
}

TEST(DropUnread, WhatALaterIterationOrAConditionReadsStays) {
  const std::string kept = R"(
    alloc last: f32[1]
    alloc flag: i32[1]
    flag[0] = 1
    for x in 0..w { if x > 0 && flag[0] > 0 { out[x] = last[0] } last[0] = in[x] })";
  expect_pass("drop-unread", "alloc idle: f32[1]\nidle[0] = in[0]\n" + kept, kept);
}

TEST(DropUnread, ATuplesComponentTakesNoSharedMemory) {
  const Trace trace = checked(R"(
    input in: f32[65]; output out[64];
    f(x) = {in(x) * 2, in(x) + 1};
    out(x) = f(x)[1] + f(x + 1)[1];
    out.gpu_tile(x, xo, xi, 32); f.compute_at(out, xo).gpu_threads(x);)");
  EXPECT_EQ(trace.result().facts->kernels.at(0).shared_bytes, 33 * 4);
  EXPECT_EQ(trace.after("drop-unread").remarks.at(0).message,
            "no result depends on f.0, so it is neither computed nor stored");
}

}  // namespace
}  // namespace stepwell
