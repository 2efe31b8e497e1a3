// A libcuda.so.1 for tests. It holds its caller to the rules in cuda.h, and runs a kernel's twin on the CPU.
// It exports only the names that cuda.h chooses, such as cuMemAlloc_v2. The environment sets it up:
//
//   STAND_IN_TWINS     the folder of twins
//   STAND_IN_GPU       a compute capability such as 86 (default 90), or 0 for no GPU
//   STAND_IN_PTX       the newest PTX version that it knows, such as 63 (default 90)
//   STAND_IN_MEMORY    the largest allocation, in bytes (default 1 GiB)
//   STAND_IN_FAIL      the number of a call that is to fail, counting from 1
//   STAND_IN_GPUS      how many there are (default 1); each after the first has capability 86
//   STAND_IN_CLOCK     if not 0, times follow the model below; otherwise each is NaN, so that none passes for a GPU's
//
// In the model a kernel takes STAND_IN_CLOCK µs, plus STAND_IN_BLOCK_US for each block, give or take STAND_IN_JITTER
// percent. Its first two launches take ten times that, and one after a memset twice. The host takes 8 µs to queue a
// launch (or STAND_IN_HOST_US), which counts unless the GPU is still waiting as it was told to, at 2 GHz, and a pair of
// events takes 2 µs. The GPU moves 1 GB/s and does 10 GFLOP/s.

#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <list>
#include <utility>

#include "core/architecture/architecture.h"
#include "tests/gpu/stand_in/device.h"
#include "tests/gpu/stand_in/ptx_module.h"
#include "tests/gpu/stand_in/twin_abi.h"

using stepwell::Architecture;
using namespace stepwell::stand_in;

struct CUctx_st {
  int references = 0;
  /// A kernel's fault. It shows once something has waited for the kernel, and then lasts.
  CUresult fault = CUDA_SUCCESS;
  bool fault_seen = false;
};

struct CUfunc_st {
  std::string name;
  PtxEntry entry;
  void (*thread)(void* const*) = nullptr;
  size_t most_dynamic_shared_bytes = 0;
  int launches = 0;
};

struct CUmod_st {
  std::list<CUfunc_st> functions;
};

struct CUevent_st {
  bool timed = true;
  bool recorded = false;
  bool complete = false;
  double time_us = 0;
};

namespace {

/// A C API has nowhere else to keep it.
struct State {
  bool initialized = false;
  long calls = 0;
  CUdevice device = 0;
  double now_us = 0;
  double waiting_us = 0;
  bool is_flushed = false;
  unsigned jitter = 0;
  CUctx_st context;
  DeviceMemory memory;
  std::list<CUmod_st> modules;
  std::list<CUevent_st> events;
} state;
thread_local CUcontext current_context = nullptr;

long setting(const char* name, long otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::strtol(value, nullptr, 10) : otherwise;
}

int capability(CUdevice device = state.device) {
  return device == 0 ? setting("STAND_IN_GPU", 90) : 86;
}

bool exists(CUdevice device) {
  return device >= 0 && device < setting("STAND_IN_GPUS", 1);
}

bool is_probe(const std::string& name) {
  return name.starts_with("stepwell_probe_");
}

size_t most_shared_bytes() {
  const auto known = stepwell::architectures();
  const auto found = std::ranges::find(known, capability(), &Architecture::capability);
  return found != known.end() ? found->shared_bytes_per_block : Architecture::static_shared_bytes;
}

size_t memory_bytes() {
  return setting("STAND_IN_MEMORY", 1 << 30);
}

template <class T>
bool is_live(const std::list<T>& list, const T* handle) {
  return std::ranges::any_of(list, [&](const T& item) { return &item == handle; });
}

bool is_live(CUfunction function) {
  return std::ranges::any_of(state.modules,
                             [&](const CUmod_st& module) { return is_live(module.functions, function); });
}

template <class T>
CUresult destroy(std::list<T>& list, const T* handle) {
  return list.remove_if([&](const T& item) { return &item == handle; }) == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

enum class Needs { Nothing, Init, Context };

/// What every call goes through: the planned failure, and the state that the call needs.
template <class Body>
CUresult call(Needs needs, const Body& body) {
  if (++state.calls == setting("STAND_IN_FAIL", 0)) {
    std::fputs("stand-in: failing as planned\n", stderr);
    return CUDA_ERROR_UNKNOWN;
  }
  if (needs != Needs::Nothing && !state.initialized) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs == Needs::Context && (current_context == nullptr || state.context.references == 0))
    return CUDA_ERROR_INVALID_CONTEXT;
  if (needs == Needs::Context && state.context.fault_seen) return state.context.fault;
  return body();
}

template <class T, class Value>
CUresult give(T* result, Value value) {
  if (result == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *result = value;
  return CUDA_SUCCESS;
}

CUresult synchronize() {
  state.waiting_us = 0;
  for (CUevent_st& event : state.events) event.complete = event.recorded;
  state.context.fault_seen = state.context.fault != CUDA_SUCCESS;
  return state.context.fault;
}

CUresult copy(void* to, const void* from, CUdeviceptr on_device, size_t bytes) {
  if (to == nullptr || from == nullptr || !state.memory.contains(on_device, bytes)) return CUDA_ERROR_INVALID_VALUE;
  if (const CUresult fault = synchronize(); fault != CUDA_SUCCESS) return fault;
  state.memory.set_accessible(true);
  std::memcpy(to, from, bytes);
  state.memory.set_accessible(false);
  state.now_us += static_cast<double>(bytes) / 1e3;
  return CUDA_SUCCESS;
}

CUresult load_module(CUmodule* module, const std::string& text, std::string& log) {
  const PtxModule ptx = read_ptx(text);
  if (ptx.version > setting("STAND_IN_PTX", 90)) {
    log = fmt::format("Unsupported .version {}.{}", ptx.version / 10, ptx.version % 10);
    return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  }
  const char* twins = std::getenv("STAND_IN_TWINS");
  void* twin = dlopen(twin_path(twins != nullptr ? twins : ".", text).c_str(), RTLD_NOW);
  if (twin == nullptr && !std::ranges::all_of(ptx.entries, [](const auto& entry) { return is_probe(entry.first); }))
    log = fmt::format("no twin for this PTX: {}", dlerror());
  if (ptx.target > capability()) log = "the .target is newer than the GPU";
  CUmod_st loaded;
  for (const auto& [name, entry] : ptx.entries) {
    if (entry.static_shared_bytes > Architecture::static_shared_bytes) log = name + " uses too much shared data";
    if (!log.empty()) break;
    loaded.functions.push_back({name, entry,
                                reinterpret_cast<void (*)(void* const*)>(dlsym(twin, (name + entry_suffix).c_str())),
                                Architecture::static_shared_bytes - entry.static_shared_bytes});
  }
  return log.empty() ? give(module, &state.modules.emplace_back(std::move(loaded))) : CUDA_ERROR_INVALID_PTX;
}

bool is_valid_shape(const Grid& grid, const PtxEntry& entry) {
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.blocks[axis] < 1 || grid.blocks[axis] > Architecture::max_grid[axis]) return false;
    if (grid.threads[axis] < 1 || grid.threads[axis] > Architecture::max_block[axis]) return false;
  }
  return grid.threads[0] * grid.threads[1] * grid.threads[2] <= entry.most_threads &&
         grid.threads == entry.required_block.value_or(grid.threads);
}

CUresult code_of(Fault fault) {
  switch (fault) {
    case Fault::None: return CUDA_SUCCESS;
    case Fault::IllegalAddress: return CUDA_ERROR_ILLEGAL_ADDRESS;
    case Fault::MisalignedAddress: return CUDA_ERROR_MISALIGNED_ADDRESS;
    case Fault::PartialShuffle: break;
  }
  return CUDA_ERROR_ILLEGAL_INSTRUCTION;
}

void run_kernel(Grid grid, const PtxEntry& entry, void* const* given) {
  // Only as many bytes of each parameter as the PTX declares reach the kernel.
  std::vector<uint64_t> values(entry.parameter_bytes.size(), ~uint64_t{0});
  std::vector<void*> parameters;
  parameters.reserve(values.size());
  for (size_t i = 0; i < values.size(); ++i)
    parameters.push_back(std::memcpy(&values[i], given[i], entry.parameter_bytes[i]));
  grid.parameters = parameters.data();
  state.memory.set_accessible(true);
  state.context.fault = code_of(run_grid(grid));
  if (state.memory.margins_changed()) state.context.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
  state.memory.set_accessible(false);
}

void advance_clock(CUfunc_st& function, const Grid& grid, void* const* parameters) {
  const double blocks = 1.0 * grid.blocks[0] * grid.blocks[1] * grid.blocks[2];
  if (function.name == "stepwell_probe_wait") {
    state.waiting_us = static_cast<double>(*static_cast<const uint64_t*>(parameters[0])) / 2000;
  } else if (function.name == "stepwell_probe_fma") {
    state.now_us += 32 * blocks * grid.threads[0] * *static_cast<const uint32_t*>(parameters[0]) / 1e4;
  } else {
    state.jitter = state.jitter * 1664525 + 1013904223;
    const double jitter = static_cast<double>(setting("STAND_IN_JITTER", 0)) / 100 * (state.jitter / 0x1p31 - 1);
    const double own = static_cast<double>(setting("STAND_IN_CLOCK", 0)) +
                       blocks * static_cast<double>(setting("STAND_IN_BLOCK_US", 0));
    const auto gap = static_cast<double>(setting("STAND_IN_HOST_US", 8));
    state.waiting_us = std::max(state.waiting_us - gap, 0.0);
    state.now_us += (state.waiting_us > 0 ? 0 : gap) + own * (1 + jitter) * (function.launches++ < 2 ? 10 : 1) *
                                                           (std::exchange(state.is_flushed, false) ? 2 : 1);
  }
}

struct ErrorText {
  CUresult code;
  const char* name;
  const char* text;
};

CUresult describe_error(CUresult code, const char* ErrorText::* part, const char** result) {
  static constexpr std::array<ErrorText, 7> known = {{
      {CUDA_ERROR_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
      {CUDA_ERROR_NO_DEVICE, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"},
      {CUDA_ERROR_INVALID_PTX, "CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed"},
      {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "the PTX is too new"},
      {CUDA_ERROR_ILLEGAL_ADDRESS, "CUDA_ERROR_ILLEGAL_ADDRESS", "an illegal memory access was encountered"},
      {CUDA_ERROR_ILLEGAL_INSTRUCTION, "CUDA_ERROR_ILLEGAL_INSTRUCTION", "an illegal instruction was encountered"},
      {CUDA_ERROR_MISALIGNED_ADDRESS, "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address"},
  }};
  const auto* found = std::ranges::find(known, code, &ErrorText::code);
  *result = found != known.end() ? found->*part : nullptr;
  return found != known.end() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h has a style of its own.

/// For the stand-in cuBLAS: work that does nothing but take time.
extern "C" bool stand_in_compute(double microseconds, const CUdeviceptr* matrices, size_t bytes) {
  state.now_us += microseconds;
  return current_context != nullptr &&
         std::all_of(matrices, matrices + 3, [&](CUdeviceptr matrix) { return state.memory.contains(matrix, bytes); });
}

CUresult cuGetErrorName(CUresult code, const char** name) {
  return describe_error(code, &ErrorText::name, name);
}

CUresult cuGetErrorString(CUresult code, const char** text) {
  return describe_error(code, &ErrorText::text, text);
}

CUresult cuInit(unsigned flags) {
  return call(Needs::Nothing, [&] {
    if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
    state.initialized = capability() != 0;
    return state.initialized ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
  });
}

CUresult cuDriverGetVersion(int* version) {
  return call(Needs::Nothing, [&] { return give(version, 12040); });
}

CUresult cuDeviceGetCount(int* count) {
  return call(Needs::Init, [&] { return give(count, setting("STAND_IN_GPUS", 1)); });
}

CUresult cuDeviceGet(CUdevice* device, int index) {
  return call(Needs::Init, [&] { return exists(index) ? give(device, index) : CUDA_ERROR_INVALID_DEVICE; });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return call(Needs::Init, [&] {
    if (!exists(device)) return CUDA_ERROR_INVALID_DEVICE;
    std::snprintf(name, length, "%s", device == 0 ? "Stand-in driver (no GPU)" : "Another stand-in");
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return call(Needs::Init, [&] { return exists(device) ? give(bytes, memory_bytes()) : CUDA_ERROR_INVALID_DEVICE; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return call(Needs::Init, [&] {
    if (!exists(device)) return CUDA_ERROR_INVALID_DEVICE;
    switch (attribute) {
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(value, capability(device) / 10);
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return give(value, capability(device) % 10);
      case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return give(value, 1 << 16);
      case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return give(value, 1);
      case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return give(value, most_shared_bytes());
      default: return CUDA_ERROR_INVALID_VALUE;
    }
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return call(Needs::Init, [&] {
    if (!exists(device)) return CUDA_ERROR_INVALID_DEVICE;
    ++state.context.references;
    state.device = device;
    return give(context, &state.context);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return call(Needs::Init, [&] {
    if (!exists(device)) return CUDA_ERROR_INVALID_DEVICE;
    if (state.context.references == 0) return CUDA_ERROR_INVALID_CONTEXT;
    // Stricter than NVIDIA's driver, so that every test is also a test for leaks.
    const bool leaks = !state.memory.empty() || !state.modules.empty() || !state.events.empty();
    return --state.context.references == 0 && leaks ? CUDA_ERROR_ILLEGAL_STATE : CUDA_SUCCESS;
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return call(Needs::Init, [&] {
    return context == nullptr || context == &state.context ? give(&current_context, context)
                                                           : CUDA_ERROR_INVALID_CONTEXT;
  });
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* options, void** values) {
  return call(Needs::Context, [&] {
    char* log_buffer = nullptr;
    size_t log_bytes = 0;
    for (unsigned i = 0; i < count; ++i) {
      if (options[i] == CU_JIT_ERROR_LOG_BUFFER) log_buffer = static_cast<char*>(values[i]);
      if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) log_bytes = reinterpret_cast<size_t>(values[i]);
    }
    std::string log;
    const CUresult result = load_module(module, static_cast<const char*>(image), log);
    if (log_buffer != nullptr) std::snprintf(log_buffer, log_bytes, "%s", log.c_str());
    return result;
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return call(Needs::Context, [&] { return destroy(state.modules, module); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return call(Needs::Context, [&] {
    if (!is_live(state.modules, module)) return CUDA_ERROR_INVALID_HANDLE;
    const auto found = std::ranges::find(module->functions, name, &CUfunc_st::name);
    return found != module->functions.end() ? give(function, &*found) : CUDA_ERROR_NOT_FOUND;
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return call(Needs::Context, [&] {
    if (!is_live(function)) return CUDA_ERROR_INVALID_HANDLE;
    const bool fits = value >= 0 && value + function->entry.static_shared_bytes <= most_shared_bytes();
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || !fits) return CUDA_ERROR_INVALID_VALUE;
    return give(&function->most_dynamic_shared_bytes, value);
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return call(Needs::Context, [&] {
    if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    const uint64_t allocated = bytes <= memory_bytes() ? state.memory.allocate(bytes) : 0;
    return allocated != 0 ? give(address, allocated) : CUDA_ERROR_OUT_OF_MEMORY;
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return call(Needs::Context, [&] { return state.memory.release(address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return call(Needs::Context, [&] { return copy(reinterpret_cast<void*>(to), from, to, bytes); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return call(Needs::Context, [&] { return copy(to, reinterpret_cast<const void*>(from), from, bytes); });
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return call(Needs::Context, [&] {
    const bool overlaps = to < from + bytes && from < to + bytes;
    if (overlaps || !state.memory.contains(to, bytes) || !state.memory.contains(from, bytes))
      return CUDA_ERROR_INVALID_VALUE;
    state.memory.set_accessible(true);
    std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<const void*>(from), bytes);
    state.memory.set_accessible(false);
    state.now_us += 2 * static_cast<double>(bytes) / 1e3;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t bytes) {
  return call(Needs::Context, [&] {
    if (!state.memory.contains(address, bytes)) return CUDA_ERROR_INVALID_VALUE;
    state.memory.set_accessible(true);
    std::memset(reinterpret_cast<void*>(address), value, bytes);
    state.memory.set_accessible(false);
    state.now_us += static_cast<double>(bytes) / 1e3;
    state.is_flushed = true;
    return CUDA_SUCCESS;
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return call(Needs::Context, [&] {
    if (!is_live(function)) return CUDA_ERROR_INVALID_HANDLE;
    if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS) return give(value, 40);
    return attribute == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES ? give(value, 0) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** parameters,
                        void** extra) {
  return call(Needs::Context, [&] {
    if (!is_live(function) || stream != nullptr) return CUDA_ERROR_INVALID_HANDLE;
    const PtxEntry& entry = function->entry;
    const Grid grid = {function->thread,
                       nullptr,
                       {grid_x, grid_y, grid_z},
                       {block_x, block_y, block_z},
                       entry.static_shared_bytes + shared_bytes};
    const bool has_parameters = extra == nullptr && (parameters != nullptr || entry.parameter_bytes.empty());
    if (!is_valid_shape(grid, entry) || shared_bytes > function->most_dynamic_shared_bytes || !has_parameters)
      return CUDA_ERROR_INVALID_VALUE;
    if (state.context.fault == CUDA_SUCCESS && !is_probe(function->name)) run_kernel(grid, entry, parameters);
    advance_clock(*function, grid, parameters);
    return CUDA_SUCCESS;
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return call(Needs::Context, [&] {
    return give(event, &state.events.emplace_back(CUevent_st{.timed = (flags & CU_EVENT_DISABLE_TIMING) == 0}));
  });
}

CUresult cuEventDestroy(CUevent event) {
  return call(Needs::Context, [&] { return destroy(state.events, event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return call(Needs::Context, [&] {
    if (!is_live(state.events, event) || stream != nullptr) return CUDA_ERROR_INVALID_HANDLE;
    return give(event, CUevent_st{.timed = event->timed, .recorded = true, .time_us = state.now_us += 2});
  });
}

CUresult cuEventQuery(CUevent event) {
  return call(Needs::Context, [&] {
    if (!is_live(state.events, event)) return CUDA_ERROR_INVALID_HANDLE;
    return state.waiting_us > 0 ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return call(Needs::Context, [&] { return is_live(state.events, event) ? synchronize() : CUDA_ERROR_INVALID_HANDLE; });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return call(Needs::Context, [&] {
    for (const CUevent_st* event : {start, end}) {
      if (!is_live(state.events, event) || !event->recorded || !event->timed) return CUDA_ERROR_INVALID_HANDLE;
      if (!event->complete) return CUDA_ERROR_NOT_READY;
    }
    return give(milliseconds, setting("STAND_IN_CLOCK", 0) != 0
                                  ? static_cast<float>((end->time_us - start->time_us) / 1000)
                                  : std::numeric_limits<float>::quiet_NaN());
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
