#include "core/ir/scalar.h"

#include <array>
#include <charconv>

#include "core/ir/arithmetic.h"
#include "core/support/error.h"

namespace stepwell {
namespace {

Error undefined(Op op, Type type) {
  return internal_error("'{}' is not defined for {}", op_info(op).spelling, to_string(type));
}

std::string shortest_text(Half value) {
  constexpr int enough_digits = 5;
  double rounded = value;
  for (int digits = 1; digits <= enough_digits; ++digits) {
    const std::string text = fmt::format("{:.{}g}", static_cast<double>(value), digits);
    std::from_chars(text.data(), text.data() + text.size(), rounded);
    if (static_cast<Half>(rounded) == value) break;
  }
  return to_string(Scalar::from_native(types::f64, rounded));
}

}  // namespace

Scalar Scalar::from_integer(Type type, int64_t value) {
  return convert(type, from_native(types::i64, value));
}

Scalar Scalar::from_real(Type type, double value) {
  return convert(type, from_native(types::f64, value));
}

double Scalar::real() const {
  return convert(types::f64, *this).as<double>();
}

Scalar apply(Op op, Scalar a) {
  return with_native_type(a.type, [&]<class T>(T) {
    return arithmetic::with_op<Op::Neg>(op, [&]<Op known>(std::integral_constant<Op, known>) -> Scalar {
      if constexpr (arithmetic::accepts<known, T>()) {
        return Scalar::from_native(a.type, arithmetic::apply<known>(a.as<T>()));
      }
      throw undefined(op, a.type);
    });
  });
}

Scalar apply(Op op, Scalar a, Scalar b) {
  const Type result = is_comparison(op) ? types::boolean : a.type;
  return with_native_type(a.type, [&]<class T>(T) {
    return arithmetic::with_op(op, [&]<Op known>(std::integral_constant<Op, known>) -> Scalar {
      if constexpr (is_binary(known) && arithmetic::accepts<known, T>()) {
        return Scalar::from_native(result, arithmetic::apply<known>(a.as<T>(), b.as<T>()));
      }
      throw undefined(op, a.type);
    });
  });
}

Scalar convert(Type type, Scalar value) {
  return with_native_type(value.type, [&]<class From>(From) {
    return with_native_type(
        type, [&]<class To>(To) { return Scalar::from_native(type, arithmetic::convert<To>(value.as<From>())); });
  });
}

std::string to_string(Scalar value) {
  return with_native_type(value.type, [&]<class T>(T) -> std::string {
    if constexpr (std::is_same_v<T, bool>) {
      return value.as<T>() ? "true" : "false";
    } else if constexpr (std::is_same_v<T, Half>) {
      return shortest_text(value.as<T>());
    } else {
      std::array<char, 32> text{};
      return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value.as<T>()).ptr};
    }
  });
}

std::optional<Scalar> parse_scalar(Type type, std::string_view text) {
  return with_native_type(type, [&]<class T>(T value) -> std::optional<Scalar> {
    if constexpr (std::is_same_v<T, bool>) {
      value = text == "true" || text == "1";
      if (!value && text != "false" && text != "0") return std::nullopt;
    } else if constexpr (std::is_same_v<T, Half>) {
      const std::optional<Scalar> wide = parse_scalar(types::f64, text);
      if (!wide) return std::nullopt;
      value = static_cast<T>(wide->real());
      if (std::isinf(static_cast<double>(value)) != std::isinf(wide->real())) return std::nullopt;
    } else {
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    }
    return Scalar::from_native(type, value);
  });
}

}  // namespace stepwell
