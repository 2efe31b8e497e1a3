#pragma once

#include "core/ir/evaluate.h"

namespace stepwell::poly {

struct LaunchCount {
  double launches = 0;
  /// In all launches.
  double threads = 0;
  /// Of a GPU region; null if there are no launches.
  Origin most_launched;
};

/// From a sample of each host loop's iterations. What depends on values that are not known counts as nothing.
LaunchCount estimate_launches(const Block& body, const Bindings& values);

}  // namespace stepwell::poly
