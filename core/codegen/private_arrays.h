#pragma once

// The arrays of a kernel of which each thread has its own.

#include <unordered_set>

#include "core/ir/program.h"

namespace stepwell::codegen {

inline bool is_private(const Allocate& allocate) {
  return allocate.memory != Memory::Shared && allocate.memory != Memory::Pool;
}

/// Refuses one whose size is not constant, or with which a thread has more than a GPU allows.
void check_private_arrays(const Kernel& kernel);

/// The variables on which an index into a small private array depends. Registers cannot be indexed, so the array stays
/// in slow local memory unless the loops over these variables are unrolled.
std::unordered_set<Var> register_index_vars(const Block& body);

}  // namespace stepwell::codegen
