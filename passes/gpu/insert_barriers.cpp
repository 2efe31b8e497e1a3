#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/ir/traverse.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/stages.h"

namespace stepwell {
namespace {

/// Whether the last thing that a statement does is to pass a barrier. A loop that runs no iteration leaves the
/// threads at the barrier that came before it.
bool ends_synchronized(const Stmt& stmt) {
  const auto* loop = stmt.as<For>();
  return stmt.as<Barrier>() != nullptr ||
         (loop != nullptr && !loop->on_gpu() && !loop->body.empty() && ends_synchronized(loop->body.back()));
}

class BarrierInserter {
 public:
  BarrierInserter(Region& region, PassContext& context) : region_(region), context_(context), outline_(region) {
    outline_.need_placed_allocations(region);
    for_each_stmt(region.block_body(), [&](const Stmt& stmt) {
      const auto* allocate = stmt.as<Allocate>();
      if (allocate == nullptr) return;
      storage_[allocate->buffer] = allocation_facts(stmt, {}, region.bindings());
      fences_.fences_shared |= allocate->memory == Memory::Shared;
    });
    fences_.fences_global = has_global_hazard();
  }

  Stmt run() {
    const Block body = separate(region_.block_body());
    if (barriers_.empty())
      context_.note({region_.stmt.origin()},
                    fmt::format("{} has a single stage, so it needs no barrier", region_.node.name));
    context_.kernel_facts(region_.node.name).barriers = std::move(barriers_);
    return region_.rewritten(body);
  }

 private:
  [[nodiscard]] bool is_global(const Buffer& buffer) const { return !storage_.contains(buffer); }
  [[nodiscard]] bool is_private(const Buffer& buffer) const {
    return !is_global(buffer) && storage_.at(buffer).memory != Memory::Shared;
  }

  /// Whether global memory that one stage writes is touched by another, or by itself in a later iteration.
  [[nodiscard]] bool has_global_hazard() const {
    std::unordered_map<Buffer, int> users;
    for (const Stage& stage : outline_.stages) {
      for (const Buffer& buffer : stage.reads) users[buffer] += std::ranges::count(stage.writes, buffer) == 0 ? 1 : 0;
      for (const Buffer& buffer : stage.writes) ++users[buffer];
    }
    for (int i = 0; std::cmp_less(i, outline_.stages.size()); ++i) {
      for (const Buffer& buffer : outline_.stages[i].writes) {
        const auto repeats = [&](const StageLoop& loop) { return loop.stages.first <= i && i <= loop.stages.last; };
        if (is_global(buffer) && (users[buffer] > 1 || std::ranges::any_of(outline_.loops, repeats))) return true;
      }
    }
    return false;
  }

  [[nodiscard]] bool overlap(const Buffer& a, const Buffer& b) const {
    if (is_private(a) || is_private(b)) return false;
    if (a == b || is_global(a) || is_global(b)) return a == b;
    const auto starts_before_end = [](const AllocationFacts& x, const AllocationFacts& y) {
      return x.offset && y.offset && y.bytes && *x.offset < *y.offset + *y.bytes;
    };
    return starts_before_end(storage_.at(a), storage_.at(b)) && starts_before_end(storage_.at(b), storage_.at(a));
  }

  /// In words, one reason why `later` must wait for `earlier`.
  [[nodiscard]] std::string hazard(const Stage& earlier, const Stage& later) const {
    for (const Buffer& read : later.reads) {
      if (is_private(read) || std::ranges::count(earlier.writes, read) == 0) continue;
      return fmt::format("{} reads {}, which other threads may still be writing", later.name, read.name());
    }
    for (const Buffer& written : later.writes) {
      for (const std::vector<Buffer>* touched : {&earlier.reads, &earlier.writes}) {
        const auto other =
            std::ranges::find_if(*touched, [&](const Buffer& buffer) { return overlap(buffer, written); });
        if (other == touched->end()) continue;
        return fmt::format("{} overwrites {}, which other threads may still be {} in {}", later.name,
                           *other == written ? "its earlier values" : "the bytes of " + other->name(),
                           touched == &earlier.reads ? "reading" : "writing", earlier.name);
      }
    }
    return fmt::format("for the strategy 'all', although {} does not depend on {} directly", later.name, earlier.name);
  }

  Stmt barrier(int after, int before, const Origin& cause, const For* back_edge) {
    const Stage& earlier = outline_.stages[after];
    const Stage& later = outline_.stages[before];
    std::string reason = hazard(earlier, later);
    if (back_edge != nullptr) reason = fmt::format("in the next iteration of {}, {}", back_edge->var.name(), reason);
    Stmt stmt(context_.derive(cause), fences_);
    const char* memory = fences_.fences_global
                             ? (fences_.fences_shared ? " on shared and global memory" : " on global memory")
                             : (fences_.fences_shared ? " on shared memory" : "");
    context_.note({stmt.origin(), earlier.origin, later.origin}, fmt::format("barrier{}: {}", memory, reason));
    barriers_.push_back({stmt.origin(), after, back_edge != nullptr, std::move(reason)});
    return stmt;
  }

  Block separate(const Block& block) {
    Block out;
    // Where a barrier is due: straight after the last stage, and so before the next one's declarations.
    std::optional<size_t> due;
    for (const Stmt& stmt : block) {
      if (stmt.as<Barrier>() != nullptr) {
        due.reset();
        barriers_.push_back({stmt.origin(), std::max(next_stage_ - 1, 0), false, "written in the program"});
      }
      if (!holds_loop(stmt, LoopKind::GpuThread)) {
        out.push_back(stmt);
        continue;
      }
      if (due)
        out.insert(out.begin() + *due,
                   barrier(next_stage_ - 1, next_stage_, outline_.stages[next_stage_].origin, nullptr));
      out.push_back(separate_inside(stmt));
      due = ends_synchronized(out.back()) ? std::nullopt : std::optional(out.size());
    }
    return out;
  }

  Stmt separate_inside(const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (loop != nullptr && loop->kind == LoopKind::GpuThread) {
      ++next_stage_;
      return stmt;
    }
    return map_bodies(stmt, [&](const Block& body) {
      const int first = next_stage_;
      Block separated = separate(body);
      if (loop != nullptr && !ends_synchronized(separated.back()))
        separated.push_back(barrier(next_stage_ - 1, first, stmt.origin(), loop));
      return separated;
    });
  }

  Region& region_;
  PassContext& context_;
  BlockOutline outline_;
  /// Buffers that the block itself declares. All others are in global memory.
  std::unordered_map<Buffer, AllocationFacts> storage_;
  Barrier fences_;
  std::vector<BarrierFacts> barriers_;
  int next_stage_ = 0;
};

}  // namespace

Program insert_barriers(const Program& program, PassContext& context) {
  return map_regions(program, [&](Region& region) { return BarrierInserter(region, context).run(); });
}

}  // namespace stepwell
