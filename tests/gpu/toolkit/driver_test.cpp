// The real stepwell-run, through the stand-in driver.

#include "core/device/cuda/driver.h"

#include <cuda.h>

#include "tests/gpu/device_programs.h"
#include "tests/gpu/every_operation.h"
#include "tests/gpu/toolkit/stand_in_fixture.h"

namespace stepwell::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// Whether two calls pass the same things: integers of one size, or pointers to things of one size.
template <class Ours, class Theirs>
constexpr bool same_abi() {
  using OurTarget = std::remove_pointer_t<Ours>;
  using TheirTarget = std::remove_pointer_t<Theirs>;
  if constexpr (std::is_pointer_v<Ours> != std::is_pointer_v<Theirs>) {
    return false;
  } else if constexpr (std::is_scalar_v<OurTarget> && std::is_scalar_v<TheirTarget>) {
    return sizeof(OurTarget) == sizeof(TheirTarget) &&
           std::is_floating_point_v<OurTarget> == std::is_floating_point_v<TheirTarget>;
  } else {
    return std::is_scalar_v<OurTarget> == std::is_scalar_v<TheirTarget>;
  }
}

template <class Ours, class Theirs>
constexpr bool same_call = false;
template <class... Ours, class... Theirs>
constexpr bool same_call<cuda::Result (*)(Ours...), CUresult(Theirs...)> = (same_abi<Ours, Theirs>() && ...);

#define SAME_CALL(ours, theirs) static_assert(same_call<decltype(cuda::Driver::ours), decltype(theirs)>)
SAME_CALL(get_error_name, cuGetErrorName);
SAME_CALL(get_error_string, cuGetErrorString);
SAME_CALL(init, cuInit);
SAME_CALL(driver_get_version, cuDriverGetVersion);
SAME_CALL(device_get_count, cuDeviceGetCount);
SAME_CALL(device_get, cuDeviceGet);
SAME_CALL(device_get_name, cuDeviceGetName);
SAME_CALL(device_get_attribute, cuDeviceGetAttribute);
SAME_CALL(device_total_mem, cuDeviceTotalMem);
SAME_CALL(primary_context_retain, cuDevicePrimaryCtxRetain);
SAME_CALL(primary_context_release, cuDevicePrimaryCtxRelease);
SAME_CALL(context_set_current, cuCtxSetCurrent);
SAME_CALL(module_load_data, cuModuleLoadDataEx);
SAME_CALL(module_unload, cuModuleUnload);
SAME_CALL(module_get_function, cuModuleGetFunction);
SAME_CALL(function_set_attribute, cuFuncSetAttribute);
SAME_CALL(function_get_attribute, cuFuncGetAttribute);
SAME_CALL(copy_on_device, cuMemcpyDtoD);
SAME_CALL(set_bytes, cuMemsetD8);
SAME_CALL(mem_alloc, cuMemAlloc);
SAME_CALL(mem_free, cuMemFree);
SAME_CALL(copy_to_device, cuMemcpyHtoD);
SAME_CALL(copy_to_host, cuMemcpyDtoH);
SAME_CALL(launch_kernel, cuLaunchKernel);
SAME_CALL(event_create, cuEventCreate);
SAME_CALL(event_destroy, cuEventDestroy);
SAME_CALL(event_record, cuEventRecord);
SAME_CALL(event_query, cuEventQuery);
SAME_CALL(event_synchronize, cuEventSynchronize);
SAME_CALL(event_elapsed_time, cuEventElapsedTime);

#define SAME_VALUE(ours, theirs) static_assert(static_cast<int>(cuda::ours) == static_cast<int>(theirs))
SAME_VALUE(result::success, CUDA_SUCCESS);
SAME_VALUE(result::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
SAME_VALUE(result::stub_library, CUDA_ERROR_STUB_LIBRARY);
SAME_VALUE(result::no_device, CUDA_ERROR_NO_DEVICE);
SAME_VALUE(result::invalid_ptx, CUDA_ERROR_INVALID_PTX);
SAME_VALUE(result::unsupported_ptx_version, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
SAME_VALUE(result::not_ready, CUDA_ERROR_NOT_READY);
SAME_VALUE(result::illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS);
SAME_VALUE(result::launch_out_of_resources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
SAME_VALUE(result::launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT);
SAME_VALUE(result::hardware_stack_error, CUDA_ERROR_HARDWARE_STACK_ERROR);
SAME_VALUE(result::launch_failed, CUDA_ERROR_LAUNCH_FAILED);
SAME_VALUE(DeviceAttribute::Multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME_VALUE(DeviceAttribute::CapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME_VALUE(DeviceAttribute::CapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME_VALUE(DeviceAttribute::MostSharedBytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME_VALUE(FunctionAttribute::MostDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME_VALUE(DeviceAttribute::L2Bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
SAME_VALUE(FunctionAttribute::LocalBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
SAME_VALUE(FunctionAttribute::Registers, CU_FUNC_ATTRIBUTE_NUM_REGS);
SAME_VALUE(JitOption::ErrorLog, CU_JIT_ERROR_LOG_BUFFER);
SAME_VALUE(JitOption::ErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);

TEST_F(StandIn, IsFoundAndSetsTheArchitecture) {
  const GpuSurvey survey = survey_gpus(on_gpu("STAND_IN_GPU=86").launcher);
  ASSERT_EQ(survey.gpus.size(), 1) << survey.why_not;
  EXPECT_EQ(survey.driver_version, "12.4");
  EXPECT_EQ(survey.gpus[0].memory_bytes, 1 << 30);
  EXPECT_EQ(default_architecture(survey).name, "sm_86");

  const GpuSurvey none = survey_gpus(on_gpu("STAND_IN_GPU=0").launcher);
  EXPECT_THAT(none.why_not, HasSubstr("CUDA_ERROR_NO_DEVICE"));
  EXPECT_EQ(none.driver_version, "12.4");
}

TEST_F(StandIn, RunsOnTheChosenOneOfSeveralGpus) {
  const Trace trace = with_twin(two_stages, "sm_86");
  ExecuteOptions options = on_gpu("STAND_IN_GPUS=2");
  EXPECT_EQ(default_architecture(survey_gpus(options.launcher), 1).name, "sm_86");
  EXPECT_EQ(run(trace, options).device, "Stand-in driver (no GPU)");
  options.gpu = 1;
  EXPECT_EQ(run(trace, options).device, "Another stand-in");
  EXPECT_THAT(diagnostic_of(ErrorKind::Missing, [&] { run(with_twin(two_stages), options); }).help,
              HasSubstr("--arch sm_86"));
  options.gpu = 2;
  EXPECT_THAT(diagnostic_of(ErrorKind::Missing, [&] { run(trace, options); }).message, HasSubstr("GPU 2"));
}

TEST_F(StandIn, AutoTakesAGpuThatCanRunTheCode) {
  const Setting libraries("LD_LIBRARY_PATH", STEPWELL_BINARY_DIR "/tests/stand-in");
  const Setting folder("STAND_IN_TWINS", twins.path());
  EXPECT_EQ(run(with_twin(two_stages), {}).ran_on, Target::Cuda);
  const Execution too_new = run(trace_of(two_stages, "sm_100"), {});
  EXPECT_EQ(too_new.ran_on, Target::Sim);
  EXPECT_THAT(too_new.notes, Contains(HasSubstr("sm_100")));
}

TEST_F(StandIn, RunsAKernelAndReportsItsStatementsButNoTime) {
  const Trace trace = with_twin(two_stages);
  const Execution execution = run(trace, on_gpu());
  expect_simulators_outputs(trace, execution);
  const RunResult& result = execution.result;
  EXPECT_EQ(execution.ran_on, Target::Cuda);
  EXPECT_EQ(result.copies, 2);
  EXPECT_EQ(result.kernels.at(0).threads, 3 * 33);
  EXPECT_EQ(result.events.at(1).origin, trace.result().program.body[3].origin());
  EXPECT_FALSE(result.kernels.at(0).time.has_value());
  for (const RunEvent& event : result.events) EXPECT_FALSE(event.time.has_value());
}

TEST_F(StandIn, AgreesWithTheIrsArithmeticOnEveryOperation) {
  for (const Type type : types::all) {
    for (const int lanes : {1, 2}) {
      const EveryOperation operations(type.with_lanes(lanes));
      const Trace trace = with_twin(operations.as_kernel());
      operations.expect_right(execute(trace, trace.result(), operations.inputs(), on_gpu()).result);
    }
  }
}

TEST_F(StandIn, AgreesWithTheSimulatorOnVectorsAtomicsShufflesAndThePool) {
  for (const auto& [name, text] : device_programs()) {
    SCOPED_TRACE(name);
    expect_right(text);
  }
}

TEST_F(StandIn, AgreesWithTheSimulatorOnRandomPrograms) {
  for (const Trace& trace : random_traces(20)) {
    SCOPED_TRACE(trace.source.path);
    stand_in::build_twin(trace, twins.path());
    EXPECT_NO_THROW(expect_simulators_outputs(trace, run(trace, on_gpu())));
  }
}

TEST_F(StandIn, FaultsOnAMisalignedVectorAndOnAShuffleOfHalfAWarp) {
  const auto fault_of = [&](const char* body) {
    return failure(ErrorKind::Fault, with_twin(kernel_program(body))).message;
  };
  EXPECT_THAT(fault_of("out[aligned_ramp(thread.x%16*2, 4)] = in[aligned_ramp(0, 4)]"),
              HasSubstr("misaligned address"));
  EXPECT_THAT(fault_of("if thread.x < 16 { out[thread.x] = shuffle(in[thread.x], 3) }"),
              HasSubstr("illegal instruction"));
}

TEST_F(StandIn, PassesScalarsOfEveryWidth) {
  expect_right(R"(
output out: f64[9]
kernel k(a: bool, b: i8, c: f64, d: u16, e: f32, f: i64, g: u32, h: u8, i: f16, out: f64[]) block(1, 1, 1) {
  out[0] = f64(a)
  out[1] = f64(b)
  out[2] = c
  out[3] = f64(d)
  out[4] = f64(e)
  out[5] = f64(f)
  out[6] = f64(g)
  out[7] = f64(h)
  out[8] = f64(i)
}
device out.dev: f64[9]
launch k(true, -5i8, 0.1f64, 65535u16, -2.5f, -5000000000i64, 4000000000u32, 200u8, -0.3f16, out.dev) grid(1, 1, 1) block(1, 1, 1) shared(0)
copy out.dev -> out
)");
}

TEST_F(StandIn, RepeatsDoNotDisturbAKernelThatWorksInPlace) {
  expect_right(R"(
param n: i32 = 3
inout data: i32[4*n, 6, 4]
kernel step(n: i32, i: i32, data: i32[]) block(0, 3, 2) {
  let at = block.x*n + thread.x + 4*n*(block.y*3 + thread.y + 6*(block.z*2 + thread.z))
  data[at] = data[at]*3 + at + i
}
device data.dev: i32[4*n, 6, 4]
copy data -> data.dev
for i in 0..5 { launch step(n, i, data.dev) grid(4, 2, 2) block(n, 3, 2) shared(0) }
launch step(n, 0, data.dev) grid(0, 1, 1) block(n, 3, 2) shared(0)
copy data.dev -> data
)");
}

TEST_F(StandIn, GivesAKernelSharedMemoryOfAnySize) {
  expect_right(reverse_through_shared(12200));
  expect_right(reverse_through_shared(58100));
  expect_right(reverse_through_shared(300, true));
  expect_right(reverse_through_shared(20000, true));
}

TEST_F(StandIn, PlacesSharedBuffersThatHaveNoOffset) {
  expect_right(R"(
param n: i32 = 7
output out: f64[n]
kernel k(m: i32, out: f64[]) block(0, 1, 1) {
  let count = m - 1
  shared a: u8[count]
  shared b: f64[count]
  shared c: i16[count] at 0
  a[thread.x] = u8(thread.x)
  b[thread.x] = f64(thread.x)*100.0f64
  c[thread.x] = i16(thread.x*10)
  barrier shared
  out[thread.x] = f64(a[count - 1 - thread.x]) + b[count - 1 - thread.x] + f64(c[0] + c[count - 1])
}
device out.dev: f64[n]
launch k(n + 1, out.dev) grid(1, 1, 1) block(n, 1, 1) shared(n*2)
copy out.dev -> out
)");
}

TEST_F(StandIn, RunsAKernelWhoseArenaLlvmHasSplit) {
  expect_right(kernel_program(R"(
    shared s: f32[2]
    if thread.x == 0 { s[ramp(0, 1, 2)] = in[ramp(5, 2, 2)] }
    barrier shared
    out[thread.x] = s[0] - s[1])"));
}

TEST_F(StandIn, ShowsAMissingBarrier) {
  std::string racy = two_stages;
  racy.erase(racy.find("barrier shared"), 14);
  EXPECT_NE(run(with_twin(racy), on_gpu()).result.outputs.at(0).array,
            run(with_twin(two_stages), on_gpu()).result.outputs.at(0).array);
}

TEST_F(StandIn, SavesOutputsOnRequest) {
  const ChildOutcome outcome = run_file(with_twin(two_stages), "", "--outputs '" + twins.path() + "'");
  EXPECT_THAT(outcome.output, HasSubstr("the bundle has no right outputs"));
  EXPECT_THAT(read_file(twins.path() + "/test.out.npy"), HasSubstr("(70,)"));
}

}  // namespace
}  // namespace stepwell::test
