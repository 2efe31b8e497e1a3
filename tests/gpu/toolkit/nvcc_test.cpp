#include <unistd.h>

#include "app/kit/kit.h"
#include "core/codegen/cuda/source.h"
#include "core/device/process.h"
#include "core/device/runner.h"
#include "core/device/toolkit.h"
#include "core/support/files.h"
#include "tests/gpu/device_programs.h"
#include "tests/gpu/every_operation.h"
#include "tests/gpu/fixtures.h"

namespace stepwell::test {
namespace {

class Nvcc : public testing::Test {
 protected:
  void SetUp() override {
    // NVIDIA's wheel with ptxas has an nvcc too, but not the headers of the runtime.
    const std::string header = folder_of(folder_of(nvcc_)) + "/include/cuda_fp16.h";
    if (access(nvcc_.c_str(), X_OK) != 0 || access(header.c_str(), R_OK) != 0)
      GTEST_SKIP() << "there is no whole nvcc beside ptxas";
  }

  void expect_no_warning(const Trace& trace) const {
    const std::string path = folder_.path() + "/program.cu";
    write_file(path, generate_cuda_source(trace).text);
    const ChildOutcome outcome = run_program({nvcc_, "-std=c++17", "-Xcompiler=-Wall", "-arch",
                                              std::string(trace.architecture->name), "-c", path, "-o", path + ".o"},
                                             {}, [](size_t) {});
    EXPECT_EQ(outcome.ending(), "exited with status 0");
    EXPECT_EQ(outcome.output + outcome.errors, "");
  }

 private:
  std::string nvcc_ = folder_of(find_toolkit().ptxas) + "/nvcc";
  TemporaryFolder folder_;
};

TEST_F(Nvcc, CompilesOneProgramOfEachKindWithoutAWarning) {
  for (const std::string& text : {atomics_of(types::f16), vectors_of(types::u8), shuffles(), std::string(awkward_names),
                                  std::string(host_stages)}) {
    expect_no_warning(trace_of(text, "sm_75"));
  }
}

/// It takes minutes. Run it with --gtest_also_run_disabled_tests.
TEST_F(Nvcc, DISABLED_CompilesEveryProgramWithoutAWarning) {
  for (const KitProgram& program : kit_programs(STEPWELL_SOURCE_DIR)) {
    SCOPED_TRACE(program.name);
    expect_no_warning(program.trace);
  }
  for (const auto& [name, text] : device_programs()) {
    SCOPED_TRACE(name);
    expect_no_warning(trace_of(text));
  }
  for (const Type type : types::all) expect_no_warning(trace_of(EveryOperation(type).as_kernel()));
}

}  // namespace
}  // namespace stepwell::test
