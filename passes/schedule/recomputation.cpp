#include "passes/schedule/recomputation.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <unordered_set>
#include <utility>

#include "core/analysis/prover.h"
#include "core/ir/calls.h"
#include "core/ir/evaluate.h"
#include "passes/statements.h"

namespace stepwell {
namespace {

/// A rough count of instructions. Arithmetic on coordinates is left out, since loops share or hoist most of it.
double cost_of(const Expr& expr, FunctionRef<bool(const Expr&)> is_free) {
  if ((!expr->has_load && (expr->args.empty() || !expr->type.is_float())) || is_free(expr)) return 0;
  if (expr->op == Op::Load) return 1;
  constexpr double maths_function = 8;
  double cost = expr->op >= Op::Sqrt || expr->op == Op::Pow ? maths_function : 1;
  for (const Expr& arg : expr->args) cost += cost_of(arg, is_free);
  return cost;
}

double cost_of(const Expr& expr) {
  return cost_of(expr, [](const Expr&) { return false; });
}

/// The coordinates that some accesses reach.
class Box {
 public:
  void include(Exprs indices, const Prover& prover) {
    for (size_t i = 0; i < indices.size(); ++i) include(i, prover.range(indices[i]));
  }
  void include(size_t dimension, ConstantRange range) {
    if (dimension == sides_.size()) sides_.push_back(range);
    sides_[dimension] = {std::min(sides_[dimension].low, range.low), std::max(sides_[dimension].high, range.high)};
  }
  [[nodiscard]] ConstantRange side(size_t dimension) const { return sides_[dimension]; }
  /// Vast where a side is unbounded.
  [[nodiscard]] double volume() const {
    double product = 1;
    for (const ConstantRange& side : sides_) product *= length(side);
    return product;
  }
  static double length(ConstantRange range) {
    return std::max(static_cast<double>(range.high) - static_cast<double>(range.low) + 1, 0.0);
  }

 private:
  std::vector<ConstantRange> sides_;
};

/// A prover that deals in numbers alone, which is quick.
class Ranges : public Prover {
 public:
  explicit Ranges(const Program& program) {
    for (const Param& param : program.params) define(param.var, constant(param.value));
  }
  void confine(const Var& var, ConstantRange range) {
    if (range.within(-INT32_MAX, INT32_MAX - 1))
      declare(var, {static_cast<int>(range.low), static_cast<int>(range.high + 1)});
  }
  [[nodiscard]] ConstantRange span(const Range& ends) const {
    return {range(ends.begin).low, saturating_add(range(ends.end).high, -1)};
  }
};

/// What one function costs.
struct Work {
  std::string name;
  Origin origin;
  /// Instructions, under the schedule.
  double total = 0;
  /// How many times over it computes its elements.
  double factor = 1;
  /// Whether the warning's cause and remedy apply to it.
  bool is_suspect = true;
};

std::string roughly(double factor) {
  return factor > 1e6 ? "over a million" : fmt::format("about {:.{}f}", factor, factor < 5 ? 1 : 0);
}

/// Overlap is the price of tiling, and is often worth paying, so a warning needs a high factor and a total of
/// `heavy_total` times that at the root.
void warn_of_worst(const std::vector<Work>& functions, double heavy_total, std::string_view cause,
                   std::string_view remedy, PassContext& context) {
  constexpr double heavy_factor = 5;
  double scheduled = 0;
  double at_root = 0;
  const Work* worst = nullptr;
  int64_t heavy = 0;
  for (const Work& work : functions) {
    scheduled += work.total;
    at_root += work.total / work.factor;
    if (work.factor < heavy_factor || !work.is_suspect) continue;
    ++heavy;
    if (worst == nullptr || work.total > worst->total) worst = &work;
  }
  if (worst == nullptr || !(scheduled > heavy_total * at_root)) return;
  context.warn(
      {worst->origin},
      fmt::format("heavy recomputation: {} {}, so each element is computed {} times{}, and the pipeline "
                  "does {} times the work that it would with every function at the root; {}",
                  worst->name, cause, roughly(worst->factor),
                  heavy > 1 ? fmt::format(" ({} functions are computed {} times or more)", heavy, heavy_factor) : "",
                  roughly(scheduled / at_root), remedy));
}

/// Counts the runs of each statement, taking every loop to be as long as in the middle iteration of those around it.
class LoopCounter {
 public:
  explicit LoopCounter(const Program& program) : ranges_(program), middle_(param_bindings(program)) {
    count(program.body, 1, nullptr, false);
  }

  std::vector<Work> take_work() {
    for (const auto& [buffer, stored] : buffers_) {
      if (stored.is_repeated && stored.first_runs > 0)
        work_[stored.place].factor = std::max(stored.first_runs / stored.written.volume(), 1.0);
    }
    return std::move(work_);
  }

 private:
  struct Stored {
    size_t place = 0;
    /// The innermost loop around its storage.
    const For* loop = nullptr;
    bool is_repeated = false;
    /// Of its first definition.
    double first_runs = 0;
    Box written;
  };

  Stored& stored(const Buffer& buffer, const Origin& origin) {
    const auto [entry, fresh] = buffers_.try_emplace(buffer, Stored{work_.size()});
    if (fresh) work_.push_back({buffer.name(), origin});
    return entry->second;
  }

  /// `slides` is set inside a producer that is stored further out, which later passes may shrink to what is new.
  void count(const Block& block, double runs, const For* around, bool slides) {
    double lets = 0;
    for (const Stmt& stmt : block) {
      if (const auto* let = stmt.as<Let>()) {
        lets += cost_of(let->value);
        if (let->var.type().is_integer()) define(*let);
      } else if (const auto* allocate = stmt.as<Allocate>()) {
        Stored& entry = stored(allocate->buffer, stmt.origin());
        entry.loop = around;
        entry.is_repeated = around != nullptr && !slides;
      } else if (const auto* store = stmt.as<Store>()) {
        count(*store, stmt.origin(), runs, std::exchange(lets, 0), slides);
      } else if (const auto* loop = stmt.as<For>()) {
        count(loop->body, runs * enter(*loop), loop, slides);
      } else {
        const auto* produce = stmt.as<Produce>();
        const bool is_apart = produce != nullptr && stored(produce->buffer, stmt.origin()).loop != around;
        for_each_body(stmt, [&](const Block& body) { count(body, runs, around, slides || is_apart); });
      }
    }
  }

  void count(const Store& store, const Origin& origin, double runs, double lets, bool slides) {
    Stored& entry = stored(store.buffer, origin);
    const bool only_copies = lets == 0 && store.value->op == Op::Load;
    work_[entry.place].total += only_copies ? 0 : runs * (lets + cost_of(store.value));
    entry.is_repeated &= !slides;
    if (entry.first_runs > 0) return;
    entry.first_runs = runs;
    entry.written.include(store.indices, ranges_);
  }

  void define(const Let& let) {
    ranges_.define(let.var, let.value);
    if (const std::optional<Scalar> value = evaluate(let.value, middle_)) middle_[let.var] = *value;
  }

  double enter(const For& loop) {
    ranges_.confine(loop.var, ranges_.span(loop.range));
    const std::optional<int64_t> begin = evaluate_integer(loop.range.begin, middle_);
    const std::optional<int64_t> end = evaluate_integer(loop.range.end, middle_);
    if (!begin || !end) return 1;
    middle_[loop.var] = Scalar::from_integer(types::i32, (*begin + *end - 1) / 2);
    return Box::length({*begin, *end - 1});
  }

  Ranges ranges_;
  Bindings middle_;
  std::unordered_map<Buffer, Stored> buffers_;
  std::vector<Work> work_;
};

/// Gives a definition's variables their ranges at the root, and returns how many points it has there.
double enter(const Definition& definition, const Box& box, Ranges& ranges) {
  double points = 1;
  const auto vary = [&](const Var& var, ConstantRange range) {
    ranges.confine(var, range);
    points *= Box::length(range);
  };
  for (size_t i = 0; i < definition.pure_vars.size(); ++i) {
    if (definition.pure_vars[i]) vary(definition.pure_vars[i], box.side(i));
  }
  for (size_t i = 0; definition.domain && i < definition.domain->vars.size(); ++i)
    vary(definition.domain->vars[i], ranges.span(definition.domain->ranges[i]));
  return points;
}

/// Goes from consumers to producers, and counts how often each function is evaluated.
class CallCounter {
 public:
  CallCounter(const Program& program, const Placement& placement, const Expansions& expansions)
      : functions_(program.pipeline->functions),
        placement_(placement),
        expansions_(expansions),
        ranges_(program),
        demands_(functions_.size()) {
    for (const Argument& argument : program.arguments) {
      const std::optional<size_t> output = placement.index_of(argument.buffer);
      if (output) demands_[*output].box.emplace();
      for (size_t i = 0; output && i < argument.extents.size(); ++i)
        demands_[*output].box->include(i, ranges_.span({0, argument.extents[i]}));
    }
    for (const Function& function : functions_) {
      if (!is_inlined(function)) continue;
      bool reads_memory = false;
      for_each_call(function.definitions[0],
                    [&](const Expr& call) { reads_memory |= !formulas_.contains(call->buffer); });
      if (!reads_memory) std::ranges::copy(function.components(), std::inserter(formulas_, formulas_.end()));
    }
    for (size_t i = functions_.size(); i-- > 0;) {
      if (!demands_[i].box) continue;
      for (const Definition& definition : functions_[i].definitions) count(functions_[i], definition, demands_[i]);
    }
  }

  std::vector<Work> work;

 private:
  /// What a function's callers ask of it.
  struct Demand {
    /// Empty if nothing calls it.
    std::optional<Box> box;
    /// The dimensions in which some call's coordinate is not a constant, even once loops are unrolled.
    std::set<size_t> moving;
    /// Where it is stored, but afresh at each point of a caller: the elements that those points compute together.
    double computed = 0;
  };

  [[nodiscard]] bool is_inlined(const Function& function) const {
    return placement_.inlined().contains(function.buffer);
  }

  void count(const Function& function, const Definition& definition, const Demand& demand) {
    const double points = enter(definition, *demand.box, ranges_);
    const double repeats = std::max(demand.computed / std::max(demand.box->volume(), 1.0), 1.0);
    const auto runs_of = [&](const Buffer& component) { return std::max(evaluations_[component], points * repeats); };
    std::unordered_set<Expr, ExprHash, ExprEqual> seen;
    for_each_call(definition, [&](const Expr& call) {
      const std::optional<size_t> callee = placement_.index_of(call->buffer);
      if (!callee || &functions_[*callee] == &function) return;
      Demand& asked = demands_[*callee];
      (asked.box ? *asked.box : asked.box.emplace()).include(call->args, ranges_);
      for (size_t i = 0; i < call->args.size(); ++i) {
        if (!folds(call->args[i], function, definition, demand)) asked.moving.insert(i);
      }
      // The copies of an inlined caller share one region, so its several calls may come to no more than one each.
      const bool adds_point = call->buffer == functions_[*callee].buffer && (!is_inlined(function) || seen.empty());
      if (adds_point && is_computed_at_each_point(functions_[*callee], function, definition) &&
          seen.insert(call).second)
        asked.computed += runs_of(function.buffer);
    });
    if (const auto made = expansions_.find(&definition); made != expansions_.end()) {
      for (const auto& [callee, calls] : made->second) evaluations_[callee] += points * repeats * calls;
    }
    const std::vector<Buffer> components = function.components();
    for (size_t k = 0; k < components.size() && points > 0; ++k) {
      // Its callers have counted a load for it, which inlining saves.
      const double cost = is_inlined(function) ? cost_once_folded(definition.values[k], function, demand) - 1
                                               : cost_of(definition.values[k]);
      const double runs = runs_of(components[k]);
      if (cost > 0)
        work.push_back({function.name, definition.origin, runs * cost, runs / points, is_inlined(function)});
    }
  }

  [[nodiscard]] bool is_computed_at_each_point(const Function& callee, const Function& caller,
                                               const Definition& definition) const {
    const LoopLevel level = placement_.compute_level(callee);
    if (is_inlined(callee) || callee.store) return false;
    return level.kind == LoopLevel::Kind::Inline || (level.function == caller.buffer && !definition.loops.empty() &&
                                                     level.loop == definition.loops[0].var.name());
  }

  /// Whether it is a constant in each copy of the definition, once that is inlined and the loops are unrolled.
  [[nodiscard]] bool folds(const Expr& expr, const Function& function, const Definition& definition,
                           const Demand& demand) const {
    if (expr->op == Op::Load && !formulas_.contains(expr->buffer)) return false;
    if (expr->op != Op::Var) {
      return std::ranges::all_of(expr->args, [&](const Expr& arg) { return folds(arg, function, definition, demand); });
    }
    const auto pure = std::ranges::find(definition.pure_vars, expr->var);
    if (is_inlined(function) && pure != definition.pure_vars.end())
      return !demand.moving.contains(pure - definition.pure_vars.begin());
    const auto loop = std::ranges::find(definition.loops, expr->var, &ScheduledLoop::var);
    return loop != definition.loops.end() && loop->kind == LoopKind::Unrolled;
  }

  [[nodiscard]] double cost_once_folded(const Expr& expr, const Function& function, const Demand& demand) const {
    return cost_of(expr, [&](const Expr& part) { return folds(part, function, function.definitions[0], demand); });
  }

  const std::vector<Function>& functions_;
  const Placement& placement_;
  const Expansions& expansions_;
  Ranges ranges_;
  std::vector<Demand> demands_;
  CallCounts evaluations_;
  /// The inlined functions that read no memory.
  std::unordered_set<Buffer> formulas_;
};

}  // namespace

void warn_of_costly_inlining(const Program& program, const Placement& placement, const Expansions& expansions,
                             PassContext& context) {
  if (placement.inlined().empty()) return;
  constexpr double heavy_total = 2.5;
  warn_of_worst(CallCounter(program, placement, expansions).work, heavy_total, "is inlined",
                "store it, with compute_root() or compute_at(consumer, block loop)", context);
}

void warn_of_overlapping_producers(const Program& program, PassContext& context) {
  const auto holds_storage = [](const Stmt& top) { return !top.as<Allocate>() && holds_any<Allocate>({top}); };
  if (std::ranges::none_of(program.body, holds_storage)) return;
  // Lower than for inlining, since these elements also cost storage.
  constexpr double heavy_total = 1.5;
  warn_of_worst(LoopCounter(program).take_work(), heavy_total,
                "is computed afresh in iterations that need the same elements",
                "use larger tiles, or compute it at a loop further out or with compute_root()", context);
}

}  // namespace stepwell
