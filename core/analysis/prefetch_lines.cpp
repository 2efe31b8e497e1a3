#include "core/analysis/prefetch_lines.h"

#include <algorithm>
#include <ranges>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"

namespace stepwell {
namespace {

struct Dimension {
  Expr extent;
  Expr stride;
};

/// Rising, the shortest stride first, with those that continue one another merged. Moves `first` to the lowest corner.
std::vector<Dimension> tidy_dimensions(const Prefetch& prefetch, Expr& first, const Prover& prover) {
  std::vector<Dimension> sorted;
  for (size_t d = 0; d < prefetch.extents.size(); ++d) {
    Dimension own{simplify(max(prefetch.extents[d], 0), prover), prefetch.strides[d]};
    if (is_constant(own.stride, 0)) own = {simplify(min(own.extent, 1), prover), 1};
    if (is_constant(own.extent, 1)) continue;
    first = simplify(first + (own.extent - 1) * simplify(min(own.stride, 0), prover), prover);
    own.stride = simplify(max(own.stride, 0 - own.stride), prover);
    const auto is_longer = [&](const Dimension& other) { return prover.less_equal(own.stride + 1, other.stride); };
    sorted.insert(std::ranges::find_if(sorted, is_longer), own);
  }
  std::vector<Dimension> merged;
  for (const Dimension& own : sorted) {
    if (!merged.empty() && is_constant(simplify(merged.back().extent * merged.back().stride - own.stride, prover), 0)) {
      merged.back().extent = simplify(merged.back().extent * own.extent, prover);
    } else {
      merged.push_back(own);
    }
  }
  return merged;
}

}  // namespace

Block as_runs(const Stmt& prefetch, int dimensions, int line_bytes, const Prover& prover) {
  const Prefetch& box = *prefetch.as<Prefetch>();
  const Buffer& buffer = box.first->buffer;
  Expr first = box.first->args[0];
  const std::vector<Dimension> all = tidy_dimensions(box, first, prover);
  const bool is_dense = !all.empty() && is_constant(all[0].stride, 1);
  const size_t kept = line_bytes == 0 ? std::min<size_t>(dimensions, all.size()) : is_dense ? 1 : 0;
  Prefetch run{.after = box.after, .line_bytes = line_bytes};
  Expr span = 0;
  for (const auto& [extent, stride] : std::span(all).first(kept)) {
    run.extents.push_back(extent);
    run.strides.push_back(stride);
    span = span + (extent - 1) * stride;
  }
  // How far each step of each loop starts from the element before it.
  std::vector<std::pair<For, Expr>> loops;
  for (const auto& [extent, stride] : std::span(all).subspan(kept)) {
    loops.emplace_back(For{Var(buffer.name() + ".run"), {0, extent}}, simplify(stride - span, prover));
    first = first + loops.back().first.var * stride;
    span = span + (extent - 1) * stride;
  }
  const int line = line_bytes / buffer.type().bytes();
  const auto may_share_a_line = [&](const auto& loop) { return !prover.less_equal(line, loop.second); };
  if (line > 0 && std::ranges::any_of(loops, may_share_a_line)) {
    Expr gap = line;
    for (const auto& [loop, own] : std::views::reverse(loops)) gap = select(less(0, loop.var), own, gap);
    run.after = simplify(first - gap, prover);
  }
  run.first = load(buffer, {simplify(first, prover)});
  Block nest = {prefetch.rewritten(std::move(run))};
  for (auto& [loop, gap] : loops) nest = {prefetch.rewritten(loop.over(loop.range, std::move(nest)))};
  return nest;
}

Block as_lines(const Stmt& prefetch, const Prover& prover) {
  const int line_bytes = prefetch.as<Prefetch>()->line_bytes;
  return map_stmts(as_runs(prefetch, 1, line_bytes, prover), [&](const Stmt& stmt, Block& out) {
    const auto* run = stmt.as<Prefetch>();
    if (run == nullptr) return out.push_back(stmt);
    if (run->extents.empty() && !run->after) return out.push_back(stmt.rewritten(Prefetch{run->first}));
    const Buffer& buffer = run->first->buffer;
    const int size = line_bytes / buffer.type().bytes();
    // In a loop of runs both offsets are long, and each is used more than once.
    const auto named = [&](const char* role, const Expr& offset) {
      const Var name(buffer.name() + role);
      out.push_back(stmt.rewritten(Let{name, offset}));
      return Expr(name);
    };
    const Expr first = run->after ? named(".first", run->first->args[0]) : run->first->args[0];
    const Expr count = run->extents.empty() ? 1 : run->extents[0];
    // By the lines of both ends, since a run that starts within a line may reach one more than its length suggests.
    Range lines = {first / size, (first + count - 1) / size + 1};
    if (run->after)
      lines.begin = lines.begin + cast(types::i32, binary(Op::Eq, named(".fetched", run->after) / size, lines.begin));
    const Var line(buffer.name() + ".line");
    const Stmt one = stmt.rewritten(Prefetch{load(buffer, {line * size})});
    const Stmt loop = stmt.rewritten(
        For{line, {simplify(lines.begin, prover), simplify(lines.end, prover)}, LoopKind::Serial, 0, {one}});
    const Expr has_elements = simplify(less(0, count), prover);
    out.push_back(is_constant(has_elements, 1) ? loop : stmt.rewritten(If{has_elements, {loop}}));
  });
}

}  // namespace stepwell
