// stepwell-run: the only program that loads the CUDA driver. It parses its few options by hand, to stay small.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <span>
#include <thread>
#include <utility>

#include "app/runner/benchmark.h"
#include "app/runner/table.h"
#include "core/device/cuda/driver.h"
#include "core/device/cuda/run_bundle.h"
#include "core/device/process.h"
#include "core/exec/npy.h"
#include "core/support/files.h"

namespace stepwell::runner {
namespace {

constexpr std::string_view usage = R"(usage: stepwell-run [OPTION]... BUNDLE...
       stepwell-run --bench FOLDER
       stepwell-run --devices

Runs bundles on an NVIDIA GPU, compares their outputs with the right ones, and prints their times.
`stepwell emit blur.pipe --as bundle -o blur.bundle` makes one.

  --seconds N     give up on a bundle after N seconds (60)
  --repeats N     time at most N runs after the warm-up (200)
  --gpu N         the GPU to use, as --devices numbers them (0)
  --flush-l2      empty the L2 cache before each launch
  --ncu           also measure bank conflicts and sectors, if ncu is installed
  --bench FOLDER  time the kit's benchmark beside nvcc, cuBLAS and a copy
  --outputs DIR   save each output as DIR/BUNDLE.OUTPUT.npy
  --no-heading    leave out the table's heading
  --devices       list the GPUs
  --serve         answer one request of stepwell's, on standard input and output

Exit status: 0 all right, 1 a wrong result or a fault, 2 a bad bundle or option, 3 no working GPU,
4 out of time or memory, 5 the bundle needs a newer or larger GPU.
)";

constexpr int gpu_too_small_status = 5;

struct Options {
  std::vector<std::string> bundles;
  Budget budget;
  int gpu = 0;
  TimingOptions timing{.measures_ceilings = false, .profiles = false};
  std::string bench_folder;
  std::string outputs_folder;
  bool heading = true;
};

void say(std::string_view text) {
  write_all(STDOUT_FILENO, text);
}

/// Runs `action`, and returns what it threw as an Error.
std::optional<Error> failure_of(FunctionRef<void()> action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error(ErrorKind::Budget, {}, "stepwell-run is out of memory");
  } catch (const std::exception& error) {
    return internal_error("stepwell-run failed: {}", error.what());
  }
}

int serve() {
  say(runner_greeting);
  Reply reply;
  const std::optional<Error> failure = failure_of([&] {
    Request request = read_request(STDIN_FILENO);
    // Standard input closes when Stepwell stops waiting. Behind ssh nothing else would end a kernel that hangs.
    std::thread([] {
      for (char ignored = 0; read(STDIN_FILENO, &ignored, 1) > 0;) {
      }
      _exit(static_cast<int>(ErrorKind::Cancelled));
    }).detach();
    if (request.bundle.empty()) {
      const cuda::Driver driver;
      // Worth knowing even if the driver then finds no GPU.
      reply.survey.driver_version = driver.version();
      reply.survey = driver.start();
    } else {
      const Bundle bundle = decode_bundle(std::exchange(request.bundle, {}), "the bundle");
      reply = cuda::run_bundle(bundle, request.budget, request.gpu, request.timing);
    }
  });
  reply.failure = failure;
  return write_all(STDOUT_FILENO, encode_reply(reply)) ? 0 : 1;
}

std::string name_of(const std::string& path) {
  constexpr std::string_view extension = ".bundle";
  std::string name = file_name_of(path);
  if (name.ends_with(extension)) name.resize(name.size() - extension.size());
  return name;
}

/// No call into the driver can be interrupted, so a kernel that hangs is ended with the process.
void exit_after(double seconds, const std::string& name) {
  std::thread([=] {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    say(verdict_row(name, "FAILED", fmt::format("no result after {:g} s; --seconds allows more", seconds)));
    _exit(static_cast<int>(ErrorKind::Budget));
  }).detach();
}

void save_outputs(const RunResult& result, const std::string& prefix) {
  for (const NamedArray& output : result.outputs)
    write_file(fmt::format("{}.{}.npy", prefix, output.name), encode_npy(output.array));
}

/// Prints the bundle's rows, and returns whether its outputs are right.
bool run_and_judge(const std::string& path, const Options& options) {
  const std::string name = name_of(path);
  const Bundle bundle = decode_bundle(read_file(path), path);
  const Reply reply = cuda::run_bundle(bundle, options.budget, options.gpu, options.timing);
  reply.result.throw_if_faulty();
  if (!options.outputs_folder.empty()) save_outputs(reply.result, options.outputs_folder + "/" + name);

  const BundleVerdict verdict = judge_outputs(bundle, reply.result);
  say(bundle.right_outputs.empty() ? verdict_row(name, "ran", "the bundle has no right outputs")
                                   : verdict_row(name, verdict.right ? "ok" : "WRONG", verdict.detail));
  // The time of a wrong result means nothing.
  if (!verdict.right) return false;
  say(time_rows(reply.result));
  for (const std::string& note : reply.notes) say("  note: " + note + "\n");
  return true;
}

int run_file(const std::string& path, const Options& options) {
  const std::string name = name_of(path);
  exit_after(options.budget.seconds, name);
  int status = 0;
  const std::optional<Error> failure = failure_of([&] {
    try {
      const bool is_well = options.bench_folder.empty()
                               ? run_and_judge(path, options)
                               : run_benchmark(options.bench_folder, name, options.gpu, options.timing.most_repeats,
                                               [](std::string_view text) { say(text); });
      status = is_well ? 0 : static_cast<int>(ErrorKind::Fault);
    } catch (const cuda::GpuTooSmall& error) {
      say(error_rows(name, "skipped", error));
      status = gpu_too_small_status;
    }
  });
  if (!failure) return status;
  say(error_rows(name, "FAILED", *failure));
  return static_cast<int>(failure->kind);
}

/// A fault leaves the driver unusable until its process ends, so each of several bundles gets a process.
int run_file_in_child(const std::string& path, const Options& options) {
  const pid_t child = fork();
  if (child == 0) _exit(run_file(path, options));
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) throw Error(ErrorKind::Missing, {}, "cannot start a process");
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  say(verdict_row(name_of(path), "FAILED", "the process " + ChildOutcome{.signal = WTERMSIG(status)}.ending()));
  return static_cast<int>(ErrorKind::Fault);
}

int run_files(const Options& options) {
  if (options.heading) say(table_heading());
  if (options.bundles.size() == 1) return run_file(options.bundles[0], options);
  int lowest = 0;
  for (const std::string& path : options.bundles) {
    const int status = run_file_in_child(path, options);
    if (status != 0 && (lowest == 0 || status < lowest)) lowest = status;
  }
  return lowest;
}

Options parse_options(std::span<const std::string> words) {
  Options options;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const auto value = [&]() -> const std::string& {
      if (++i == words.size()) throw refusal({}, "{} needs a value", word);
      return words[i];
    };
    const auto number = [&](Type type, double least) {
      constexpr double most = 1e9;
      const std::optional<Scalar> parsed = parse_scalar(type, value());
      if (parsed && parsed->real() >= least && parsed->real() <= most) return parsed->real();
      throw refusal({}, "{} needs a number from {} to {}, not '{}'", word, least, most, words[i]);
    };
    if (word == "--seconds") {
      options.budget.seconds = number(types::f64, 0.001);
    } else if (word == "--repeats") {
      options.timing.most_repeats = static_cast<int>(number(types::i32, 0));
    } else if (word == "--gpu") {
      options.gpu = static_cast<int>(number(types::i32, 0));
    } else if (word == "--flush-l2") {
      options.timing.flushes_l2 = true;
    } else if (word == "--ncu") {
      options.timing.profiles = true;
    } else if (word == "--bench") {
      options.bench_folder = value();
      options.bundles.assign(benchmark_names.begin(), benchmark_names.end());
      options.heading = false;
    } else if (word == "--outputs") {
      options.outputs_folder = value();
    } else if (word == "--no-heading") {
      options.heading = false;
    } else if (word.starts_with("-")) {
      throw refusal({}, "unknown option '{}'", word).help("see stepwell-run --help");
    } else {
      options.bundles.push_back(word);
    }
  }
  if (options.bundles.empty()) throw refusal({}, "no bundle to run").help("see stepwell-run --help");
  return options;
}

int run(const std::vector<std::string>& words) {
  const auto has = [&](std::string_view flag) { return std::ranges::find(words, flag) != words.end(); };
  if (has("--serve")) return serve();
  if (has("--help") || has("-h")) {
    say(usage);
  } else if (has("--devices")) {
    say(describe_gpus(cuda::Driver().start()));
  } else {
    return run_files(parse_options(words));
  }
  return 0;
}

}  // namespace
}  // namespace stepwell::runner

int main(int count, char** words) {
  using namespace stepwell;
  int status = 0;
  const std::optional<Error> failure = runner::failure_of([&] { status = runner::run({words + 1, words + count}); });
  if (!failure) return status;
  write_all(STDERR_FILENO, render(failure->diagnostic, {.path = "stepwell-run"}));
  return static_cast<int>(failure->kind);
}
