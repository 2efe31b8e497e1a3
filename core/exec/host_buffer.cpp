#include "core/exec/host_buffer.h"

#include <algorithm>

namespace stepwell::exec {

HostBuffer::HostBuffer(Buffer buffer, Origin origin, size_t rank, Device* device, bool tracked, Meter& meter)
    : buffer(std::move(buffer)),
      origin(std::move(origin)),
      rank(rank),
      device_(device),
      tracked_(tracked),
      data_(meter),
      written_(meter),
      simulated_bytes_(meter) {}

void HostBuffer::allocate(std::span<const int32_t> begins, const Extents& extents) {
  view.elements = element_count(extents, buffer.name(), origin->source);
  view.begins.assign(begins.begin(), begins.end());
  view.extents.assign(extents.begin(), extents.end());
  if (on_device()) {
    release();
    if (device_->simulated()) simulated_bytes_.set(bytes(), buffer.name());
    view.address = device_->allocate(std::max<size_t>(bytes(), 1));
  } else {
    data_.reserve(bytes(), buffer.name());
    view.host = data_.data();
  }
  if (watch_) watch_->writer.reset();
  if (tracked_) {
    written_.reserve(view.elements, buffer.name());
    view.written = written_.data<uint8_t>();
  }
  count_as_unwritten();
}

void HostBuffer::count_as_unwritten() {
  if (tracked_) std::fill_n(view.written, view.elements, 0);
  view.filled = false;
}

void HostBuffer::release() noexcept {
  if (view.address != 0) device_->release(view.address);
  simulated_bytes_.set(0, {});
  data_.release();
  written_.release();
  view.address = 0;
  view.host = nullptr;
  view.written = nullptr;
}

void HostBuffer::fill(const Array& array) {
  std::ranges::copy(array.bytes, view.host);
  if (tracked_) std::fill_n(view.written, view.elements, 1);
  view.filled = true;
}

NamedArray HostBuffer::contents() const {
  NamedArray result{buffer.name(), Array::zeros(buffer.type(), {view.extents.begin(), view.extents.end()})};
  if (std::ranges::any_of(view.begins, [](int32_t begin) { return begin != 0; })) {
    result.begins.assign(view.begins.begin(), view.begins.end());
  }
  if (watch_) result.writer = watch_->writer;
  if (!on_device()) {
    std::copy_n(view.host, bytes(), result.array.bytes.data());
  } else if (bytes() > 0) {
    device_->copy_to_host(result.array.bytes, view.address);
  }
  return result;
}

std::string describe_ranges(std::span<const int32_t> begins, std::span<const int32_t> extents) {
  std::string text;
  for (size_t d = 0; d < extents.size(); ++d) {
    text += fmt::format("{}{}..{}", d > 0 ? ", " : "", begins[d], int64_t{begins[d]} + extents[d]);
  }
  return text;
}

}  // namespace stepwell::exec
