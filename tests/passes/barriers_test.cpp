// The simulator's race check is the judge: no race with the barriers, and one without any of them.

#include <bit>
#include <random>

#include "core/ir/traverse.h"
#include "passes/gpu/barriers/constraints.h"
#include "tests/passes/one_kernel.h"

namespace stepwell::testing {
namespace {

Program without_barrier(Program program, size_t index) {
  size_t seen = 0;
  for (Kernel& kernel : program.kernels) {
    kernel.body = map_stmts(kernel.body, [&](const Stmt& stmt, Block& out) {
      if (stmt.as<Barrier>() == nullptr || seen++ != index) out.push_back(stmt);
    });
  }
  return program;
}

void expect_sound_and_minimal(const Trace& trace) {
  const Program& program = trace.result().program;
  EXPECT_FALSE(races(program));
  for (size_t i = 0; i < kernel_of(trace).barriers.size(); ++i) {
    EXPECT_TRUE(races(without_barrier(program, i))) << kernel_of(trace).barriers[i].reason;
  }
}

/// The stage that each barrier follows and its fences, with "^" on a back edge: "0s 2sg^".
std::string places(const Trace& trace) {
  std::string text;
  for (const BarrierFacts& barrier : kernel_of(trace).barriers) {
    text +=
        fmt::format("{}{}{}{}{}", text.empty() ? "" : " ", barrier.after_stage, barrier.fences.fences_shared ? "s" : "",
                    barrier.fences.fences_global ? "g" : "", barrier.on_back_edge ? "^" : "");
  }
  return text;
}

std::string barriers_in(const std::string& body, const std::string& block = "4") {
  SCOPED_TRACE(body);
  const Trace trace = lower_kernel(block, "let mine = (by*3 + bx)*600\n" + body);
  expect_sound_and_minimal(trace);
  return places(trace);
}

std::string barriers_in_pipe(const std::string& text) {
  SCOPED_TRACE(text);
  const Trace trace = lower(text);
  expect_sound_and_minimal(trace);
  return places(trace);
}

std::string four(const std::string& body) {
  return stage(4, body);
}

const std::string fill = "shared f: i32[16]\n" + four("f[x] = in[x]");
const std::string use_mirrored = four("out[mine + x] = f[3 - x]");

TEST(Barriers, AThreadNeedNotWaitForItself) {
  EXPECT_EQ(barriers_in(fill + use_mirrored), "0s");
  EXPECT_EQ(barriers_in(fill + four("f[x] = f[x] + 1") + four("out[mine + x] = f[x]")), "");
  // The same index is not enough, where two threads have it.
  EXPECT_EQ(
      barriers_in("shared f: i32[4]\n" + four("if x % 2 == 0 { f[x/2] = in[x] }") + four("out[mine + x] = f[x/2]")),
      "0s");
  const auto square = [](const std::string& body) { return "for y in 0..4 on thread.y { " + four(body) + "}\n"; };
  const std::string tile = "shared f: i32[80]\n" + square("for i in 0..4 { f[y*17 + x*4 + i] = in[i] }");
  EXPECT_EQ(barriers_in(tile + square("out[mine + y*4 + x] = f[y*17 + x*4 + 3]"), "4, 4"), "");
  EXPECT_EQ(barriers_in(tile + square("out[mine + y*4 + x] = f[x*17 + y*4]"), "4, 4"), "0s");
}

TEST(Barriers, DisjointRangesAndVectorLanesAreToldApart) {
  EXPECT_EQ(barriers_in(fill + four("f[7 - x] = 1") + four("out[mine + x] = f[x + 4]")), "1s");
  const std::string vectors = "shared f: i32[20]\n" + four("f[ramp(x*4, 1, 4)] = in[ramp(0, 1, 4)]");
  EXPECT_EQ(barriers_in(vectors + four("out[ramp(mine + x*2, 1, 2)] = f[ramp(x*4 + 2, 1, 2)]")), "");
  EXPECT_EQ(barriers_in(vectors + stage(3, "out[ramp(mine + x*2, 1, 2)] = f[ramp(x*4 + 3, 1, 2)]")), "0s");
}

TEST(Barriers, AnIndexThatIsDataMayBeAnything) {
  EXPECT_EQ(barriers_in(fill + four("out[mine + x] = f[(in[x] + x) % 4]")), "0s");
  const auto scatter = [](int most) {
    return fmt::format("for k in 0..4 {{ {} }}",
                       four(fmt::format("out[mine + x*3 + clamp(in[k]*(1 - k % 2*2), 0, {})] = k", most)));
  };
  EXPECT_EQ(barriers_in(scatter(2)), "");
  EXPECT_EQ(barriers_in(scatter(3)), "0g^");
}

TEST(Barriers, OnlyAtomicsOfOneKindCommute) {
  const std::string add = four("atomic f[0] += x");
  EXPECT_EQ(barriers_in(fill + add + add + use_mirrored), "0s 2s");
  const Trace trace = lower_kernel("4", fill + add + four("atomic f[0] max= x"));
  EXPECT_EQ(places(trace), "0s 1s");
}

TEST(Barriers, EachFencesTheMemoryOfItsHazards) {
  const std::string write = four("out[mine + x] = in[x]");
  EXPECT_EQ(barriers_in(write + four("out[mine + 4 + x] = out[mine + 3 - x]")), "0g");
  EXPECT_EQ(barriers_in(write + fill + four("out[mine + 4 + x] = out[mine + 3 - x] + f[3 - x]")), "1sg");
  EXPECT_EQ(barriers_in("pool f: i32[w]\n" + four("f[x] = in[x]") + use_mirrored), "0g");
  EXPECT_EQ(barriers_in("register r: i32[1] per thread\n" + four("r[0] = x") + four("out[mine + x] = r[0]")), "");
}

TEST(Barriers, AWrittenBarrierCountsForWhatItFences) {
  EXPECT_EQ(barriers_in(fill + "barrier shared\n" + use_mirrored), "0s");
  const Trace trace = lower_kernel("4", "let mine = (by*3 + bx)*4\n" + fill + "barrier global\n" + use_mirrored);
  EXPECT_EQ(places(trace), "0g 0s");
  EXPECT_FALSE(races(trace.result().program));
}

TEST(Barriers, ALoopAroundOneThreadLoopMayNeedOne) {
  const auto scan = [](const std::string& index) {
    return "for k in 1..w { " + four("out[mine + k*4 + x] = out[mine + k*4 - 4 + " + index + "] + in[x]") + "}";
  };
  EXPECT_EQ(barriers_in(scan("3 - x")), "0g^");
  EXPECT_EQ(barriers_in(scan("x")), "");
  EXPECT_EQ(barriers_in("for k in 0..1 { " + four("out[mine + k + x] = x") + "}"), "");
}

TEST(Barriers, IterationsThatStoreOneValueNeedNone) {
  const auto overlapping = [](const std::string& stores) {
    return "for k in 0..3 { " + four("let i = min(k*4, 6) + x\n" + stores) + "}";
  };
  const auto expect_none = [](const Trace& trace) {
    EXPECT_EQ(places(trace), "");
    EXPECT_TRUE(races(trace.result().program));
    EXPECT_TRUE(std::ranges::none_of(run_checked(trace.result().program).findings, &Finding::is_fault));
  };
  for (const char* store :
       {"out[mine + i] = in[i + 1]*in[i/2] + i", "out[ramp(mine + i*2, 1, 2)] = in[ramp(i*2 + 1, 1, 2)]"})
    expect_none(lower_kernel("4", "let mine = (by*3 + bx)*600\n" + overlapping(store)));
  for (const char* stores :
       {"out[mine + i] = in[i] + k", "out[mine + i] = in[i] + x", "out[mine + i] = out[mine + i] + 1",
        "out[mine + i] = in[i]\nout[mine + i] = k", "out[ramp(mine + min(k*8, 13) + x*2, 1, 2)] = ramp(0, 1, 2)"}) {
    EXPECT_EQ(barriers_in(overlapping(stores)), "0g^");
  }
  expect_none(lower(R"(
    param w: i32 = 13;
    input in: i32[w + 1, 3];
    output out[w, 3];
    out(x, y) = in(x, y) + in(x + 1, y);
    out.split(x, xo, xi, 5, TailStrategy::ShiftInwards).gpu_blocks(y).gpu_threads(xi);)"));
}

TEST(Barriers, AnUnguardedTailStaysInItsRowOfAnOutput) {
  for (const char* tail : {"RoundUp", "ShiftInwards"}) {
    EXPECT_EQ(barriers_in_pipe(fmt::format(R"(
      param w: i32 = 16;
      output out[w, 3];
      out(x, y) = x * y + 1;
      out.split(x, xo, xi, 8, TailStrategy::{}).reorder(xi, y, xo).gpu_blocks(xo).gpu_threads(xi);)",
                                           tail)),
              "");
  }
}

TEST(Barriers, LanesThatShareMemoryNeedOne) {
  EXPECT_EQ(barriers_in("shared f: i32[32]\nfor x in 0..32 on lanes { f[x] = in[x] }\n"
                        "for x in 0..32 on lanes { out[mine + x] = f[31 - x] }",
                        "32"),
            "0s");
}

TEST(Barriers, WhatMayNotRunProtectsNothing) {
  const std::string inner = "shared g: i32[4]\n" + four("g[x] = in[x]") + four("out[mine + 8 + x] = g[3 - x]") + "}\n";
  EXPECT_EQ(barriers_in(fill + "for k in 0..2 { " + inner + use_mirrored), "1s 2s^");
  EXPECT_EQ(barriers_in(fill + "for k in 0..bx { " + inner + use_mirrored), "1s 2s^ 2s");
  EXPECT_EQ(barriers_in(fill + "if by < 1 { " + inner + use_mirrored), "1s 2s");
  EXPECT_EQ(barriers_in(fill + "if by < 1 { " + inner + "else { " + inner + use_mirrored), "1s 3s");
}

TEST(Barriers, BranchesOfOneIfNeverMeet) {
  EXPECT_EQ(barriers_in("shared f: i32[4]\nif by < 1 { " + four("f[x] = x") + "} else { " + four("f[3 - x] = x") + "}"),
            "");
}

TEST(Barriers, OneStaysOutsideALoopUnlessItServesTheLoopToo) {
  EXPECT_EQ(barriers_in(fill + "for k in 0..w { " + use_mirrored + "}"), "0s");
  const std::string shift = "for k in 0..3 { " + four("f[k*4 + 4 + x] = f[k*4 + 3 - x]") + "}\n";
  EXPECT_EQ(barriers_in(fill + shift), "0s");
  EXPECT_EQ(barriers_in("shared f: i32[16]\n" + shift + four("out[mine + x] = f[15 - x]")), "0s^");
}

TEST(Barriers, ReusedBytesAreAHazardAtAnyOffset) {
  for (const char* size : {"4", "w"}) {
    const auto twice = [&](const std::string& type, const std::string& index) {
      return fmt::format("shared f: i32[{0}]\nshared g: {1}[{0}]\n", size, type) + four("f[x] = in[x]") + use_mirrored +
             four(fmt::format("g[{}] = {}(x)", index, type)) + four(fmt::format("out[mine + x] = i32(g[{}])", index));
    };
    EXPECT_EQ(barriers_in(twice("i32", "x")), "0s 1s");
    EXPECT_EQ(barriers_in(twice("i32", "3 - x")), "0s");
    EXPECT_EQ(barriers_in(twice("u8", "3 - x")), "0s 1s");
  }
}

TEST(Barriers, NoneStandsUnderAConditionThatThreadsTakeDifferently) {
  const Trace trace = lower(R"(
    output out[20, 7];
    row(x, y) = x * y;
    out(x, y) = row(x, y) + row(x + 1, y);
    out.gpu_tile(x, y, xo, yo, xi, yi, 8, 4);
    row.compute_at(out, yi).store_in(MemoryType::GPUShared).gpu_threads(x);)");
  EXPECT_EQ(places(trace), "0s");
  EXPECT_TRUE(run_checked(trace.result().program).findings.empty());
}

TEST(Barriers, RowsOfARunTimeWidthAreToldApart) {
  const std::string image = "param w: i32 = 21;\nparam h: i32 = 11;\noutput out[3, w, h];\nout(c, x, y) = x + y*c;\n";
  for (const char* schedule : {
           "out.tile(x, y, xo, yo, xi, yi, 8, 4).reorder(xi, yi, c, xo, yo).gpu_blocks(xo, yo).gpu_threads(xi, yi);",
           "out.tile(x, y, xo, yo, xi, yi, 8, 4).gpu_blocks(xo).reorder(c, xi, yi, yo, xo).gpu_threads(xi, yi);",
           "out.split(x, xo, xi, 8).reorder(c, xi, xo, y).gpu_blocks(y).gpu_threads(c, xi);",
           "out.fuse(x, y, u).split(u, uo, ui, 16).reorder(ui, uo, c).gpu_blocks(c).gpu_threads(ui);",
       }) {
    EXPECT_EQ(barriers_in_pipe(image + schedule), "");
  }
}

TEST(Barriers, RowsAsWideAsTheGreaterOfTwoBoundsAreToldApart) {
  // The two unrolled copies of p are stages of their own, and write alternate rows.
  EXPECT_EQ(barriers_in_pipe(R"(
    param w: i32 = 19;
    input in: f32[w + 1, 17];
    output out[w, 16];
    p(x, y) = in(x, y) * 2;
    out(x, y) = p(x / 2, y) + p((x + 1) / 2, y + 1);
    out.gpu_tile(x, y, xo, yo, xi, yi, 16, 8);
    p.compute_at(out, xo).unroll(y, 2).gpu_threads(x, y);)"),
            "1s");
}

TEST(Barriers, EachNamesTheAccessesThatItSeparates) {
  const std::string body = "let mine = (by*3 + bx)*8\nfor k in 0..2 { " + fill + use_mirrored + "}\n" +
                           four("out[mine + 4 + x] = 0") + four("out[mine + 4 + x] = 1");
  const auto hazards = [&](const char* strategy) {
    const Trace trace = lower_kernel("4", body, {.pass_options = {{"insert-barriers.strategy", strategy}}});
    std::string text;
    for (const BarrierFacts& barrier : kernel_of(trace).barriers) {
      if (!barrier.hazard) return text + barrier.reason;
      for (const AccessFacts& access : {barrier.hazard->earlier, barrier.hazard->later}) {
        text += fmt::format("{} {} {}; ", access.stage, access.is_write ? "writes" : "reads", access.text);
      }
    }
    return text;
  };
  const std::string needed = "0 writes f[x]; 1 reads f[3 - x]; 1 reads f[3 - x]; 0 writes f[x]; ";
  EXPECT_EQ(hazards("hazards"), needed);
  EXPECT_EQ(hazards("all"), needed + "for the strategy 'all', although no hazard needs it");
  EXPECT_EQ(
      remarks_in(lower_kernel("4", body), "insert-barriers"),
      "note: barrier on shared memory: out reads f, which other threads may still be writing\n"
      "note: barrier on shared memory: in the next iteration of k, f overwrites earlier values of f, which "
      "other threads may still be reading in out\n"
      "note: no barrier between out.update(0) and out.update(1): where they meet in out, it is in one and the same "
      "thread\n");
}

/// Kernels of a few stages, with "@" in each gap where a barrier could stand. Every way through one is taken by some
/// block, so a hazard that the analysis sees is a race that the simulator sees.
class RandomKernel {
 public:
  RandomKernel(uint32_t seed, bool slides) : random_(seed), slides_(slides) {
    text = "let mine = (by*3 + bx)*64\nshared f: i32[40]\nshared g: i32[40]\n" + body({}, true);
  }

  std::string text;

 private:
  std::string element(const std::string& memory, const std::string& trip) {
    const char* places[] = {"x", "x", "3 - x", "x + 1", "x + 4", "x*2", "(x + 1) % 4", "x/2*4 + x%2"};
    const std::string shift =
        trip.empty() || !slides_ || draw(2) == 0 ? "" : fmt::format(" + {}*{}", trip, draw(2) == 0 ? 1 : 4);
    return fmt::format("{}{}{}]", memory, places[draw(std::size(places))], shift);
  }

  std::string part(const std::string& trip, bool is_top) {
    const size_t kind = stages_ < 4 ? draw(7) : 7;
    if (kind == 0 && is_top && !std::exchange(has_if_, true)) {
      const std::string first = body(trip, false);
      return "if by < 1 { " + first + (draw(2) == 0 ? "}\n" : "} else { " + body(trip, false) + "}\n");
    }
    if (kind <= 2 && loops_ < 2) {
      const std::string var = fmt::format("k{}", loops_++);
      const bool may_be_empty = trip.empty() && kind == 2 && !std::exchange(has_empty_loop_, true);
      const std::string inside = body(var, false);
      return fmt::format("for {} in 0..{} {{ {} }}\n", var, may_be_empty ? "bx*4" : "4", inside);
    }
    ++stages_;
    const char* memories[] = {"f[", "g[", "out[mine + "};
    const size_t written = draw(3);
    const std::string target = element(memories[written], trip);
    return four(target + " = " + element(draw(4) == 0 ? "in[" : memories[(written + 1 + draw(2)) % 3], trip));
  }

  std::string body(const std::string& trip, bool is_top) {
    std::string parts = is_top ? "" : "@";
    for (size_t count = (is_top ? 2 : 1) + draw(2); count > 0; --count) {
      parts += part(trip, is_top);
      if (!is_top || count > 1) parts += "@";
    }
    return parts;
  }

  size_t draw(size_t count) { return random_() % count; }

  std::mt19937 random_;
  /// Whether indices may change from one iteration to the next.
  bool slides_;
  int stages_ = 0;
  int loops_ = 0;
  bool has_if_ = false;
  bool has_empty_loop_ = false;
};

/// With a barrier in the gaps whose bits are set.
std::string with_barriers(const std::string& text, uint32_t gaps) {
  std::string result;
  for (const char c : text) {
    if (c != '@') result += c;
    if (c == '@' && (std::exchange(gaps, gaps >> 1) & 1) != 0) result += "barrier shared global\n";
  }
  return result;
}

TEST(Barriers, RandomKernelsGetTheFewestThatTheSimulatorAccepts) {
  int tried_exhaustively = 0;
  for (uint32_t seed = 0; seed < 400; ++seed) {
    const bool slides = seed % 3 == 0;
    const std::string text = RandomKernel(seed, slides).text;
    SCOPED_TRACE(text);
    CompileOptions options{.pass_options = {{"pack-shared.strategy", seed % 2 == 0 ? "slots" : "offsets"}}};
    const Trace trace = lower_kernel("4", with_barriers(text, 0), options);
    EXPECT_FALSE(races(trace.result().program));
    // A hazard into or out of a loop is taken to involve its nearest iteration, which with sliding indices it may not.
    if (!slides) expect_sound_and_minimal(trace);
    const int gaps = static_cast<int>(std::ranges::count(text, '@'));
    const int count = static_cast<int>(kernel_of(trace).barriers.size());
    options.pass_options["insert-barriers.strategy"] = "all";
    EXPECT_FALSE(races(lower_kernel("4", with_barriers(text, 0), options).result().program));
    if (slides || seed % 2 != 0 || gaps > 8 || count < 2) continue;
    ++tried_exhaustively;
    options.skip = {"insert-barriers"};
    for (uint32_t chosen = 0; chosen < 1U << gaps; ++chosen) {
      if (std::popcount(chosen) != count - 1) continue;
      EXPECT_TRUE(races(lower_kernel("4", with_barriers(text, chosen), options).result().program)) << chosen;
    }
  }
  EXPECT_GE(tried_exhaustively, 30);
}

TEST(Constraints, AContradictionIsNeverFoundWhereASolutionExists) {
  std::mt19937 random(3);
  const auto draw = [&](int limit) { return static_cast<int>(random() % (2 * limit + 1)) - limit; };
  int impossible = 0;
  int proven = 0;
  for (int round = 0; round < 3000; ++round) {
    barriers::Constraints constraints;
    const std::array unknowns = {constraints.new_unknown(), constraints.new_unknown(), constraints.new_unknown()};
    for (const barriers::Affine& unknown : unknowns) {
      constraints.add_at_most(0, unknown);
      constraints.add_at_most(unknown, 4);
    }
    std::array<std::array<int, 4>, 3> rows{};
    for (auto& row : rows) {
      row = {draw(7), draw(7), draw(7), draw(20)};
      const barriers::Affine form = unknowns[0] * row[0] + unknowns[1] * row[1] + unknowns[2] * row[2] + row[3];
      &row == rows.data() ? constraints.add_equal(form, 0) : constraints.add_at_most(0, form);
    }
    bool exists = false;
    for (int i = 0; i < 125; ++i) {
      const auto at = [&](const auto& row) {
        return row[0] * (i % 5) + row[1] * (i / 5 % 5) + row[2] * (i / 25) + row[3];
      };
      exists |= at(rows[0]) == 0 && at(rows[1]) >= 0 && at(rows[2]) >= 0;
    }
    ASSERT_TRUE(!exists || constraints.may_hold()) << round;
    impossible += exists ? 0 : 1;
    proven += constraints.may_hold() ? 0 : 1;
  }
  EXPECT_GE(proven, impossible * 95 / 100);
}

/// The barriers of a kernel with a serial loop over k around one stage, and with statements of the host's around it.
std::string barriers_between(const std::string& before, const std::string& store, const std::string& after = "") {
  const Trace trace = compile(SourceFile::from_text(
      "test.loop", fmt::format("stepwell-loop 1 next pack-shared\nparam w: i32 = 20\ninput in: i32[4096]\n"
                               "inout out: i32[4096]\n{}\ngpu k block(4) {{ for b in 0..1 on block.x {{ "
                               "for k in 0..3 {{ {} }} }} }}\n{}",
                               before, four(store), after)));
  EXPECT_FALSE(races(trace.result().program));
  return places(trace);
}

TEST(Barriers, WhatTheHostRequiresIsKnown) {
  // Rows overlap if they are shorter than the four threads.
  const std::string rows = "out[k*w + x] = x";
  EXPECT_EQ(barriers_between("require w >= 4, \"short\"", rows), "");
  EXPECT_EQ(barriers_between("require w >= 1, \"empty\"\nrequire w >= 4, \"short\"", rows), "");
  EXPECT_EQ(barriers_between("require w >= 3, \"short\"", rows), "0g^");
  EXPECT_EQ(barriers_between("if w > 30 { require w >= 4, \"short\" }", rows), "0g^");
  EXPECT_EQ(barriers_between("", rows, "require w >= 4, \"short\""), "0g^");

  const auto scatter = [](const char* last) { return fmt::format("out[x*w + clamp(in[k], 0, {})] = k", last); };
  EXPECT_EQ(barriers_between("require w >= 1, \"empty\"", scatter("w - 1")), "");
  EXPECT_EQ(barriers_between("", scatter("w - 1")), "0g^");
  EXPECT_EQ(barriers_between("require w >= 1, \"empty\"", "if k == 0 || x > 9 { " + scatter("w") + " }"), "0g^");
}

TEST(Barriers, ALongBoundThatBothSidesShareCancels) {
  std::string begin = "w";
  for (int i = 2; i < 40; ++i) begin = fmt::format("min({0}, (w/{1} + 1)*(w + {1}))", begin, i);
  const std::string let = "let begin = " + begin;
  EXPECT_EQ(barriers_between(let, "out[begin + k*4 + x] = x"), "");
  EXPECT_EQ(barriers_between(let, "out[begin + k*3 + x] = x"), "0g^");
  EXPECT_EQ(barriers_between(let, "out[min(begin, 8 - k) + k*4 + x] = x"), "0g^");
}

TEST(Barriers, InterleavedStorageIsAThreadsOwnWhateverTheIndex) {
  std::string element = "k";
  for (int i = 2; i < 30; ++i) element = fmt::format("max({0}, (k + x)/{1}*min(x, {1}))", element, i);
  EXPECT_EQ(barriers_between("", fmt::format("out[x + {}*4] = x", element)), "");
  EXPECT_EQ(barriers_between("", fmt::format("out[x + {}*3] = x", element)), "0g^");
}

TEST(Barriers, AProducerThatNothingReadsNeedsNone) {
  const auto reading_if = [](const std::string& condition) {
    return barriers_in_pipe(fmt::format(R"(
      input in: i32[65]; output out[64];
      f(x) = in(x) * 2;
      out(x) = select(x % 3 == 1, select({}, in(x), f(x + 1) + f(x)), 0);
      out.gpu_tile(x, xo, xi, 32); f.compute_at(out, xo).gpu_threads(x);)",
                                        condition));
  };
  EXPECT_EQ(reading_if("x % 3 == 1"), "");
  EXPECT_EQ(reading_if("x % 2 == 1"), "0s");
}

}  // namespace
}  // namespace stepwell::testing
