#include "core/exec/array.h"

#include <algorithm>

#include "core/support/error.h"
#include "core/support/limits.h"

namespace stepwell {
namespace {

/// SplitMix64. The standard library's distributions differ from one implementation to the next.
uint64_t next_random(uint64_t& state) {
  uint64_t bits = state += 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
  return bits ^ (bits >> 31);
}

template <class T>
T random_element(uint64_t bits) {
  if constexpr (std::is_same_v<T, Half>) return static_cast<T>(static_cast<float>(bits >> 53) * 0x1p-11F);
  if constexpr (std::is_same_v<T, float>) return static_cast<float>(bits >> 40) * 0x1p-24F;
  if constexpr (std::is_same_v<T, double>) return static_cast<double>(bits >> 11) * 0x1p-53;
  if constexpr (std::is_same_v<T, bool>) return (bits & 1) != 0;
  return static_cast<T>(sizeof(T) == 1 ? bits : bits % 100);
}

}  // namespace

Array Array::zeros(Type type, Extents extents) {
  const int64_t count = element_count(extents, "an array");
  return {type, std::move(extents), std::vector<std::byte>(count * type.bytes())};
}

Array Array::random(Type type, Extents extents, uint64_t seed) {
  Array array = zeros(type, std::move(extents));
  uint64_t state = next_random(seed);
  with_native_type(type, [&]<class T>(T) {
    for (T& element : array.elements<T>()) element = random_element<T>(next_random(state));
  });
  return array;
}

Scalar Array::at(int64_t offset) const {
  return with_native_type(type, [&]<class T>(T) { return Scalar::from_native(type, elements<T>()[offset]); });
}

void Array::set(int64_t offset, Scalar value) {
  with_native_type(type, [&]<class T>(T) { elements<T>()[offset] = convert(type, value).as<T>(); });
}

std::vector<int64_t> Array::coordinates(int64_t offset) const {
  std::vector<int64_t> result;
  for (const int64_t extent : extents) {
    result.push_back(offset % extent);
    offset /= extent;
  }
  return result;
}

int64_t element_count(const Extents& extents, const std::string& name, SourceRange where) {
  if (std::ranges::any_of(extents, [](int64_t extent) { return extent < 0; })) {
    throw refusal(where, "{} would have a negative extent: {}", name, subscripted("", extents))
        .help("check the values of the parameters");
  }
  constexpr int64_t too_many = limits::buffer_elements + 1;
  int64_t count = 1;
  for (const int64_t extent : extents) count = std::min(count * std::min(extent, too_many), too_many);
  if (count == too_many) {
    throw refusal(where, "{} would have extents {}; a buffer holds at most {} elements", name, subscripted("", extents),
                  limits::buffer_elements)
        .help("use smaller sizes");
  }
  return count;
}

std::string subscripted(const std::string& name, const std::vector<int64_t>& indices) {
  std::string text = name + "[";
  for (size_t i = 0; i < indices.size(); ++i) text += (i > 0 ? ", " : "") + std::to_string(indices[i]);
  return text + "]";
}

std::string describe(Type type, const Extents& extents) {
  return subscripted(to_string(type), extents);
}

}  // namespace stepwell
