#include "passes/schedule/loop_plan.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/ir/printer.h"

namespace stepwell {
namespace {

bool is_split(const LoopTransform& transform) {
  return transform.kind == LoopTransform::Kind::Split;
}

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
  for (const LoopTransform& transform : definition.transforms) is_split(transform) ? split(transform) : fuse(transform);

  std::unordered_map<Var, size_t> home_of;
  for (size_t i = 0; i < definition.loops.size(); ++i) home_of[definition.loops[i].var] = i;
  for (size_t i = homes_.size(); i-- > 0;) {
    const LoopTransform& transform = definition.transforms[i];
    homes_[i] =
        is_split(transform) ? std::min(home_of[transform.inner], home_of[transform.outer]) : home_of[transform.whole];
    for (const Var& var : {transform.whole, transform.inner, transform.outer}) home_of.emplace(var, homes_[i]);
  }
}

void LoopPlan::split(const LoopTransform& split) {
  ranges_[split.outer] = {0, simplify((extent_of(range(split.whole)) + split.factor - 1) / split.factor)};
  ranges_[split.inner] = {0, split.factor};
}

void LoopPlan::fuse(const LoopTransform& fusion) {
  const Expr columns = row_length(range(fusion.inner));
  const Expr rows = extent_of(range(fusion.outer));
  if (as_integer(columns).value_or(0) * as_integer(rows).value_or(0) > INT32_MAX) {
    throw refusal(fusion.where, "{} would have more than {} iterations", fusion.whole.name(), INT32_MAX);
  }
  ranges_[fusion.whole] = {0, simplify(columns * rows)};
}

Block LoopPlan::enter(size_t loop, Block body) const {
  // A transform's variables come from those of later transforms, so the first one ends up innermost.
  for (size_t i = 0; i < homes_.size(); ++i) {
    if (homes_[i] != loop) continue;
    const LoopTransform& transform = definition_.transforms[i];
    const auto origin = [&] { return context_.derive(definition_.origin, transform.where); };
    if (is_split(transform)) {
      const Range& whole = range(transform.whole);
      if (!is_constant(simplify(extent_of(whole) % transform.factor), 0)) {
        body = {Stmt(origin(), If{less(transform.whole, whole.end), std::move(body)})};
      }
      const Expr value = simplify(whole.begin + transform.outer * transform.factor + transform.inner);
      body.insert(body.begin(), Stmt(origin(), Let{transform.whole, value}));
    } else {
      const Range& inner = range(transform.inner);
      const Range& outer = range(transform.outer);
      // Interval arithmetic cannot see that a quotient and a remainder stay inside the ranges they came from.
      const auto inside = [](const Var& var, const Range& range) {
        return Assume{both(less_equal(range.begin, var), less(var, range.end))};
      };
      body.insert(body.begin(),
                  {Stmt(origin(), Let{transform.outer, simplify(outer.begin + transform.whole / row_length(inner))}),
                   Stmt(origin(), Let{transform.inner, simplify(inner.begin + transform.whole % row_length(inner))}),
                   Stmt(origin(), inside(transform.outer, outer)), Stmt(origin(), inside(transform.inner, inner))});
    }
  }
  return body;
}

}  // namespace stepwell
