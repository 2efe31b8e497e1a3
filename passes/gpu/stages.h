#pragma once

#include <string>
#include <vector>

#include "passes/gpu/regions.h"

namespace stepwell {

/// A perfect nest of zero-based thread loops.
struct ThreadNest {
  explicit ThreadNest(const Stmt& outermost);

  /// The same loops around another body.
  [[nodiscard]] Stmt with_body(Block new_body) const;

  /// By axis; null where the nest has no loop.
  std::array<const Stmt*, 3> loops = {};
  const Block* body = nullptr;

  [[nodiscard]] Expr extent(int axis) const { return loops[axis] != nullptr ? loops[axis]->as<For>()->range.end : 1; }
  [[nodiscard]] bool on_lanes() const { return loops[0] != nullptr && loops[0]->as<For>()->on_lanes; }
};

struct Stage {
  ThreadNest nest;
  std::string name;
  /// Of the store that gives it its name.
  Origin origin;
  std::vector<Buffer> reads;
  std::vector<Buffer> writes;

  /// For a variable that counts its threads. `name` is for people, and is no identifier.
  [[nodiscard]] std::string threads_name() const {
    return writes.empty() ? "threads" : writes.back().name() + ".threads";
  }
};

/// A serial loop that all threads take, around some stages.
struct StageLoop {
  const Stmt* stmt;
  Lifetime stages;
};

struct BlockAllocation {
  const Stmt* stmt;
  /// The stages in which it holds values. A buffer that is declared outside a loop and used inside it lives through
  /// the whole loop, since the next iteration may read what an earlier stage or iteration wrote.
  Lifetime live;

  [[nodiscard]] const Allocate& node() const { return *stmt->as<Allocate>(); }
};

/// What one block does. It points into the region's statements.
struct BlockOutline {
  /// Refuses a block that is not in the form that split-stages gives.
  explicit BlockOutline(const Region& region);
  /// Refuses a block that place-allocations has not seen.
  void need_placed_allocations(const Region& region) const;

  std::vector<Stage> stages;
  /// Outer loops first.
  std::vector<StageLoop> loops;
  /// Those outside the stages, in the order of the text.
  std::vector<BlockAllocation> allocations;
};

/// Rewrites each stage of a block, in order. `rewrite` appends the replacement to `out`.
Block map_stages(const Block& block_body, FunctionRef<void(const Stmt&, Block& out)> rewrite);

/// The number of elements in a flat allocation.
const Expr& flat_size(const Stmt& allocation);
AllocationFacts allocation_facts(const Stmt& allocation, Lifetime live, const Bindings& bindings);
/// The grid, the stages with the threads they need, and the loops around them.
void record_shape(Region& region, const BlockOutline& outline, KernelFacts& facts);

}  // namespace stepwell
