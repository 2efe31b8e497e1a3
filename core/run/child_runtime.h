#pragma once

#include <atomic>
#include <optional>

#include "core/codegen/native.h"
#include "core/run/task_pool.h"

namespace stepwell {

/// Serves native code in the child process. It never throws, for unwinding takes a lock that a thread of the parent
/// may have held. An error jumps back to where the failing thread entered native code instead.
class ChildRuntime : public NativeRuntime {
 public:
  ChildRuntime(const NativeProgram& program, int workers, size_t memory_budget, size_t used);

  /// Returns the first error, once every task has ended.
  std::optional<Error> run(void* const* arguments);
  /// Null if the program has no tasks.
  [[nodiscard]] TaskPool* pool() { return pool_ ? &*pool_ : nullptr; }

 private:
  void note_failure(int32_t site, Error error);
  void* try_to_allocate(int32_t site, int64_t elements);
  static void* allocate_array(NativeRuntime* runtime, int32_t site, int64_t elements);
  static void release_array(NativeRuntime* runtime, int32_t site, int64_t elements, void* memory);
  template <ErrorKind kind>
  static void stop_run(NativeRuntime* runtime, int32_t site, const uint64_t* bits);
  static void run_list(NativeRuntime* runtime, const NativeTask* tasks, int32_t count);
  static void signal_semaphore(NativeRuntime* runtime, NativeSemaphore* semaphore, int32_t count);

  const NativeProgram& program_;
  size_t memory_budget_;
  std::atomic<size_t> used_;
  std::mutex failing_;
  std::optional<Error> failure_;
  std::optional<TaskPool> pool_;
};

Error out_of_machine_memory(const std::string& name, size_t bytes);

}  // namespace stepwell
