#include "passes/mapping/nests.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"

namespace stepwell::mapping {

std::optional<Processor> wish_of(const For& loop) {
  return loop.request ? loop.request->processor : std::nullopt;
}

For with_request(For loop, FunctionRef<void(LoopRequest&)> change) {
  LoopRequest request = loop.request ? *loop.request : LoopRequest();
  change(request);
  loop.request = std::make_shared<const LoopRequest>(std::move(request));
  return loop;
}

const Stmt* box_neighbour(const For& loop) {
  const For* inner = loop.body.size() == 1 ? loop.body[0].as<For>() : nullptr;
  if (inner == nullptr) return nullptr;
  const auto moves = [&](const Expr& bound) { return bound->has_load || uses(bound, loop.var); };
  return moves(inner->range.begin) || moves(inner->range.end) ? nullptr : loop.body.data();
}

bool moves_with(const For& loop, std::span<const Stmt* const> outer) {
  return std::ranges::any_of(outer, [&](const Stmt* stmt) {
    const Var& var = stmt->as<For>()->var;
    return uses(loop.range.begin, var) || uses(loop.range.end, var);
  });
}

std::vector<std::string> split_attributes(const std::string& text) {
  std::vector<std::string> parts(1);
  int depth = 0;
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool is_arrow = c == '>' && i > 0 && text[i - 1] == '-';
    is_quoted ^= c == '"';
    if (!is_quoted && std::string_view("<[{(").find(c) != std::string_view::npos) ++depth;
    if (!is_quoted && !is_arrow && std::string_view(">]})").find(c) != std::string_view::npos) --depth;
    if (c == ',' && depth == 0 && !is_quoted) {
      parts.emplace_back();
    } else if (c != ' ' || !parts.back().empty()) {
      parts.back() += c;
    }
  }
  return parts;
}

std::string host_only_part(const Block& block) {
  std::string part;
  any_stmt(block, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    const auto* loop = stmt.as<For>();
    if (stmt.as<GpuRegion>() != nullptr || stmt.as<Launch>() != nullptr || (loop != nullptr && loop->on_gpu()))
      part = "a launch";
    if (stmt.as<Require>() != nullptr) part = "an assertion";
    if (stmt.as<Copy>() != nullptr) part = "a copy";
    if (allocate != nullptr && allocate->memory == Memory::Device) part = "a device allocation";
    return !part.empty();
  });
  return part;
}

std::optional<int64_t> static_bound(const Expr& extent, const Prover& prover) {
  std::optional<int64_t> most = prover.maximum(extent);
  const auto tighten = [&](std::optional<int64_t> other) {
    if (other && (!most || other < most)) most = other;
  };
  if (extent->op == Op::Min) {
    for (const Expr& side : extent->args) tighten(static_bound(side, prover));
  }
  // A product with a negative factor is no loop at all, unless both are.
  const auto is_extent = [&](const Expr& factor) { return prover.less_equal(0, factor); };
  if (extent->op == Op::Mul && std::ranges::any_of(extent->args, is_extent)) {
    const std::optional<int64_t> a = static_bound(extent->args[0], prover);
    const std::optional<int64_t> b = static_bound(extent->args[1], prover);
    if (a && b) tighten(saturating_multiply(*a, *b));
  }
  return most && *most < INT32_MAX ? std::optional(std::max<int64_t>(*most, 0)) : std::nullopt;
}

Knowledge::Knowledge(const Program& program) : prover(Prover::of_whole(program)) {
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    bool is_from_memory = false;
    for_each_expr(stmt, [&](const Expr& expr) { is_from_memory |= is_data(expr); });
    if (is_from_memory) for_each_declared_var(stmt, [&](const Var& var) { data.insert(var); });
  });
}

bool Knowledge::is_data(const Expr& expr) const {
  return expr->has_load || any_var(expr, [&](const Var& var) { return data.contains(var); });
}

Stmt as_wishes(const Stmt& nest) {
  return map_stmts({nest}, [](const Stmt& stmt, Block& out) {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || !loop->on_gpu()) return out.push_back(stmt);
    For waiting = with_request(*loop, [&](LoopRequest& request) {
      request.processor = {loop->kind, loop->axis};
      request.is_settled = true;
    });
    waiting.kind = LoopKind::Parallel;
    waiting.axis = 0;
    out.push_back(stmt.rewritten(std::move(waiting)));
  })[0];
}

bool is_waiting(const Stmt& nest) {
  const auto* loop = nest.as<For>();
  return loop != nullptr && loop->kind == LoopKind::Parallel && wish_of(*loop) && loop->request->is_settled;
}

Stmt with_wishes_granted(const Stmt& nest) {
  return map_stmts({nest}, [](const Stmt& stmt, Block& out) {
    if (!is_waiting(stmt)) return out.push_back(stmt);
    const For& loop = *stmt.as<For>();
    For placed = with_request(loop, [](LoopRequest& request) { request = {.attributes = request.attributes}; });
    placed.kind = wish_of(loop)->kind;
    placed.axis = wish_of(loop)->axis;
    out.push_back(stmt.rewritten(std::move(placed)));
  })[0];
}

bool shares_a_plain_update(const Stmt& nest, const std::unordered_set<Buffer>& reductions) {
  return any_stmt({nest}, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || !loop->on_gpu()) return false;
    const std::unordered_set<Buffer> own = reductions_of(loop->body);
    return any_stmt(loop->body, [&](const Stmt& inner) {
      const auto* store = inner.as<Store>();
      return store != nullptr && !store->atomic && reductions.contains(store->buffer) && !own.contains(store->buffer);
    });
  });
}

std::unordered_set<Buffer> reductions_of(const Block& block) {
  std::unordered_set<Buffer> cells;
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (const auto* cell = stmt.as<Allocate>(); cell != nullptr && cell->is_reduction) cells.insert(cell->buffer);
  });
  return cells;
}

}  // namespace stepwell::mapping
