// Stepwell's side of bench.py: times one file's compilation in a warm process.

#include <cstdio>
#include <ctime>

#include "core/codegen/ptx.h"
#include "passes/compile.h"

namespace stepwell {
namespace {

/// The trace holds every snapshot until this returns, and freeing it counts too.
void compile_once(const SourceFile& source, bool to_ptx) {
  const Trace trace = compile(source);
  const Program& program = trace.result().program;
  if (program.kernels.empty()) throw refusal({}, "there is no kernel to compile");
  if (to_ptx) generate_kernel_code(program, *trace.architecture, {.source_path = source.path});
}

double milliseconds(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

/// getrusage would count the parent's memory from before exec.
int64_t peak_resident_bytes() {
  const std::string status = read_file("/proc/self/status");
  const std::string_view label = "VmHWM:";
  return std::stoll(status.substr(status.find(label) + label.size())) * 1024;
}

}  // namespace
}  // namespace stepwell

int main(int argc, char** argv) {
  using namespace stepwell;
  const std::vector<std::string> words(argv, argv + argc);
  if (words.size() != 5 || (words[2] != "lower" && words[2] != "ptx") || (words[3] != "wall" && words[3] != "cpu")) {
    fmt::print(stderr,
               "usage: compile_bench FILE lower|ptx wall|cpu RUNS\nPrints each run's ms, then the peak bytes.\n");
    return 2;
  }
  const clockid_t clock = words[3] == "wall" ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;
  SourceFile source;
  try {
    source = SourceFile::read(words[1]);
    for (int run = std::stoi(words[4]); run > 0; --run) {
      const double start = milliseconds(clock);
      compile_once(source, words[2] == "ptx");
      fmt::print("{}\n", milliseconds(clock) - start);
    }
    fmt::print("{}\n", peak_resident_bytes());
  } catch (const Error& error) {
    fmt::print(stderr, "{}", render(error.diagnostic, source));
    return static_cast<int>(error.kind);
  }
  return 0;
}
