#pragma once

#include <gmock/gmock.h>

#include <string>

#include "core/run/execute.h"
#include "core/support/function_ref.h"

namespace stepwell::test {

/// A trace whose only snapshot is this program.
Trace trace_of(Program program, std::string_view architecture = "sm_90");
/// The same, from `.loop` text without its first line: the text's own line n is line n of the file.
Trace trace_of(const std::string& text, std::string_view architecture = "sm_90");

/// Random pipelines with random schedules, of those that are not refused. Each one's path names its seed.
/// For a longer search, set STEPWELL_RANDOM_PROGRAMS to a larger count.
std::vector<Trace> random_traces(size_t count);

/// With seeded random inputs.
Execution run(const Trace& trace, const ExecuteOptions& options);

/// Expects the outputs that the simulator gives for seeded random inputs.
void expect_simulators_outputs(const Trace& trace, const Execution& execution);

/// What `action` throws. Fails the test if that is nothing, or of another kind.
Diagnostic diagnostic_of(ErrorKind kind, FunctionRef<void()> action);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  /// It has a space in it.
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// Sets an environment variable for as long as it exists.
class Setting {
 public:
  Setting(std::string name, const std::string& value);
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting();

 private:
  std::string name_;
  std::optional<std::string> previous_;
};

/// Two stages through shared memory, with a guard, a read-only input and a multiply-add. Its launch is on line 17.
extern const char* const two_stages;

/// One block reverses `count` floats through shared memory. The count is a parameter if `at_run_time`.
std::string reverse_through_shared(int count, bool at_run_time = false);

/// A program of one kernel `k(in, out)` with this body, on 64 threads and 64 elements. The body starts on line 5.
std::string kernel_program(const std::string& body, const std::string& input_type = "f32",
                           const std::string& output_type = "f32");

}  // namespace stepwell::test
