#pragma once

// Where each loop of one kernel goes.

#include <unordered_map>

#include "passes/mapping/nests.h"

namespace stepwell::mapping {

/// A loop with neither axis runs in order. With both it is tiled. With a thread axis and a width, but no block axis,
/// its iterations are dealt out to that many threads in turn.
struct Placement {
  std::optional<int> block_axis;
  std::optional<int> thread_axis;
  int width = 0;
  /// Follows "because", or is empty.
  std::string reason;
};

/// The loops that form one level, outermost first. They nest as a box.
std::vector<const Stmt*> level_of(const Stmt& loop);

struct Plan {
  /// By the loop's variable.
  std::unordered_map<Var, Placement> places;
  /// The loops from the outermost one down to where the kernel's work first branches. Only these can be on blocks.
  std::vector<const Stmt*> spine;
};

/// Whether a parallel loop on the host is the outermost loop of a kernel. If not, `why_not` says why.
bool starts_kernel(const Stmt& loop, std::string& why_not);

Plan plan_kernel(const Stmt& outermost, const Knowledge& knowledge, PassContext& context);

}  // namespace stepwell::mapping
