#include "passes/gpu/host_search.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/ir/traverse.h"

namespace stepwell {
namespace {

/// Runs lets, loops, and stores that raise one element.
class SearchRunner {
 public:
  SearchRunner(Expr cell, Bindings& bindings, int64_t ceiling)
      : cell_(std::move(cell)), bindings_(bindings), ceiling_(ceiling) {}

  bool run(std::span<const Stmt> code) {
    return std::ranges::all_of(code, [&](const Stmt& stmt) { return --budget_ >= 0 && run(stmt); });
  }

  std::optional<Scalar> value;

 private:
  bool run(const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>()) {
      const std::optional<Scalar> result = evaluate(let->value, bindings_);
      if (result) bindings_[let->var] = *result;
      return result.has_value();
    }
    if (const auto* loop = stmt.as<For>()) return run(*loop);
    const auto* store = stmt.as<Store>();
    if (store == nullptr || store->atomic || !equal(load(store->buffer, store->indices), cell_)) return false;
    const bool raises = value && store->value->op == Op::Max && equal(store->value->args[0], cell_);
    const std::optional<Scalar> result = evaluate(raises ? store->value->args[1] : store->value, bindings_);
    value = result && raises ? apply(Op::Max, *value, *result) : result;
    return value.has_value();
  }

  bool run(const For& loop) {
    const std::optional<int64_t> begin = evaluate_integer(loop.range.begin, bindings_);
    const std::optional<int64_t> end = evaluate_integer(loop.range.end, bindings_);
    if (!begin || !end || (*end - *begin > budget_ && ceiling_ == INT64_MAX)) return false;
    for (int64_t i = *begin; i < *end && !(value && value->integer() >= ceiling_); ++i) {
      bindings_[loop.var] = Scalar::from_integer(types::i32, i);
      if (!run(loop.body)) return false;
    }
    return true;
  }

  Expr cell_;
  Bindings& bindings_;
  int64_t ceiling_;
  int64_t budget_ = 50'000;
};

}  // namespace

Block search_for_maximum(const Block& body, const Expr& expr, const Var& result, const Origin& origin) {
  std::vector<const Stmt*> declarations;
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (stmt.as<Let>() != nullptr || stmt.as<For>() != nullptr) declarations.push_back(&stmt);
  });
  std::unordered_set<Var> needed;
  bool reads_memory = false;
  const auto need = [&](const Expr& used) {
    reads_memory |= used->has_load;
    for_each_node(used, [&](const Expr& node) { needed.insert(node->var); });
  };
  need(expr);

  const Buffer most(result.name() + ".so_far");
  Block search = {Stmt(origin, Store{most, {0}, max(load(most, {0}), expr)})};
  for (const Stmt* stmt : std::views::reverse(declarations)) {
    const auto* loop = stmt->as<For>();
    if (!needed.contains(loop != nullptr ? loop->var : stmt->as<Let>()->var)) continue;
    for_each_expr(*stmt, need);
    if (loop == nullptr) {
      search.insert(search.begin(), Stmt(origin, *stmt->as<Let>()));
    } else {
      search = {Stmt(origin, For{loop->var, loop->range, LoopKind::Serial, 0, std::move(search)})};
    }
  }
  if (reads_memory) return {};
  Block code = {Stmt(origin, Allocate{most, {{0, 1}}}), Stmt(origin, Store{most, {0}, 0})};
  append(code, clone(search));
  code.emplace_back(origin, Let{result, load(most, {0})});
  return code;
}

std::optional<Scalar> result_of_search(std::span<const Stmt> code, Bindings bindings, int64_t ceiling) {
  const Expr& cell = code.back().as<Let>()->value;
  if (cell->op != Op::Load) return std::nullopt;
  for (size_t i = code.size() - 1; i-- > 0;) {
    const auto* allocate = code[i].as<Allocate>();
    if (allocate == nullptr) continue;
    SearchRunner runner(cell, bindings, ceiling);
    const bool finished = allocate->buffer == cell->buffer && runner.run(code.subspan(i + 1, code.size() - i - 2));
    return finished ? runner.value : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace stepwell
