#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/ir/op.h"
#include "core/ir/type.h"

namespace stepwell {

/// One typed value; never a vector.
struct Scalar {
  Type type;
  /// An integer extended to 64 bits by its signedness, or a float's value as a double.
  uint64_t bits = 0;

  /// Convert to `type` as Op::Cast does.
  static Scalar from_integer(Type type, int64_t value);
  static Scalar from_real(Type type, double value);

  /// T must be the native type of `type`.
  template <class T>
  static Scalar from_native(Type type, T value) {
    if constexpr (is_real<T>) {
      return {type, std::bit_cast<uint64_t>(static_cast<double>(value))};
    } else {
      return {type, static_cast<uint64_t>(value)};
    }
  }

  /// T must be the native type of `type`.
  template <class T>
  [[nodiscard]] T as() const {
    if constexpr (is_real<T>) {
      return static_cast<T>(std::bit_cast<double>(bits));
    } else {
      return static_cast<T>(bits);
    }
  }

  /// For integers and bools.
  [[nodiscard]] int64_t integer() const { return static_cast<int64_t>(bits); }
  /// For any type, rounded if need be.
  [[nodiscard]] double real() const;

  bool operator==(const Scalar&) const = default;
};

Scalar apply(Op op, Scalar a);
Scalar apply(Op op, Scalar a, Scalar b);
Scalar convert(Type type, Scalar value);

/// The shortest text that reads back as the same value, without a type suffix: "3", "0.1", "true", "inf".
std::string to_string(Scalar value);
/// Nothing if the text is malformed or the value is out of the type's range.
std::optional<Scalar> parse_scalar(Type type, std::string_view text);

}  // namespace stepwell
