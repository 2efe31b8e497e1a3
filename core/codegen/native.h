#pragma once

// A program without kernels as machine code for this CPU, through LLVM's ORC. GPU loops become plain loops.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/codegen/native_tasks.h"
#include "core/ir/evaluate.h"
#include "core/support/error.h"
#include "core/support/function_ref.h"

namespace stepwell {

/// Every buffer starts a cache line, as split-prefetch takes it to.
constexpr size_t native_alignment = 64;

/// What native code asks of its caller. A `site` is an index into NativeProgram::sites().
struct NativeRuntime {
  /// Memory for the Allocate at `site`. Where there is none, it must not return.
  void* (*allocate)(NativeRuntime* self, int32_t site, int64_t elements) = nullptr;
  void (*release)(NativeRuntime* self, int32_t site, int64_t elements, void* memory) = nullptr;
  /// The Require at `site` does not hold; `values` has the Scalar::bits of each of its values. It must not return.
  void (*refuse)(NativeRuntime* self, int32_t site, const uint64_t* values) = nullptr;
  /// The same for an access outside its buffer, whose site is a Require that describes it.
  void (*fault)(NativeRuntime* self, int32_t site, const uint64_t* values) = nullptr;
  /// Runs one or more tasks to their end. If one fails, it must not return.
  void (*run_tasks)(NativeRuntime* self, const NativeTask* tasks, int32_t count) = nullptr;
  void (*signal)(NativeRuntime* self, NativeSemaphore* semaphore, int32_t count) = nullptr;
};

/// Why native code cannot run this program, if it cannot: its threads wait for one another, or it is not yet loops.
std::optional<Error> why_not_native(const Program& program);

enum class Accesses { Trusted, Checked };

/// What a NativeProgram would run at the present values of the parameters, as text.
std::string native_assembly(const Program& program, Accesses accesses);

class NativeProgram {
 public:
  /// Compiles at O3 for these values of the parameters. Throws why_not_native, or what `poll` throws
  /// between two of LLVM's passes.
  NativeProgram(const Program& program, const Bindings& params, Accesses accesses, FunctionRef<void()> poll);
  ~NativeProgram();

  /// `arguments` has the address of each of Program::arguments. Nothing can stop it, so call it in a child process.
  /// It takes no lock and does not enter LLVM, which makes it safe after a fork.
  void run(NativeRuntime& runtime, void* const* arguments) const { entry_(&runtime, arguments); }

  [[nodiscard]] const std::vector<Stmt>& sites() const { return sites_; }
  /// The threads that its tasks need to be sure of progress; nothing if it has no tasks.
  [[nodiscard]] std::optional<int> min_threads() const { return min_threads_; }
  /// LLVM's name for the CPU, such as "znver3".
  [[nodiscard]] const std::string& processor() const { return processor_; }

 private:
  std::unique_ptr<class LoadedObject> object_;
  void (*entry_)(NativeRuntime*, void* const*) = nullptr;
  std::vector<Stmt> sites_;
  std::optional<int> min_threads_;
  std::string processor_;
};

}  // namespace stepwell
