#include "core/frontend/pipe/rfactor.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"
#include "core/support/text.h"

namespace stepwell::pipe_frontend {
namespace {

using Kind = LoopTransform::Kind;

/// A reduction domain in terms of the loops that the schedule has made of it.
struct LoopDomain {
  std::unordered_map<Var, Range> ranges;
  /// The value of each variable that is no longer a loop.
  Substitution values;
  /// That the last tile of each split has not run past its end; may be null.
  Expr inside;

  LoopDomain(const ReductionDomain& domain, const std::vector<LoopTransform>& transforms) {
    for (size_t i = 0; i < domain.vars.size(); ++i) ranges[domain.vars[i]] = domain.ranges[i];
    for (const LoopTransform& transform : transforms) add_ranges(transform);
    for (size_t i = transforms.size(); i-- > 0;) add_values(transforms[i]);
  }

 private:
  [[nodiscard]] Expr length(const Var& var) const { return simplify(max(extent_of(ranges.at(var)), 0)); }

  void add_ranges(const LoopTransform& step) {
    if (step.kind == Kind::Rename) {
      ranges[step.outer] = ranges.at(step.whole);
    } else if (step.kind == Kind::Split) {
      ranges[step.outer] = {0, simplify((extent_of(ranges.at(step.whole)) + step.factor - 1) / step.factor)};
      ranges[step.inner] = {0, step.factor};
    } else if (as_integer(length(step.inner)).value_or(0) * as_integer(length(step.outer)).value_or(0) >
               limits::largest_index) {
      throw refusal(step.where, "{} would have more than {} iterations", step.whole.name(), limits::largest_index);
    } else {
      ranges[step.whole] = {0, simplify(length(step.inner) * length(step.outer))};
    }
  }

  void add_values(const LoopTransform& step) {
    const auto value = [&](const Var& var) {
      // Each fusion doubles the size of a variable's value.
      Expr known = substitute(var, values);
      if (known->size > limits::nesting) throw too_deep(step.where);
      return known;
    };
    if (step.kind == Kind::Rename) {
      values[step.whole] = value(step.outer);
    } else if (step.kind == Kind::Fuse) {
      values[step.outer] = simplify(ranges.at(step.outer).begin + value(step.whole) / length(step.inner));
      values[step.inner] = simplify(ranges.at(step.inner).begin + value(step.whole) % length(step.inner));
    } else {
      const Range& whole = ranges.at(step.whole);
      const Expr point = simplify(whole.begin + value(step.outer) * step.factor + value(step.inner));
      const bool has_tail = !is_constant(simplify(extent_of(whole) % step.factor), 0);
      if (has_tail) inside = both(inside, less(point, whole.end));
      // The min changes nothing inside, but bounds inference sees it, and so do the calls in a where-condition.
      values[step.whole] = has_tail ? min(point, simplify(whole.end - 1)) : point;
    }
  }
};

/// `olds` combined with `terms`. A search whose last tie wins must not be won by a piece that had no points, so its
/// intermediate has one more component, which says whether it had any.
std::vector<Expr> combine(const Combiner& combiner, const std::vector<Expr>& olds, const std::vector<Expr>& terms) {
  std::vector<Expr> values;
  Expr wins;
  if (const auto& search = combiner.search) {
    const Op strict = search->op == Op::Min ? Op::Lt : Op::Gt;
    const Op loose = search->op == Op::Min ? Op::Le : Op::Ge;
    wins = binary(search->last_tie_wins ? loose : strict, terms[search->key], olds[search->key]);
    if (terms.size() > olds.size()) wins = both(terms.back(), wins);
  }
  values.reserve(olds.size());
  for (size_t i = 0; i < olds.size(); ++i)
    values.push_back(wins ? select(wins, terms[i], olds[i]) : binary(combiner.steps[i].op, olds[i], terms[i]));
  return values;
}

class Factoring {
 public:
  Factoring(const Directive& directive, Function& function, Definition& update, LoopSchedule& loops)
      : function_(function), update_(update), loops_(loops), where_(directive.where()) {
    directive.need(directive.count() % 2 == 0);
    if (!update.domain) {
      throw refusal(where_, "{} has no reduction variables to factor", loops.title())
          .help(
              fmt::format("apply it to an update that uses an rdom, as in {}.update(0).rfactor(r, u)", function.name));
    }
    combiner_ = loops.reassociate("rfactor", where_);
    loops.check_order();
    for (size_t i = 0; i < directive.count(); i += 2) keep(directive.loop(i), directive.new_loop(i + 1));
    if (combiner_.search) check_kept_are_outermost();
    for (const LoopTransform& transform : update.transforms) {
      const bool is_reduction = loops.is_reduction(transform.whole);
      if (transform.kind == Kind::Fuse && loops.is_reduction(transform.inner) != loops.is_reduction(transform.outer)) {
        throw refusal(where_, "{} mixes a pure and a reduction variable, which rfactor must part",
                      transform.whole.name())
            .help("fuse them after rfactor");
      }
      (is_reduction ? reduction_transforms_ : pure_transforms_).push_back(transform);
    }
  }

  NamedFunction& run(Environment& environment, const std::string& name) {
    const LoopDomain domain(*update_.domain, reduction_transforms_);
    std::vector<Var> args = twins(function_.definitions[0].pure_vars);
    for (const Var& kept : kept_) args.push_back(renamed_.at(kept)->var.twin());
    NamedFunction& intermediate = environment.add_function(name, pure_definition(args, neutral_values(), where_));
    const std::vector<Buffer> components = intermediate.function.components();
    environment.add_update(intermediate, partial_update(domain, components));
    update_ = merging_update(domain, components);
    return intermediate;
  }

 private:
  void keep(const LoopName& loop, const LoopName& pure) {
    const size_t position = loops_.position(loop);
    const Var& var = update_.loops[position].var;
    if (!loops_.is_reduction(var)) {
      throw refusal(loop.where, "{} is a pure variable, and rfactor takes reduction variables", loop.text)
          .help("a pure variable can run in parallel as it is");
    }
    if (renamed_.contains(var)) throw refusal(loop.where, "{} is named twice", loop.text);
    const auto has_name = [&](const Var& other) { return renamed_.at(other)->var.name() == pure.text; };
    if ((loops_.has(pure.text) && pure.text != loop.text) || std::ranges::any_of(kept_, has_name) ||
        std::ranges::count(function_.definitions[0].pure_vars, pure.text, &Var::name) > 0) {
      throw refusal(pure.where, "{} already has a variable named {}", loops_.title(), pure.text)
          .help("choose another name");
    }
    kept_.push_back(var);
    renamed_[var] = Var(pure.text);
  }

  [[nodiscard]] bool is_kept(const Var& var) const { return std::ranges::count(kept_, var) > 0; }

  /// Which of two equal keys wins depends on their order, so each piece must be an unbroken run of the domain.
  void check_kept_are_outermost() const {
    Var kept;
    for (const ScheduledLoop& loop : update_.loops) {
      if (is_kept(loop.var)) kept = loop.var;
      if (!kept || is_kept(loop.var) || !loops_.is_reduction(loop.var)) continue;
      throw refusal(where_, "factoring {} but not {} around it could change which of two equal values {} finds",
                    kept.name(), loop.var.name(), loops_.title())
          .help(fmt::format("factor the outer loop, {}", loop.var.name()));
    }
  }

  [[nodiscard]] bool counts_points() const { return combiner_.search && combiner_.search->last_tie_wins; }

  [[nodiscard]] std::vector<Expr> neutral_values() const {
    std::vector<Expr> values;
    values.reserve(combiner_.steps.size() + 1);
    for (const auto& [op, operand] : combiner_.steps) values.push_back(neutral_element(op, operand->type));
    if (counts_points()) values.push_back(boolean(false));
    return values;
  }

  /// The intermediate's own variable for one of the update's.
  Var own(const Var& var) {
    if (var && !renamed_.contains(var)) renamed_[var] = var.twin();
    return var ? renamed_.at(var)->var : var;
  }

  /// The old update, with its schedule, in which the kept loops have become pure variables.
  Definition partial_update(const LoopDomain& domain, const std::vector<Buffer>& components) {
    Definition partial{.domain = ReductionDomain{update_.domain->name},
                       .origin = source_origin(update_.origin->source),
                       .may_reassociate = update_.may_reassociate};
    for (const Var& var : update_.pure_vars) partial.pure_vars.push_back(own(var));
    for (const Var& var : update_.unit_vars) partial.unit_vars.push_back(own(var));
    for (LoopTransform transform : pure_transforms_) {
      for (Var* var : {&transform.whole, &transform.outer, &transform.inner}) *var = own(*var);
      partial.transforms.push_back(transform);
    }
    for (const ScheduledLoop& loop : update_.loops) {
      partial.loops.push_back({own(loop.var), loop.kind, loop.where, loop.on_lanes});
      if (!loops_.is_reduction(loop.var) || is_kept(loop.var)) continue;
      partial.domain->vars.push_back(own(loop.var));
      partial.domain->ranges.push_back(domain.ranges.at(loop.var));
    }

    const auto moved = [&](const Expr& expr) {
      return expr ? substitute(substitute(expr, domain.values), renamed_) : expr;
    };
    partial.domain->predicate = moved(both(domain.inside, update_.domain->predicate));
    for (const Expr& index : update_.indices) partial.indices.push_back(moved(index));
    for (const Var& var : kept_) partial.indices.emplace_back(partial.pure_vars.emplace_back(own(var)));
    std::vector<Expr> terms;
    terms.reserve(components.size());
    for (const Accumulation& step : combiner_.steps) terms.push_back(moved(step.operand));
    if (counts_points()) terms.push_back(boolean(true));
    partial.values = combine(combiner_, calls_to(components, partial.indices), terms);
    return partial;
  }

  /// It covers the whole function, since the old update's coordinates may have depended on the other loops.
  [[nodiscard]] Definition merging_update(const LoopDomain& domain, const std::vector<Buffer>& components) const {
    Definition merge = update_;
    merge.domain = ReductionDomain{update_.domain->name};
    merge.transforms = pure_transforms_;
    std::erase_if(merge.loops,
                  [&](const ScheduledLoop& loop) { return loops_.is_reduction(loop.var) && !is_kept(loop.var); });
    for (const ScheduledLoop& loop : merge.loops) {
      if (!is_kept(loop.var)) continue;
      merge.domain->vars.push_back(loop.var);
      merge.domain->ranges.push_back(domain.ranges.at(loop.var));
    }
    for (size_t i = 0; i < merge.indices.size(); ++i) {
      if (merge.pure_vars[i]) continue;
      const std::string& name = function_.definitions[0].pure_vars[i].name();
      merge.indices[i] = merge.pure_vars[i] = Var(loops_.has(name) ? fmt::format("_{}", i) : name);
      const auto is_on_gpu = [](const ScheduledLoop& loop) {
        return loop.kind == LoopKind::GpuBlock || loop.kind == LoopKind::GpuThread;
      };
      merge.loops.insert(std::ranges::find_if(merge.loops, is_on_gpu), {merge.pure_vars[i], LoopKind::Serial, where_});
    }
    std::vector<Expr> piece = merge.indices;
    piece.insert(piece.end(), kept_.begin(), kept_.end());
    merge.values = combine(combiner_, calls_to(function_.components(), merge.indices), calls_to(components, piece));
    return merge;
  }

  const Function& function_;
  Definition& update_;
  LoopSchedule& loops_;
  SourceRange where_;
  Combiner combiner_;
  /// The loops that stay with the update, in the directive's order.
  std::vector<Var> kept_;
  /// From the update's variables to the intermediate's.
  Substitution renamed_;
  std::vector<LoopTransform> pure_transforms_;
  std::vector<LoopTransform> reduction_transforms_;
};

}  // namespace

NamedFunction& rfactor(Environment& environment, const Directive& directive, NamedFunction& owner, size_t definition,
                       LoopSchedule& loops, const std::string& name) {
  Function& function = owner.function;
  NamedFunction& intermediate =
      Factoring(directive, function, function.definitions[definition], loops).run(environment, name);
  intermediate.part_of = owner.part_of.empty() ? function.name : owner.part_of;
  return intermediate;
}

}  // namespace stepwell::pipe_frontend
