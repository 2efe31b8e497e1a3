#pragma once

#include <string>
#include <vector>

#include "core/device/process.h"
#include "tests/gpu/fixtures.h"

namespace stepwell::test {

/// The CUDA C++ of some traces, compiled for the CPU against the shim. Undefined behaviour in it is a crash.
class HostBuild {
 public:
  /// The IR assumes that i32 and i64 never overflow, but some tests make them wrap.
  enum class Overflow { Crashes, Wraps };

  /// All go into one executable, since most of a compiler's time is spent on headers.
  explicit HostBuild(std::vector<Trace> traces, Overflow overflow = Overflow::Crashes);

  /// The outputs of one of them. Throws if its launcher does.
  [[nodiscard]] RunResult run(size_t which, const Inputs& inputs) const;
  /// Its status is that of shim::serve.
  [[nodiscard]] ChildOutcome attempt(size_t which, const Inputs& inputs, int failing_call = 0) const;

 private:
  std::vector<Trace> traces_;
  TemporaryFolder folder_;
};

}  // namespace stepwell::test
