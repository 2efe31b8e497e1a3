// LLVM compiles in this process, where its locks are sound. Only the machine code runs in the forked child.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <deque>

#include "core/codegen/native.h"
#include "core/device/process.h"
#include "core/device/protocol.h"
#include "core/exec/meter.h"
#include "core/run/targets.h"
#include "core/support/limits.h"

namespace stepwell {
namespace {

Error out_of_memory(SourceRange where, const std::string& name, size_t bytes) {
  return Error(ErrorKind::Budget, where, fmt::format("this machine has no memory left for {} ({} bytes)", name, bytes))
      .help("use smaller sizes");
}

/// Zeroed memory in which the parent sees what the child wrote.
class SharedMemory {
 public:
  SharedMemory(size_t bytes, const std::string& name)
      : bytes_(std::max<size_t>(bytes, 1)),
        data_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) {
    if (data_ == MAP_FAILED) throw out_of_memory({}, name, bytes);
  }
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory() { munmap(data_, bytes_); }

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(data_);
  }

 private:
  size_t bytes_;
  void* data_;
};

/// The program's arguments, laid out for native code.
class Arguments {
 public:
  Arguments(const Program& program, const Bindings& params, const Inputs& inputs, size_t memory_budget) {
    for (const Argument& argument : program.arguments) {
      const std::string& name = argument.buffer.name();
      const Extents extents = argument_extents(argument, params);
      const size_t bytes = element_count(extents, name) * argument.buffer.type().bytes();
      const Array* given = argument.direction == Direction::Output ? nullptr : &input_array(argument, params, inputs);
      if (argument.direction == Direction::Input) {
        addresses_.push_back(const_cast<std::byte*>(given->bytes.data()));
        continue;
      }
      if (bytes > memory_budget - output_bytes_) throw over_memory_budget(bytes, name, memory_budget);
      output_bytes_ += bytes;
      std::byte* memory = memory_.emplace_back(bytes, name).data();
      if (given != nullptr) std::ranges::copy(given->bytes, memory);
      addresses_.push_back(memory);
      outputs_.push_back({.name = name, .array = {.type = argument.buffer.type(), .extents = extents}});
    }
  }

  [[nodiscard]] void* const* addresses() const { return addresses_.data(); }
  [[nodiscard]] size_t output_bytes() const { return output_bytes_; }

  std::vector<NamedArray> take_outputs() && {
    for (auto& [name, array, begins, writer] : outputs_) {
      const std::byte* data = memory_.front().data();
      array.bytes.assign(data, data + element_count(array.extents, name) * array.type.bytes());
      memory_.pop_front();
    }
    return std::move(outputs_);
  }

 private:
  std::vector<void*> addresses_;
  /// One of each for each output.
  std::deque<SharedMemory> memory_;
  std::vector<NamedArray> outputs_;
  size_t output_bytes_ = 0;
};

/// Serves the native code in the child. It never throws, for unwinding takes a lock: it replies with the error and
/// exits.
class ChildRuntime : public NativeRuntime {
 public:
  ChildRuntime(const NativeProgram& program, size_t memory_budget, size_t used)
      : NativeRuntime{allocate_array, release_array, stop_run<ErrorKind::Refused>, stop_run<ErrorKind::Fault>},
        sites_(program.sites()),
        memory_budget_(memory_budget),
        used_(used) {}

 private:
  [[noreturn]] static void fail(const Stmt& stmt, Error error) {
    error.diagnostic.where = stmt.where();
    _exit(write_all(STDOUT_FILENO, encode_reply({.failure = std::move(error)})) ? 0 : 1);
  }

  static void* allocate_array(NativeRuntime* runtime, int32_t site, int64_t elements) {
    auto& self = *static_cast<ChildRuntime*>(runtime);
    const Stmt& stmt = self.sites_[site];
    const Buffer& buffer = stmt.as<Allocate>()->buffer;
    if (elements > limits::buffer_elements) {
      fail(stmt, refusal({}, "{} would have more than {} elements, the most that a buffer can", buffer.name(),
                         limits::buffer_elements)
                     .help("use smaller sizes"));
    }
    const size_t bytes = elements * buffer.type().bytes();
    if (bytes > self.memory_budget_ - self.used_)
      fail(stmt, over_memory_budget(bytes, buffer.name(), self.memory_budget_));
    self.used_ += bytes;
    void* memory = std::malloc(std::max<size_t>(bytes, 1));
    if (memory == nullptr) fail(stmt, out_of_memory({}, buffer.name(), bytes));
    return memory;
  }

  static void release_array(NativeRuntime* runtime, int32_t site, int64_t elements, void* memory) {
    auto& self = *static_cast<ChildRuntime*>(runtime);
    self.used_ -= elements * self.sites_[site].as<Allocate>()->buffer.type().bytes();
    std::free(memory);
  }

  template <ErrorKind kind>
  static void stop_run(NativeRuntime* runtime, int32_t site, const uint64_t* bits) {
    const Stmt& stmt = static_cast<ChildRuntime*>(runtime)->sites_[site];
    const Require& require = *stmt.as<Require>();
    std::vector<Scalar> values;
    values.reserve(require.values.size());
    for (const Expr& value : require.values) values.push_back({value->type, *bits++});
    fail(stmt, Error(kind, {}, fill_message(require.message, values)));
  }

  const std::vector<Stmt>& sites_;
  size_t memory_budget_;
  size_t used_;
};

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

}  // namespace

Execution execute_on_cpu(const Trace& trace, const Snapshot& asked, const Inputs& inputs, const RunOptions& options) {
  const Snapshot& snapshot = *snapshot_for_cpu(trace, &asked);
  // infer-bounds proves a pipeline's accesses. Nothing has proved those of loops that someone wrote.
  const Accesses accesses = trace.snapshots.front().program.pipeline ? Accesses::Trusted : Accesses::Checked;
  const Meter meter(options);
  const Bindings params = param_bindings(snapshot.program, inputs);
  Arguments arguments(snapshot.program, params, inputs, options.budget.memory_bytes);
  const NativeProgram program(snapshot.program, params, accesses, [&] { meter.poll(); });

  // Set once the code has run to its end. An exit status is lost if this process was started with SIGCHLD ignored.
  const SharedMemory timer(sizeof(std::optional<double>), "a timer");
  std::optional<double>& milliseconds = *std::construct_at(timer.data<std::optional<double>>());
  const auto run = [&] {
    ChildRuntime runtime(program, options.budget.memory_bytes, arguments.output_bytes());
    const auto start = std::chrono::steady_clock::now();
    program.run(runtime, arguments.addresses());
    milliseconds = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  };
  const ChildOutcome outcome = run_forked(run, [&](size_t) { meter.poll(); });
  if (const std::optional<Reply> reply = find_reply(outcome.output)) throw Error(*reply->failure);
  if (!milliseconds) {
    throw Error(ErrorKind::Fault, {}, fmt::format("the program crashed on the CPU: it {}", outcome.ending()))
        .help("run it with --on sim, which checks every access and names the statement");
  }

  return {.ran_on = Target::Cpu,
          .device = fmt::format("the CPU ({})", program.processor()),
          .snapshot = snapshot.name,
          .result = {.outputs = std::move(arguments).take_outputs()},
          .cpu_milliseconds = milliseconds};
}

}  // namespace stepwell
