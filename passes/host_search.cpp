#include "passes/host_search.h"

#include <algorithm>
#include <ranges>

#include "core/ir/traverse.h"

namespace stepwell {
namespace {

/// The value that the statement stores, if it is a plain store to this element; else null.
Expr stored_in(const Expr& cell, const Stmt& stmt) {
  const auto* store = stmt.as<Store>();
  return store != nullptr && !store->atomic && equal(load(store->buffer, store->indices), cell) ? store->value : Expr();
}

/// Reads back a nest of lets and loops around one store that raises `cell`.
std::optional<LoopSweep> as_sweep(std::span<const Stmt> code, const Expr& cell) {
  LoopSweep sweep;
  while (!code.empty()) {
    const auto* loop = code.size() == 1 ? code[0].as<For>() : nullptr;
    if (loop == nullptr && code[0].as<Let>() == nullptr) break;
    sweep.declarations.push_back(code[0]);
    code = loop != nullptr ? std::span(loop->body) : code.subspan(1);
  }
  const Expr raised = code.size() == 1 ? stored_in(cell, code[0]) : Expr();
  if (!raised || raised->op != Op::Max || !equal(raised->args[0], cell)) return std::nullopt;
  sweep.value = raised->args[1];
  return sweep;
}

}  // namespace

Block search_for_maximum(const LoopSweep& sweep, const Var& result, const Origin& origin) {
  const Buffer most(result.name() + ".so_far");
  Block search = {Stmt(origin, Store{most, {0}, max(load(most, {0}), sweep.value)})};
  for (const Stmt& stmt : std::views::reverse(sweep.declarations)) {
    if (const auto* loop = stmt.as<For>()) {
      search = {Stmt(origin, For{loop->var, loop->range, LoopKind::Serial, 0, std::move(search)})};
    } else {
      search.insert(search.begin(), Stmt(origin, *stmt.as<Let>()));
    }
  }
  Block code = {Stmt(origin, Allocate{most, {{0, 1}}}), Stmt(origin, Store{most, {0}, 0})};
  append(code, clone(search));
  code.emplace_back(origin, Let{result, load(most, {0})});
  return code;
}

std::optional<Scalar> result_of_search(std::span<const Stmt> code, const Bindings& bindings) {
  const Expr& cell = code.back().as<Let>()->value;
  if (cell->op != Op::Load || cell->type != types::i32) return std::nullopt;
  const auto backwards = std::views::reverse(code);
  const auto allocation = std::ranges::find_if(backwards, [](const Stmt& stmt) { return stmt.as<Allocate>(); });
  if (allocation == backwards.end() || allocation->as<Allocate>()->buffer != cell->buffer) return std::nullopt;
  const std::span search(allocation.base(), code.end() - 1);
  const Expr first = search.empty() ? Expr() : stored_in(cell, search[0]);
  const std::optional<LoopSweep> sweep =
      first && is_constant(first, 0) ? as_sweep(search.subspan(1), cell) : std::nullopt;
  const std::optional<int64_t> most = sweep ? sweep->largest(bindings) : std::nullopt;
  return most ? std::optional(Scalar::from_integer(types::i32, *most)) : std::nullopt;
}

}  // namespace stepwell
