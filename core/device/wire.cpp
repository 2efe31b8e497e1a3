#include "core/device/wire.h"

#include <algorithm>

namespace stepwell::wire {
namespace {

struct Header {
  uint64_t payload_bytes = 0;
  uint64_t checksum = 0;
};

/// FNV-1a over 8 bytes at a time, with a shift so that high bits reach low ones. It catches damage, not forgery.
uint64_t checksum(std::string_view bytes) {
  uint64_t hash = 0xCBF29CE484222325ULL;
  for (size_t offset = 0; offset < bytes.size(); offset += sizeof hash) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + offset, std::min(sizeof word, bytes.size() - offset));
    hash = (hash ^ word) * 0x100000001B3ULL;
    hash ^= hash >> 32;
  }
  return hash;
}

/// Takes the first line and the header off `bytes`, if both are there.
std::optional<Header> take_header(std::string_view& bytes) {
  const size_t line_end = bytes.find('\n');
  if (line_end == std::string_view::npos || bytes.size() - line_end - 1 < sizeof(Header)) return std::nullopt;
  Header header;
  std::memcpy(&header, bytes.data() + line_end + 1, sizeof header);
  bytes.remove_prefix(line_end + 1 + sizeof header);
  return header;
}

}  // namespace

std::optional<uint64_t> frame_size(std::string_view bytes) {
  std::string_view payload = bytes;
  const std::optional<Header> header = take_header(payload);
  return header ? std::optional(bytes.size() - payload.size() + header->payload_bytes) : std::nullopt;
}

Encoder::Encoder(Format format) : bytes_(fmt::format("{}{}\n", format.marker(), format.version)) {
  payload_ = bytes_.size() + sizeof(Header);
  bytes_.resize(payload_);
}

std::string Encoder::finish() && {
  const std::string_view payload = std::string_view(bytes_).substr(payload_);
  const Header header = {payload.size(), checksum(payload)};
  std::memcpy(bytes_.data() + payload_ - sizeof header, &header, sizeof header);
  return std::move(bytes_);
}

Decoder::Decoder(Format format, std::string_view frame, std::string name) : rest_(frame), name_(std::move(name)) {
  const std::string marker = format.marker();
  if (!frame.starts_with(marker) && !marker.starts_with(frame)) {
    throw refusal({}, "{} is not a Stepwell {}", name_, format.noun);
  }
  const std::optional<Header> header = take_header(rest_);
  if (!header) throw refusal({}, "{} is cut short, after only {} bytes", name_, frame.size());
  const std::string_view version = frame.substr(marker.size(), std::min<size_t>(frame.find('\n') - marker.size(), 9));
  if (version != std::to_string(format.version)) {
    throw refusal({}, "{} has version {} of the {} format, and this program reads version {}", name_, version,
                  format.noun, format.version)
        .help("use stepwell and stepwell-run from the same build");
  }
  if (rest_.size() < header->payload_bytes) {
    throw refusal({}, "{} is cut short: {} of its bytes are missing", name_, header->payload_bytes - rest_.size());
  }
  rest_ = rest_.substr(0, header->payload_bytes);
  expect(checksum(rest_) == header->checksum);
}

void Decoder::raw(void* data, size_t size) {
  expect(size <= rest_.size());
  if (size > 0) std::memcpy(data, rest_.data(), size);
  rest_.remove_prefix(size);
}

size_t Decoder::length(uint64_t /*ignored*/) {
  uint64_t count = 0;
  raw(&count, sizeof count);
  expect(count <= rest_.size());
  return count;
}

void Decoder::expect(bool holds) const {
  if (!holds) throw refusal({}, "{} is damaged", name_);
}

}  // namespace stepwell::wire
