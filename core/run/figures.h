#pragma once

// Profiles in words, for one by itself and for two side by side.

#include "core/run/profile.h"

namespace stepwell {

struct FigureRow {
  /// Less is better for most figures, and a difference within the noise is neither.
  enum class Trend { None, Better, Worse };

  /// "in all", or "kernel out".
  std::string section;
  std::string label;
  /// "-" where that side lacks it.
  std::array<std::string, 2> values;
  std::string change;
  Trend trend = Trend::None;
};

/// Kernels are paired by name. A figure that neither side has is left out.
std::vector<FigureRow> compare_profiles(const Profile& first, const Profile& second);

/// Whether the second is faster, in one sentence; or why that is not known.
std::string verdict_on(const Profile& first, const Profile& second);

/// "12.3 µs ± 0.2": the median, and half the spread.
std::string to_string(const Timing& time);

}  // namespace stepwell
