#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "core/device/toolkit.h"
#include "core/support/error.h"
#include "tests/random/assembler.h"
#include "tests/random/features.h"
#include "tests/random/generator.h"
#include "tests/random/shrink.h"
#include "tests/random/survey.h"

namespace stepwell::random_programs {
namespace {

using Status = Outcome::Status;

/// Two stages that need a barrier, among much that has no bearing on it.
const std::string stencils = R"(param w: i32 = 37;
input src: i32[w + 9];
output dst[w];
output dst2[w];
rdom r(0, 3);
f1(x) = src(x) * 3 + src(x + 2);
f2(x) = max(f1(x), f1(x + 1)) + sum(f1(x + r));
f3(x) = f2(x) * 2 - 7;
dst(x) = f3(x) + f3(x + 1) / 4;
dst2(x) = src(x) - 1;
// schedule
dst2.gpu_tile(x, xo, xi, 8);
dst.gpu_tile(x, xo, xi, 16, TailStrategy::GuardWithIf);
f2.compute_at(dst, xo).gpu_threads(x);
f1.compute_root().split(x, xo, xi, 4).unroll(xi);
)";
const std::string racy = "// try with: --skip insert-barriers --option pack-shared.strategy=none\n" + stencils;

TEST(RandomPrograms, AreRefusedOrRightAndReachEveryPath) {
  std::vector<uint32_t> seeds(450);
  std::iota(seeds.begin(), seeds.begin() + 300, 0);
  std::iota(seeds.begin() + 300, seeds.end(), first_host_seed);
  const Survey outcomes = survey(seeds, {}, 2);
  ASSERT_EQ(outcomes.size(), seeds.size());

  size_t right = 0;
  std::set<std::string> reached;
  for (const auto& [seed, outcome] : outcomes) {
    EXPECT_TRUE(outcome.status == Status::Right || outcome.status == Status::Refused)
        << "seed " << seed << ": " << to_line(outcome) << "\n"
        << generate(seed);
    right += outcome.status == Status::Right ? 1 : 0;
    reached.insert(outcome.features.begin(), outcome.features.end());
  }
  EXPECT_GE(right, seeds.size() * 7 / 10) << summarize(outcomes);
  for (const std::string& feature : every_feature()) EXPECT_TRUE(reached.contains(feature)) << feature;
}

TEST(RandomPrograms, ASeedMeansOneProgram) {
  EXPECT_EQ(generate(7), generate(7));
  EXPECT_NE(generate(7), generate(8));
}

TEST(Trial, TellsRightFromRefusedFromFaulty) {
  const std::vector<std::string> texts = {stencils, stencils + "f3.compute_at(dst, y);\n", racy};
  const std::vector<Outcome> outcomes = try_programs(texts);
  ASSERT_EQ(outcomes.size(), 3U);
  EXPECT_EQ(outcomes[0].status, Status::Right) << to_line(outcomes[0]);
  EXPECT_EQ(std::ranges::count(outcomes[0].features, "barriers"), 1);
  EXPECT_EQ(std::ranges::count(outcomes[0].features, "shuffles"), 0);
  EXPECT_EQ(outcomes[1].status, Status::Refused);
  EXPECT_EQ(outcomes[1].kind, "source: _ has no loop named _");
  EXPECT_EQ(outcomes[2].status, Status::Fault);
  EXPECT_TRUE(outcomes[2].kind.ends_with("after fuse-threads")) << outcomes[2].kind;
}

TEST(Trial, ComparesWithTheAlgorithmAlone) {
  const Outcome outcome = try_program(stencils + "dst2(x) += 1;\n");
  EXPECT_EQ(outcome.kind, "run: mismatch after infer-bounds");
}

TEST(Trial, TriesOtherValuesOfTheParams) {
  const Outcome outcome = try_program(stencils + "dst2(x) += w - 37;\n");
  EXPECT_TRUE(outcome.kind.starts_with("run with other params: mismatch")) << to_line(outcome);
}

TEST(Trial, ARefusalWithoutAPlaceIsAFault) {
  EXPECT_EQ(try_program("// try with: --set nothing=1\n" + stencils).status, Status::Fault);
}

TEST(Ptxas, BlamesOnlyTheBadModuleOfABatch) {
  if (find_toolkit().ptxas.empty()) GTEST_SKIP() << "there is no ptxas";
  const auto module_with = [](const std::string& instruction) {
    return ".version 7.8\n.target sm_90\n.address_size 64\n.visible .entry k_kernel()\n{\n" + instruction + ";\n}\n";
  };
  const std::vector<std::string> complaints = complaints_of_ptxas({module_with("ret"), module_with("rot"), ""});
  EXPECT_EQ(complaints[0], "");
  EXPECT_NE(complaints[1].find("rot"), std::string::npos) << complaints[1];
  EXPECT_EQ(complaints[2], "");
}

TEST(Shrink, KeepsTheFaultAndLittleElse) {
  const std::string small = shrink_keeping_outcome(racy);
  EXPECT_EQ(try_program(small).kind, try_program(racy).kind);
  EXPECT_LE(std::ranges::count(small, ';'), 7) << small;
  for (const char* gone : {"dst2", "f1", "sum", "TailStrategy", "param"})
    EXPECT_EQ(small.find(gone), std::string::npos) << small;
}

TEST(Shrink, ReachesTheSmallestTextThatFails) {
  const auto divides_by_4 = [](const std::string& text) { return text.find("/ 4") != std::string::npos; };
  EXPECT_EQ(shrink(stencils, divides_by_4), "1 = 1 / 4;\n// schedule\n");
  EXPECT_EQ(shrink("not a program", divides_by_4), "not a program");
}

TEST(Log, KeepsTheLastOutcomeOfEachSeed) {
  const std::string path = fmt::format("{}random_{}.log", testing::TempDir(), getpid());
  const Outcome right{.features = {"kernels", "the pool"}};
  const Outcome refused{Status::Refused, "source: why", "line 3: why"};
  EXPECT_TRUE(read_log(path).empty());
  append_to_log(path, {{1, {Status::Fault, "a hang", "two\nlines"}}, {2, refused}});
  append_to_log(path, {{1, right}});
  EXPECT_EQ(read_log(path), (Survey{{1, right}, {2, refused}}));
  write_file(path, "something else\n");
  EXPECT_THROW(read_log(path), Error);
  unlink(path.c_str());
}

}  // namespace
}  // namespace stepwell::random_programs
