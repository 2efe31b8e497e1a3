// If a producer holds `begin(y)..end(y)` after iteration y, and `begin` never decreases, then all that it needs below
// `end(y - 1)` is still there from the iteration before. So it computes from `end(y - 1)` on, except the first time.
// A window that moves down is the mirror image.

#include <algorithm>
#include <unordered_set>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/schedule/footprint.h"
#include "passes/schedule/inner_producers.h"
#include "passes/schedule/iterations.h"
#include "passes/schedule/producer.h"
#include "passes/schedule/schedule_passes.h"
#include "passes/schedule/warm_up.h"
#include "passes/statements.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

bool has_window(const Stmt& stmt) {
  return stmt.as<Produce>() != nullptr && !stmt.as<Produce>()->holds.empty();
}

bool has_select(const Expr& expr) {
  bool found = false;
  if (expr) for_each_node(expr, [&](const Expr& node) { found |= node->op == Op::Select; });
  return found;
}

/// A statement around the present place.
struct Enclosing {
  /// Null unless it is a loop.
  const For* loop = nullptr;
  /// Null unless it is an `if`: what holds in this branch.
  Expr condition;
  /// Set once the loop has been made to start early; `loop` then points into it.
  std::shared_ptr<const WarmUp> warm_up;
};

/// Whether the body is a block with windows, or nothing but guards around one.
bool leads_straight_to_windows(const Block& body) {
  const auto* branch = body.size() == 1 ? body[0].as<If>() : nullptr;
  if (branch == nullptr) return std::ranges::any_of(body, has_window);
  return branch->else_body.empty() && leads_straight_to_windows(branch->then_body);
}

/// What one loop means to one producer's window.
struct Motion {
  /// Null if the window does not slide.
  std::optional<Cut> cut;
  /// Why not; empty if the window does not move at all.
  std::string obstacle;
  /// For the remark: where the new part starts or ends, after the first iteration.
  Expr edge;
  /// The window in the iteration before.
  Range before;
};

class Slider {
 public:
  Slider(const Program& program, PassContext& context)
      : context_(context), prover_(program), values_(program), sizer_(program) {
    for_each_stmt(program.body, [&](const Stmt& stmt) {
      if (const auto* produce = stmt.as<Produce>()) ++definition_counts_[produce->buffer];
    });
  }

  /// Outer producers first: cutting one changes the loops along which those inside it slide.
  Block visit(Block block) {
    for (const Stmt& stmt : block) learn(stmt);
    if (std::ranges::any_of(block, has_window)) block = slide_producers(std::move(block));
    for (Stmt& stmt : block) {
      context_.check_cancelled();
      const auto* loop = stmt.as<For>();
      if (loop != nullptr) {
        prover_.learn(stmt);
        sizer_.enter(stmt);
      }
      std::shared_ptr<const WarmUp> warm_up;
      stmt = map_bodies(stmt, [&](const Block& body) {
        const Prover::Scope scope(prover_);
        around_.push_back({loop, assume_entry(stmt, body, prover_)});
        Block result = visit(body);
        warm_up = around_.back().warm_up;
        around_.pop_back();
        return result;
      });
      sizer_.leave(stmt);
      if (warm_up) stmt = with_early_steps(stmt, *warm_up);
    }
    return block;
  }

 private:
  struct Named {
    Expr value;
    /// How many statements enclose it.
    size_t depth = 0;
  };

  void learn(const Stmt& stmt) {
    if (stmt.as<For>() == nullptr) sizer_.enter(stmt);
    if (const auto* allocate = stmt.as<Allocate>()) {
      storage_depths_[allocate->buffer] = around_.size();
      for (const StoredDimension& stored : allocate->layout) {
        if (stored.fold > 0 &&
            prover_.maximum(extent_of(allocate->shape[stored.dimension])).value_or(INT64_MAX) > stored.fold)
          folded_dimensions_[allocate->buffer].push_back(stored.dimension);
      }
    }
    if (const auto* let = stmt.as<Let>()) {
      lets_[let->var] = {let->value, around_.size()};
      prover_.learn(stmt);
    }
  }

  /// The block with its windows filled by early steps of the loop around it, if that saves shared memory.
  std::optional<Block> warmed_up(Block block) {
    size_t depth = around_.size();
    while (depth > 0 && around_[depth - 1].loop == nullptr) --depth;
    if (depth-- == 0) return std::nullopt;
    Enclosing& place = around_[depth];
    const For& loop = *place.loop;
    if (!runs_in_order(loop) || place.warm_up || !leads_straight_to_windows(loop.body)) return std::nullopt;
    if (loop.range.end->has_load ||
        !equal(previous_ran(depth), simplify(binary(Op::Gt, loop.var, loop.range.begin), prover_)))
      return std::nullopt;
    std::unordered_map<Buffer, Slide> slides;
    for (const Producer& producer : Producer::all_in(block)) {
      if (!producer.last().slides_along.empty()) return std::nullopt;
      if (producer.last().holds.empty() || storage_depth(producer) > depth ||
          parallel_loop_sharing(producer) != nullptr)
        continue;
      const Motion motion = motion_along(depth, producer);
      if (motion.cut) slides[producer.last().buffer] = {motion.cut->dimension, motion.cut->keeps_upper, motion.before};
    }
    std::optional<WarmUp> found = warm_up(loop, block, slides, values_, sizer_, prover_, context_);
    if (!found) return std::nullopt;
    // Windows further in may yet slide along the new loop.
    lets_[loop.var] = {found->index, depth + 1};
    for (const Stmt& stmt : found->block) learn(stmt);
    place.warm_up = std::make_shared<const WarmUp>(std::move(*found));
    place.loop = &place.warm_up->loop;
    return place.warm_up->block;
  }

  Stmt with_early_steps(const Stmt& stmt, const WarmUp& warm_up) {
    const For& loop = *stmt.as<For>();
    const Stmt longer =
        stmt.rewritten(warm_up.loop.over(warm_up.loop.range, substitute(loop.body, {{loop.var, warm_up.index}})));
    const Expr runs = simplify(less(loop.range.begin, loop.range.end), prover_);
    return is_constant(runs, 1) ? longer : Stmt(context_.derive(stmt.origin()), If{runs, {longer}});
  }

  Block slide_producers(Block block) {
    if (std::optional<Block> warm = warmed_up(block)) return std::move(*warm);
    std::unordered_map<const Stmt*, Block> limits;
    const std::vector<Producer> producers = Producer::all_in(block);
    for (const Producer& producer : producers) {
      if (producer.last().holds.empty() || !producer.last().slides_along.empty()) continue;
      if (Block lets = slide(producer); !lets.empty()) limits[producer.definitions().data()] = std::move(lets);
    }
    if (limits.empty()) return block;
    Block out;
    for (const Stmt& stmt : block) {
      if (const auto found = limits.find(&stmt); found != limits.end()) append(out, found->second);
      out.push_back(stmt);
    }
    narrow_suppliers(out);
    return out;
  }

  /// Slides along each loop that it can, innermost first. Returns the lets that must precede the producer.
  Block slide(const Producer& producer) {
    const auto stays = [&](const std::string& why) {
      context_.note({producer.origin()}, fmt::format("{} does not slide{}", producer.name(), why));
    };
    const size_t outermost = storage_depth(producer);
    if (const For* loop = parallel_loop_sharing(producer)) {
      stays(fmt::format(": the iterations of {} share its storage, and run side by side", loop->var.name()));
      return {};
    }
    Block lets;
    std::vector<Expr> along;
    std::vector<bool> is_cut(producer.last().holds.size());
    bool moves = false;
    const For* goes_round_fold = nullptr;
    for (size_t depth = around_.size(); depth-- > outermost;) {
      const For* loop = around_[depth].loop;
      if (loop == nullptr) continue;
      Motion motion = motion_along(depth, producer);
      if (!motion.cut && motion.obstacle.empty()) continue;
      if (motion.cut && is_cut[motion.cut->dimension]) continue;
      if (goes_round_fold != nullptr) {
        stays(fmt::format(" along {}: {} goes round its fold, and overwrites what would be kept", loop->var.name(),
                          goes_round_fold->var.name()));
        break;
      }
      if (moves_a_folded_dimension(depth, producer)) goes_round_fold = loop;
      moves = true;
      if (!motion.cut) {
        stays(fmt::format(" along {}: {}", loop->var.name(), motion.obstacle));
      } else if (cut(producer, *loop, motion, lets)) {
        is_cut[motion.cut->dimension] = true;
        along.emplace_back(loop->var);
      } else {
        stays(fmt::format(" along {}: the window lies within one vector", loop->var.name()));
      }
      // An earlier definition may reach past the window, into values that an outer loop would count on.
      if (producer.has_updates()) break;
    }
    if (!moves) stays(": no loop between its storage and its computation moves the region that it computes");
    if (along.empty()) return {};
    Produce marked = producer.last();
    marked.slides_along = std::move(along);
    producer.definitions().back() = producer.definitions().back().rewritten(std::move(marked));
    explain_fitted(fit_inner_producers(producer, values_, sizer_, prover_, context_), context_);
    return lets;
  }

  bool moves_a_folded_dimension(size_t depth, const Producer& producer) {
    return std::ranges::any_of(folded_dimensions_[producer.last().buffer], [&](int dimension) {
      const Expr& begin = producer.last().holds[dimension].begin;
      return !equal(previous(begin, depth), begin);
    });
  }

  /// One that stands between its storage and its computation, or null.
  const For* parallel_loop_sharing(const Producer& producer) {
    for (size_t depth = storage_depth(producer); depth < around_.size(); ++depth) {
      if (const For* loop = around_[depth].loop; loop != nullptr && !runs_in_order(*loop)) return loop;
    }
    return nullptr;
  }

  size_t storage_depth(const Producer& producer) {
    size_t depth = 0;
    for (const Buffer& buffer : components_of(producer.last())) depth = std::max(depth, storage_depths_[buffer]);
    return depth;
  }

  bool cut(const Producer& producer, const For& loop, const Motion& motion, Block& lets) {
    const auto& [dimension, value, keeps_upper] = *motion.cut;
    const Var limit(producer.last().buffer.name() + (keeps_upper ? ".from" : ".until"));
    const Stmt let(context_.derive(producer.origin()), Let{limit, value});
    learn(let);
    if (!producer.cut({dimension, limit, keeps_upper}, prover_, context_)) return false;
    lets.push_back(let);
    const Range& window = producer.last().holds[dimension];
    context_.note({producer.origin(), let.origin()},
                  fmt::format("{} slides along {}: it needs {}..{} in dimension {}, but after the first iteration "
                              "computes only {} {}, since the iteration before left the rest",
                              producer.name(), loop.var.name(), brief(window.begin), brief(window.end), dimension,
                              keeps_upper ? "from" : "up to", brief(motion.edge)));
    return true;
  }

  Motion motion_along(size_t depth, const Producer& producer) {
    const For& loop = *around_[depth].loop;
    const std::vector<Range>& holds = producer.last().holds;
    std::optional<int> moving;
    Range before;
    for (int dimension = 0; dimension < std::ssize(holds); ++dimension) {
      const Range earlier = {previous(holds[dimension].begin, depth), previous(holds[dimension].end, depth)};
      if (!earlier.begin || !earlier.end) return {.obstacle = "its region depends on data, or is too long to follow"};
      if (equal(earlier.begin, holds[dimension].begin) && equal(earlier.end, holds[dimension].end)) continue;
      if (moving) return {.obstacle = "its region moves in more than one dimension at once"};
      moving = dimension;
      before = earlier;
    }
    if (!moving) return {};

    const Range& now = holds[*moving];
    const bool rises = prover_.less_equal(before.begin, now.begin);
    if (!rises && !prover_.less_equal(now.end, before.end)) {
      return {.obstacle = fmt::format("{}..{} cannot be shown to move one way", brief(now.begin), brief(now.end))};
    }
    if (rises ? prover_.less_equal(before.end, now.begin) : prover_.less_equal(now.end, before.begin)) {
      return {.obstacle = "one iteration needs nothing that the one before computed"};
    }
    if (std::string why = producer.obstacle_to_cutting(*moving); !why.empty()) return {.obstacle = std::move(why)};
    if (is_computed_elsewhere(producer, loop)) return {.obstacle = "the loop computes it in more than one place"};
    const Expr warm = previous_ran(depth);
    if (!warm) return {.obstacle = "data decide whether the iteration before computed it"};
    const Expr edge = simplify_bound(rises ? before.end : before.begin, prover_);
    return {Cut{*moving, select(warm, edge, rises ? now.begin : now.end), rises}, {}, edge, before};
  }

  bool is_computed_elsewhere(const Producer& producer, const For& loop) {
    const Buffer& buffer = producer.last().buffer;
    if (definition_counts_[buffer] == producer.definitions().size()) return false;
    size_t inside = 0;
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
      inside += stmt.as<Produce>() != nullptr && stmt.as<Produce>()->buffer == buffer ? 1 : 0;
    });
    return inside > producer.definitions().size();
  }

  /// Whether the loop at `depth` had an iteration before this one, which reached this place with the same indices in
  /// all inner loops. Null if that is not known.
  Expr previous_ran(size_t depth) {
    const For& loop = *around_[depth].loop;
    if (loop.range.begin->has_load) return {};
    Expr ran = binary(Op::Gt, loop.var, loop.range.begin);
    for (const auto& [inner, branch, warm_up] : std::span(around_).subspan(depth + 1)) {
      const Expr reaches = inner == nullptr
                               ? branch
                               : both(less_equal(inner->range.begin, inner->var), less(inner->var, inner->range.end));
      if (!reaches) continue;
      const Expr reached = previous(reaches, depth);
      if (!reached) return {};
      if (!equal(reached, reaches)) ran = both(ran, reached);
    }
    return simplify(ran, prover_);
  }

  /// The value that `expr` had one iteration earlier in the loop at `depth`; null if it cannot be written down.
  Expr previous(const Expr& expr, size_t depth) {
    constexpr int most_nodes = 2000;
    int budget = most_nodes;
    const Expr result = previous(expr, depth, budget);
    return budget < 0 ? Expr() : result;
  }

  Expr previous(const Expr& expr, size_t depth, int& budget) {
    if (expr->has_load) budget = 0;
    if (--budget < 0) return expr;
    if (expr->op != Op::Var) return map_args(expr, [&](const Expr& arg) { return previous(arg, depth, budget); });
    if (expr->var == around_[depth].loop->var) return expr - 1;
    const auto let = lets_.find(expr->var);
    if (let == lets_.end() || let->second.depth <= depth) return expr;
    const Expr value = previous(let->second.value, depth, budget);
    return value.same_as(let->second.value) ? expr : value;
  }

  /// A producer that is stored in this block keeps nothing, but need supply only what the sliding ones still read.
  void narrow_suppliers(Block& block) {
    Footprints reads(prover_, values_);
    std::unordered_set<Buffer> local;
    for (const Stmt& stmt : block) {
      if (const auto* let = stmt.as<Let>()) reads.hide(*let);
      if (const auto* allocate = stmt.as<Allocate>()) {
        local.insert(allocate->buffer);
        reads.watch(allocate->buffer);
      }
    }
    if (local.empty()) return;
    const std::vector<Producer> producers = Producer::all_in(block);
    const Stmt* seen = block.data() + block.size();
    for (size_t i = producers.size(); i-- > 0;) {
      const Producer& producer = producers[i];
      while (seen != &producer.definitions().back() + 1) reads.add(*--seen);
      const auto is_local = [&](const Buffer& buffer) { return local.contains(buffer); };
      if (std::ranges::all_of(components_of(producer.last()), is_local)) narrow(producer, reads);
    }
  }

  void narrow(const Producer& producer, const Footprints& reads) {
    const std::vector<Interval> box = reads.box(components_of(producer.last()));
    for (int dimension = 0; dimension < std::ssize(box); ++dimension) {
      for (const bool keeps_upper : {true, false}) {
        // Only an edge that sliding has moved chooses between the first iteration and the others.
        const Expr& edge = keeps_upper ? box[dimension].low : box[dimension].high;
        if (!has_select(edge) || !producer.obstacle_to_cutting(dimension).empty()) continue;
        const Expr limit = simplify(keeps_upper ? edge : edge + 1, prover_);
        if (!producer.cut({dimension, limit, keeps_upper}, prover_, context_)) continue;
        context_.note({producer.origin()},
                      fmt::format("{} is computed only {} {} in dimension {}, since what reads it slides",
                                  producer.name(), keeps_upper ? "from" : "up to", brief(limit), dimension));
      }
    }
  }

  PassContext& context_;
  Prover prover_;
  ValueBounds values_;
  StorageSizer sizer_;
  std::vector<Enclosing> around_;
  std::unordered_map<Var, Named> lets_;
  std::unordered_map<Buffer, size_t> storage_depths_;
  /// Those that the schedule folds to less than their extent.
  std::unordered_map<Buffer, std::vector<int>> folded_dimensions_;
  /// The Produce markers of each buffer, in the whole program.
  std::unordered_map<Buffer, size_t> definition_counts_;
};

}  // namespace

Program slide_windows(const Program& program, PassContext& context) {
  if (!any_stmt(program.body, [](const Stmt& stmt) { return has_window(stmt); })) return program;
  return program.with_body(Slider(program, context).visit(program.body));
}

}  // namespace stepwell
