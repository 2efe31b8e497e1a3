#pragma once

// Remarks on code that one thread runs. It gets a warning only if the schedule could spread it, and the remedy fits.

#include "passes/gpu/stages.h"

namespace stepwell {

void review_block_of_one_thread(Region& region, const BlockOutline& outline, PassContext& context);

/// For a stage in a wider block.
void review_stage_of_one_thread(Region& region, const Stage& stage, PassContext& context);

/// Whether the polyhedral passes made it, so that their options are the remedy for its shape, and no directive is.
bool is_sized_by_options(const Region& region);

}  // namespace stepwell
