#pragma once

#include <optional>
#include <vector>

#include "core/exec/run.h"

namespace stepwell {

/// How far a float may be from the right value: `factor × (|right| + typical)`, where `typical` is the median magnitude
/// of the right array, which allows for cancellation. NaN equals NaN.
struct Tolerance {
  double f16 = 0;
  double f32 = 0;
  double f64 = 0;
  /// How far an integer may be from the right one. A float that differs a little may round to its neighbour.
  int64_t integers = 0;
};

/// Simulated snapshots do the same operations in the same order, unless the schedule reassociates. So nothing may
/// differ but the sign of a zero.
constexpr Tolerance simulated_tolerance = {0, 0, 0};
/// Generated code contracts to FMA, and has maths functions of its own.
constexpr Tolerance native_tolerance = {4e-3, 1e-4, 1e-11};

/// The looser of the two, for each type.
Tolerance loosest(const Tolerance& a, const Tolerance& b);

/// Whether two values agree, for comparing a sample of an array.
bool agrees(Scalar got, Scalar right, Tolerance tolerance, double typical);
double typical_magnitude(const Array& array);

/// A `mismatch` that names the first wrong element and both values, and counts the wrong elements.
std::optional<Finding> compare_arrays(const std::string& name, const Array& got, const Array& right,
                                      Tolerance tolerance);

/// One finding for each output of `program` that differs, located at its declaration.
std::vector<Finding> compare_outputs(const Program& program, const std::vector<NamedArray>& got,
                                     const std::vector<NamedArray>& right, Tolerance tolerance);

}  // namespace stepwell
