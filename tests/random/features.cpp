#include "tests/random/features.h"

#include <algorithm>

#include "core/ir/traverse.h"

namespace stepwell::random_programs {
namespace {

struct Spelling {
  const char* feature;
  const char* text;
};

constexpr Spelling in_source[] = {
    {"updates", ".update("},
    {"tuples", " = {"},
    {"f16", "f16"},
    {"two outputs", "output dst2"},
    {"non-monotonic footprint", " - 5) * ("},
    {"wrappers", ".in("},
    {"rfactor", ".rfactor("},
    {"rename", ".rename("},
    {"RoundUp", "RoundUp"},
    {"ShiftInwards", "ShiftInwards"},
    {"store_in", ".store_in("},
    {"reorder_storage", ".reorder_storage("},
    {"align_storage", ".align_storage("},
    {"fold_storage", ".fold_storage("},
    {"gpu_single_thread", ".gpu_single_thread("},
    {"allow_race_conditions", ".allow_race_conditions("},
    {"pass options", "// try with:"},
};

/// In the text of the lowered program.
constexpr Spelling in_result[] = {
    {"kernels", "launch "},
    {"shared memory", "  shared "},
    {"the pool", "  pool "},
    {"barriers", "  barrier"},
    {"shuffles", "shuffle("},
    {"vectors", "ramp("},
    {"atomics", "  atomic "},
    {"aligned vectors", "aligned_ramp("},
    {"parallel-for", "parallel_for "},
    {"serial tasks", " serial acquires("},
    {"tasks that wait", " min_threads("},
    {"prefetches", " prefetch "},
};

/// Passes that change the program.
constexpr Spelling in_route[] = {
    {"sliding windows", "slide-windows"}, {"folded storage", "fold-storage"}, {"partitioned loops", "partition-loops"},
    {"unrolled loops", "unroll"},         {"async producers", "fork-async"},
};

struct KernelTest {
  const char* feature;
  bool (*holds)(const KernelFacts&);
};

constexpr KernelTest in_facts[] = {
    {"serial loops around stages", [](const KernelFacts& kernel) { return !kernel.loops.empty(); }},
    {"back-edge barriers",
     [](const KernelFacts& kernel) { return std::ranges::any_of(kernel.barriers, &BarrierFacts::on_back_edge); }},
    {"reused shared memory",
     [](const KernelFacts& kernel) { return kernel.packing && kernel.shared_bytes < kernel.packing->unpacked_bytes; }},
    {"registers across stages",
     [](const KernelFacts& kernel) {
       return std::ranges::any_of(kernel.allocations, [](const AllocationFacts& buffer) {
         return buffer.memory == Memory::Register && buffer.live.last > buffer.live.first;
       });
     }},
};

constexpr const char* run_time_shared = "run-time shared size";

bool has_run_time_shared_size(const Program& program) {
  return any_stmt(program.body, [](const Stmt& stmt) {
    const auto* launch = stmt.as<Launch>();
    return launch != nullptr && launch->shared_bytes && !as_integer(launch->shared_bytes);
  });
}

}  // namespace

std::vector<std::string> features_of(const Trace& trace) {
  const Snapshot& result = trace.result();
  std::vector<std::string> features;
  for (const auto& [feature, text] : in_source)
    if (trace.source.text.find(text) != std::string::npos) features.emplace_back(feature);
  for (const auto& [feature, text] : in_result)
    if (result.listing().text.find(text) != std::string::npos) features.emplace_back(feature);
  for (const auto& [feature, pass] : in_route)
    if (const Snapshot* after = trace.find(pass); after != nullptr && after->changed) features.emplace_back(feature);
  for (const auto& [feature, holds] : in_facts)
    if (std::ranges::any_of(result.facts->kernels, holds)) features.emplace_back(feature);
  if (has_run_time_shared_size(result.program)) features.emplace_back(run_time_shared);
  return features;
}

std::vector<std::string> every_feature() {
  std::vector<std::string> features;
  const auto add = [&](const auto& table) {
    for (const auto& row : table) features.emplace_back(row.feature);
  };
  add(in_source);
  add(in_result);
  add(in_route);
  add(in_facts);
  features.emplace_back(run_time_shared);
  return features;
}

}  // namespace stepwell::random_programs
