#pragma once

#include <unordered_map>
#include <vector>

#include "core/trace/trace.h"

namespace stepwell {

/// Half-open.
struct ElementSpan {
  int64_t begin = 0;
  int64_t end = 0;
};
/// One span for each dimension, the contiguous one first.
using ElementBox = std::vector<ElementSpan>;

/// The coordinates that flatten-storage turned into offsets, at the parameters' current values: of the arguments, and
/// of the buffers that the host allocates outside its loops. Left out are empty buffers, and those whose
/// storage the schedule has reordered, padded or folded.
std::unordered_map<Buffer, ElementBox> buffer_shapes(const Trace& trace);

}  // namespace stepwell
