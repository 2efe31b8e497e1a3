#pragma once

// What a GPU's results are held to before any time is shown.

#include "core/device/bundle.h"
#include "core/trace/trace.h"

namespace stepwell {

struct RightOutputs {
  std::vector<RightOutput> outputs;
  /// Why there are none.
  std::string why_not;
};

/// The whole outputs by the reference, of which a sample of `most_bytes` each is kept. Throws as `simulate` does, and
/// the reference's first fault.
std::vector<RightOutput> whole_right_outputs(const Trace& trace, const Inputs& inputs, const RunOptions& options,
                                             size_t most_bytes = SIZE_MAX);

/// The most that can be had within `seconds` for each try: all elements, or else for a pipeline some of them, and for
/// loops all of them by the source's own native code.
RightOutputs quick_right_outputs(const Trace& trace, const Inputs& inputs, const RunOptions& options, double seconds);

/// Inputs with every size small and awkward; nothing if no param sizes an array.
std::optional<Inputs> at_a_small_size(const Trace& trace, const Inputs& inputs);

}  // namespace stepwell
