#include "passes/gpu/one_thread.h"

#include <algorithm>
#include <unordered_set>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"

namespace stepwell {
namespace {

/// From the hardest to spread over threads.
enum class Work {
  OnePoint,   ///< a single element, or a reduction too short to be worth a second stage
  Scan,       ///< each iteration reads what another wrote
  Reduction,  ///< many iterations meet in one element
  Points,     ///< several elements, each made without the others
};

/// Finds the easiest work in a stage. It is a guess for a remark: the schedule's own checks decide what is legal.
class WorkFinder {
 public:
  WorkFinder(Region& region, const Stage& stage) : region_(region) { visit(*stage.nest.body, 1); }

  Work easiest = Work::OnePoint;

 private:
  void visit(const Block& block, int64_t trips) {
    for (const Stmt& stmt : block) {
      if (const auto* store = stmt.as<Store>()) easiest = std::max(easiest, kind_of(*store, trips));
      if (const auto* let = stmt.as<Let>(); let != nullptr && moving_vars(let->value) > 0) moving_.insert(let->var);
      int64_t inner_trips = trips;
      if (const auto* loop = stmt.as<For>()) {
        moving_.insert(loop->var);
        const Size most = region_.value(region_.maximum(extent_of(loop->range)));
        inner_trips = saturating_multiply(trips, most.value_or(INT32_MAX));
      }
      for_each_body(stmt, [&](const Block& body) { visit(body, inner_trips); });
    }
  }

  [[nodiscard]] size_t moving_vars(const Expr& expr) const {
    std::unordered_set<Var> found;
    for_each_node(expr, [&](const Expr& node) {
      if (node->op == Op::Var && moving_.contains(node->var)) found.insert(node->var);
    });
    return found.size();
  }

  Work kind_of(const Store& store, int64_t trips) {
    const Expr element = load(store.buffer, store.indices);
    const size_t axes = moving_vars(element);
    bool reads_others = false;
    for_each_load(store.value,
                  [&](const Expr& read) { reads_others |= read->buffer == store.buffer && !equal(read, element); });
    if (reads_others && axes <= 1) return trips > 1 ? Work::Scan : Work::OnePoint;
    const bool scatters = std::ranges::any_of(store.indices, [](const Expr& index) { return index->has_load; });
    // Unrolling and vectorizing leave several elements with no loop.
    const Expr& first = first_elements_.try_emplace(store.buffer, element).first->second;
    if (!scatters && (axes > 0 || element->type.is_vector() || !equal(first, element))) return Work::Points;
    return trips > Architecture::warp_size ? Work::Reduction : Work::OnePoint;
  }

  Region& region_;
  /// The indices of the stage's serial loops, and what is made from them.
  std::unordered_set<Var> moving_;
  std::unordered_map<Buffer, Expr> first_elements_;
};

/// Whether the schedule itself made a thread loop of one iteration, as gpu_single_thread does.
bool asks_for_one_thread(const Stage& stage) {
  const Stmt* loop = stage.nest.loops[0];
  return loop != nullptr && loop->origin()->pass != "split-stages" && is_constant(stage.nest.extent(0), 1);
}

}  // namespace

ShapedBy shaped_by(const Region& region) {
  for (const OriginNode* origin = region.stmt.origin().get(); origin != nullptr; origin = origin->parent.get()) {
    if (origin->pass == "tile") return ShapedBy::PolyhedralPasses;
    if (origin->pass == "assign-processors") return ShapedBy::MappingPasses;
  }
  return ShapedBy::Directives;
}

void review_block_of_one_thread(Region& region, const BlockOutline& outline, PassContext& context) {
  const std::string& name = region.node.name;
  if (shaped_by(region) == ShapedBy::MappingPasses) {
    return context.warn({region.stmt.origin()},
                        fmt::format("each block of {} has a single thread, which leaves 31 lanes of its warp idle; "
                                    "map a loop to thread.x, or leave the mapping to assign-processors",
                                    name));
  }
  if (shaped_by(region) == ShapedBy::PolyhedralPasses) {
    return context.note({region.stmt.origin()}, fmt::format("{} has one thread a block, as map-to-gpu chose", name));
  }
  if (std::ranges::all_of(region.grid(), [](const Expr& extent) { return is_constant(extent, 1); })) {
    const auto is_small = [&](const Stage& stage) { return WorkFinder(region, stage).easiest == Work::OnePoint; };
    const bool is_asked = std::ranges::any_of(outline.stages, asks_for_one_thread);
    if (is_asked || (outline.loops.empty() && std::ranges::all_of(outline.stages, is_small))) {
      return context.note({region.stmt.origin()},
                          fmt::format("{} runs on a single thread, {}", name,
                                      is_asked ? "as its schedule asks" : "and has too little work to spread"));
    }
  }
  context.warn({region.stmt.origin()},
               fmt::format("each block of {} has a single thread, which leaves 31 lanes of its warp idle; "
                           "put an inner loop on threads with gpu_threads, or split a block loop with gpu_tile",
                           name));
}

void review_stage_of_one_thread(Region& region, const Stage& stage, PassContext& context) {
  const std::string fact = fmt::format("{} is computed by one thread while the rest of the block waits", stage.name);
  if (shaped_by(region) == ShapedBy::MappingPasses)
    return context.note({stage.origin}, fact + ", for it stands in no thread loop");
  switch (WorkFinder(region, stage).easiest) {
    case Work::OnePoint: return context.note({stage.origin}, fact + "; it has too little work to spread");
    case Work::Scan:
      return context.warn({stage.origin},
                          fact +
                              "; each step reads an earlier one, so gpu_threads can spread it only once it is "
                              "rewritten as several short scans");
    case Work::Reduction:
      return context.warn({stage.origin},
                          fact + "; it is a reduction, so apply rfactor or atomic, and then gpu_threads");
    case Work::Points: return context.warn({stage.origin}, fact + "; spread its loops over the block with gpu_threads");
  }
}

}  // namespace stepwell
