#pragma once

#include "core/device/cuda/driver.h"
#include "core/exec/timing.h"
#include "core/support/function_ref.h"

namespace stepwell::cuda {

/// One GPU with its context current, and the means to time what it does.
///
/// After an error nothing is cleaned up: most errors leave the driver unusable until the process ends, as it then must.
class OpenGpu {
 public:
  OpenGpu(const Driver& its_driver, int index);

  /// PTX, a cubin or a fatbin.
  [[nodiscard]] Module load(const std::string& image) const;
  [[nodiscard]] int attribute(DeviceAttribute which) const { return driver.attribute(device_, which); }

  /// Microseconds between two events around `calls` calls, which are waited for; nothing if the driver has no clock.
  /// With `queues_first` the GPU starts only once all are queued, so the host's own delays do not count.
  std::optional<double> time(const std::string& action, int calls, bool queues_first, FunctionRef<Result(int)> call);
  /// How often the GPU started before all was queued. It then waits longer the next time.
  [[nodiscard]] int late_times() const { return late_times_; }
  /// The median of several times, after one that is dropped.
  std::optional<Timing> time_repeatedly(const std::string& action, FunctionRef<Result()> call);
  /// Queues writes to twice as much memory as the L2 cache holds.
  void flush_l2();
  /// Nothing if the driver has no clock, or no memory to spare.
  std::optional<Ceilings> measure_ceilings();

  void close();

  const Driver& driver;

 private:
  Function probe(const char* name);

  Ordinal device_ = 0;
  Event start_ = nullptr;
  Event stop_ = nullptr;
  /// Each is made when it is first needed.
  Module probes_ = nullptr;
  Address flushed_ = 0;
  int patience_ = 1;
  int late_times_ = 0;
};

}  // namespace stepwell::cuda
