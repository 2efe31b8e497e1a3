#include "passes/gpu/regions.h"

#include <algorithm>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/host_search.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

Block replace_innermost(const Block& block, size_t depth, const Block& body) {
  if (depth == 0) return body;
  return {map_bodies(block[0], [&](const Block& inner) { return replace_innermost(inner, depth - 1, body); })};
}

Block map_host(const Block& block, Prover& prover, Bindings& bindings, FunctionRef<Stmt(Region&)> rewrite) {
  Block out;
  out.reserve(block.size());
  for (const Stmt& stmt : block) {
    if (stmt.as<GpuRegion>() != nullptr) {
      Region region(stmt, prover, bindings);
      Stmt rewritten = rewrite(region);
      append(out, region.prelude);
      out.push_back(std::move(rewritten));
      continue;
    }
    prover.learn(stmt);
    if (const auto* let = stmt.as<Let>()) {
      const std::optional<Scalar> value = let->value->op == Op::Load
                                              ? result_of_search({block.data(), &stmt + 1}, bindings)
                                              : evaluate(let->value, bindings);
      if (value) bindings.emplace(let->var, *value);
    }
    out.push_back(map_bodies(stmt, [&](const Block& body) { return map_host(body, prover, bindings, rewrite); }));
  }
  return out;
}

}  // namespace

Error not_ready(SourceRange where, std::string_view problem, std::string_view pass) {
  return refusal(where, "{}, and this pass cannot work on that", problem)
      .help(fmt::format("resume earlier, with 'next {}' in the first line", pass));
}

std::vector<const Stmt*> Region::grid_loops() const {
  std::vector<const Stmt*> loops;
  const Block* body = &node.body;
  while (body->size() == 1 && as_loop(body->front(), LoopKind::GpuBlock) != nullptr) {
    loops.push_back(&body->front());
    body = &body->front().as<For>()->body;
  }
  return loops;
}

bool Region::has_perfect_grid() const {
  const std::vector<const Stmt*> loops = grid_loops();
  for (const Stmt* inner : loops) {
    for (const Stmt* outer : loops) {
      if (uses(inner->as<For>()->range.end, outer->as<For>()->var)) return false;
    }
  }
  return !holds_loop(block_body(), LoopKind::GpuBlock);
}

bool Region::is_fused() const {
  return std::ranges::any_of(block_body(), [](const Stmt& inner) { return inner.as<ThreadBody>() != nullptr; }) &&
         node.block[0] && !holds_loop(node.body, LoopKind::GpuThread);
}

Dim3 Region::grid() const {
  if (!has_perfect_grid()) throw not_ready(stmt.where(), "these block loops do not form one grid", "split-stages");
  Dim3 extents = {1, 1, 1};
  int outer_axis = 3;
  for (const Stmt* inner : grid_loops()) {
    const For& loop = *inner->as<For>();
    if (loop.axis >= std::exchange(outer_axis, loop.axis))
      throw not_ready(inner->where(), "this axis is out of order", "validate-gpu-nest");
    if (!is_constant(loop.range.begin, 0))
      throw not_ready(inner->where(), "this loop does not start at 0", "zero-loop-mins");
    extents[loop.axis] = loop.range.end;
  }
  return extents;
}

const Dim3& Region::block() const {
  if (!node.block[0]) throw not_ready(stmt.where(), "this block has no size yet", "measure-block");
  return node.block;
}

const Block& Region::block_body() const {
  const std::vector<const Stmt*> loops = grid_loops();
  return loops.empty() ? node.body : loops.back()->as<For>()->body;
}

GpuRegion Region::with_block_body(const Block& body) const {
  return {node.name,       node.block,     node.shared_bytes, replace_innermost(node.body, grid_loops().size(), body),
          node.pool_bytes, node.attributes};
}

Stmt Region::rewritten(const Block& body) const {
  return body == block_body() ? stmt : stmt.rewritten(with_block_body(body));
}

Prover& Region::prover() {
  if (!std::exchange(learnt_, true)) for_each_stmt(node.body, [&](const Stmt& inner) { prover_.learn(inner); });
  return prover_;
}

LoopSweep Region::sweep(const Expr& expr) {
  if (!declarations_) {
    declarations_.emplace();
    for_each_stmt(node.body, [&](const Stmt& inner) { declarations_->learn(inner); });
  }
  return declarations_->sweep(expr);
}

Expr Region::maximum(const Expr& expr, Slack slack) {
  if (expr->op == Op::Const) return expr;
  if (slack == Slack::None && !expr->has_load && sweep(expr).declarations.empty()) return expr;
  // A small constant is worth some slack. A large one may be only the range of a narrow parameter's type.
  constexpr int64_t small = 1024;
  const std::optional<int64_t> most = prover().maximum(expr);
  Expr fixed = most && *most <= INT32_MAX ? Expr(static_cast<int>(std::max<int64_t>(*most, 0))) : Expr();
  if (fixed && *most <= small && slack == Slack::Allowed) return fixed;
  if (!intervals_) {
    intervals_.emplace(prover_);
    for_each_stmt(node.body, [&](const Stmt& inner) { intervals_->learn(inner); });
  }
  Expr high = intervals_->of(expr).high;
  if (!fixed) return high;
  return !value(high) || value(high) >= most ? fixed : simplify(min(high, fixed));
}

bool Region::has_loose_bound(const Expr& expr, Slack slack) {
  if (expr->op == Op::Const) return false;
  if (!prover().is_piecewise_linear(expr)) return true;
  const Expr bound = maximum(expr, slack);
  const Size ceiling = value(bound);
  if (!ceiling) return false;
  const auto falls_short = [&](const Bindings& bindings) {
    return sweep(expr).largest(bindings, *ceiling).value_or(*ceiling) < *ceiling;
  };
  // Intervals miss terms that cancel, and each quotient may add slack to a constant bound.
  if (bound->op != Op::Const || slack == Slack::None) return falls_short(bindings_);
  bool rounds = false;
  for_each_node(expr, [&](const Expr& node) { rounds |= node->op == Op::Div; });
  return rounds && falls_short({});
}

Expr Region::tight_maximum(const Expr& expr, const std::string& name, const Origin& cause, PassContext& context,
                           Slack slack) {
  if (!has_loose_bound(expr, slack)) return maximum(expr, slack);
  const LoopSweep all = sweep(expr);
  // Factors that depend on different loops, as the extents of a tile do, are largest together, unless both are
  // negative.
  const auto is_extent = [&](const Expr& factor) { return prover().less_equal(0, factor); };
  if (expr->op == Op::Mul && std::ranges::any_of(expr->args, is_extent) &&
      (all.reads_memory() || sweep(expr->args[0]).loops() + sweep(expr->args[1]).loops() == all.loops())) {
    const Expr first = tight_maximum(expr->args[0], name, cause, context, slack);
    const Expr second = tight_maximum(expr->args[1], name, cause, context, slack);
    const bool fits = saturating_multiply(value(first).value_or(0), value(second).value_or(0)) <= INT32_MAX;
    return first && second && fits ? simplify(max(first, 0) * max(second, 0), prover()) : Expr();
  }
  if (all.reads_memory()) return maximum(expr, slack);
  if (const Size fixed = all.largest({})) return static_cast<int>(*fixed);
  const Var result(name);
  const Block code = search_for_maximum(all, result, context.derive(cause));
  if (const Size found = all.largest(bindings_)) bindings_[result] = Scalar::from_integer(types::i32, *found);
  append(prelude, code);
  context.note({code[0].origin()},
               fmt::format("{} differs from block to block and need not be largest at either end, so before the launch "
                           "the host tries them all, and calls the largest {}",
                           brief(expr), name));
  return result;
}

Size Region::largest(const Expr& expr, Slack slack) {
  const bool is_loose = has_loose_bound(expr, slack);
  const Size found = is_loose ? sweep(expr).largest(bindings_) : Size();
  return found || (is_loose && !expr->has_load) ? found : value(maximum(expr, slack));
}

Size Region::largest_within(const Expr& expr, Size room) {
  const Size most = largest(expr);
  return room && most > room ? largest(expr, Slack::None) : most;
}

Size Region::constant_maximum(const Expr& expr) {
  Size most = as_integer(expr);
  if (!most && !prover().is_piecewise_linear(expr)) most = sweep(expr).largest({});
  if (!most) most = prover().maximum(expr);
  return most ? Size(std::max<int64_t>(*most, 0)) : most;
}

Program map_regions(const Program& program, FunctionRef<Stmt(Region&)> rewrite) {
  Prover prover(program);
  Bindings bindings = param_bindings(program);
  return program.with_body(map_host(program.body, prover, bindings, rewrite));
}

Program map_unfused_regions(const Program& program, FunctionRef<Stmt(Region&)> rewrite) {
  return map_regions(program, [&](Region& region) { return region.is_fused() ? region.stmt : rewrite(region); });
}

Size3 sizes(const Dim3& extents, const Bindings& bindings) {
  Size3 values;
  for (int axis = 0; axis < 3; ++axis) {
    if (const Size value = evaluate_integer(extents[axis], bindings)) values[axis] = std::max<int64_t>(*value, 0);
  }
  return values;
}

Size product(const Size3& extents) {
  if (!extents[0] || !extents[1] || !extents[2]) return std::nullopt;
  return saturating_multiply(saturating_multiply(*extents[0], *extents[1]), *extents[2]);
}

std::string shape_text(const Dim3& extents) {
  std::vector<std::string> parts;
  for (const Expr& extent : extents) parts.push_back(extent->args.empty() ? brief(extent) : "(" + brief(extent) + ")");
  while (parts.size() > 1 && parts.back() == "1") parts.pop_back();
  return join(parts, "×");
}

}  // namespace stepwell
