#include <algorithm>
#include <utility>

#include "core/ir/printer.h"
#include "core/ir/traverse.h"
#include "passes/gpu/barriers/placement.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

using namespace barriers;

AccessFacts describe(const Access& access) {
  const Buffer& buffer = access.storage->buffer;
  return {access.stage, access.stmt->origin(), buffer.name(), brief(load(buffer, access.indices)), access.is_write};
}

const char* memories_of(const Barrier& barrier) {
  if (barrier.fences_global) return barrier.fences_shared ? " on shared and global memory" : " on global memory";
  return barrier.fences_shared ? " on shared memory" : "";
}

class BarrierInserter {
 public:
  BarrierInserter(Region& region, const BlockOutline& outline, const Host& host, PassContext& context)
      : region_(region),
        outline_(outline),
        context_(context),
        is_everywhere_(context.option("strategy") == "all"),
        flow_(region),
        accesses_(region, outline, host),
        hazards_(find_hazards(flow_, accesses_)),
        placement_(is_everywhere_ ? place_everywhere(flow_, hazards_.needs) : place_fewest(flow_, hazards_.needs)) {}

  Stmt run() {
    const Block body = flow_.rebuild([&](int gap, Block& out) {
      if (gap > 0 && flow_.points[gap - 1].kind == Point::Kind::Barrier) {
        const Point& written = flow_.points[gap - 1];
        barriers_.push_back({written.stmt->origin(), written.stage - 1, flow_.ends_loop(gap), "written in the program",
                             std::nullopt, *written.stmt->as<Barrier>()});
      }
      placement_[gap] ? out.push_back(make_barrier(gap)) : explain_absence(gap);
    });
    context_.kernel_facts(region_.node.name).barriers = std::move(barriers_);
    return region_.rewritten(body);
  }

 private:
  [[nodiscard]] const std::string& stage_name(int stage) const { return outline_.stages[stage].name; }

  [[nodiscard]] std::string in_words(const Access& earlier, const Access& later) const {
    const std::string& name = later.storage->buffer.name();
    const bool is_reuse = earlier.storage != later.storage;
    if (!later.is_write && !is_reuse) {
      return fmt::format("{} reads {}, which other threads may still be writing", stage_name(later.stage), name);
    }
    const char* verb = !later.is_write ? "reads" : later.atomic ? "updates" : "overwrites";
    return fmt::format("{} {} {}, which other threads may still be {} in {}", stage_name(later.stage), verb,
                       is_reuse ? "the bytes of " + earlier.storage->buffer.name() : "earlier values of " + name,
                       earlier.is_write ? "writing" : "reading", stage_name(earlier.stage));
  }

  [[nodiscard]] std::string reason_for(const Need* need) const {
    if (need == nullptr) return "for the strategy 'all', although no hazard needs it";
    if (need->later == nullptr) return "there are too many stages since the last barrier to prove them independent";
    std::string reason = in_words(*need->earlier, *need->later);
    if (need->journey.loop < 0) return reason;
    const Var& loop = flow_.points[need->journey.loop].stmt->as<For>()->var;
    return fmt::format("in the next iteration of {}, {}", loop.name(), reason);
  }

  Stmt make_barrier(int gap) {
    auto [fences, need] = *placement_[gap];
    const Point& point = flow_.points[gap];
    const auto is_shared = [](const BlockAllocation& known) { return known.node().memory == Memory::Shared; };
    if (is_everywhere_) fences.fences_shared = std::ranges::any_of(outline_.allocations, is_shared);
    const bool has_next = !flow_.ends_loop(gap) && std::cmp_less(point.stage, outline_.stages.size());
    const Origin& cause = has_next                ? outline_.stages[point.stage].origin
                          : point.stmt != nullptr ? point.stmt->origin()
                                                  : region_.stmt.origin();
    Stmt stmt(context_.derive(cause), fences);
    BarrierFacts facts{stmt.origin(), point.stage - 1, flow_.ends_loop(gap), reason_for(need), std::nullopt, fences};
    std::vector<Origin> subjects = {stmt.origin()};
    if (need != nullptr && need->later != nullptr) {
      facts.hazard = {describe(*need->earlier), describe(*need->later)};
      subjects.insert(subjects.end(), {facts.hazard->earlier.origin, facts.hazard->later.origin});
    }
    context_.note(std::move(subjects), fmt::format("barrier{}: {}", memories_of(fences), facts.reason));
    barriers_.push_back(std::move(facts));
    return stmt;
  }

  [[nodiscard]] std::string why_cleared(int stage) const {
    const auto [relation, storage] = hazards_.clearances[stage];
    if (relation == Relation::Unrelated) return "neither writes shared or global memory that the other touches";
    const std::string& name = storage->buffer.name();
    if (relation == Relation::Disjoint) return fmt::format("they never meet in the bytes of {}", name);
    if (relation == Relation::Commuting) return fmt::format("both update {} atomically, in any order", name);
    return fmt::format("where they meet in {}, it is in one and the same thread", name);
  }

  /// Whether a journey can be made without passing any barrier.
  [[nodiscard]] bool is_clear(const Journey& journey) const {
    std::vector<int> gaps;
    const auto is_barred = [&](int gap) { return placement_[gap].has_value(); };
    return flow_.is_open(journey, Fence::Shared, is_barred, gaps) &&
           flow_.is_open(journey, Fence::Global, is_barred, gaps);
  }

  void explain_absence(int gap) {
    if (gap == 0) return;
    const Point& previous = flow_.points[gap - 1];
    const int next = flow_.points[gap].stage;
    if (previous.kind != Point::Kind::Stage) return;
    if (flow_.ends_loop(gap)) return explain_loop(gap);
    if (std::cmp_equal(next, flow_.stages.size()) || flow_.are_alternatives(gap - 1, flow_.stages[next]) ||
        !is_clear({gap - 1, flow_.stages[next]})) {
      return;
    }
    context_.note(
        {outline_.stages[next].origin, outline_.stages[next - 1].origin},
        fmt::format("no barrier between {} and {}: {}", stage_name(next - 1), stage_name(next), why_cleared(next)));
  }

  void explain_loop(int last_gap) {
    const Stmt* loop = flow_.points[last_gap].stmt;
    int opening = last_gap;
    while (flow_.points[opening].kind != Point::Kind::Loop || flow_.points[opening].stmt != loop) --opening;
    if (!is_clear({last_gap - 1, flow_.stages[flow_.points[opening].stage], opening})) return;
    context_.note({loop->origin()},
                  fmt::format("no barrier between iterations of {}: the end of one has no hazard with the start of "
                              "the next",
                              loop->as<For>()->var.name()));
  }

  Region& region_;
  const BlockOutline& outline_;
  PassContext& context_;
  bool is_everywhere_;
  Flow flow_;
  Accesses accesses_;
  Hazards hazards_;
  Placement placement_;
  std::vector<BarrierFacts> barriers_;
};

}  // namespace

Program insert_barriers(const Program& program, PassContext& context) {
  const Host host(program);
  return map_unfused_regions(program, [&](Region& region) {
    const BlockOutline outline(region);
    outline.need_placed_allocations(region);
    if (outline.stages.size() == 1 && outline.loops.empty()) {
      context.note({region.stmt.origin()},
                   fmt::format("{} has a single stage, so it needs no barrier", region.node.name));
      return region.stmt;
    }
    return BarrierInserter(region, outline, host, context).run();
  });
}

}  // namespace stepwell
