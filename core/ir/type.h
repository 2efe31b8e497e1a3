#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace stepwell {

enum class TypeKind : uint8_t { Bool, Int, UInt, Float };

struct Type {
  TypeKind kind = TypeKind::Int;
  uint8_t bits = 32;
  /// More than one for a vector. The questions below are about one lane.
  uint8_t lanes = 1;

  static constexpr int most_lanes = 128;
  [[nodiscard]] constexpr bool is_vector() const { return lanes > 1; }
  [[nodiscard]] constexpr Type with_lanes(int count) const { return {kind, bits, static_cast<uint8_t>(count)}; }
  [[nodiscard]] constexpr Type element() const { return with_lanes(1); }

  [[nodiscard]] constexpr bool is_bool() const { return kind == TypeKind::Bool; }
  [[nodiscard]] constexpr bool is_signed() const { return kind == TypeKind::Int; }
  [[nodiscard]] constexpr bool is_unsigned() const { return kind == TypeKind::UInt; }
  [[nodiscard]] constexpr bool is_integer() const { return is_signed() || is_unsigned(); }
  [[nodiscard]] constexpr bool is_float() const { return kind == TypeKind::Float; }
  /// Signed overflow of 32 and 64 bits is assumed absent, so algebra holds for these types. The others wrap.
  [[nodiscard]] constexpr bool is_exact() const { return is_signed() && bits >= 32; }
  /// In memory a bool is one byte, 0 or 1.
  [[nodiscard]] constexpr int bytes() const { return (bits + 7) / 8; }

  bool operator==(const Type&) const = default;
};

namespace types {
constexpr Type boolean{TypeKind::Bool, 1};
constexpr Type i8{TypeKind::Int, 8};
constexpr Type i16{TypeKind::Int, 16};
constexpr Type i32{TypeKind::Int, 32};
constexpr Type i64{TypeKind::Int, 64};
constexpr Type u8{TypeKind::UInt, 8};
constexpr Type u16{TypeKind::UInt, 16};
constexpr Type u32{TypeKind::UInt, 32};
constexpr Type u64{TypeKind::UInt, 64};
constexpr Type f16{TypeKind::Float, 16};
constexpr Type f32{TypeKind::Float, 32};
constexpr Type f64{TypeKind::Float, 64};
inline constexpr Type all[] = {boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, f32, f64};
}  // namespace types

/// "f32", or "f32x4" for a vector.
std::string to_string(Type type);
/// Scalar types only.
std::optional<Type> parse_type(std::string_view name);

/// The native type of f16. C++20's traits and maths functions do not know it, so go through float.
using Half = _Float16;
template <class T>
constexpr bool is_real = std::is_floating_point_v<T> || std::is_same_v<T, Half>;

/// Calls `action` with a zero of the C++ type that stands for the scalar `type`.
template <class Action>
decltype(auto) with_native_type(Type type, Action&& action) {
  if (type == types::i32) return action(int32_t{});
  if (type == types::f32) return action(float{});
  if (type == types::boolean) return action(bool{});
  if (type == types::i8) return action(int8_t{});
  if (type == types::i16) return action(int16_t{});
  if (type == types::i64) return action(int64_t{});
  if (type == types::u8) return action(uint8_t{});
  if (type == types::u16) return action(uint16_t{});
  if (type == types::u32) return action(uint32_t{});
  if (type == types::u64) return action(uint64_t{});
  if (type == types::f16) return action(Half{});
  return action(double{});
}

}  // namespace stepwell
