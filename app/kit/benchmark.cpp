#include "app/kit/benchmark.h"

#include <algorithm>

#include "core/codegen/cuda/source.h"
#include "core/device/assembler.h"
#include "core/device/process.h"
#include "core/device/toolkit.h"
#include "core/run/right_outputs.h"
#include "core/run/targets.h"
#include "core/support/scratch_folder.h"

namespace stepwell {
namespace {

/// For each try at the right outputs.
constexpr double reference_seconds = 60;

/// A fat binary has machine code for every GPU that this nvcc knows, and the driver loads it as it does PTX.
Bundle with_nvccs_code(Bundle bundle, const Trace& trace) {
  const std::string nvcc = find_toolkit().nvcc;
  if (nvcc.empty()) throw Error(ErrorKind::Missing, {}, "there is no nvcc");

  const ScratchFolder folder;
  const std::string path = folder.path() + "/program.cu";
  write_file(path, generate_cuda_source(trace).text);
  const ChildOutcome outcome = run_program(
      {nvcc, "-std=c++17", "-O3", "-arch=all", "--threads=0", "-Xptxas=-v", "-fatbin", path, "-o", path + ".fatbin"},
      {}, [](size_t) {});
  if (outcome.status != 0 || outcome.signal != 0)
    throw Error(ErrorKind::Missing, {}, fmt::format("nvcc {}: {}", outcome.ending(), outcome.errors));
  bundle.ptx = read_file(path + ".fatbin");
  const std::map<std::string, KernelResources> compiled = read_resources(outcome.errors);
  for (KernelEntry& entry : bundle.entries) {
    const std::string mangled = fmt::format("{}{}", entry.symbol.size(), entry.symbol);
    const auto found = std::ranges::find_if(compiled, [&](const auto& kernel) {
      return kernel.first.starts_with("_Z" + mangled) || kernel.first.starts_with("_ZL" + mangled);
    });
    if (found == compiled.end()) throw internal_error("nvcc has made no kernel {}", entry.symbol);
    entry.symbol = found->first;
  }
  return bundle;
}

}  // namespace

std::vector<KitRequest> benchmark_requests() {
  return {{"blur", "samples/fast_blur.pipe", {{"across", "8"}, {"down", "512"}}},
          {"transpose", "samples/fast_transpose.pipe", {{"across", "128"}, {"down", "128"}}},
          {"sum", "samples/fast_sum.pipe", {{"chunks", "2048"}}},
          {"sgemm", "samples/sgemm.pipe", {{"rows", "4096"}, {"cols", "4096"}, {"depth", "4096"}}}};
}

std::map<std::string, std::string> benchmark_files(const KitProgram& program) {
  const Trace& trace = program.trace;
  Bundle bundle = compile_bundle(trace, trace.result().program, {}).bundle;
  bundle.params = program.inputs.params;
  RightOutputs right = quick_right_outputs(trace, program.inputs, {}, reference_seconds);
  if (!right.why_not.empty()) throw Error(ErrorKind::Budget, {}, "there are no right outputs: " + right.why_not);
  bundle.right_outputs = std::move(right.outputs);
  std::map<std::string, std::string> files = {{program.name + ".bundle", encode_bundle(bundle)}};
  try {
    files[program.name + ".nvcc.bundle"] = encode_bundle(with_nvccs_code(bundle, trace));
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Missing) throw;
    fmt::print(stderr, "make-gpu-kit: warning: {} will have no peer: {}\n", program.name, error.diagnostic.message);
  }

  return files;
}

}  // namespace stepwell
