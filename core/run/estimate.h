#pragma once

#include "core/run/profile.h"

namespace stepwell {

/// Cycles on a nominal GPU, from the simulator's counts and the occupancy. It only ranks variants of one program.
double estimate_cost(const Profile& profile);

}  // namespace stepwell
