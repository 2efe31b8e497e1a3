#include "core/exec/compare.h"

#include <algorithm>
#include <cmath>

namespace stepwell {

bool agrees(Scalar got, Scalar right, Tolerance tolerance, double typical) {
  if (got.type != right.type || right.type.is_bool()) return got == right;
  if (right.type.is_integer()) {
    const bool above = right.type.is_signed() ? got.integer() > right.integer() : got.bits > right.bits;
    return (above ? got.bits - right.bits : right.bits - got.bits) <= static_cast<uint64_t>(tolerance.integers);
  }
  const auto a = got.as<double>();
  const auto b = right.as<double>();
  if (a == b || (std::isnan(a) && std::isnan(b))) return true;
  if (!std::isfinite(a) || !std::isfinite(b)) return false;
  const double factor = right.type == types::f16   ? tolerance.f16
                        : right.type == types::f32 ? tolerance.f32
                                                   : tolerance.f64;
  return std::abs(a - b) <= factor * (std::abs(b) + typical);
}

Tolerance loosest(const Tolerance& a, const Tolerance& b) {
  return {std::max(a.f16, b.f16), std::max(a.f32, b.f32), std::max(a.f64, b.f64), std::max(a.integers, b.integers)};
}

double typical_magnitude(const Array& array) {
  // The median and not the mean, or one huge element would excuse every other. Zeros say nothing about the scale.
  constexpr int64_t most_samples = 1 << 16;
  std::vector<double> magnitudes;
  const int64_t step = (array.size() / most_samples) | 1;
  for (int64_t offset = 0; offset < array.size(); offset += step) {
    const double magnitude = std::abs(array.at(offset).real());
    if (magnitude > 0 && std::isfinite(magnitude)) magnitudes.push_back(magnitude);
  }
  if (magnitudes.empty()) return 0;
  const auto middle = magnitudes.begin() + std::ssize(magnitudes) / 2 - (magnitudes.size() % 2 == 0 ? 1 : 0);
  std::ranges::nth_element(magnitudes, middle);
  return *middle;
}

std::optional<Finding> compare_arrays(const std::string& name, const Array& got, const Array& right,
                                      Tolerance tolerance) {
  Finding finding{.kind = FindingKind::Mismatch, .buffer = name};
  if (got.type != right.type || got.extents != right.extents || got.size() != right.size()) {
    finding.message = fmt::format("{} is {}, but should be {}", name, describe(got.type, got.extents),
                                  describe(right.type, right.extents));
    return finding;
  }
  if (got.bytes == right.bytes) return std::nullopt;
  const double typical = typical_magnitude(right);
  finding.count = 0;
  for (int64_t offset = 0; offset < right.size(); ++offset) {
    if (agrees(got.at(offset), right.at(offset), tolerance, typical) || finding.count++ > 0) continue;
    finding.message = fmt::format("{} is {}, but should be {}", subscripted(name, right.coordinates(offset)),
                                  to_string(got.at(offset)), to_string(right.at(offset)));
    finding.element = offset;
  }
  return finding.count > 0 ? std::optional(finding) : std::nullopt;
}

std::vector<Finding> compare_outputs(const Program& program, const std::vector<NamedArray>& got,
                                     const std::vector<NamedArray>& right, Tolerance tolerance) {
  std::vector<Finding> findings;
  for (const NamedArray& expected : right) {
    const auto actual = std::ranges::find(got, expected.name, &NamedArray::name);
    std::optional<Finding> finding =
        actual == got.end() ? Finding{.buffer = expected.name, .message = "the run gave no " + expected.name}
                            : compare_arrays(expected.name, actual->array, expected.array, tolerance);
    if (!finding) continue;
    for (const Argument& argument : program.arguments) {
      if (argument.buffer.name() == expected.name) finding->origin = argument.origin;
    }
    findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace stepwell
