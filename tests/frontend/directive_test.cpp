#include "tests/frontend/harness.h"

namespace stepwell {
namespace {

/// Room for every tail in the input, and sizes that no tile divides.
constexpr const char* blur =
    "param w: i32 = 21; param h: i32 = 11; input in: i32[64, 64]; output out[w, h];\n"
    "f(x, y) = in(x + 20, y + 20) + in(x + 21, y + 20);\nout(x, y) = f(x, y) * 3 + f(x, y + 1);\n";
const std::string tiled = "out.gpu_tile(x, y, xo, yo, xi, yi, 8, 4);";
const std::string two = "f(x, y) = in(x, y); out(x, y) = f(x, y) + f(x + 1, y);\n";

void expect_loops(const std::string& schedule, const std::vector<std::string>& parts) {
  expect_lines(expect_same_result(blur, schedule), "build-loops", parts);
}

TEST(Directives, Vectorize) {
  expect_loops("out.split(x, x, v, 4).vectorize(v);", {"for v in 0..4 vectorized"});
  expect_loops("out.vectorize(x, 4).gpu_tile(x, y, xi, yi, 2, 2);", {"on thread.x", "for x.v in 0..4 vectorized"});
  expect_refusal(two + "out.vectorize(x, 4); f.compute_at(out, x.v).store_root();", "3:45",
                 {"vector lanes would race"});
}

TEST(Directives, Rename) {
  expect_loops("out.rename(x, u).split(u, u, v, 4).rename(v, x); f.compute_at(out, x);",
               {"for u in", "for x", "produce f"});
  expect_refusal(two + "out.rename(x, y);", "3:15", {"already has a loop named y"});
  expect_refusal(two + "out.rename(x, u).unroll(x);", "3:25", {"no loop named x", "line 3 replaced it"});
}

TEST(Directives, OverloadsForTheGpu) {
  expect_loops("out.tile(x, y, xi, yi, 8, 4).gpu(x, y, xi, yi, DeviceAPI::CUDA);",
               {"block.y", "block.x", "thread.y", "thread.x"});
  expect_loops("out.tile({x, y}, {xi, yi}, {8, 4}, {TailStrategy::Auto, TailStrategy::Predicate}).reorder({yi, xi});",
               {"for xi in 0..8", "for yi in 0..4"});
  expect_loops("out.gpu_tile(x, xi, 8).unroll(xi, 2);", {"block.x", "for xi in 0..4 on thread.x", "0..2 unrolled"});
  expect_loops("out.gpu_blocks(x).split(x, xo, xi, 8).gpu_threads(xi);", {"block.x", "for xi in 0..8 on thread.x"});
  expect_loops("out.gpu_single_thread();", {"0..1 on block.x", "0..1 on thread.x", "for y", "for x"});
  expect_loops("out.split(x, xo, xi, 32).gpu_blocks(xo).gpu_lanes(xi);", {"for xi in 0..32 on lanes"});
  expect_refusal(two + "out.gpu_lanes(y).gpu_threads(x);", "3:5", {"y is on lanes", "innermost"});
  expect_refusal(two + "out.gpu(x);", "3:5", {"1 argument"});
  expect_refusal(two + "out.gpu_blocks(x, DeviceAPI::Metal);", "3:19", {"DeviceAPI::CUDA"});
  for (const char* name : {"specialize(x)", "memoize()", "compute_with(f, x)"})
    expect_refusal(two + "out." + name + ";", "3:5", {"does not have the directive"});
}

TEST(Directives, TheOutermostLoop) {
  expect_loops("f.compute_at(out, Var::outermost());", {"produce out", "produce f", "for y", "for y"});
  expect_loops("out.gpu_blocks(__outermost).gpu_threads(x); f.compute_at(out, __outermost).gpu_threads(x);",
               {"0..1 on block.x", "produce f"});
}

TEST(Directives, Storage) {
  const std::string staged = tiled + "f.compute_at(out, xo).gpu_threads(x, y)";
  expect_loops(staged + ".store_in(MemoryType::GPUShared).align_storage(y, 7).reorder_storage(y, x);",
               {"alloc f: i32[?, ?] layout(1 align 7, 0) in shared"});
  expect_loops(staged + ".store_in(MemoryType::Heap);", {"in pool"});
  expect_loops(tiled + "f.compute_at(out, xi).store_in(MemoryType::Stack);", {"in register"});
  expect_loops("f.store_root().compute_at(out, y).fold_storage(y, 2);", {"layout(0, 1 fold 2)"});
  expect_refusal(two + "out.reorder_storage(y, x);", "3:5", {"out is an output"});
  expect_refusal(two + "out.store_in(MemoryType::Register);", "3:5", {"out is an output"});
  expect_refusal(two + "f.store_in(MemoryType::GPUShard);", "3:12", {"did you mean 'MemoryType::GPUShared'?"});
  expect_refusal(two + "f.align_storage(x, n);", "3:20", {"compile time"});
  expect_refusal(two + "f.fold_storage(y, 0);", "3:19", {"from 1 to"});
  expect_refusal(two + "f.reorder_storage(x, x);", "3:22", {"named twice"});
  expect_refusal(two + "f.split(x, xo, xi, 2).align_storage(xi, 4);", "3:37", {"not an argument of f", "x and y"});
}

TEST(Tails, StorageGrowsToHoldThem) {
  expect_lines(expect_same_result(blur, "f.compute_root().split(x, xo, xi, 8, TailStrategy::RoundUp);"), "infer-bounds",
               {"alloc f: i32[(w + 7)/8*8"});
  for (const char* tail : {"TailStrategy::RoundUp", "TailStrategy::ShiftInwards"}) {
    for (const char* shape :
         {"split(x, xo, xi, 8, @)", "split(x, xo, xi, 5).split(xi, a, b, 3, @)",
          "split(x, xo, xi, 3, @).split(xo, a, b, 4, @)", "fuse(x, y, k).split(k, a, b, 7, @)",
          "split(x, xo, xi, 4).fuse(xi, y, k).unroll(k, 5, @)", "gpu_tile(x, y, xi, yi, 8, 4, @)"}) {
      std::string directive = shape;
      for (size_t at = 0; (at = directive.find('@')) != std::string::npos;) directive.replace(at, 1, tail);
      for (const char* width : {"1", "16", "21"})
        expect_same_result(blur, "f.compute_root()." + directive + ";", {.values = {{"w", width}}});
    }
  }
}

TEST(Tails, NeedNoMoreOfAnInputThanTheLastTileReaches) {
  const std::string algorithm =
      "input in: i32[66]; output out[60]; f(x) = in(x); out(x) = f(x) + f(x + 1); out.gpu_tile(x, xo, xi, 28);";
  expect_same_result(algorithm, "f.compute_at(out, xo).unroll(x, 4, TailStrategy::RoundUp).gpu_threads(x);");
  expect_same_result(algorithm,
                     "f.compute_at(out, xo).unroll(x, 2, TailStrategy::RoundUp).unroll(x, 2, TailStrategy::RoundUp);");
}

TEST(Tails, AGuardHoldsAgainstLaterSplits) {
  expect_same_result(blur, "out.bound(x, 0, 24).split(x, xo, xi, 4).split(xo, a, b, 4, TailStrategy::RoundUp);",
                     {.values = {{"w", "24"}}});
}

TEST(Tails, AnOutputMustFitThem) {
  expect_loops("out.gpu_tile(x, y, xi, yi, 8, 4, TailStrategy::ShiftInwards); f.compute_at(out, x).gpu_threads(x, y);",
               {"require", "min(x*8, w - 8) + xi"});
  expect_loops("out.split(x, xo, xi, 7, TailStrategy::RoundUp);", {"require w % 7 == 0"});
  expect_refusal(two + "out.split(x, xo, xi, n, TailStrategy::RoundUp);", "3:5",
                 {"extent in x is 8", "not a multiple of 3"});
  expect_refusal(two + "out.vectorize(x, 16, TailStrategy::ShiftInwards);", "3:5", {"less than one tile of 16"});
  expect_refusal("out(x, y) = x;\nout.split(x, xo, xi, 4).split(xi, a, b, 8, TailStrategy::ShiftInwards);", "2:1",
                 {"out is needed from -4", "tail"});
  expect_refusal(two + "out.fuse(x, y, k).split(k, a, b, 7, TailStrategy::RoundUp);", "2:21",
                 {"out is needed from 0 to 8", "tail"});
}

TEST(Tails, NoUpdateRunsTwiceOrTooFar) {
  expect_same_result(
      "input in: i32[40]; output out[13]; rdom r(0, 3); f(x) = x; f(x) += in(x + r); out(x) = f(x);",
      "f.compute_root().update().split(x, xo, xi, 8, TailStrategy::RoundUp).unroll(xo, 3, TailStrategy::RoundUp);");
  const std::string sum = "f(x) = 0; f(x) += r.x; out(x, y) = f(x);\nf.update()";
  expect_refusal(sum + ".split(x, a, b, 4, TailStrategy::ShiftInwards);", "3:12", {"f.update(0) twice"});
  expect_refusal(sum + ".split(r.x, a, b, 3, TailStrategy::RoundUp);", "3:12", {"r.x past the end"});
  expect_refusal(sum + ".fuse(r.y, x, k).split(k, a, b, 3, TailStrategy::RoundUp);", "3:28", {"k past the end"});
  expect_refusal(sum + ".split(x, a, b, 4).unroll(b, 3, TailStrategy::RoundUp);", "3:30", {"b into the next tile"});
}

TEST(Wrappers, StandBetweenAFunctionAndItsCallers) {
  expect_loops(tiled + "in.in().compute_at(out, xo).gpu_threads(_0, _1);",
               {"in.in[_0, _1] = in[_0, _1]", "out[x, y] = (in.in["});
  expect_loops(tiled + "f.in().compute_at(out, xo); f.in().gpu_threads(x, y); f.compute_at(f.in(), x);",
               {"produce f.in", "on thread.x", "produce f over", "f.in[x, y] = f[x, y]"});
  expect_loops(tiled + "f.in().in().compute_at(out, xi); Func w2 = f.in(); w2.compute_at(out, xo).gpu_threads(x, y);",
               {"produce f.in over", "produce f.in.in", "= f.in[", "= f.in.in["});
}

TEST(Wrappers, MayServeSomeCallersOnly) {
  const std::string three =
      "input in: i32[12]; output out[8]; rdom r(0, 3);\na(x) = in(x); b(x) = in(x + 1); c(x) = sum(in(x + r));\n"
      "out(x) = a(x) + b(x) * c(x) + in(x + 2);\n";
  const Trace trace = expect_same_result(
      three, "in.in({a, c}).compute_root(); in.in({c, a}).unroll(_0); in.in(b).compute_root(); in.in();");
  expect_lines(trace, "source", {"a(x) = in.in.a(x)", "b(x) = in.in.b(x + 1)", "+ in.in.a(x + r)", "+ in.in(x + 2)"});
  expect_same_result(three, "in.in(c).compute_root().in(c).compute_at(out, x);");
  const Trace own = expect_same_result(three + "out(x) += in(x) * sum(in(x + r + 1));\n", "in.in(out).compute_root();");
  expect_lines(own, "source", {"+ in(x + r + 1)", "in.in.out(x)*"});
  expect_refusal(two + "in.in(out);", "3:4", {"out does not call in", "called by f"});
  expect_refusal(two + "f.in(f);", "3:3", {"f does not call f"});
  expect_refusal(two + "in.in(f); in.in({f, out});", "3:14", {"f already has a wrapper of in"});
  expect_refusal(two + "in.compute_root();", "3:1", {"in is an input", "in.in()"});
  expect_refusal(two + "n = f.in();", "3:1", {"n is already declared"});
  expect_refusal(two + "w.compute_root();\nw = f.in();", "3:1", {"w is named on line 4"});
}

}  // namespace
}  // namespace stepwell
