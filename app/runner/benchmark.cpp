#include "app/runner/benchmark.h"

#include "app/runner/cublas.h"
#include "core/device/cuda/run_bundle.h"
#include "core/ir/parser.h"
#include "core/support/files.h"

namespace stepwell::runner {
namespace {

constexpr double most_of_nvcc = 1.05;
constexpr double least_share = 0.8;

class Benchmark {
 public:
  Benchmark(std::string folder, int gpu, int most_repeats, FunctionRef<void(std::string_view)> say)
      : folder_(std::move(folder)), gpu_(gpu), most_repeats_(most_repeats), say_(say) {}

  void measure(const std::string& name) {
    const Bundle bundle = read(name + ".bundle");
    const Reply reply = run(bundle, name);
    say_(fmt::format("{}, on {} with a driver for CUDA {}\n", name, reply.survey.choose(gpu_).name,
                     reply.survey.driver_version));
    const double time = kernel_time(reply);
    beside_nvcc(name, time);
    if (name == "sgemm") return beside_cublas(bundle, time);
    beside_copy(name, bundle, time, reply.ceilings);
  }

  [[nodiscard]] bool is_met() const { return is_met_; }

 private:
  [[nodiscard]] Bundle read(const std::string& file) const {
    return decode_bundle(read_file(folder_ + "/" + file), file);
  }

  [[nodiscard]] Reply run(const Bundle& bundle, const std::string& name) const {
    Reply reply = cuda::run_bundle(bundle, {.seconds = 120}, gpu_,
                                   {.most_repeats = most_repeats_, .seconds = 8, .profiles = false});
    reply.result.throw_if_faulty();
    const BundleVerdict verdict = judge_outputs(bundle, reply.result);
    if (!verdict.right) throw Error(ErrorKind::Fault, {}, fmt::format("{} is wrong: {}", name, verdict.detail));
    for (const std::string& note : reply.notes) say_(fmt::format("  note on {}: {}\n", name, note));
    return reply;
  }

  static double kernel_time(const Reply& reply) {
    std::optional<Timing> sum;
    for (const KernelRun& kernel : reply.result.kernels) add_time(sum, kernel.time);
    if (!sum) throw Error(ErrorKind::Missing, {}, "the driver gives no times");
    return sum->median_us;
  }

  void add_row(const std::string& name, const std::string& peer, const char* unit, double ours, double theirs,
               bool is_time) {
    const double ratio = ours / theirs;
    const bool is_met = is_time ? ratio <= most_of_nvcc : ratio >= least_share;
    is_met_ &= is_met;
    say_(fmt::format("  {:10}{:9.1f} {:8} {:9}{:9.1f} {:8} {:.2f}  {} {:.2f}  {}\n", name, ours, unit, peer, theirs,
                     unit, ratio, is_time ? "<=" : ">=", is_time ? most_of_nvcc : least_share,
                     is_met ? "met" : "MISSED"));
  }

  void skip(const std::string& name, const std::string& peer, const std::string& reason) {
    say_(fmt::format("  {} beside {}: skipped, because {}\n", name, peer, reason));
  }

  void beside_nvcc(const std::string& name, double time) {
    const std::string file = name + ".nvcc.bundle";
    if (real_path(folder_ + "/" + file).empty()) return skip(name, "nvcc", "the kit was made without nvcc");
    try {
      add_row(name, "nvcc -O3", "us", time, kernel_time(run(read(file), "nvcc's " + name)), true);
    } catch (const Error& error) {
      // The driver may be too old for this nvcc's code.
      if (error.kind != ErrorKind::Missing) throw;
      skip(name, "nvcc", error.diagnostic.message);
    }
  }

  void beside_copy(const std::string& name, const Bundle& bundle, double time,
                   const std::optional<Ceilings>& ceilings) {
    if (!ceilings) return skip(name, "a copy", "there was no memory for one");
    const Program program = parse_loop({.path = name, .text = bundle.program});
    int64_t bytes = 0;
    for (const Argument& argument : program.arguments) {
      const Extents extents = argument_extents(argument, param_bindings(program, {.params = bundle.params}));
      bytes += element_count(extents, name) * argument.buffer.type().bytes();
    }
    add_row(name, "a copy", "GB/s", static_cast<double>(bytes) / time / 1e3, ceilings->gigabytes_per_second, false);
  }

  void beside_cublas(const Bundle& bundle, double time) {
    const int64_t side = bundle.right_outputs.at(0).extents.at(0);
    const cuda::Driver driver;
    cuda::OpenGpu gpu(driver, gpu_);
    try {
      const double kiloflops = 2.0 * static_cast<double>(side * side * side) / 1e3;
      add_row("sgemm", "cuBLAS", "GFLOP/s", kiloflops / time,
              kiloflops / time_cublas_sgemm(gpu, static_cast<int>(side)).value().median_us, false);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::Missing) throw;
      return skip("sgemm", "cuBLAS", error.diagnostic.message);
    }
    gpu.close();
  }

  std::string folder_;
  int gpu_;
  int most_repeats_;
  FunctionRef<void(std::string_view)> say_;
  bool is_met_ = true;
};

}  // namespace

bool run_benchmark(const std::string& folder, const std::string& name, int gpu, int most_repeats,
                   FunctionRef<void(std::string_view)> say) {
  if (most_repeats == 0) throw refusal({}, "the benchmark needs at least one repeat");
  Benchmark benchmark(folder, gpu, most_repeats, say);
  benchmark.measure(name);
  return benchmark.is_met();
}

}  // namespace stepwell::runner
