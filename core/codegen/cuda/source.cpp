#include "core/codegen/cuda/source.h"

#include "core/codegen/cuda/writers.h"
#include "core/codegen/launchable.h"
#include "core/codegen/shared_arena.h"
#include "core/support/files.h"

namespace stepwell {
namespace {

using namespace codegen::cu;

std::string file_stem(const Trace& trace) {
  const std::string name = file_name_of(trace.source.path);
  return name.substr(0, name.find_last_of('.'));
}

std::string heading(const Trace& trace, const std::string& code) {
  std::string text =
      comment(file_name_of(trace.source.path) + " as CUDA C++, written by Stepwell. Compile it with") + "\n//\n" +
      comment(fmt::format("  nvcc -std=c++17 -O3 -arch={} -c {}.cu", trace.architecture->name, file_stem(trace))) +
      "\n";
  if (code.find("mul_rn(") != std::string::npos) {
    text +=
        "//\n// __fmul_rn and __dmul_rn are products that never become part of an FMA. They stand where the last bit "
        "of a result\n"
        "// may decide a comparison or an integer.\n";
  }
  return text + "\n";
}

}  // namespace

std::string cuda_launcher_name(const Trace& trace) {
  return identifier("run_" + file_stem(trace));
}

GeneratedText generate_cuda_source(const Trace& trace, const std::string& only_kernel) {
  const Snapshot& lowered = trace.result();
  const Program program = as_one_launcher(lowered.program);
  File file{program, ExactFloats(program)};
  const std::string launcher_name = file.names.fresh(cuda_launcher_name(trace));
  for (const Kernel& kernel : program.kernels) {
    file.kernels[kernel.name] = {file.names.fresh(kernel.name + "_kernel"), static_arena_bytes(program, kernel)};
  }
  std::unordered_map<std::string, const KernelFacts*> facts;
  if (lowered.facts) {
    for (const KernelFacts& kernel : lowered.facts->kernels) facts[kernel.name] = &kernel;
  }

  const std::vector<Line> launcher = write_launcher(file, launcher_name);
  if (!only_kernel.empty()) file.helpers = {};
  GeneratedText functions;
  for (const Kernel& kernel : program.kernels) {
    if (!only_kernel.empty() && kernel.name != only_kernel) continue;
    append_text("\n", functions);
    lay_out(write_kernel(file, kernel, facts[kernel.name]), functions);
  }
  if (only_kernel.empty()) {
    append_text("\n", functions);
    lay_out(launcher, functions);
  }

  GeneratedText result;
  append_text(heading(trace, functions.text) + file.helpers.text(), result);
  result.text += functions.text;
  result.sources.insert(result.sources.end(), functions.sources.begin(), functions.sources.end());
  return result;
}

}  // namespace stepwell
