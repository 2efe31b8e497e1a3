#pragma once

#include <string>
#include <vector>

#include "core/ir/program.h"

namespace stepwell::testing {

enum class Mutation { RemoveBarrier, OverlapBuffers, ShrinkBuffer, DropGuard };

struct Mutant {
  Mutation mutation;
  /// What was changed, for a failure's message.
  std::string description;
  Program program;
};

/// Every way to make one such change to one kernel of a lowered program.
std::vector<Mutant> mutants_of(const Program& program);

}  // namespace stepwell::testing
