// Breaks every sample's kernels in each of four ways. The simulator must report the fault with the right kind, unless
// running the mutant thread by thread shows that it behaves as the original does.

#include <glob.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "core/exec/check/awkward_sizes.h"
#include "core/exec/compare.h"
#include "core/exec/simulator.h"
#include "core/support/files.h"
#include "core/support/table.h"
#include "passes/compile.h"
#include "tests/mutation/mutants.h"
#include "tests/mutation/thread_by_thread.h"

namespace stepwell::testing {
namespace {

using enum FindingKind;

struct Kind {
  const char* name;
  std::vector<FindingKind> right_findings;
};

/// By Mutation. A guard may be there for any reason.
const std::array<Kind, 4>& kinds() {
  static const std::array<Kind, 4> all = {{{"remove a barrier", {Race}},
                                           {"overlap two live buffers", {Race, Uninitialized}},
                                           {"shrink a buffer", {OutOfBounds}},
                                           {"drop a guard", {OutOfBounds, Race, Uninitialized, Mismatch}}}};
  return all;
}

std::vector<std::string> programs() {
  glob_t found{};
  glob(STEPWELL_SOURCE_DIR "/samples/*.pipe", 0, nullptr, &found);
  glob(STEPWELL_SOURCE_DIR "/tests/programs/*.pipe", GLOB_APPEND, nullptr, &found);
  const std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

class Subject {
 public:
  explicit Subject(const std::string& path) : trace_(compile(SourceFile::read(path))), inputs_(choose_inputs()) {
    const RunResult result = simulate(program(), inputs_, {.workers = 1});
    EXPECT_EQ(first_fault(result.findings), nullptr) << path;
    right_ = result.outputs;
  }

  [[nodiscard]] const Program& program() const { return trace_.result().program; }

  [[nodiscard]] std::vector<FindingKind> faults_of(const Program& mutant) const {
    const RunResult result = simulate(mutant, inputs_, {.workers = 1});
    std::vector<FindingKind> faults;
    for (const Finding& finding : result.findings) {
      if (finding.is_fault()) faults.push_back(finding.kind);
    }
    if (!compare_outputs(mutant, result.outputs, right_, simulated_tolerance).empty()) faults.push_back(Mismatch);
    return faults;
  }

  /// The tolerance is for atomic sums, which are taken in another order.
  [[nodiscard]] bool behaves_the_same(const Program& mutant) const {
    return std::ranges::all_of(std::array{Order::Forwards, Order::Backwards}, [&](Order order) {
      const auto outputs = run_thread_by_thread(mutant, inputs_, order);
      return outputs && compare_outputs(mutant, *outputs, right_, native_tolerance).empty();
    });
  }

 private:
  /// Small sizes with several blocks and a partial tile, if the program takes them; else its own.
  [[nodiscard]] Inputs choose_inputs() const {
    Inputs own = complete_inputs(program());
    for (const Param& param : program().params) own.unpinned.insert(param.var.name());
    const std::vector<exec::Sizes> sizes = exec::awkward_sizes(trace_, own);
    try {
      Inputs small = sizes.empty() ? own : with_sizes(program(), own, sizes.back());
      simulate(program(), small).throw_if_faulty();
      return small;
    } catch (const Error&) {
      return own;
    }
  }

  Trace trace_;
  Inputs inputs_;
  std::vector<NamedArray> right_;
};

TEST(Mutants, ThatChangeBehaviourAreCaughtWithTheRightKind) {
  struct Counts {
    int caught = 0;
    int unchanged = 0;
    int missed = 0;
  };
  std::array<Counts, 4> counts;
  for (const std::string& path : programs()) {
    const Subject subject(path);
    for (const Mutant& mutant : mutants_of(subject.program())) {
      const auto kind = static_cast<size_t>(mutant.mutation);
      const std::vector<FindingKind> faults = subject.faults_of(mutant.program);
      if (std::ranges::find_first_of(faults, kinds()[kind].right_findings) != faults.end()) {
        ++counts[kind].caught;
      } else if (faults.empty() && subject.behaves_the_same(mutant.program)) {
        ++counts[kind].unchanged;
        fmt::print("behaves the same: {}, {}\n", file_name_of(path), mutant.description);
      } else {
        ++counts[kind].missed;
        ADD_FAILURE() << path << ", " << mutant.description << ": "
                      << (faults.empty() ? "no finding" : to_string(faults[0]));
      }
    }
  }
  Table table("<>>>");
  table.add_row({"mutation", "caught", "behave the same", "missed"});
  for (size_t kind = 0; kind < counts.size(); ++kind) {
    const auto [caught, unchanged, missed] = counts[kind];
    table.add_row({kinds()[kind].name, std::to_string(caught), std::to_string(unchanged), std::to_string(missed)});
    EXPECT_GT(caught, 10) << kinds()[kind].name;
  }
  fmt::print("{}", table.text());
}

/// Otherwise "behaves the same" would be true of anything.
TEST(ThreadByThread, TellsEachKindOfMutantFromTheOriginal) {
  const Subject subject(STEPWELL_SOURCE_DIR "/samples/stencil_chain.pipe");
  EXPECT_TRUE(subject.behaves_the_same(subject.program()));
  std::set<Mutation> told;
  for (const Mutant& mutant : mutants_of(subject.program())) {
    if (!subject.behaves_the_same(mutant.program)) told.insert(mutant.mutation);
  }
  EXPECT_EQ(told.size(), kinds().size());
}

}  // namespace
}  // namespace stepwell::testing
