// LLVM compiles in this process, where its locks are sound. Only the machine code runs in the forked child.

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <deque>

#include "core/codegen/native.h"
#include "core/device/process.h"
#include "core/device/protocol.h"
#include "core/exec/meter.h"
#include "core/run/child_runtime.h"
#include "core/run/targets.h"
#include "core/support/files.h"

namespace stepwell {
namespace {

/// Zeroed memory in which the parent sees what the child wrote.
class SharedMemory {
 public:
  SharedMemory(size_t bytes, const std::string& name)
      : bytes_(std::max<size_t>(bytes, 1)),
        data_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) {
    if (data_ == MAP_FAILED) throw out_of_machine_memory(name, bytes);
  }
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory() { munmap(data_, bytes_); }

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(data_);
  }

  /// Gives its pages back as it goes, so that the bytes are not held twice.
  template <class Bytes>
  void move_to(Bytes& copy, size_t count) const {
    constexpr size_t step = size_t{16} << 20;
    copy.reserve(count);
    for (size_t done = 0; done < count; done += step) {
      const size_t part = std::min(step, count - done);
      copy.insert(copy.end(), data() + done, data() + done + part);
      madvise(data() + done, part, MADV_REMOVE);
    }
  }

 private:
  size_t bytes_;
  void* data_;
};

/// The program's arguments, laid out for native code. Each starts a page, and so a cache line.
class Arguments {
 public:
  Arguments(const Program& program, const Bindings& params, const Inputs& inputs, size_t memory_budget) {
    for (const Argument& argument : program.arguments) {
      const std::string& name = argument.buffer.name();
      const Extents extents = argument_extents(argument, params);
      const size_t bytes = element_count(extents, name) * argument.buffer.type().bytes();
      const Array* given = argument.direction == Direction::Output ? nullptr : &input_array(argument, params, inputs);
      const bool is_output = argument.direction != Direction::Input;
      if (is_output && bytes > memory_budget - output_bytes_) throw over_memory_budget(bytes, name, memory_budget);
      output_bytes_ += is_output ? bytes : 0;
      std::byte* memory = memory_.emplace_back(bytes, name).data();
      addresses_.push_back(memory);
      slots_.push_back({{memory, bytes}, given, is_output});
      if (is_output) outputs_.push_back({.name = name, .array = {.type = argument.buffer.type(), .extents = extents}});
    }
  }

  [[nodiscard]] void* const* addresses() const { return addresses_.data(); }
  [[nodiscard]] size_t output_bytes() const { return output_bytes_; }

  /// In the child, which then has its pages before the clock starts. Later runs need only the outputs again.
  void fill(bool with_inputs) const {
    for (const auto& [memory, given, is_output] : slots_) {
      if (given == nullptr) std::ranges::fill(memory, std::byte());
      if (given != nullptr && (is_output || with_inputs)) std::ranges::copy(given->bytes, memory.data());
    }
  }

  [[nodiscard]] size_t hash_of_outputs() const {
    size_t hash = 0;
    for (const auto& [memory, given, is_output] : slots_) {
      if (is_output)
        hash = hash * 31 + std::hash<std::string_view>()({reinterpret_cast<const char*>(memory.data()), memory.size()});
    }
    return hash;
  }

  std::vector<NamedArray> take_outputs() && {
    auto output = outputs_.begin();
    for (const auto& [memory, given, is_output] : slots_) {
      if (is_output) memory_.front().move_to(output++->array.bytes, memory.size());
      memory_.pop_front();
    }
    return std::move(outputs_);
  }

 private:
  struct Slot {
    std::span<std::byte> memory;
    const Array* given;
    bool is_output;
  };

  /// One of each for each argument.
  std::deque<SharedMemory> memory_;
  std::vector<void*> addresses_;
  std::vector<Slot> slots_;
  std::vector<NamedArray> outputs_;
  size_t output_bytes_ = 0;
};

/// What the child leaves for the parent.
struct Measurements {
  /// Set once the code has run to its end. An exit status is lost if this process was started with SIGCHLD ignored.
  bool is_complete;
  double median_ms;
  double last_ms;
  int differing_runs;
  int threads;
  size_t span_count;
  std::array<PoolSpan, Timeline::most_spans> spans;
};

std::optional<Error> run_and_measure(ChildRuntime& runtime, const Arguments& arguments, int repeats,
                                     Measurements& out) {
  std::vector<double> times;
  size_t first_hash = 0;
  for (int run = 0; run < repeats; ++run) {
    arguments.fill(run == 0);
    if (TaskPool* pool = runtime.pool(); pool != nullptr && run + 1 == repeats) pool->start_recording(out.spans.size());
    const auto start = std::chrono::steady_clock::now();
    if (std::optional<Error> failure = runtime.run(arguments.addresses())) return failure;
    times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    const size_t hash = repeats > 1 ? arguments.hash_of_outputs() : 0;
    if (run == 0) first_hash = hash;
    out.differing_runs += hash != first_hash ? 1 : 0;
  }
  out.last_ms = times.back();
  std::ranges::sort(times);
  out.median_ms = times[(times.size() - 1) / 2];
  if (TaskPool* pool = runtime.pool()) {
    out.threads = pool->threads();
    out.span_count = std::ranges::copy(pool->spans(), out.spans.begin()).out - out.spans.begin();
  }
  return std::nullopt;
}

Timeline timeline_of(const Measurements& measured, const NativeProgram& program, int workers) {
  Timeline timeline{measured.threads, measured.threads > 0 ? workers : 0, measured.last_ms * 1e3};
  for (const PoolSpan& own : std::span(measured.spans).first(measured.span_count)) {
    Timeline::Span& span = timeline.spans.emplace_back(
        Timeline::Span{.kind = own.kind, .lane = own.thread, .start_us = own.start_us, .end_us = own.end_us});
    timeline.length_us = std::max(timeline.length_us, own.end_us);
    if (own.kind == PoolSpan::Kind::Join) continue;
    const Stmt& site = program.sites()[own.site];
    const auto* task = site.as<Task>();
    span.origin = site.origin();
    span.name = task != nullptr ? task->name : site.as<Semaphore>()->name.name();
    if (task != nullptr && task->var)
      span.iterations = fmt::format("{} = {}{}", task->var.name(), own.begin,
                                    own.end - own.begin > 1 ? fmt::format("..{}", own.end) : "");
  }
  std::ranges::sort(timeline.spans, {},
                    [](const Timeline::Span& span) { return std::pair(span.start_us, -span.end_us); });
  return timeline;
}

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// The lowered program stands for the last one before the GPU passes. Any other snapshot was asked for by name, and
/// running another in its place would mislead.
const Snapshot* snapshot_for_cpu(const Trace& trace, const Snapshot* asked) {
  if (!asked->program.next_pass.empty() || !has_gpu_code(asked->program)) return asked;
  for (size_t i = 1; i < trace.snapshots.size(); ++i) {
    const Pass& pass = *trace.snapshots[i].pass;
    if (pass.phase == "GPU" || pass.name == "map-to-gpu") return &trace.snapshots[i - 1];
  }
  return asked;
}

/// infer-bounds proves a pipeline's accesses. Nothing has proved those of loops that someone wrote.
Accesses accesses_of(const Trace& trace) {
  return trace.snapshots.front().program.pipeline ? Accesses::Trusted : Accesses::Checked;
}

}  // namespace

std::string cpu_assembly(const Trace& trace) {
  return native_assembly(snapshot_for_cpu(trace, &trace.result())->program, accesses_of(trace));
}

Execution execute_on_cpu(const Trace& trace, const Snapshot& asked, const Inputs& inputs, const RunOptions& options) {
  const Snapshot& snapshot = *snapshot_for_cpu(trace, &asked);

  const Meter meter(options);
  const Bindings params = param_bindings(snapshot.program, inputs);
  Arguments arguments(snapshot.program, params, inputs, options.budget.memory_bytes);
  const NativeProgram program(snapshot.program, params, accesses_of(trace), [&] { meter.poll(); });

  const SharedMemory report(sizeof(Measurements), "the measurements");
  Measurements& measured = *report.data<Measurements>();
  const int workers = options.workers > 0 ? options.workers : usable_cores();
  const auto run = [&] {
    std::optional<Error> failure;
    {
      ChildRuntime runtime(program, workers, options.budget.memory_bytes, arguments.output_bytes());
      failure = run_and_measure(runtime, arguments, std::max(options.repeats, 1), measured);
    }
    measured.is_complete = !failure;
    if (failure) _exit(write_all(STDOUT_FILENO, encode_reply({.failure = std::move(failure)})) ? 0 : 1);
  };
  const ChildOutcome outcome = run_forked(run, [&](size_t) { meter.poll(); });
  if (const std::optional<Reply> reply = find_reply(outcome.output)) throw Error(*reply->failure);
  if (!measured.is_complete) {
    throw Error(ErrorKind::Fault, {}, fmt::format("the program crashed on the CPU: it {}", outcome.ending()))
        .help("run it with --on sim, which checks every access and names the statement");
  }

  return {.ran_on = Target::Cpu,
          .device = fmt::format("the CPU ({})", program.processor()),
          .snapshot = snapshot.name,
          .result = {.outputs = std::move(arguments).take_outputs()},
          .cpu_milliseconds = measured.median_ms,
          .differing_runs = measured.differing_runs,
          .timeline = timeline_of(measured, program, workers)};
}

}  // namespace stepwell
