#include "core/device/cuda/open_gpu.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/device/cuda/probes.h"

namespace stepwell::cuda {
namespace {

/// At 2 GHz: 50 µs for the host to get going, and 10 µs for each call that it queues.
constexpr uint64_t cycles_to_start = 100'000;
constexpr uint64_t cycles_for_a_call = 20'000;
constexpr int most_patience = 32;

}  // namespace

OpenGpu::OpenGpu(const Driver& its_driver, int index) : driver(its_driver) {
  Context context = nullptr;
  driver.check(driver.device_get(&device_, index), "find the GPU");
  driver.check(driver.primary_context_retain(&context, device_), "open the GPU");
  driver.check(driver.context_set_current(context), "open the GPU");
  driver.check(driver.event_create(&start_, 0), "create a timer");
  driver.check(driver.event_create(&stop_, 0), "create a timer");
}

Module OpenGpu::load(const std::string& image) const {
  std::array<char, 4096> log{};
  std::array<JitOption, 2> options = {JitOption::ErrorLog, JitOption::ErrorLogBytes};
  // A number is passed in the place of the pointer.
  std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  Module module = nullptr;
  const Result code = driver.module_load_data(&module, image.c_str(), options.size(), options.data(), values.data());
  if (code == result::success) return module;
  Error error = driver.failure(code, "compile the PTX for this GPU");
  if (log[0] != '\0') error.diagnostic.notes.push_back(fmt::format("the driver says: {}", log.data()));
  throw Error(error);
}

Function OpenGpu::probe(const char* name) {
  if (probes_ == nullptr) probes_ = load(probes_ptx);
  Function function = nullptr;
  driver.check(driver.module_get_function(&function, probes_, name), "load the timing kernels");
  return function;
}

std::optional<double> OpenGpu::time(const std::string& action, int calls, bool queues_first,
                                    FunctionRef<Result(int)> call) {
  // A kernel's fault is reported by whichever call comes next, so all of these fail in the name of the action.
  if (queues_first) {
    uint64_t cycles = (cycles_to_start + cycles_for_a_call * calls) * patience_;
    void* parameter = &cycles;
    driver.check(driver.launch_kernel(probe("stepwell_probe_wait"), 1, 1, 1, 1, 1, 1, 0, nullptr, &parameter, nullptr),
                 action);
  }
  driver.check(driver.event_record(start_, nullptr), action);
  for (int i = 0; i < calls; ++i) driver.check(call(i), action);
  driver.check(driver.event_record(stop_, nullptr), action);
  if (const Result started = queues_first ? driver.event_query(start_) : result::not_ready;
      started != result::not_ready) {
    driver.check(started, action);
    ++late_times_;
    patience_ = std::min(2 * patience_, most_patience);
  }
  driver.check(driver.event_synchronize(stop_), action);
  float milliseconds = 0;
  driver.check(driver.event_elapsed_time(&milliseconds, start_, stop_), "read a timer");
  // A driver without a GPU behind it, such as the tests' stand-in, has no time to give.
  return std::isfinite(milliseconds) ? std::optional(1000.0 * milliseconds) : std::nullopt;
}

std::optional<Timing> OpenGpu::time_repeatedly(const std::string& action, FunctionRef<Result()> call) {
  constexpr int repeats = 11;
  std::vector<double> samples;
  for (int i = 0; i <= repeats; ++i) {
    const std::optional<double> sample = time(action, 1, true, [&](int) { return call(); });
    if (!sample) return std::nullopt;
    if (i > 0) samples.push_back(*sample);
  }
  return Timing::of(std::move(samples));
}

void OpenGpu::flush_l2() {
  const size_t bytes = size_t{2} * std::max(attribute(DeviceAttribute::L2Bytes), 1);
  if (flushed_ == 0) driver.check(driver.mem_alloc(&flushed_, bytes), "allocate memory to flush the L2 cache with");
  driver.check(driver.set_bytes(flushed_, 0, bytes), "flush the L2 cache");
}

std::optional<Ceilings> OpenGpu::measure_ceilings() {
  // So much that the cache has no part in it.
  const size_t bytes = size_t{8} * std::max(attribute(DeviceAttribute::L2Bytes), 1 << 16);
  Address memory = 0;
  const Result allocated = driver.mem_alloc(&memory, 2 * bytes);
  if (allocated == result::out_of_memory) return std::nullopt;
  driver.check(allocated, "allocate memory to measure the GPU with");
  driver.check(driver.set_bytes(memory, 0x5a, bytes), "measure the GPU's bandwidth");
  const std::optional<Timing> copy = time_repeatedly(
      "measure the GPU's bandwidth", [&] { return driver.copy_on_device(memory + bytes, memory, bytes); });

  constexpr unsigned threads = 256;
  const unsigned blocks = 24 * attribute(DeviceAttribute::Multiprocessors);
  uint32_t rounds = 4096;
  std::array<void*, 2> parameters = {&rounds, &memory};
  Function fma = probe("stepwell_probe_fma");
  const std::optional<Timing> arithmetic = time_repeatedly("measure the GPU's arithmetic", [&] {
    return driver.launch_kernel(fma, blocks, 1, 1, threads, 1, 1, 0, nullptr, parameters.data(), nullptr);
  });
  driver.check(driver.mem_free(memory), "free GPU memory");
  if (!copy || !arithmetic || copy->median_us <= 0 || arithmetic->median_us <= 0) return std::nullopt;
  return Ceilings{2.0 * static_cast<double>(bytes) / copy->median_us / 1e3,
                  2.0 * fmas_in_a_round * rounds * threads * blocks / arithmetic->median_us / 1e3};
}

void OpenGpu::close() {
  if (flushed_ != 0) driver.check(driver.mem_free(flushed_), "free GPU memory");
  if (probes_ != nullptr) driver.check(driver.module_unload(probes_), "unload the timing kernels");
  driver.check(driver.event_destroy(start_), "destroy a timer");
  driver.check(driver.event_destroy(stop_), "destroy a timer");
  driver.check(driver.context_set_current(nullptr), "close the GPU");
  driver.check(driver.primary_context_release(device_), "close the GPU");
}

}  // namespace stepwell::cuda
