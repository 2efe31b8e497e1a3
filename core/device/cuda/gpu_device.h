#pragma once

#include <unordered_map>

#include "core/device/bundle.h"
#include "core/device/cuda/driver.h"
#include "core/exec/device.h"

namespace stepwell::cuda {

/// The first GPU, with a bundle's kernels loaded. Every copy and launch is waited for, and timed by a pair of events.
///
/// After an error nothing is cleaned up: most errors leave the driver unusable until the process ends, as it then must.
class GpuDevice final : public Device {
 public:
  /// `program` is the bundle's, parsed.
  GpuDevice(const Driver& driver, const Bundle& bundle, const Program& program);

  DeviceAddress allocate(size_t bytes) override;
  void release(DeviceAddress address) noexcept override;
  std::optional<Timing> copy_to_device(DeviceAddress to, std::span<const std::byte> from) override;
  std::optional<Timing> copy_to_host(std::span<std::byte> to, DeviceAddress from) override;
  LaunchReport launch(const KernelLaunch& launch) override;

  /// Gives everything back, and throws if that or an earlier `release` failed.
  void close();
  /// Whether a launch failed because this GPU has less shared memory than the bundle's architecture.
  [[nodiscard]] bool lacked_shared_memory() const { return lacked_shared_memory_; }

 private:
  struct LoadedKernel {
    Function function = nullptr;
    bool dynamic_shared = false;
    bool has_pool = false;
    int64_t allowed_shared_bytes = Architecture::static_shared_bytes;
  };

  void load_module(const std::string& ptx);
  void allow_shared_bytes(LoadedKernel& loaded, const KernelLaunch& launch);
  DeviceAddress allocate_pool(const KernelLaunch& launch);
  template <class Call>
  std::optional<Timing> timed(const std::string& action, const Call& call);

  const Driver& driver_;
  Ordinal device_ = 0;
  Module module_ = nullptr;
  Event start_ = nullptr;
  Event stop_ = nullptr;
  std::unordered_map<std::string, LoadedKernel> kernels_;
  Result first_failed_release_ = result::success;
  bool lacked_shared_memory_ = false;
};

}  // namespace stepwell::cuda
