// Stepwell's side of kernels.py: prints a line of JSON for each kernel of a .pipe file.

#include <algorithm>

#include "core/exec/simulator.h"
#include "core/ir/traverse.h"
#include "passes/compile.h"

namespace stepwell {
namespace {

bool has_constant_arena(const Program& program, const std::string& kernel) {
  return !any_stmt(program.body, [&](const Stmt& stmt) {
    const auto* launch = stmt.as<Launch>();
    return launch != nullptr && launch->kernel == kernel && !as_integer(launch->shared_bytes);
  });
}

int64_t largest_arena(const RunResult& run, const std::string& kernel) {
  int64_t most = 0;
  for (const RunEvent& event : run.events)
    if (event.kind == RunEvent::Kind::Launch && event.name == kernel) most = std::max(most, event.bytes);
  return most;
}

void print_figures(const SourceFile& source) {
  const Trace by_default = compile(source);
  const Trace by_slots = compile(source, {.pass_options = {{"pack-shared.strategy", "slots"}}});
  const Program& program = by_default.result().program;
  const std::vector<KernelFacts>& kernels = by_default.result().facts->kernels;
  // Only a run can tell a size that differs from launch to launch.
  RunResult run;
  if (std::ranges::any_of(kernels, [](const KernelFacts& kernel) { return !kernel.shared_bytes; }))
    run = simulate(program, complete_inputs(program));

  for (size_t i = 0; i < kernels.size(); ++i) {
    const KernelFacts& kernel = kernels[i];
    const Size bound =
        kernel.packing && has_constant_arena(program, kernel.name) ? kernel.packing->peak_live_bytes : Size();
    fmt::print(R"({{"name": "{}", "line": {}, "shared_bytes": {}, "barriers": {}, "buffers": {}, "lower_bound": {}}})"
               "\n",
               kernel.name, kernel.origin->source.line, kernel.shared_bytes.value_or(largest_arena(run, kernel.name)),
               by_slots.result().facts->kernels.at(i).barriers.size(),
               std::ranges::count(kernel.allocations, Memory::Shared, &AllocationFacts::memory),
               bound ? std::to_string(*bound) : "null");
  }
}

}  // namespace
}  // namespace stepwell

int main(int argc, char** argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: kernel_figures FILE\n");
    return 2;
  }
  try {
    stepwell::print_figures(stepwell::SourceFile::read(argv[1]));
  } catch (const stepwell::Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return static_cast<int>(error.kind);
  }
}
