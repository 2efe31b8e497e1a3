#pragma once

#include <algorithm>
#include <string>

#include "core/ir/program.h"

namespace stepwell {

/// How to launch one kernel of a PTX module. Its parameters are the kernel's scalars, then its buffers. A kernel that
/// allocates in the pool takes two more: the pool's address, and the 64-bit distance from one block's part to the next.
struct KernelEntry {
  /// The name of the PTX `.entry`.
  std::string symbol;
  /// Whether each launch must ask for the shared arena. If not, the PTX declares it.
  bool dynamic_shared = false;
};

inline bool allocates_in(Memory memory, const Kernel& kernel) {
  return std::ranges::any_of(kernel.body, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    return allocate != nullptr && allocate->memory == memory;
  });
}

/// An atomic store to an 8- or 16-bit element updates the word around it, so GPU memory is asked for in whole words.
constexpr int64_t in_whole_words(int64_t bytes) {
  return (bytes + 3) / 4 * 4;
}

}  // namespace stepwell
