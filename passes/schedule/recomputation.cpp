#include "passes/schedule/recomputation.h"

#include <algorithm>
#include <utility>

#include "core/analysis/prover.h"
#include "core/ir/calls.h"
#include "core/ir/evaluate.h"

namespace stepwell {
namespace {

/// A rough count of instructions. Arithmetic on coordinates is left out, since loops share or hoist most of it.
double cost_of(const Expr& expr) {
  if (expr->op == Op::Load) return 1;
  if (expr->args.empty() || (!expr->has_load && !expr->type.is_float())) return 0;
  constexpr double maths_function = 8;
  double cost = expr->op >= Op::Sqrt || expr->op == Op::Pow ? maths_function : 1;
  for (const Expr& arg : expr->args) cost += cost_of(arg);
  return cost;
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
    if (work.factor < heavy_factor) continue;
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

/// Whether a call's coordinates are constants once the caller's loops are unrolled.
bool has_fixed_coordinates(const Expr& call, const Definition& caller) {
  const auto varies = [&](const Var& var) {
    const auto loop = std::ranges::find(caller.loops, var, &ScheduledLoop::var);
    return loop == caller.loops.end() || loop->kind != LoopKind::Unrolled;
  };
  return std::ranges::none_of(call->args, [&](const Expr& index) { return index->has_load || any_var(index, varies); });
}

}  // namespace

void warn_of_costly_inlining(const Program& program, const Placement& placement, const Expansions& expansions,
                             PassContext& context) {
  if (placement.inlined().empty()) return;
  const std::vector<Function>& functions = program.pipeline->functions;
  Ranges ranges(program);
  std::vector<std::optional<Box>> needed(functions.size());
  for (const Argument& argument : program.arguments) {
    const std::optional<size_t> output = placement.index_of(argument.buffer);
    if (output) needed[*output].emplace();
    for (size_t i = 0; output && i < argument.extents.size(); ++i)
      needed[*output]->include(i, ranges.span({0, argument.extents[i]}));
  }
  CallCounts evaluations;
  std::vector<bool> is_fixed(functions.size(), true);
  std::vector<Work> work;
  for (size_t i = functions.size(); i-- > 0;) {
    if (!needed[i]) continue;
    for (const Definition& definition : functions[i].definitions) {
      const double points = enter(definition, *needed[i], ranges);
      for_each_call(definition, [&](const Expr& call) {
        const std::optional<size_t> callee = placement.index_of(call->buffer);
        if (!callee || callee == i) return;
        is_fixed[*callee] = is_fixed[*callee] && has_fixed_coordinates(call, definition);
        (needed[*callee] ? *needed[*callee] : needed[*callee].emplace()).include(call->args, ranges);
      });
      if (const auto made = expansions.find(&definition); made != expansions.end()) {
        for (const auto& [callee, count] : made->second) evaluations[callee] += points * count;
      }
      const std::vector<Buffer> components = functions[i].components();
      for (size_t k = 0; k < components.size() && points > 0; ++k) {
        const bool is_inlined = placement.inlined().contains(components[k]);
        if (is_inlined && is_fixed[i] && !definition.values[k]->has_load) continue;  // It folds to constants.
        const double runs = std::max(evaluations[components[k]], points);
        // Its callers have counted a load for it, which inlining saves.
        const double cost = cost_of(definition.values[k]) - (is_inlined ? 1 : 0);
        work.push_back({functions[i].name, definition.origin, runs * std::max(cost, 0.0), runs / points});
      }
    }
  }
  constexpr double heavy_total = 2.5;
  warn_of_worst(work, heavy_total, "is inlined", "store it, with compute_root() or compute_at(consumer, block loop)",
                context);
}

void warn_of_overlapping_producers(const Program& program, PassContext& context) {
  const auto holds_storage = [](const Stmt& top) {
    return !top.as<Allocate>() && any_stmt({top}, [](const Stmt& stmt) { return stmt.as<Allocate>() != nullptr; });
  };
  if (std::ranges::none_of(program.body, holds_storage)) return;
  // Lower than for inlining, since these elements also cost storage.
  constexpr double heavy_total = 1.5;
  warn_of_worst(LoopCounter(program).take_work(), heavy_total,
                "is computed afresh in iterations that need the same elements",
                "use larger tiles, or compute it at a loop further out or with compute_root()", context);
}

}  // namespace stepwell
