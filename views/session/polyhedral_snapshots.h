#pragma once

#include "core/trace/trace.h"

namespace stepwell {

/// The last snapshot, up to this one of the trace, whose program has a polyhedral model; null if none has.
const Snapshot* last_with_model(const Trace& trace, const Snapshot& snapshot);

/// The model to draw with the cursor at this snapshot: the last so far, but none from before `first_pass`.
const Snapshot* model_to_show(const Trace& trace, const Snapshot& cursor, std::string_view first_pass);

/// Whether the program goes through the polyhedral passes, or would if nothing failed.
bool has_polyhedral_route(const Trace& trace);

}  // namespace stepwell
