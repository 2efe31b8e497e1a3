#include "core/device/cuda/gpu_device.h"

#include <bit>
#include <cmath>

namespace stepwell::cuda {
namespace {

/// The driver reads as many bytes as the parameter has from the start of these, which are the low ones.
uint64_t parameter_bytes(Scalar value) {
  if (value.type == types::f16) return std::bit_cast<uint16_t>(value.as<Half>());
  return value.type == types::f32 ? std::bit_cast<uint32_t>(value.as<float>()) : value.bits;
}

}  // namespace

GpuDevice::GpuDevice(const Driver& driver, const Bundle& bundle, const Program& program) : driver_(driver) {
  if (bundle.entries.size() != program.kernels.size()) throw refusal({}, "the bundle's PTX is not that of its program");
  Context context = nullptr;
  driver.check(driver.device_get(&device_, 0), "find the GPU");
  driver.check(driver.primary_context_retain(&context, device_), "open the GPU");
  driver.check(driver.context_set_current(context), "open the GPU");
  driver.check(driver.event_create(&start_, 0), "create a timer");
  driver.check(driver.event_create(&stop_, 0), "create a timer");
  if (program.kernels.empty()) return;

  load_module(bundle.ptx);
  for (size_t i = 0; i < program.kernels.size(); ++i) {
    const std::string& name = program.kernels[i].name;
    LoadedKernel& loaded = kernels_[name] = {.dynamic_shared = bundle.entries[i].dynamic_shared,
                                             .has_pool = allocates_in(Memory::Pool, program.kernels[i])};
    driver.check(driver.module_get_function(&loaded.function, module_, bundle.entries[i].symbol.c_str()),
                 "load kernel " + name);
  }
}

void GpuDevice::load_module(const std::string& ptx) {
  std::array<char, 4096> log{};
  std::array<JitOption, 2> options = {JitOption::ErrorLog, JitOption::ErrorLogBytes};
  // A number is passed in the place of the pointer.
  std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  const Result code = driver_.module_load_data(&module_, ptx.c_str(), options.size(), options.data(), values.data());
  if (code == result::success) return;
  Error error = driver_.failure(code, "compile the PTX for this GPU");
  if (log[0] != '\0') error.diagnostic.notes.push_back(fmt::format("the driver says: {}", log.data()));
  throw Error(error);
}

void GpuDevice::close() {
  driver_.check(first_failed_release_, "free GPU memory");
  driver_.check(driver_.event_destroy(start_), "destroy a timer");
  driver_.check(driver_.event_destroy(stop_), "destroy a timer");
  if (module_ != nullptr) driver_.check(driver_.module_unload(module_), "unload the kernels");
  driver_.check(driver_.context_set_current(nullptr), "close the GPU");
  driver_.check(driver_.primary_context_release(device_), "close the GPU");
}

DeviceAddress GpuDevice::allocate(size_t bytes) {
  Address address = 0;
  driver_.check(driver_.mem_alloc(&address, in_whole_words(bytes)), fmt::format("allocate {} bytes on the GPU", bytes));
  return address;
}

void GpuDevice::release(DeviceAddress address) noexcept {
  const Result code = driver_.mem_free(address);
  if (first_failed_release_ == result::success) first_failed_release_ = code;
}

template <class Call>
std::optional<Timing> GpuDevice::timed(const std::string& action, const Call& call) {
  // A kernel's fault is reported by whichever call comes next, so all of these fail in the name of the action.
  driver_.check(driver_.event_record(start_, nullptr), action);
  driver_.check(call(), action);
  driver_.check(driver_.event_record(stop_, nullptr), action);
  driver_.check(driver_.event_synchronize(stop_), action);
  float milliseconds = 0;
  driver_.check(driver_.event_elapsed_time(&milliseconds, start_, stop_), "read a timer");
  // A driver without a GPU behind it, such as the tests' stand-in, has no time to give.
  if (!std::isfinite(milliseconds)) return std::nullopt;
  const double microseconds = 1000.0 * milliseconds;
  return Timing{microseconds, microseconds, microseconds};
}

std::optional<Timing> GpuDevice::copy_to_device(DeviceAddress to, std::span<const std::byte> from) {
  return timed("copy to the GPU", [&] { return driver_.copy_to_device(to, from.data(), from.size()); });
}

std::optional<Timing> GpuDevice::copy_to_host(std::span<std::byte> to, DeviceAddress from) {
  return timed("copy from the GPU", [&] { return driver_.copy_to_host(to.data(), from, to.size()); });
}

void GpuDevice::allow_shared_bytes(LoadedKernel& loaded, const KernelLaunch& launch) {
  if (launch.shared_bytes <= loaded.allowed_shared_bytes) return;
  const int most = driver_.attribute(device_, DeviceAttribute::MostSharedBytes);
  if (launch.shared_bytes > most) {
    lacked_shared_memory_ = true;
    throw Error(ErrorKind::Missing, {},
                fmt::format("kernel {} needs {} bytes of shared memory, and this GPU has {} for a block",
                            launch.kernel->name, launch.shared_bytes, most))
        .help("use smaller tiles");
  }
  const int64_t bytes = in_whole_words(launch.shared_bytes);
  driver_.check(driver_.function_set_attribute(loaded.function, FunctionAttribute::MostDynamicSharedBytes, bytes),
                fmt::format("give kernel {} {} bytes of shared memory", launch.kernel->name, launch.shared_bytes));
  loaded.allowed_shared_bytes = bytes;
}

DeviceAddress GpuDevice::allocate_pool(const KernelLaunch& launch) {
  const int64_t blocks = launch.grid[0] * launch.grid[1] * launch.grid[2];
  int64_t bytes = 0;
  Address address = 0;
  const bool overflows = __builtin_mul_overflow(blocks, launch.pool_stride(), &bytes);
  const Result code = overflows ? result::out_of_memory : driver_.mem_alloc(&address, std::max<int64_t>(bytes, 1));
  if (code == result::success) return address;
  Error error = driver_.failure(code, fmt::format("allocate kernel {}'s pool, of {} bytes for each of {} blocks",
                                                  launch.kernel->name, launch.pool_stride(), blocks));
  if (code == result::out_of_memory)
    error.diagnostic.help = "compute less at a time in each thread, or use smaller sizes";
  throw Error(error);
}

LaunchReport GpuDevice::launch(const KernelLaunch& launch) {
  LoadedKernel& loaded = kernels_.at(launch.kernel->name);
  if (loaded.dynamic_shared) allow_shared_bytes(loaded, launch);
  const unsigned shared_bytes = loaded.dynamic_shared ? in_whole_words(launch.shared_bytes) : 0;

  std::vector<uint64_t> values;
  values.reserve(launch.scalars.size() + launch.buffers.size());
  for (const Scalar scalar : launch.scalars) values.push_back(parameter_bytes(scalar));
  for (const BufferView* buffer : launch.buffers) values.push_back(buffer->address);
  const DeviceAddress pool = loaded.has_pool ? allocate_pool(launch) : 0;
  if (loaded.has_pool) values.insert(values.end(), {pool, static_cast<uint64_t>(launch.pool_stride())});
  std::vector<void*> parameters;
  parameters.reserve(values.size());
  for (uint64_t& value : values) parameters.push_back(&value);

  const std::optional<Timing> time = timed("run kernel " + launch.kernel->name, [&] {
    return driver_.launch_kernel(loaded.function, launch.grid[0], launch.grid[1], launch.grid[2], launch.block[0],
                                 launch.block[1], launch.block[2], shared_bytes, nullptr, parameters.data(), nullptr);
  });
  if (loaded.has_pool) release(pool);
  return {.time = time};
}

}  // namespace stepwell::cuda
