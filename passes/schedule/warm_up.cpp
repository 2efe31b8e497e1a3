// The early steps are the first iteration, cut into slices: they touch nothing that it would not have. What remains to
// be shown is that no slice reads past the edge that its feeders have reached.

#include "passes/schedule/warm_up.h"

#include <algorithm>
#include <ranges>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/schedule/inner_producers.h"
#include "passes/schedule/producer.h"
#include "passes/statements.h"

namespace stepwell {
namespace {

/// Each step has its barriers, so a window that takes longer than this is better filled at once.
constexpr int most_early_steps = 64;

class Warmer {
 public:
  Warmer(const For& loop, const std::unordered_map<Buffer, Slide>& slides, const ValueBounds& values,
         StorageSizer& sizer, Prover& prover, PassContext& context)
      : loop_(loop),
        step_(loop.var.twin()),
        slides_(slides),
        values_(values),
        sizer_(sizer),
        prover_(prover),
        context_(context),
        touched_(prover, values) {}

  std::optional<WarmUp> run(const Block& block) {
    if (!divide(block)) return std::nullopt;
    const std::optional<int> steps = early_steps();
    if (!steps) return std::nullopt;
    const Expr& first = loop_.range.begin;
    WarmUp result{For{step_, {simplify(first - *steps), loop_.range.end}, loop_.kind}, max(step_, first)};
    const Stmt head(context_.derive(early_.back().origin()), result.loop);
    prover_.learn(head);
    sizer_.enter(head);

    result.block = substitute(early_, {{loop_.var, result.index}});
    const Stmt rest(head.origin(), If{binary(Op::Ge, step_, first), substitute(late_, {{loop_.var, step_}})});
    if (!slice(result.block, rest) || (!has_shared_feeder_ && fitted_.empty())) return std::nullopt;
    explain_fitted(fitted_, context_);
    result.block.push_back(rest);
    for (const Producer& producer : Producer::all_in(result.block)) {
      if (!slides_.contains(producer.last().buffer)) continue;
      context_.note({producer.origin(), rest.origin()},
                    fmt::format("{} slides along {}, and never computes more than its new edge: the loop starts {} "
                                "early to fill the window, which leaves less to keep in shared memory",
                                producer.name(), loop_.var.name(), count_of(*steps, "step")));
    }
    return result;
  }

 private:
  /// Into the sliding producers with all that feeds them, and the rest. Returns whether warming up may gain anything.
  bool divide(const Block& block) {
    std::unordered_set<Buffer> needed;
    for (const Stmt& stmt : std::views::reverse(block)) {
      const auto* produce = stmt.as<Produce>();
      const std::vector<Buffer> own = produce != nullptr ? components_of(*produce) : std::vector<Buffer>();
      const auto is_needed = [&](const Buffer& buffer) { return needed.contains(buffer) || slides_.contains(buffer); };
      if (std::ranges::any_of(own, is_needed)) {
        needed.insert(own.begin(), own.end());
        std::unordered_set<Buffer> read;
        for_each_access(produce->body, [&](const Stmt&, const Buffer& buffer, bool) { read.insert(buffer); });
        has_shared_feeder_ |= std::ranges::any_of(
            own, [&](const Buffer& buffer) { return feeds_.contains(buffer) && sizer_.is_shared(buffer); });
        for (const Buffer& buffer : own) read.erase(buffer);
        needed.insert(read.begin(), read.end());
        feeds_.merge(read);
        early_.push_back(stmt);
      } else if (produce != nullptr || early_.empty()) {
        late_.push_back(stmt);
      } else if (const auto* let = stmt.as<Let>();
                 let != nullptr ? !let->value->has_load : stmt.as<Allocate>() != nullptr) {
        early_.push_back(stmt);
      } else {
        return false;
      }
    }
    std::ranges::reverse(early_);
    std::ranges::reverse(late_);
    return has_shared_feeder_ || std::ranges::any_of(early_, [](const Stmt& stmt) {
             return stmt.as<Produce>() != nullptr && holds_any<Allocate>({stmt});
           });
  }

  /// The side of the window that moves onto new coordinates, after a step.
  [[nodiscard]] Expr edge(const Slide& slide, const Expr& step) const {
    return simplify_bound(substitute(slide.rises ? slide.before.end : slide.before.begin, {{loop_.var, step + 1}}));
  }

  /// Whether `a` is not past `b`, in the direction of the slide.
  [[nodiscard]] bool is_behind(const Slide& slide, const Expr& a, const Expr& b) const {
    return slide.rises ? prover_.less_equal(a, b) : prover_.less_equal(b, a);
  }

  /// Enough that every edge starts from the far side of its first window.
  [[nodiscard]] std::optional<int> early_steps() const {
    const Expr& first = loop_.range.begin;
    for (int steps = 1; steps <= most_early_steps; ++steps) {
      const auto is_enough = [&](const Slide& slide) {
        const Expr far_side = substitute(slide.rises ? slide.before.begin : slide.before.end, {{loop_.var, first + 1}});
        return is_behind(slide, edge(slide, first - (steps + 1)), far_side);
      };
      if (std::ranges::all_of(std::views::values(slides_), is_enough)) return steps;
    }
    return std::nullopt;
  }

  /// From consumers to producers, as in bounds inference.
  bool slice(Block& block, const Stmt& rest) {
    const std::vector<Producer> producers = Producer::all_in(block);
    for (const Producer& producer : producers) {
      for (const Buffer& buffer : components_of(producer.last())) touched_.watch(buffer);
    }
    for (const Stmt& stmt : block) {
      prover_.learn(stmt);
      sizer_.enter(stmt);
      if (const auto* let = stmt.as<Let>()) touched_.hide(*let);
      if (const auto* allocate = stmt.as<Allocate>()) touched_.watch(allocate->buffer);
    }
    touched_.add(rest);
    for (const Producer& producer : std::views::reverse(producers)) {
      const std::vector<Interval> read = touched_.box(components_of(producer.last()));
      if (read.empty() || !std::ranges::all_of(read, &Interval::bounded)) return false;
      const auto slide = slides_.find(producer.last().buffer);
      if (slide == slides_.end()) {
        supply(producer, read);
      } else if (!advance(producer, slide->second, read[slide->second.dimension])) {
        return false;
      }
      append(fitted_, fit_inner_producers(producer, values_, sizer_, prover_, context_));
      for (const Stmt& definition : producer.definitions()) touched_.add(definition);
    }
    for (Stmt& stmt : block) {
      const auto* allocate = stmt.as<Allocate>();
      if (allocate != nullptr && feeds_.contains(allocate->buffer)) stmt = stmt.rewritten(shrunk(*allocate));
    }
    return true;
  }

  bool advance(const Producer& producer, const Slide& slide, const Interval& read) {
    const Expr reached = edge(slide, step_);
    if (!is_behind(slide, slide.rises ? read.high + 1 : read.low, reached)) return false;
    if (!producer.cut({slide.dimension, edge(slide, step_ - 1), slide.rises}, prover_, context_)) return false;
    producer.cut({slide.dimension, reached, !slide.rises}, prover_, context_);

    Produce marked = producer.last();
    marked.slides_along = {step_};
    Range& window = marked.holds[slide.dimension];
    (slide.rises ? window.end : window.begin) = reached;
    // What is further behind the edge than any read is dead, provided that the edge never moves back.
    const std::optional<int64_t> depth = prover_.maximum(slide.rises ? reached - read.low : read.high + 1 - reached);
    if (depth && std::abs(*depth) <= INT32_MAX && is_behind(slide, edge(slide, step_ - 1), reached)) {
      const auto behind = static_cast<int>(slide.rises ? -*depth : *depth);
      (slide.rises ? window.begin : window.end) = simplify_bound(reached + behind);
    }
    producer.definitions().back() = producer.definitions().back().rewritten(std::move(marked));
    return true;
  }

  /// A producer that keeps nothing computes only what this step reads.
  void supply(const Producer& producer, const std::vector<Interval>& read) {
    for (int dimension = 0; dimension < std::ssize(read); ++dimension) {
      const Range range = {read[dimension].low, simplify_bound(read[dimension].high + 1)};
      if (!moves(range) || !producer.obstacle_to_cutting(dimension).empty()) continue;
      producer.cut({dimension, range.begin, true}, prover_, context_);
      producer.cut({dimension, range.end, false}, prover_, context_);
      Produce marked = producer.last();
      if (!marked.holds.empty()) marked.holds[dimension] = range;
      producer.definitions().back() = producer.definitions().back().rewritten(std::move(marked));
    }
  }

  [[nodiscard]] bool moves(const Range& range) const { return uses(range.begin, step_) || uses(range.end, step_); }

  [[nodiscard]] Allocate shrunk(Allocate allocate) const {
    const std::vector<Interval> box = touched_.box({allocate.buffer});
    for (size_t i = 0; i < box.size(); ++i) {
      if (!box[i].bounded() || !moves({box[i].low, box[i].high})) continue;
      const Expr extent = extent_of({box[i].low, box[i].high + 1}, prover_);
      const std::optional<int64_t> most = prover_.maximum(extent);
      if (!most || *most < 0 || *most >= prover_.maximum(extent_of(allocate.shape[i])).value_or(INT32_MAX)) continue;
      const Expr rounded = sizer_.rounded(allocate.buffer, extent, static_cast<int>(*most));
      allocate.shape[i] = {box[i].low, simplify(box[i].low + rounded)};
    }
    return allocate;
  }

  const For& loop_;
  Var step_;
  const std::unordered_map<Buffer, Slide>& slides_;
  const ValueBounds& values_;
  StorageSizer& sizer_;
  Prover& prover_;
  PassContext& context_;
  Footprints touched_;
  /// What runs in every step, and what runs only in the loop's own iterations.
  Block early_;
  Block late_;
  /// The buffers that the early producers read, apart from their own.
  std::unordered_set<Buffer> feeds_;
  bool has_shared_feeder_ = false;
  /// The shared storage inside the early producers that has become smaller.
  Block fitted_;
};

}  // namespace

std::optional<WarmUp> warm_up(const For& loop, const Block& block, const std::unordered_map<Buffer, Slide>& slides,
                              const ValueBounds& values, StorageSizer& sizer, Prover& prover, PassContext& context) {
  std::optional<WarmUp> result = Warmer(loop, slides, values, sizer, prover, context).run(block);
  if (result) return result;
  // The attempt may have taught them new values for the block's lets.
  for (const Stmt& stmt : block) {
    if (stmt.as<Let>() == nullptr) continue;
    prover.learn(stmt);
    sizer.enter(stmt);
  }
  return std::nullopt;
}

}  // namespace stepwell
