// Stepwell's side of bench.py: times one file's compilation in a warm process.

#include <chrono>
#include <cstdio>

#include "core/codegen/ptx.h"
#include "passes/compile.h"

namespace stepwell {
namespace {

/// From the source text to freeing the trace, which holds every snapshot until then.
double time_compilation(const SourceFile& source, bool to_ptx) {
  const auto start = std::chrono::steady_clock::now();
  {
    const Trace trace = compile(source);
    const Program& program = trace.result().program;
    if (program.kernels.empty()) throw refusal({}, "there is no kernel to compile");
    if (to_ptx) generate_kernel_code(program, *trace.architecture, {.source_path = source.path});
  }
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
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
  if (words.size() != 4 || (words[2] != "lower" && words[2] != "ptx")) {
    fmt::print(stderr, "usage: compile_bench FILE lower|ptx RUNS\nPrints each run's milliseconds, then peak bytes.\n");
    return 2;
  }
  SourceFile source;
  try {
    source = SourceFile::read(words[1]);
    for (int run = std::stoi(words[3]); run > 0; --run) fmt::print("{}\n", time_compilation(source, words[2] == "ptx"));
    fmt::print("{}\n", peak_resident_bytes());
  } catch (const Error& error) {
    fmt::print(stderr, "{}", render(error.diagnostic, source));
    return static_cast<int>(error.kind);
  }
  return 0;
}
