#include "core/device/cuda/driver.h"

#include <dlfcn.h>

#include <array>

namespace stepwell::cuda {
namespace {

constexpr const char* other_targets =
    "without a GPU, run with --on sim or --on cpu, or reach one with --launcher 'ssh HOST'";

template <class Signature>
void bind(void* library, Signature*& function, const char* name) {
  function = reinterpret_cast<Signature*>(dlsym(library, name));
  if (function != nullptr) return;
  throw Error(ErrorKind::Missing, {}, fmt::format("the NVIDIA driver is too old: it has no {}", name))
      .help("install a driver for CUDA 11 or later");
}

struct Meaning {
  ErrorKind kind;
  const char* help;
};

Meaning meaning_of(Result code) {
  if (code == result::illegal_address || (code >= result::hardware_stack_error && code <= result::launch_failed)) {
    return {ErrorKind::Fault, "run it with --on sim, which names the statement and the thread"};
  }
  switch (code) {
    case result::out_of_memory: return {ErrorKind::Budget, "use smaller sizes, or free the GPU of other programs"};
    case result::launch_timeout:
      return {ErrorKind::Budget, "a GPU that drives a display stops long kernels; use smaller sizes"};
    case result::launch_out_of_resources:
      return {ErrorKind::Refused, "the block needs too many registers; use fewer threads"};
    case result::unsupported_ptx_version:
      return {ErrorKind::Missing, "update the NVIDIA driver, or compile for an older --arch"};
    case result::stub_library:
      return {ErrorKind::Missing, "take the CUDA Toolkit's stubs folder out of LD_LIBRARY_PATH"};
    case result::no_device: return {ErrorKind::Missing, other_targets};
    case result::invalid_ptx: return {ErrorKind::Internal, ""};
    default: return {ErrorKind::Missing, "check the GPU and its driver with nvidia-smi"};
  }
}

}  // namespace

Driver::Driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw Error(ErrorKind::Missing, {}, fmt::format("there is no NVIDIA driver ({})", dlerror())).help(other_targets);
  }
  // Where cuda.h renames a call to its _v2, the plain symbol is an older one with 32-bit sizes.
  bind(library, get_error_name, "cuGetErrorName");
  bind(library, get_error_string, "cuGetErrorString");
  bind(library, init, "cuInit");
  bind(library, driver_get_version, "cuDriverGetVersion");
  bind(library, device_get_count, "cuDeviceGetCount");
  bind(library, device_get, "cuDeviceGet");
  bind(library, device_get_name, "cuDeviceGetName");
  bind(library, device_get_attribute, "cuDeviceGetAttribute");
  bind(library, device_total_mem, "cuDeviceTotalMem_v2");
  bind(library, primary_context_retain, "cuDevicePrimaryCtxRetain");
  bind(library, primary_context_release, "cuDevicePrimaryCtxRelease_v2");
  bind(library, context_set_current, "cuCtxSetCurrent");
  bind(library, module_load_data, "cuModuleLoadDataEx");
  bind(library, module_unload, "cuModuleUnload");
  bind(library, module_get_function, "cuModuleGetFunction");
  bind(library, function_get_attribute, "cuFuncGetAttribute");
  bind(library, function_set_attribute, "cuFuncSetAttribute");
  bind(library, mem_alloc, "cuMemAlloc_v2");
  bind(library, mem_free, "cuMemFree_v2");
  bind(library, copy_to_device, "cuMemcpyHtoD_v2");
  bind(library, copy_to_host, "cuMemcpyDtoH_v2");
  bind(library, copy_on_device, "cuMemcpyDtoD_v2");
  bind(library, set_bytes, "cuMemsetD8_v2");
  bind(library, launch_kernel, "cuLaunchKernel");
  bind(library, event_create, "cuEventCreate");
  bind(library, event_destroy, "cuEventDestroy_v2");
  bind(library, event_record, "cuEventRecord");
  bind(library, event_query, "cuEventQuery");
  bind(library, event_synchronize, "cuEventSynchronize");
  // This _v2 came with CUDA 12.8, and has the signature of the original.
  const char* elapsed_time = "cuEventElapsedTime_v2";
  bind(library, event_elapsed_time, dlsym(library, elapsed_time) != nullptr ? elapsed_time : "cuEventElapsedTime");
}

Error Driver::failure(Result code, const std::string& action) const {
  const char* name = nullptr;
  const char* text = nullptr;
  if (get_error_name(code, &name) != result::success || name == nullptr) name = "error";
  if (get_error_string(code, &text) != result::success || text == nullptr) text = "the driver gives no reason";
  const Meaning meaning = meaning_of(code);
  return Error(meaning.kind, {}, fmt::format("cannot {}: {} ({} {})", action, text, name, code)).help(meaning.help);
}

void Driver::check(Result code, const std::string& action) const {
  if (code != result::success) throw failure(code, action);
}

int Driver::attribute(Ordinal device, DeviceAttribute which) const {
  int value = 0;
  check(device_get_attribute(&value, which, device), "read the GPU's properties");
  return value;
}

Gpu Driver::describe_gpu(int index) const {
  Ordinal device = 0;
  std::array<char, 256> name{};
  size_t memory_bytes = 0;
  check(device_get(&device, index), "find the GPU");
  check(device_get_name(name.data(), name.size() - 1, device), "read the GPU's name");
  check(device_total_mem(&memory_bytes, device), "read the GPU's memory size");
  return {.name = name.data(),
          .capability = 10 * attribute(device, DeviceAttribute::CapabilityMajor) +
                        attribute(device, DeviceAttribute::CapabilityMinor),
          .multiprocessors = attribute(device, DeviceAttribute::Multiprocessors),
          .memory_bytes = static_cast<int64_t>(memory_bytes)};
}

std::string Driver::version() const {
  int number = 0;
  check(driver_get_version(&number), "read the driver's version");
  return fmt::format("{}.{}", number / 1000, number % 1000 / 10);
}

GpuSurvey Driver::start() const {
  int count = 0;
  check(init(0), "start the NVIDIA driver");
  check(device_get_count(&count), "count the GPUs");
  if (count == 0) throw failure(result::no_device, "find a GPU");
  GpuSurvey survey{.driver_version = version()};
  for (int index = 0; index < count; ++index) survey.gpus.push_back(describe_gpu(index));
  return survey;
}

}  // namespace stepwell::cuda
