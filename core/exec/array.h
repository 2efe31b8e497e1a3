#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/ir/scalar.h"
#include "core/support/source.h"

namespace stepwell {

using Extents = std::vector<int64_t>;

/// Dense data in the host's byte order, with the first dimension contiguous. Its NumPy shape is the extents reversed.
struct Array {
  /// Refuses what element_count refuses.
  static Array zeros(Type type, Extents extents);
  /// Floats in [0, 1), bytes and bools over their range, wider integers in [0, 100). The same on every machine.
  static Array random(Type type, Extents extents, uint64_t seed);

  /// Elements, not bytes.
  [[nodiscard]] int64_t size() const { return static_cast<int64_t>(bytes.size()) / type.bytes(); }
  [[nodiscard]] Scalar at(int64_t offset) const;
  /// Converts the value to the array's type.
  void set(int64_t offset, Scalar value);
  [[nodiscard]] std::vector<int64_t> coordinates(int64_t offset) const;

  /// T must be the native type of `type`.
  template <class T>
  [[nodiscard]] std::span<T> elements() {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  template <class T>
  [[nodiscard]] std::span<const T> elements() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  bool operator==(const Array&) const = default;

  Type type;
  Extents extents;
  std::vector<std::byte> bytes;
};

/// The product of the extents. Refuses a negative extent, and more than 2.1 billion elements, in the name of buffer
/// `name`.
int64_t element_count(const Extents& extents, const std::string& name, SourceRange where = {});

/// "out[3, 4]".
std::string subscripted(const std::string& name, const std::vector<int64_t>& indices);
/// "f32[70, 37]".
std::string describe(Type type, const Extents& extents);

}  // namespace stepwell
