#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/exec/run.h"

namespace stepwell {

/// Device memory, in whatever form the device likes: for CUDA, a CUdeviceptr.
using DeviceAddress = uint64_t;

/// One element of a buffer, and who last wrote it.
struct Watch {
  int64_t element = 0;
  std::optional<Actor> writer;
};

/// A buffer of the host program while it exists.
struct BufferView {
  /// Null for a buffer in device memory.
  std::byte* host = nullptr;
  /// 0 for a buffer in host memory.
  DeviceAddress address = 0;
  int64_t elements = 0;
  std::vector<int32_t> begins;
  std::vector<int32_t> extents;
  /// With RunOptions::checks, one byte for each element, which is not 0 once it has been written; else null.
  uint8_t* written = nullptr;
  /// Whether `written` was all set when the buffer was filled, so that reads need not look.
  bool filled = false;
  /// Null without RunOptions::watched_element.
  Watch* watch = nullptr;
};

/// The grid is not empty, and the shape is within the architecture's limits.
struct KernelLaunch {
  const Kernel* kernel = nullptr;
  Origin origin;
  std::array<int64_t, 3> grid = {};
  std::array<int64_t, 3> block = {};
  int64_t shared_bytes = 0;
  /// In the order of the kernel's own.
  std::vector<Scalar> scalars;
  std::vector<const BufferView*> buffers;
  /// For each block: never negative, and 0 if the kernel has nothing in the pool. The device provides the memory.
  int64_t pool_bytes = 0;

  static constexpr int64_t pool_alignment = 256;
  /// The distance from one block's part of the pool to the next one's.
  [[nodiscard]] int64_t pool_stride() const {
    return (pool_bytes + pool_alignment - 1) / pool_alignment * pool_alignment;
  }
};

/// GPU loops that are not yet a kernel, with what they use of the host's variables and buffers.
struct RegionLaunch {
  /// A GpuRegion, or an outermost block or thread loop.
  Stmt region;
  std::string name;
  std::vector<Var> vars;
  std::vector<Buffer> buffers;
  /// One for each variable, or for each element of a vector.
  std::vector<Scalar> values;
  std::vector<const BufferView*> views;
};

/// What a device learnt from one launch.
struct LaunchReport {
  std::optional<Timing> time;
  /// For a region; a kernel's threads follow from its launch.
  int64_t threads = 0;
  std::vector<Finding> findings;
};

/// Where the host evaluator sends allocations, copies and launches. Each call is complete when it returns, and fails
/// by throwing an Error; the evaluator adds the statement's position if the error has none.
class Device {
 public:
  virtual ~Device() = default;

  /// `bytes` is never 0. The evaluator releases all that it allocates, after an error too.
  virtual DeviceAddress allocate(size_t bytes) = 0;
  virtual void release(DeviceAddress address) noexcept = 0;
  /// Never called with an empty span.
  virtual std::optional<Timing> copy_to_device(DeviceAddress to, std::span<const std::byte> from) = 0;
  virtual std::optional<Timing> copy_to_host(std::span<std::byte> to, DeviceAddress from) = 0;
  virtual LaunchReport launch(const KernelLaunch& launch) = 0;

  /// Whether this is a simulator, whose memory counts against the budget, and which alone can run a program from
  /// before insert-copies. Other devices are never given a region or a host buffer: the evaluator refuses the program.
  [[nodiscard]] virtual bool simulated() const { return false; }
  virtual LaunchReport launch_region(const RegionLaunch& launch);
  /// Over all launches so far of a Kernel, or of the region with this identity. Only a simulator counts.
  [[nodiscard]] virtual std::vector<StatementRun> statement_runs(const void* /*code*/) const { return {}; }
};

}  // namespace stepwell
