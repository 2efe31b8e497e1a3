#include "passes/gpu/barriers/accesses.h"

#include <algorithm>

#include "core/ir/traverse.h"

namespace stepwell::barriers {
namespace {

/// Linear constraints cannot bound `max(a, b)` from above, but the prover can, by cases.
std::optional<int64_t> most_iterations(const Range& range, const Prover& params) {
  // A larger number tells little, and may make elimination overflow.
  constexpr int64_t largest_useful = 1 << 16;
  if (range.end->op == Op::Const && range.begin->op == Op::Const) return std::nullopt;
  if (range.begin->has_load || range.end->has_load) return std::nullopt;
  const std::optional<int64_t> most = params.maximum(range.end - range.begin);
  return most && *most <= largest_useful ? most : std::nullopt;
}

void define(const Stmt& stmt, int depth, const Prover& params, Definitions& definitions) {
  if (const auto* let = stmt.as<Let>()) definitions[let->var] = {&stmt, depth};
  if (const auto* loop = stmt.as<For>()) definitions[loop->var] = {&stmt, depth, most_iterations(loop->range, params)};
}

void add_host_definitions(const Block& block, const Prover& params, Definitions& definitions) {
  for (const Stmt& stmt : block) {
    if (stmt.as<GpuRegion>() != nullptr) continue;
    define(stmt, 0, params, definitions);
    for_each_body(stmt, [&](const Block& body) { add_host_definitions(body, params, definitions); });
  }
}

/// Of the conditions on each parameter.
constexpr size_t most_for_each = 4;

/// Such as `w % 8 == 0`, which RoundUp asks of an output's extent.
void add_divisibility(const Expr& condition, Host& host) {
  if (condition->op != Op::Eq || condition->args[0]->op != Op::Mod || condition->has_load) return;
  std::unordered_set<Var> vars;
  for_each_node(condition, [&](const Expr& node) {
    if (node->op == Op::Var) vars.insert(node->var);
  });
  if (vars.size() != 1 || host.definitions.contains(*vars.begin())) return;
  std::vector<Expr>& known = host.requirements[*vars.begin()];
  if (known.size() < most_for_each) known.push_back(condition);
}

void add_requirement(const Linear& form, Host& host) {
  const auto is_param = [&](const Linear::Term& term) {
    return term.atom->op == Op::Var && !host.definitions.contains(term.atom->var);
  };
  if (!std::ranges::all_of(form.terms, is_param)) return;
  const Expr condition = less_equal(form.to_expr(), 0);
  for (const Linear::Term& term : form.terms) {
    std::vector<Expr>& known = host.requirements[term.atom->var];
    const auto is_like = [&](const Expr& other) {
      return other->op == Op::Le && Linear::difference(other->args[0], condition->args[0]).is_constant();
    };
    const auto like = std::ranges::find_if(known, is_like);
    if (like == known.end() && known.size() < most_for_each) {
      known.push_back(condition);
    } else if (like != known.end() && Linear((*like)->args[0]).constant < form.constant) {
      *like = condition;
    }
  }
}

}  // namespace

Host::Host(const Program& program) : params(program) {
  add_host_definitions(program.body, params, definitions);
  for (const Stmt& stmt : program.body) {
    if (holds_loop(stmt, LoopKind::GpuBlock) || stmt.as<GpuRegion>() != nullptr) break;
    if (const auto* require = stmt.as<Require>()) {
      add_divisibility(require->condition, *this);
      for (const Linear& form : implied_inequalities(require->condition)) add_requirement(form, *this);
    }
  }
}

Accesses::Accesses(const Region& region, const BlockOutline& outline, const Host& host) : outline(outline), host(host) {
  for (const Stage& stage : outline.stages) {
    for (const Buffer& buffer : stage.writes) storage_.try_emplace(buffer, Storage{buffer});
    written_.insert(stage.writes.begin(), stage.writes.end());
  }
  for (const BlockAllocation& allocation : outline.allocations) {
    const Allocate& node = allocation.node();
    storage_[node.buffer] = {node.buffer, &allocation, node.offset};
    // A thread's registers are its own, and a warp's are ordered by its shuffles.
    if (node.scope != Scope::Enclosing) storage_.erase(node.buffer);
  }
  for (const Stmt* loop : region.grid_loops()) define(*loop, 0, host.params, definitions_);
  visit(region.block_body(), nullptr, 0);
}

void Accesses::visit(const Block& block, const Guard* guard, int depth) {
  for (const Stmt& stmt : block) {
    const auto* loop = stmt.as<For>();
    int inner_depth = depth;
    if (loop != nullptr && depth != Definition::in_stage) {
      inner_depth = loop->kind == LoopKind::GpuThread ? Definition::in_stage : depth + 1;
      if (inner_depth == Definition::in_stage) touches.emplace_back();
    }
    define(stmt, inner_depth, host.params, definitions_);
    if (inner_depth == Definition::in_stage) {
      const Access common{.stage = static_cast<int>(touches.size()) - 1, .stmt = &stmt, .guard = guard};
      const auto add_access = [&](const Buffer& buffer, Exprs indices, const Store* store) {
        Access access = common;
        access.indices = indices;
        access.is_write = store != nullptr;
        if (store != nullptr) access.atomic = store->atomic;
        add(buffer, access);
      };
      for_each_expr(stmt, [&](const Expr& expr) {
        for_each_load(expr, [&](const Expr& read) { add_access(read->buffer, read->args, nullptr); });
      });
      if (const auto* store = stmt.as<Store>()) add_access(store->buffer, store->indices, store);
      if (const auto* own = stmt.as<Allocate>()) storage_.erase(own->buffer);
    }
    if (const auto* assume = stmt.as<Assume>()) guard = &guards_.emplace_back(Guard{assume->condition, true, guard});
    if (const auto* branch = stmt.as<If>()) {
      visit(branch->then_body, &guards_.emplace_back(Guard{branch->condition, true, guard}), depth);
      if (branch->else_body.empty()) continue;
      visit(branch->else_body, &guards_.emplace_back(Guard{branch->condition, false, guard}), depth);
    } else {
      for_each_body(stmt, [&](const Block& body) { visit(body, guard, inner_depth); });
    }
  }
}

void Accesses::add(const Buffer& buffer, Access access) {
  const auto found = storage_.find(buffer);
  if (found == storage_.end()) return;
  access.storage = &found->second;
  std::vector<Touch>& stage = touches.back();
  const auto known = std::ranges::find(stage, access.storage, &Touch::storage);
  Touch& touch = known != stage.end() ? *known : stage.emplace_back(Touch{access.storage});
  std::vector<Access>& list = access.is_write ? touch.writes : touch.reads;
  // An unrolled loop repeats an access soon or not at all.
  constexpr size_t furthest_repeat = 64;
  const auto repeats = [&](const Access& other) {
    return other.guard == access.guard && other.atomic == access.atomic && equal(other.indices, access.indices);
  };
  const auto first = std::find_if(list.end() - std::min(list.size(), furthest_repeat), list.end(), repeats);
  if (first != list.end()) {
    first->is_repeated = true;
    return;
  }
  list.push_back(access);
  ++count;
}

const Definition* Accesses::definition_of(const Var& var) const {
  for (const Definitions* known : {&definitions_, &host.definitions}) {
    if (const auto found = known->find(var); found != known->end()) return &found->second;
  }
  return nullptr;
}

bool Accesses::is_read_only(const Buffer& buffer) const {
  return !written_.contains(buffer);
}

void Accesses::move(const Buffer& buffer, const Expr& offset) {
  if (const auto found = storage_.find(buffer); found != storage_.end()) found->second.offset = offset;
}

}  // namespace stepwell::barriers
