#include "core/analysis/simplify.h"

#include <algorithm>
#include <unordered_set>

#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/cleanup/cleanup_passes.h"

namespace stepwell {
namespace {

class StatementSimplifier {
 public:
  StatementSimplifier(const Program& program, PassContext& context) : context_(context), prover_(program) {}

  Block run(const Block& body) {
    Block result = without_dead_code(simplify_block(body));
    const auto explain = [&](const std::vector<Origin>& origins, std::string_view noun, std::string_view what) {
      if (!origins.empty()) context_.note(origins, fmt::format("{} {}", count_of(origins.size(), noun), what));
    };
    explain(inlined_lets_, "let", "inlined, so that terms of indices can cancel");
    explain(settled_guards_, "condition", "removed: the ranges of the loops around them decide them");
    explain(settled_loops_, "loop", "removed, for running once or never");
    if (result != body && inlined_lets_.empty() && settled_guards_.empty() && settled_loops_.empty()) {
      context_.note({}, "constants are folded, and terms that cancel are dropped");
    }
    return result;
  }

 private:
  Expr simplified(const Expr& expr) const {
    return simplify(inlined_.empty() ? expr : substitute(expr, inlined_), prover_);
  }

  Block simplify_block(const Block& block, const Expr& condition = {}) {
    const Prover::Scope scope(prover_);
    if (condition) prover_.assume(condition);
    Block out;
    out.reserve(block.size());
    for (const Stmt& stmt : block) {
      context_.check_cancelled();
      add(map_exprs(stmt, [&](const Expr& expr) { return simplified(expr); }), out);
    }
    return out;
  }

  /// Takes a statement whose own expressions are simplified already.
  void add(const Stmt& stmt, Block& out) {
    if (const auto* let = stmt.as<Let>()) return add_let(stmt, *let, out);
    if (const auto* loop = stmt.as<For>()) return add_loop(stmt, *loop, out);
    if (const auto* branch = stmt.as<If>()) return add_branch(stmt, *branch, out);
    if (const auto* require = stmt.as<Require>()) {
      if (is_constant(require->condition, 1)) return settled_guards_.push_back(stmt.origin());
      prover_.assume(require->condition);
    }
    out.push_back(map_bodies(stmt, [&](const Block& body) { return simplify_block(body); }));
  }

  void add_let(const Stmt& stmt, const Let& let, Block& out) {
    constexpr int largest_inlined = 40;
    const Expr& value = let.value;
    const bool is_data = value->has_load || any_var(value, [&](const Var& var) { return data_.contains(var); });
    const bool is_trivial = value->op == Op::Const || value->op == Op::Var;
    if (is_trivial || (value->type == types::i32 && !is_data && value->size <= largest_inlined)) {
      inlined_[let.var] = value;
      if (stmt.as<Let>() != nullptr) inlined_lets_.push_back(stmt.origin());
      return;
    }
    if (is_data) data_.insert(let.var);
    prover_.define(let.var, value);
    out.push_back(stmt.as<Let>() != nullptr ? stmt : stmt.rewritten(let));
  }

  void add_loop(const Stmt& stmt, const For& loop, Block& out) {
    const Linear extent = Linear::difference(loop.range.end, loop.range.begin);
    if (prover_.at_most(extent, 0)) return settled_loops_.push_back(stmt.origin());
    // A block or thread loop stays even for one iteration, since it says where its body runs.
    if (!loop.on_gpu() && prover_.at_most(extent, 1) && prover_.less_equal(loop.range.begin + 1, loop.range.end)) {
      settled_loops_.push_back(stmt.origin());
      add_let(stmt, {loop.var, loop.range.begin}, out);
      return append(out, simplify_block(loop.body));
    }
    prover_.declare(loop.var, loop.range);
    out.push_back(map_bodies(stmt, [&](const Block& body) { return simplify_block(body); }));
  }

  void add_branch(const Stmt& stmt, const If& branch, Block& out) {
    if (branch.condition->op == Op::Const) {
      settled_guards_.push_back(stmt.origin());
      return append(out, simplify_block(is_constant(branch.condition, 1) ? branch.then_body : branch.else_body));
    }
    If result{branch.condition, simplify_block(branch.then_body, branch.condition)};
    if (!branch.else_body.empty()) result.else_body = simplify_block(branch.else_body, negate(branch.condition));
    const bool same = result.then_body == branch.then_body && result.else_body == branch.else_body;
    if (same) return out.push_back(stmt);
    out.push_back(stmt.rewritten(std::move(result)));
  }

  /// Walks backwards, so that a let's uses are all known by the time it is met.
  Block without_dead_code(const Block& block) {
    Block reversed;
    reversed.reserve(block.size());
    for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) {
      if (const auto* let = stmt->as<Let>(); let != nullptr && !used_.contains(let->var)) continue;
      Stmt kept = map_bodies(*stmt, [&](const Block& body) { return without_dead_code(body); });
      std::optional<bool> is_empty;
      for_each_body(kept, [&](const Block& body) { is_empty = is_empty.value_or(true) && body.empty(); });
      // A task that does nothing still waits at its gates.
      if (is_empty == true && (kept.as<Task>() == nullptr || kept.as<Task>()->gates.empty())) continue;
      for_each_expr(kept, [&](const Expr& expr) {
        for_each_node(expr, [&](const Expr& node) {
          if (node->op == Op::Var) used_.insert(node->var);
        });
      });
      reversed.push_back(std::move(kept));
    }
    std::ranges::reverse(reversed);
    return reversed;
  }

  PassContext& context_;
  Prover prover_;
  Substitution inlined_;
  /// Lets that come from memory. They keep their names, which are the user's.
  std::unordered_set<Var> data_;
  std::unordered_set<Var> used_;
  std::vector<Origin> inlined_lets_;
  std::vector<Origin> settled_guards_;
  std::vector<Origin> settled_loops_;
};

}  // namespace

Program simplify_program(const Program& program, PassContext& context) {
  return program.with_body(StatementSimplifier(program, context).run(program.body));
}

}  // namespace stepwell
