#pragma once

#include "core/exec/device.h"
#include "core/exec/meter.h"

namespace stepwell::exec {

/// An argument or an allocation of the host program, in host or device memory.
class HostBuffer {
 public:
  /// `device` is where it lives, or null for host memory. `tracked` keeps BufferView::written.
  HostBuffer(Buffer buffer, Origin origin, size_t rank, Device* device, bool tracked, Meter& meter);
  HostBuffer(const HostBuffer&) = delete;
  ~HostBuffer() { release(); }

  /// Gives it storage of this shape, none of it written.
  void allocate(std::span<const int32_t> begins, const Extents& extents);
  void release() noexcept;
  /// Keeps BufferView::watch.
  void watch(int64_t element) { view.watch = &watch_.emplace(Watch{element}); }
  /// Sets all its elements; it must be in host memory.
  void fill(const Array& array);
  /// It keeps its values, but a read of one is a finding.
  void count_as_unwritten();
  [[nodiscard]] NamedArray contents() const;

  [[nodiscard]] bool on_device() const { return device_ != nullptr; }
  [[nodiscard]] size_t bytes() const { return view.elements * buffer.type().bytes(); }

  const Buffer buffer;
  const Origin origin;
  const size_t rank;
  BufferView view;

 private:
  Device* device_;
  bool tracked_;
  Bytes data_;
  Bytes written_;
  Charge simulated_bytes_;
  std::optional<Watch> watch_;
};

/// "0..64, 2..10": the valid coordinates, for a message.
std::string describe_ranges(std::span<const int32_t> begins, std::span<const int32_t> extents);

}  // namespace stepwell::exec
