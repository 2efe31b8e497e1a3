#pragma once

#include "core/support/error.h"
#include "passes/schedule/footprint.h"

namespace stepwell {

/// The refusal of a coordinate that intervals cannot bound. Bounds inference catches it, to try again with more names.
struct Unbounded : Error {
  explicit Unbounded(Error error) : Error(std::move(error)) {}
};

/// What an access reaches in one dimension. Throws Unbounded.
const Interval& bounded(const Access& access, size_t dimension);

/// The range that covers some accesses in one dimension. Throws Unbounded.
Range cover(const std::vector<Access>& accesses, size_t dimension, bool with_writes, const Prover& prover);

}  // namespace stepwell
