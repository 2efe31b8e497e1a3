#include "core/device/cuda/gpu_device.h"

#include <algorithm>
#include <bit>

#include "core/ir/traverse.h"

namespace stepwell::cuda {
namespace {

/// The driver reads as many bytes as the parameter has from the start of these, which are the low ones.
uint64_t parameter_bytes(Scalar value) {
  if (value.type == types::f16) return std::bit_cast<uint16_t>(value.as<Half>());
  return value.type == types::f32 ? std::bit_cast<uint32_t>(value.as<float>()) : value.bits;
}

/// A batch is to last about this long, which is a hundred times what the events around it cost.
constexpr double batch_us = 200;
constexpr int longest_batch = 64;
/// For a whole run.
constexpr int64_t most_batched_launches = 4096;

std::vector<size_t> buffers_changed_in_place(const Kernel& kernel) {
  std::vector<size_t> places;
  for (size_t i = 0; i < kernel.buffers.size(); ++i) {
    bool is_read = false;
    for_each_access(kernel.body, [&](const Stmt&, const Buffer& buffer, bool is_write) {
      is_read |= !is_write && buffer == kernel.buffers[i].buffer;
    });
    if (is_read && !kernel.buffers[i].read_only) places.push_back(i);
  }
  return places;
}

std::optional<Timing> one_sample(std::optional<double> microseconds, size_t launches = 1) {
  return microseconds ? Timing::of({*microseconds / static_cast<double>(launches)}) : std::nullopt;
}

}  // namespace

GpuDevice::GpuDevice(OpenGpu& gpu, const Bundle& bundle, const Program& program) : gpu_(gpu), driver_(gpu.driver) {
  if (bundle.entries.size() != program.kernels.size()) throw refusal({}, "the bundle's PTX is not that of its program");
  if (program.kernels.empty()) return;
  module_ = gpu.load(bundle.ptx);
  for (size_t i = 0; i < program.kernels.size(); ++i) {
    const std::string& name = program.kernels[i].name;
    LoadedKernel& loaded = kernels_[name] = {.dynamic_shared = bundle.entries[i].dynamic_shared,
                                             .has_pool = allocates_in(Memory::Pool, program.kernels[i]),
                                             .in_place = buffers_changed_in_place(program.kernels[i])};
    driver_.check(driver_.module_get_function(&loaded.function, module_, bundle.entries[i].symbol.c_str()),
                  "load kernel " + name);
  }
}

void GpuDevice::close() {
  driver_.check(first_failed_release_, "free GPU memory");
  if (module_ != nullptr) driver_.check(driver_.module_unload(module_), "unload the kernels");
}

void GpuDevice::time_carefully(bool flushes_l2) {
  queues_first_ = true;
  flushes_l2_ = flushes_l2;
}

void GpuDevice::plan_batches(const RunResult& run) {
  int64_t launches = 0;
  for (const KernelRun& kernel : run.kernels) launches += kernel.launches;
  for (const KernelRun& kernel : run.kernels) {
    // The first launch of a batch would fill the cache for the others.
    if (!kernel.time || flushes_l2_) continue;
    const double each_us = kernel.time->median_us / static_cast<double>(kernel.launches);
    const auto wanted = static_cast<int64_t>(std::min<double>(batch_us / std::max(each_us, 1.0), longest_batch));
    kernels_.at(kernel.name).batch =
        static_cast<int>(std::max<int64_t>(std::min(wanted, most_batched_launches / launches), 1));
  }
}

void GpuDevice::describe(KernelRun& kernel) const {
  const LoadedKernel& loaded = kernels_.at(kernel.name);
  const auto attribute = [&](FunctionAttribute which) {
    int value = 0;
    driver_.check(driver_.function_get_attribute(&value, which, loaded.function),
                  "read the properties of kernel " + kernel.name);
    return value;
  };
  kernel.registers = attribute(FunctionAttribute::Registers);
  kernel.local_bytes = attribute(FunctionAttribute::LocalBytes);
  kernel.batch = loaded.batch;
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

std::optional<Timing> GpuDevice::copy_to_device(DeviceAddress to, std::span<const std::byte> from) {
  return one_sample(gpu_.time("copy to the GPU", 1, false,
                              [&](int) { return driver_.copy_to_device(to, from.data(), from.size()); }));
}

std::optional<Timing> GpuDevice::copy_to_host(std::span<std::byte> to, DeviceAddress from) {
  return one_sample(
      gpu_.time("copy from the GPU", 1, false, [&](int) { return driver_.copy_to_host(to.data(), from, to.size()); }));
}

void GpuDevice::allow_shared_bytes(LoadedKernel& loaded, const KernelLaunch& launch) {
  if (launch.shared_bytes <= loaded.allowed_shared_bytes) return;
  const int most = gpu_.attribute(DeviceAttribute::MostSharedBytes);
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

DeviceAddress GpuDevice::copy_what_changes(const LoadedKernel& loaded, const KernelLaunch& launch,
                                           std::vector<std::vector<uint64_t>>& batch) {
  constexpr int64_t alignment = 256;
  const auto bytes_of = [&](size_t i) {
    return launch.buffers[i]->elements * launch.kernel->buffers[i].buffer.type().bytes();
  };
  const auto room_for = [&](size_t i) { return (bytes_of(i) + alignment - 1) / alignment * alignment; };
  int64_t room = 0;
  for (const size_t i : loaded.in_place) room += room_for(i);
  if (room == 0) return 0;
  // More would push the kernel's data out of the cache, which is meant to be warm.
  const int64_t most_copied_bytes = batch.size() > 1 ? gpu_.attribute(DeviceAttribute::L2Bytes) / 4 : 0;
  batch.resize(std::min<size_t>(batch.size(), 1 + most_copied_bytes / room));
  if (batch.size() == 1) return 0;
  Address memory = 0;
  const Result code = driver_.mem_alloc(&memory, room * (batch.size() - 1));
  if (code == result::out_of_memory) {
    batch.resize(1);
    return 0;
  }
  driver_.check(code, "allocate copies to time a kernel on");
  Address next = memory;
  for (std::vector<uint64_t>& values : std::span(batch).first(batch.size() - 1)) {
    for (const size_t i : loaded.in_place) {
      if (bytes_of(i) == 0) continue;
      driver_.check(driver_.copy_on_device(next, launch.buffers[i]->address, bytes_of(i)),
                    "copy a buffer to time a kernel on");
      values[launch.scalars.size() + i] = std::exchange(next, next + room_for(i));
    }
  }
  return memory;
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

  std::vector batch(loaded.batch, values);
  const DeviceAddress copies = copy_what_changes(loaded, launch, batch);
  loaded.batch = static_cast<int>(batch.size());
  if (flushes_l2_) gpu_.flush_l2();
  std::vector<void*> parameters(values.size());
  const std::optional<double> time =
      gpu_.time("run kernel " + launch.kernel->name, loaded.batch, queues_first_, [&](int i) {
        for (size_t place = 0; place < parameters.size(); ++place) parameters[place] = &batch[i][place];
        return driver_.launch_kernel(loaded.function, launch.grid[0], launch.grid[1], launch.grid[2], launch.block[0],
                                     launch.block[1], launch.block[2], shared_bytes, nullptr, parameters.data(),
                                     nullptr);
      });
  if (copies != 0) release(copies);
  if (loaded.has_pool) release(pool);
  return {.time = one_sample(time, batch.size())};
}

}  // namespace stepwell::cuda
