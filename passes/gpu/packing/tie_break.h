#pragma once

// Reusing bytes can cost a barrier: the new tenant must not write them while another thread still reads the old one.

#include "passes/gpu/barriers/accesses.h"
#include "passes/gpu/packing/arena.h"

namespace stepwell::packing {

/// Looks for an arrangement that is no larger and needs fewer barriers, by making rivals of the tenants that only a
/// new barrier would part.
void spare_barriers(const Arena& arena, const BlockOutline& outline, const barriers::Host& host, Puzzle& puzzle);

}  // namespace stepwell::packing
