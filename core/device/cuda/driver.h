#pragma once

// The few calls of the CUDA driver API that Stepwell makes. They are declared here so that building needs no CUDA
// Toolkit; a test compares the constants and the signatures with cuda.h.

#include <cstddef>
#include <string>

#include "core/device/discovery.h"

namespace stepwell::cuda {

using Result = int;
using Ordinal = int;
using Address = unsigned long long;
using Context = struct OpaqueContext*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Event = struct OpaqueEvent*;
using Stream = struct OpaqueStream*;

namespace result {
constexpr Result success = 0;
constexpr Result out_of_memory = 2;
constexpr Result stub_library = 34;
constexpr Result no_device = 100;
constexpr Result invalid_ptx = 218;
constexpr Result unsupported_ptx_version = 222;
constexpr Result not_ready = 600;
constexpr Result illegal_address = 700;
constexpr Result launch_out_of_resources = 701;
constexpr Result launch_timeout = 702;
/// The errors from the first to the last of these are faults of a running kernel.
constexpr Result hardware_stack_error = 714;
constexpr Result launch_failed = 719;
}  // namespace result

enum class DeviceAttribute {
  Multiprocessors = 16,
  L2Bytes = 38,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  MostSharedBytes = 97
};
enum class FunctionAttribute { LocalBytes = 3, Registers = 4, MostDynamicSharedBytes = 8 };
enum class JitOption { ErrorLog = 5, ErrorLogBytes = 6 };

/// libcuda.so.1. It stays loaded until the process ends.
class Driver {
 public:
  /// Throws ErrorKind::Missing if there is no usable driver.
  Driver();

  /// Throws unless `code` is success. `action` completes "cannot …".
  void check(Result code, const std::string& action) const;
  /// The error that `check` would throw.
  [[nodiscard]] Error failure(Result code, const std::string& action) const;

  [[nodiscard]] int attribute(Ordinal device, DeviceAttribute which) const;
  /// The newest CUDA version that it supports, such as "12.4".
  [[nodiscard]] std::string version() const;
  /// Initialises the driver, which all but `version` needs. Throws ErrorKind::Missing if there is no GPU.
  [[nodiscard]] GpuSurvey start() const;

  Result (*get_error_name)(Result, const char**) = nullptr;
  Result (*get_error_string)(Result, const char**) = nullptr;
  Result (*init)(unsigned flags) = nullptr;
  Result (*driver_get_version)(int*) = nullptr;
  Result (*device_get_count)(int*) = nullptr;
  Result (*device_get)(Ordinal*, int index) = nullptr;
  Result (*device_get_name)(char*, int length, Ordinal) = nullptr;
  Result (*device_get_attribute)(int*, DeviceAttribute, Ordinal) = nullptr;
  Result (*device_total_mem)(size_t*, Ordinal) = nullptr;
  Result (*primary_context_retain)(Context*, Ordinal) = nullptr;
  Result (*primary_context_release)(Ordinal) = nullptr;
  Result (*context_set_current)(Context) = nullptr;
  Result (*module_load_data)(Module*, const void* image, unsigned options, JitOption*, void** values) = nullptr;
  Result (*module_unload)(Module) = nullptr;
  Result (*module_get_function)(Function*, Module, const char* name) = nullptr;
  Result (*function_get_attribute)(int*, FunctionAttribute, Function) = nullptr;
  Result (*function_set_attribute)(Function, FunctionAttribute, int value) = nullptr;
  Result (*mem_alloc)(Address*, size_t bytes) = nullptr;
  Result (*mem_free)(Address) = nullptr;
  Result (*copy_to_device)(Address to, const void* from, size_t bytes) = nullptr;
  Result (*copy_to_host)(void* to, Address from, size_t bytes) = nullptr;
  Result (*copy_on_device)(Address to, Address from, size_t bytes) = nullptr;
  Result (*set_bytes)(Address, unsigned char value, size_t bytes) = nullptr;
  Result (*launch_kernel)(Function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                          unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream, void** parameters,
                          void** extra) = nullptr;
  Result (*event_create)(Event*, unsigned flags) = nullptr;
  Result (*event_destroy)(Event) = nullptr;
  Result (*event_record)(Event, Stream) = nullptr;
  Result (*event_query)(Event) = nullptr;
  Result (*event_synchronize)(Event) = nullptr;
  Result (*event_elapsed_time)(float* milliseconds, Event start, Event end) = nullptr;

 private:
  [[nodiscard]] Gpu describe_gpu(int index) const;
};

}  // namespace stepwell::cuda
