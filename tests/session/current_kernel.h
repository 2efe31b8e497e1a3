#pragma once

#include "views/session/session.h"

namespace stepwell {

/// What the current pass knows of the current kernel.
inline const KernelFacts& current_kernel(const Session& session) {
  const Snapshot& snapshot = *session.snapshot();
  if (snapshot.facts) {
    for (const KernelFacts& kernel : snapshot.facts->kernels) {
      if (kernel.name == session.kernel_name()) return kernel;
    }
  }
  throw internal_error("{} has no facts of the kernel '{}'", snapshot.name, session.kernel_name());
}

}  // namespace stepwell
