#pragma once

// A dump as a program.

#include "core/log/history.h"

namespace stepwell {

constexpr std::string_view fusing_pass = "injecting per-block gpu synchronization";

/// A dump's result as it stands. Refuses LLVM's.
SourceFile source_of(const History& history, int dump);
/// A dump's result as a source that `compile` takes. Refuses LLVM's, and Halide's once its threads are fused.
SourceFile program_of(const History& history, int dump);
/// The function to choose in that source; may be empty.
std::string entry_of(const History& history, int dump);

}  // namespace stepwell
