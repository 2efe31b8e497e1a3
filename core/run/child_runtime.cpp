#include "core/run/child_runtime.h"

#include <csetjmp>

#include "core/exec/meter.h"
#include "core/support/limits.h"

namespace stepwell {
namespace {

thread_local std::jmp_buf* way_back = nullptr;

/// False if the code left by `abandon`. No frame that a jump passes has anything to destroy.
bool call_native(FunctionRef<void()> code) {
  std::jmp_buf here;
  std::jmp_buf* const outer = std::exchange(way_back, &here);
  // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): generated code has no unwind tables.
  if (setjmp(here) != 0) {
    way_back = outer;
    return false;
  }
  code();
  way_back = outer;
  return true;
}

[[noreturn]] void abandon() {
  std::longjmp(*way_back, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
}

ChildRuntime& self_of(NativeRuntime* runtime) {
  return *static_cast<ChildRuntime*>(runtime);
}

}  // namespace

Error out_of_machine_memory(const std::string& name, size_t bytes) {
  return Error(ErrorKind::Budget, {}, fmt::format("this machine has no memory left for {} ({} bytes)", name, bytes))
      .help("use smaller sizes");
}

ChildRuntime::ChildRuntime(const NativeProgram& program, int workers, size_t memory_budget, size_t used)
    : NativeRuntime{allocate_array, release_array,   stop_run<ErrorKind::Refused>, stop_run<ErrorKind::Fault>,
                    run_list,       signal_semaphore},
      program_(program),
      memory_budget_(memory_budget),
      used_(used) {
  if (!program.min_threads()) return;
  pool_.emplace(workers, *program.min_threads(), [this](const NativeTask& task, int32_t begin, int32_t end) {
    return call_native([&] {
      for (int32_t index = begin; index < end; ++index) task.function(this, task.closure, index);
    });
  });
}

std::optional<Error> ChildRuntime::run(void* const* arguments) {
  call_native([&] { program_.run(*this, arguments); });
  return failure_;
}

void ChildRuntime::note_failure(int32_t site, Error error) {
  error.diagnostic.where = program_.sites()[site].where();
  const std::scoped_lock lock(failing_);
  if (!failure_) failure_ = std::move(error);
}

void* ChildRuntime::try_to_allocate(int32_t site, int64_t elements) {
  const Buffer& buffer = program_.sites()[site].as<Allocate>()->buffer;
  if (elements > limits::buffer_elements) {
    note_failure(site, refusal({}, "{} would have more than {} elements, the most that a buffer can", buffer.name(),
                               limits::buffer_elements)
                           .help("use smaller sizes"));
    return nullptr;
  }
  const size_t bytes = elements * buffer.type().bytes();
  used_ += bytes;
  if (used_ > memory_budget_) {
    note_failure(site, over_memory_budget(bytes, buffer.name(), memory_budget_));
    return nullptr;
  }
  void* memory = std::aligned_alloc(native_alignment, bytes / native_alignment * native_alignment + native_alignment);
  if (memory == nullptr) note_failure(site, out_of_machine_memory(buffer.name(), bytes));
  return memory;
}

void* ChildRuntime::allocate_array(NativeRuntime* runtime, int32_t site, int64_t elements) {
  void* memory = self_of(runtime).try_to_allocate(site, elements);
  if (memory == nullptr) abandon();
  return memory;
}

void ChildRuntime::release_array(NativeRuntime* runtime, int32_t site, int64_t elements, void* memory) {
  ChildRuntime& self = self_of(runtime);
  self.used_ -= elements * self.program_.sites()[site].as<Allocate>()->buffer.type().bytes();
  std::free(memory);
}

template <ErrorKind kind>
void ChildRuntime::stop_run(NativeRuntime* runtime, int32_t site, const uint64_t* bits) {
  {
    const Require& require = *self_of(runtime).program_.sites()[site].as<Require>();
    std::vector<Scalar> values;
    values.reserve(require.values.size());
    for (const Expr& value : require.values) values.push_back({value->type, *bits++});
    self_of(runtime).note_failure(site, Error(kind, {}, fill_message(require.message, values)));
  }
  abandon();
}

void ChildRuntime::run_list(NativeRuntime* runtime, const NativeTask* tasks, int32_t count) {
  ChildRuntime& self = self_of(runtime);
  const TaskPool::Outcome outcome = self.pool_->run({tasks, static_cast<size_t>(count)});
  if (outcome == TaskPool::Outcome::Done) return;
  if (outcome == TaskPool::Outcome::Deadlocked) {
    self.note_failure(tasks->site, Error(ErrorKind::Fault, {}, "deadlock: every task is waiting for a semaphore")
                                       .help("run it with --on sim, which says who waits for what"));
  }
  if (outcome == TaskPool::Outcome::NoThread) {
    self.note_failure(
        tasks->site,
        Error(ErrorKind::Budget, {}, "this machine cannot start another thread").help("use fewer workers"));
  }
  abandon();
}

void ChildRuntime::signal_semaphore(NativeRuntime* runtime, NativeSemaphore* semaphore, int32_t count) {
  if (TaskPool* pool = self_of(runtime).pool()) pool->release(*semaphore, count);
}

}  // namespace stepwell
