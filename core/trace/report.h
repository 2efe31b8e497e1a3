#pragma once

#include <string>

#include "core/trace/trace.h"

namespace stepwell {

/// What the passes up to `snapshot` found out and decided, as plain text: the arrays; each kernel's launch, stages,
/// barriers and storage; and the remarks. `snapshot` must be one of the trace's.
std::string report(const Trace& trace, const Snapshot& snapshot);

/// The result of `schedule` as the option schedule.load reads it. Refuses if there is none.
std::string schedule_text(const Trace& trace);

/// "1,280", or "varies".
std::string format_size(const Size& size);

/// "32×8", without the axes of 1 at the end; "?" for one that varies.
std::string format_shape(const Size3& shape);

/// The remarks of these snapshots, indented under the names of their passes. Empty if there are none.
std::string describe_remarks(std::span<const Snapshot> snapshots);

}  // namespace stepwell
