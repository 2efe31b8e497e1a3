#include "passes/gpu/nest_builder.h"

#include <algorithm>
#include <ranges>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

/// Joins the guard to one directly inside it, unless that one reads memory, which only the outer one may make safe.
Block guarded(const Origin& origin, const Expr& condition, Block body) {
  const auto* inner = body.size() == 1 ? body[0].as<If>() : nullptr;
  if (inner != nullptr && inner->else_body.empty() && !inner->condition->has_load) {
    return {body[0].rewritten(If{simplify(both(condition, inner->condition)), inner->then_body})};
  }
  return {Stmt(origin, If{condition, std::move(body)})};
}

}  // namespace

void NestBuilder::push(const Stmt& stmt) {
  Expr extent;
  if (const auto* loop = stmt.as<For>()) {
    if (!is_constant(loop->range.begin, 0))
      throw not_ready(stmt.where(), "this loop does not start at 0", "zero-loop-mins");
    extent = uniform_bound(loop->range.end, stmt.where(), "the extent of " + loop->var.name());
    if (!extent.same_as(loop->range.end)) {
      context_.note(
          {stmt.origin()},
          fmt::format("the extent of {} depends on the loops around it, so it gets its largest, {}, and a guard",
                      loop->var.name(), brief(extent)));
    }
  }
  varying_.learn(stmt);
  levels_.push_back({stmt, extent});
}

bool NestBuilder::has_loops() const {
  return std::ranges::any_of(levels_, [](const Level& level) { return static_cast<bool>(level.uniform_extent); });
}

bool NestBuilder::is_uniform(const Expr& expr) const {
  // A load may be safe only under the guards collected so far.
  return !varying_.depends_on_varying(expr) && (!expr->has_load || levels_.empty());
}

Expr NestBuilder::uniform_bound(const Expr& expr, SourceRange where, std::string_view what) const {
  if (is_uniform(expr)) return expr;
  const std::optional<int64_t> most = region_.prover().maximum(expr);
  if (most && *most <= INT32_MAX) return static_cast<int>(std::max<int64_t>(*most, 0));
  if (Expr high = varying_.of(expr).high) return high;
  throw refusal(where, "{} is {}, which has no bound", what, brief(expr))
      .help("clamp the coordinates that it comes from");
}

std::pair<Expr, Expr> NestBuilder::iteration() const {
  Expr index = 0;
  Expr count = 1;
  for (const Level& level : levels_) {
    if (!level.uniform_extent) continue;
    index = index * level.uniform_extent + level.stmt.as<For>()->var;
    count = count * level.uniform_extent;
  }
  return {simplify(index), simplify(count)};
}

Block NestBuilder::build(Block body) const {
  for (const Level& level : std::views::reverse(levels_)) {
    const Stmt& stmt = level.stmt;
    if (const auto* let = stmt.as<Let>()) {
      if (any_expr(body, [&](const Expr& expr) { return uses(expr, let->var); })) body.insert(body.begin(), stmt);
    } else if (const auto* branch = stmt.as<If>()) {
      body = guarded(stmt.origin(), branch->condition, std::move(body));
    } else if (const For& loop = *stmt.as<For>(); !level.uniform_extent.same_as(loop.range.end)) {
      body = guarded(context_.derive(stmt.origin()), less(loop.var, loop.range.end), std::move(body));
    }
  }
  // The nest is rectangular now, so its loops can be put in the order of their axes.
  for (int axis = 0; axis < 3; ++axis) {
    for (const Level& level : std::views::reverse(levels_)) {
      const auto* loop = level.stmt.as<For>();
      if (loop == nullptr || loop->axis != axis) continue;
      const bool same = body == loop->body && level.uniform_extent.same_as(loop->range.end) && !loop->request;
      For rebuilt = loop->over({0, level.uniform_extent}, body);
      rebuilt.request = nullptr;
      body = {same ? level.stmt : level.stmt.rewritten(std::move(rebuilt))};
    }
  }
  return body;
}

}  // namespace stepwell
