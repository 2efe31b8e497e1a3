#pragma once

#include <unordered_map>

#include "core/exec/host_buffer.h"

namespace stepwell::exec {

/// Checks launches and copies, sends them to a device, and keeps the account of them in a RunResult.
class Dispatcher {
 public:
  Dispatcher(Device& device, const Architecture& architecture, RunResult& result)
      : device_(device), architecture_(architecture), result_(result) {}

  /// Does nothing for an empty grid.
  void launch(const KernelLaunch& launch);
  void launch(const RegionLaunch& launch);
  void copy(const HostBuffer& from, HostBuffer& to, const Origin& origin);
  /// After the last launch.
  void collect_counters();

 private:
  void check_limits(const KernelLaunch& launch) const;
  void record_launch(const void* code, RunEvent event, LaunchReport report);
  void record(RunEvent event);

  Device& device_;
  const Architecture& architecture_;
  RunResult& result_;
  /// A kernel or a region, to its place in RunResult::kernels.
  std::unordered_map<const void*, size_t> rows_;
};

}  // namespace stepwell::exec
