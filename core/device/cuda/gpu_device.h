#pragma once

#include <unordered_map>

#include "core/device/bundle.h"
#include "core/device/cuda/open_gpu.h"
#include "core/exec/device.h"

namespace stepwell::cuda {

/// A bundle's kernels on a GPU. Every copy and launch is waited for, and timed.
class GpuDevice final : public Device {
 public:
  /// `program` is the bundle's, parsed.
  GpuDevice(OpenGpu& gpu, const Bundle& bundle, const Program& program);

  DeviceAddress allocate(size_t bytes) override;
  void release(DeviceAddress address) noexcept override;
  std::optional<Timing> copy_to_device(DeviceAddress to, std::span<const std::byte> from) override;
  std::optional<Timing> copy_to_host(std::span<std::byte> to, DeviceAddress from) override;
  LaunchReport launch(const KernelLaunch& launch) override;

  /// From now on the host's delays do not count in a launch's time.
  void time_carefully(bool flushes_l2);
  /// Has each kernel that was short in this run launched several times in a row, so that the events' own cost is
  /// spread over them. A kernel that works in place then gets copies of its buffers for all but one.
  void plan_batches(const RunResult& run);
  /// Adds what the driver knows of the kernel, and how it was timed.
  void describe(KernelRun& kernel) const;

  /// Unloads the kernels, and throws if that or an earlier `release` failed.
  void close();

  /// Whether a launch failed because this GPU has less shared memory than the bundle's architecture.
  [[nodiscard]] bool lacked_shared_memory() const { return lacked_shared_memory_; }

 private:
  struct LoadedKernel {
    Function function = nullptr;
    bool dynamic_shared = false;
    bool has_pool = false;
    /// The places of the buffers that it both reads and writes.
    std::vector<size_t> in_place;
    int64_t allowed_shared_bytes = Architecture::static_shared_bytes;
    int batch = 1;
  };

  void allow_shared_bytes(LoadedKernel& loaded, const KernelLaunch& launch);
  DeviceAddress allocate_pool(const KernelLaunch& launch);
  /// Points all but the last list of arguments at copies. Returns their memory, or 0 if it needs none.
  DeviceAddress copy_what_changes(const LoadedKernel& loaded, const KernelLaunch& launch,
                                  std::vector<std::vector<uint64_t>>& batch);

  OpenGpu& gpu_;
  const Driver& driver_;
  Module module_ = nullptr;
  std::unordered_map<std::string, LoadedKernel> kernels_;
  Result first_failed_release_ = result::success;
  bool lacked_shared_memory_ = false;
  bool queues_first_ = false;
  bool flushes_l2_ = false;
};

}  // namespace stepwell::cuda
