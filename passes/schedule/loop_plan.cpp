#include "passes/schedule/loop_plan.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/support/limits.h"

namespace stepwell {
namespace {

using Kind = LoopTransform::Kind;

/// Never negative, so that fusing two empty ranges cannot give a positive product.
Expr row_length(const Range& inner) {
  return simplify(max(extent_of(inner), 0));
}

}  // namespace

LoopPlan::LoopPlan(const Definition& definition, const std::vector<Range>& region, PassContext& context)
    : definition_(definition), context_(context), homes_(definition.transforms.size()) {
  for (size_t i = 0; i < region.size(); ++i) {
    if (definition.pure_vars[i]) ranges_[definition.pure_vars[i]] = region[i];
  }
  for (size_t i = 0; definition.domain && i < definition.domain->vars.size(); ++i) {
    ranges_[definition.domain->vars[i]] = definition.domain->ranges[i];
  }
  for (const Var& var : definition.unit_vars) ranges_[var] = {0, 1};
  for (const LoopTransform& transform : definition.transforms) {
    switch (transform.kind) {
      case Kind::Split: split(transform); break;
      case Kind::Fuse: fuse(transform); break;
      case Kind::Rename: ranges_[transform.outer] = range(transform.whole); break;
    }
  }

  std::unordered_map<Var, size_t> home_of;
  for (size_t i = 0; i < definition.loops.size(); ++i) home_of[definition.loops[i].var] = i;
  for (size_t i = homes_.size(); i-- > 0;) {
    const LoopTransform& transform = definition.transforms[i];
    if (transform.kind == Kind::Fuse) {
      homes_[i] = home_of[transform.inner] = home_of[transform.outer] = home_of[transform.whole];
    } else {
      const Var& inner = needs_inner(transform) ? transform.inner : transform.outer;
      homes_[i] = home_of[transform.whole] = std::min(home_of[inner], home_of[transform.outer]);
    }
    find_strays(transform);
  }
}

Expr LoopPlan::overshoot(const Var& var) const {
  return strays_.contains(var) ? strays_.at(var) : 0;
}

/// From the variables that the transform makes, to those that it replaces.
void LoopPlan::find_strays(const LoopTransform& transform) {
  if (transform.kind != Kind::Split) {
    const bool fuses = transform.kind == Kind::Fuse;
    const Var& made = fuses ? transform.whole : transform.outer;
    if (strays_.contains(made)) strays_[fuses ? transform.outer : transform.whole] = overshoot(made);
    return;
  }
  const bool is_unguarded = transform.tail != Tail::Guard && has_tail(transform);
  if (!is_unguarded && !strays_.contains(transform.inner) && !strays_.contains(transform.outer)) return;
  Expr past = overshoot(transform.inner);
  if (!is_unguarded || transform.tail == Tail::RoundUp) past = past + overshoot(transform.outer) * transform.factor;
  if (is_unguarded && transform.tail == Tail::RoundUp) past = past + transform.factor - 1;
  strays_[transform.whole] = transform.tail == Tail::Guard ? 0 : simplify(past);
}

/// The inner loop of a split by 1 adds nothing, so guards can stand outside it, and spare the producers there.
bool LoopPlan::needs_inner(const LoopTransform& transform) const {
  return transform.kind == Kind::Split &&
         (!is_constant(transform.factor, 1) ||
          std::ranges::count(definition_.loops, transform.inner, &ScheduledLoop::var) == 0);
}

bool LoopPlan::has_tail(const LoopTransform& split) const {
  return !is_constant(simplify(extent_of(range(split.whole)) % split.factor), 0);
}

Origin LoopPlan::origin_for(const LoopTransform& transform) const {
  return context_.derive(definition_.origin, transform.where);
}

void LoopPlan::split(const LoopTransform& split) {
  ranges_[split.outer] = {0, simplify((extent_of(range(split.whole)) + split.factor - 1) / split.factor)};
  ranges_[split.inner] = {0, split.factor};
}

void LoopPlan::fuse(const LoopTransform& fusion) {
  const Expr columns = row_length(range(fusion.inner));
  const Expr rows = extent_of(range(fusion.outer));
  if (as_integer(columns).value_or(0) * as_integer(rows).value_or(0) > limits::largest_index) {
    throw refusal(fusion.where, "{} would have more than {} iterations", fusion.whole.name(), limits::largest_index);
  }
  ranges_[fusion.whole] = {0, simplify(columns * rows)};
}

Block LoopPlan::enter(size_t loop, Block body) const {
  // A transform's variables come from those of later transforms, so the first one ends up innermost.
  for (size_t i = 0; i < homes_.size(); ++i) {
    if (homes_[i] != loop) continue;
    const LoopTransform& transform = definition_.transforms[i];
    switch (transform.kind) {
      case Kind::Split: enter_split(transform, body); break;
      case Kind::Fuse: enter_fusion(transform, body); break;
      case Kind::Rename:
        body.insert(body.begin(), Stmt(origin_for(transform), Let{transform.whole, transform.outer}));
        break;
    }
  }
  return body;
}

void LoopPlan::enter_split(const LoopTransform& split, Block& body) const {
  const Range& whole = range(split.whole);
  Expr tile = whole.begin + split.outer * split.factor;
  if (split.tail == Tail::ShiftInwards && has_tail(split)) tile = min(tile, whole.end - split.factor);
  // Even whole tiles need the guard if a later split runs past their end.
  if (split.tail == Tail::Guard && (has_tail(split) || strays_.contains(split.whole))) {
    body = {Stmt(origin_for(split), If{less(split.whole, whole.end), std::move(body)})};
  } else if (split.tail != Tail::ShiftInwards && extent_of(whole)->op != Op::Const) {
    // Interval arithmetic would add the latest start to the longest extent.
    body.insert(body.begin(),
                Stmt(origin_for(split), Assume{less(split.whole, simplify(whole.end + overshoot(split.whole)))}));
  }
  body.insert(body.begin(),
              Stmt(origin_for(split), Let{split.whole, simplify(needs_inner(split) ? tile + split.inner : tile)}));
}

void LoopPlan::enter_fusion(const LoopTransform& fusion, Block& body) const {
  const Expr columns = row_length(range(fusion.inner));
  Block head = {
      Stmt(origin_for(fusion), Let{fusion.outer, simplify(range(fusion.outer).begin + fusion.whole / columns)}),
      Stmt(origin_for(fusion), Let{fusion.inner, simplify(range(fusion.inner).begin + fusion.whole % columns)})};
  // Interval arithmetic cannot see that a quotient and a remainder stay inside the ranges they came from.
  for (const Var& var : {fusion.outer, fusion.inner}) {
    const Expr from = strays_.contains(var) ? Expr() : less_equal(range(var).begin, var);
    head.emplace_back(origin_for(fusion), Assume{both(from, less(var, simplify(range(var).end + overshoot(var))))});
  }
  body.insert(body.begin(), head.begin(), head.end());
}

}  // namespace stepwell
