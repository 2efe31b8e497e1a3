#pragma once

#include "passes/polyhedral/model/model.h"

namespace stepwell::poly {

/// How many of a private array's copies are needed at once under a schedule.
struct PrivateStorage {
  /// Each copy is finished with before the next is started, so one serves for all.
  bool is_reused = false;
  /// If so, the kernel in which each thread has that one; or -1 for one in all.
  int kernel = -1;
};

/// One for each array.
std::vector<PrivateStorage> plan_private_storage(const State& state);

}  // namespace stepwell::poly
