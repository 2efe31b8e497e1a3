#pragma once

#include <string>

#include "core/trace/trace.h"

namespace stepwell {

/// What the passes up to `snapshot` found out and decided, as plain text: the arrays; each kernel's launch, stages,
/// barriers and storage; and the remarks. `snapshot` must be one of the trace's.
std::string report(const Trace& trace, const Snapshot& snapshot);

/// Of a kernel's buffer: "shared", "pool" or "register".
const char* memory_name(Memory memory);

/// The remarks of these snapshots, indented under the names of their passes. Empty if there are none.
std::string describe_remarks(std::span<const Snapshot> snapshots);

}  // namespace stepwell
