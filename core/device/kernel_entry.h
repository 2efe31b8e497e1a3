#pragma once

#include <string>

namespace stepwell {

/// How to launch one kernel of a PTX module. Its parameters are the kernel's scalars, then its buffers.
struct KernelEntry {
  /// The name of the PTX `.entry`.
  std::string symbol;
  /// Whether each launch must ask for the shared arena. If not, the PTX declares it.
  bool dynamic_shared = false;
};

}  // namespace stepwell
