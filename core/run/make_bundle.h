#pragma once

#include <string>

#include "core/exec/run.h"
#include "core/trace/trace.h"

namespace stepwell {

struct BundleOptions {
  /// An input that is random data from this seed is stored as the seed alone.
  uint64_t seed = default_seed;
  /// Whether to compute the right outputs, with the reference, so that `stepwell-run` can give a verdict.
  bool with_right_outputs = true;
  /// Of a larger output, an evenly spread sample of this many bytes is kept.
  size_t output_bytes = size_t{1} << 20;
  /// For computing the right outputs.
  RunOptions run;
};

/// The bytes of a bundle file, which `stepwell-run FILE` runs: the lowered program, its PTX for the trace's
/// architecture, and `inputs`, which must be complete. Throws the trace's failure, if any.
std::string make_bundle(const Trace& trace, const Inputs& inputs, const BundleOptions& options = {});

}  // namespace stepwell
