#pragma once

// Remarks on code that one thread runs. It gets a warning only if the schedule could spread it, and the remedy fits.

#include "passes/gpu/stages.h"

namespace stepwell {

void review_block_of_one_thread(Region& region, const BlockOutline& outline, PassContext& context);

/// For a stage in a wider block.
void review_stage_of_one_thread(Region& region, const Stage& stage, PassContext& context);

/// What gave a kernel its shape, and so where the remedy for that shape lies.
enum class ShapedBy { Directives, PolyhedralPasses, MappingPasses };
ShapedBy shaped_by(const Region& region);

}  // namespace stepwell
