#include "passes/schedule/footprint.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"

namespace stepwell {
namespace {

bool may_index_by_data(const Stmt& stmt) {
  const auto reads = [](const Expr& expr) { return expr->has_load; };
  const auto* store = stmt.as<Store>();
  bool found = store != nullptr && std::ranges::any_of(store->indices, reads);
  for_each_expr(stmt, [&](const Expr& expr) {
    found |= stmt.as<Let>() != nullptr && expr->has_load;
    for_each_load(expr, [&](const Expr& read) { found |= std::ranges::any_of(read->args, reads); });
  });
  return found;
}

}  // namespace

std::optional<Confinement> as_confinement(const Expr& condition) {
  if (condition->op != Op::And) return std::nullopt;
  const Expr& low = condition->args[0];
  const Expr& high = condition->args[1];
  if (low->op != Op::Le || high->op != Op::Lt) return std::nullopt;
  const Var& var = low->args[1]->var;
  if (!var || var != high->args[0]->var || var.type() != types::i32) return std::nullopt;
  return Confinement{var, {low->args[0], high->args[1]}};
}

ValueBounds::ValueBounds(const Program& program) {
  if (!any_stmt(program.body, [](const Stmt& stmt) { return may_index_by_data(stmt); })) return;
  std::unordered_map<Buffer, int> stores;
  for_each_access(program.body,
                  [&](const Stmt&, const Buffer& buffer, bool is_write) { stores[buffer] += is_write ? 1 : 0; });
  for (const Argument& argument : program.arguments) {
    if (argument.direction == Direction::InOut) ++stores[argument.buffer];
  }
  const Prover prover(program);
  Intervals intervals(prover);
  intervals.load_bounds = [&](const Expr& read, bool) { return of(read->buffer); };
  // Producers come first in the text, so one walk sees each buffer's only store before any load from it.
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>()) return intervals.define(let->var, let->value);
    for_each_declared_var(stmt, [&](const Var& var) { intervals.vary(var, Interval()); });
    const auto* store = stmt.as<Store>();
    if (store != nullptr && !store->atomic && stores[store->buffer] == 1)
      known_[store->buffer] = intervals.of(store->value);
  });
}

Interval ValueBounds::of(const Buffer& buffer) const {
  const auto found = known_.find(buffer);
  return found == known_.end() ? Intervals::anything(buffer.type()) : found->second;
}

Footprints::Footprints(const Prover& prover, const ValueBounds& values, std::function<bool(const Buffer&)> is_fixed)
    : prover_(prover), intervals_(prover) {
  intervals_.load_bounds = [&values, is_fixed = std::move(is_fixed)](const Expr& read, bool fixed_element) {
    return fixed_element && is_fixed && is_fixed(read->buffer) ? Interval::point(read) : values.of(read->buffer);
  };
}

void Footprints::add(const Stmt& stmt) {
  for_each_expr(stmt,
                [&](const Expr& expr) { for_each_load(expr, [&](const Expr& read) { record(stmt, read, false); }); });
  intervals_.learn(stmt);
  if (const auto* loop = stmt.as<For>()) limit_tiles(*loop);
  if (const auto* store = stmt.as<Store>()) {
    if (store->atomic) record(stmt, load(store->buffer, store->indices), false);
    record(stmt, load(store->buffer, store->indices), true);
  }
  if (const auto* branch = stmt.as<If>()) {
    add(branch->then_body, branch->condition);
    if (!branch->else_body.empty()) add(branch->else_body, negate(branch->condition));
  } else {
    for_each_body(stmt, [&](const Block& body) { add(body, {}); });
  }
}

std::vector<Interval> Footprints::box(const std::vector<Buffer>& buffers) const {
  std::vector<Interval> all;
  for (const Buffer& buffer : buffers) {
    for (const Access& access : of(buffer)) {
      if (all.empty()) all = access.box;
      for (size_t i = 0; i < all.size(); ++i) all[i] = hull(all[i], access.box[i], prover_);
    }
  }
  return all;
}

void Footprints::add(const Block& block, const Expr& condition) {
  const Intervals::Scope scope(intervals_);
  if (condition) intervals_.assume(condition);
  for (const Stmt& stmt : block) {
    if (const auto* known = stmt.as<Assume>()) assume(known->condition);
    add(stmt);
  }
}

/// A count of tiles is `(end - begin + n - 1)/n`. Where both ends move, intervals take the longest distance between
/// any two of them, but the prover sees that they move together.
void Footprints::limit_tiles(const For& loop) {
  const Range& range = loop.range;
  if (!is_constant(range.begin, 0) || range.end->op != Op::Div || !intervals_.depends_on_varying(range.end)) return;
  const std::optional<int64_t> most = prover_.maximum(range.end);
  if (!most || *most < 1 || *most > INT32_MAX) return;
  const Expr last = static_cast<int>(*most - 1);
  const Expr known = intervals_.of(loop.var).high;
  intervals_.vary(loop.var, Interval{0, known ? simplify(min(known, last), prover_) : last});
}

void Footprints::assume(const Expr& condition) {
  const std::optional<Confinement> known = as_confinement(condition);
  if (!known || !intervals_.confine(known->var, known->range)) intervals_.assume(condition);
}

void Footprints::record(const Stmt& stmt, const Expr& element, bool is_write) {
  const auto watched = accesses_.find(element->buffer);
  if (watched == accesses_.end()) return;
  Access access{stmt.origin(), element, is_write};
  for (const Expr& index : element->args) access.box.push_back(intervals_.of(index));
  watched->second.push_back(std::move(access));
}

}  // namespace stepwell
