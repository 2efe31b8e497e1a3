#pragma once

// A producer between two thread loops could run in one thread of each row, and reach the others through shared memory
// and a barrier. But they would only wait for it, so if it is small, each computes a copy in its own registers.

#include <optional>
#include <unordered_set>

#include "core/trace/pass.h"

namespace stepwell {

/// Moves the producers of `body` into the thread loop or guard that ends it; nothing if they must stay.
/// `dealt_out` has the buffers that are asked to be in registers, which not every thread can read.
std::optional<Block> with_producers_inside(const Block& body, const std::unordered_set<Buffer>& dealt_out,
                                           PassContext& context);

}  // namespace stepwell
