#pragma once

#include "core/trace/pass.h"

namespace stepwell::mapping {

/// Writes what the options of assign-processors ask for into the loops' requests, over what the source asked.
/// Refuses to put a loop that is not parallel on the GPU.
Block with_requested_places(const Block& body, PassContext& context);

}  // namespace stepwell::mapping
