#pragma once

// The binary encoding of bundles, and of what Stepwell and its runner say to each other.
//
// A frame is a line such as "stepwell-bundle 1", the payload's length and checksum, and the payload. Numbers are
// little-endian, and a string or a list follows its 64-bit length. A struct is what its `fields` function lists.

#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/exec/array.h"
#include "core/support/error.h"

namespace stepwell::wire {

static_assert(std::endian::native == std::endian::little, "every machine that CUDA supports is little-endian");

struct Format {
  /// "bundle", "request" or "reply".
  std::string_view noun;
  int version = 0;

  /// The frame's first line, up to the version.
  [[nodiscard]] std::string marker() const { return fmt::format("stepwell-{} ", noun); }
};

/// The size of the whole frame that `bytes` starts, or nothing while its header is incomplete.
std::optional<uint64_t> frame_size(std::string_view bytes);

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// Appends values to a frame. It shares `fields` with Decoder, and so takes references that it never writes through.
class Encoder {
 public:
  explicit Encoder(Format format);

  template <class... Values>
  void operator()(Values&... values) {
    (transfer(*this, values), ...);
  }
  void raw(const void* data, size_t size) { bytes_.append(static_cast<const char*>(data), size); }
  size_t length(uint64_t count) {
    raw(&count, sizeof count);
    return count;
  }
  void expect(bool /*holds*/) const {}
  [[nodiscard]] std::string finish() &&;

 private:
  std::string bytes_;
  size_t payload_ = 0;
};

/// Reads values from a frame. Refuses one of another format or version, and one that is cut short or damaged.
class Decoder {
 public:
  /// `name` is for messages.
  Decoder(Format format, std::string_view frame, std::string name);

  template <class... Values>
  void operator()(Values&... values) {
    (transfer(*this, values), ...);
  }
  void raw(void* data, size_t size);
  /// Every element takes at least a byte, which bounds what a wrong length can allocate.
  size_t length(uint64_t ignored);
  void expect(bool holds) const;

 private:
  std::string_view rest_;
  std::string name_;
};

template <class Archive, class T>
void transfer(Archive& archive, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    uint8_t byte = value ? 1 : 0;
    archive(byte);
    if (value != (byte != 0)) value = !value;
  } else if constexpr (Plain<T>) {
    archive.raw(&value, sizeof value);
  } else {
    fields(archive, value);
  }
}

template <class Archive, class List>
  requires requires(List list) { list.resize(0); }
void fields(Archive& archive, List& list) {
  const size_t count = archive.length(list.size());
  if (count != list.size()) list.resize(count);
  if constexpr (sizeof(list[0]) == 1) {
    archive.raw(list.data(), count);
  } else {
    for (auto& element : list) archive(element);
  }
}

template <class Archive, class T, size_t size>
void fields(Archive& archive, std::array<T, size>& list) {
  for (T& element : list) archive(element);
}

template <class Archive, class T>
void fields(Archive& archive, std::optional<T>& value) {
  bool present = value.has_value();
  archive(present);
  if (present) archive(value ? *value : value.emplace());
}

template <class T>
void fields(Encoder& encoder, std::map<std::string, T>& map) {
  encoder.length(map.size());
  for (auto& [key, value] : map) {
    std::string name = key;
    encoder(name, value);
  }
}

template <class T>
void fields(Decoder& decoder, std::map<std::string, T>& map) {
  for (size_t count = decoder.length(0); count > 0; --count) {
    std::string name;
    decoder(name);
    decoder(map[name]);
  }
}

template <class Archive>
void fields(Archive& archive, Type& type) {
  archive(type.kind, type.bits);
  bool known = false;
  for (const Type candidate : types::all) known |= candidate == type;
  archive.expect(known);
}

template <class Archive>
void fields(Archive& archive, Scalar& scalar) {
  archive(scalar.type, scalar.bits);
}

template <class Archive>
void fields(Archive& archive, Array& array) {
  archive(array.type, array.extents, array.bytes);
  archive.expect(std::ssize(array.bytes) == element_count(array.extents, "an array") * array.type.bytes());
}

template <class T>
std::string encode(Format format, const T& value) {
  Encoder encoder(format);
  encoder(const_cast<T&>(value));
  return std::move(encoder).finish();
}

template <class T>
T decode(Format format, std::string_view frame, const std::string& name) {
  T value{};
  Decoder(format, frame, name)(value);
  return value;
}

}  // namespace stepwell::wire
