#pragma once

#include "core/device/runner.h"
#include "core/run/make_bundle.h"
#include "tests/gpu/fixtures.h"
#include "tests/gpu/stand_in/twin.h"

namespace stepwell::test {

inline std::string endless_kernel() {
  return kernel_program("for i in 0..2000000000 { for j in 0..2000000000 { out[0] = sqrt(out[0]) + in[0] } }");
}

class StandIn : public testing::Test {
 protected:
  template <class Source>
  Trace with_twin(const Source& source, std::string_view architecture = "sm_90") const {
    Trace trace = trace_of(source, architecture);
    stand_in::build_twin(trace, twins.path());
    return trace;
  }

  /// `settings` are the stand-in's environment variables.
  [[nodiscard]] ExecuteOptions on_gpu(const std::string& settings = "") const {
    return {.target = Target::Cuda, .launcher = stand_in::launcher(twins.path()) + " " + settings};
  }

  void expect_right(const std::string& text) const {
    const Trace trace = with_twin(text);
    expect_simulators_outputs(trace, run(trace, on_gpu()));
  }

  [[nodiscard]] Diagnostic failure(ErrorKind kind, const Trace& trace, const std::string& settings = "") const {
    return diagnostic_of(kind, [&] { run(trace, on_gpu(settings)); });
  }

  /// Runs stepwell-run on a bundle of the trace, and returns its table.
  [[nodiscard]] ChildOutcome run_file(const Trace& trace, const std::string& settings,
                                      const std::string& options) const {
    const std::string path = twins.path() + "/test.bundle";
    write_file(path, make_bundle(trace, complete_inputs(trace.result().program), {.with_right_outputs = false}));
    return run_program({"/bin/sh", "-c", on_gpu(settings).launcher + R"( "$0" "$1" )" + options, runner_path(), path},
                       {}, [](size_t) {});
  }

  const TemporaryFolder twins;
};

}  // namespace stepwell::test
