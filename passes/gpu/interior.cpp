#include "passes/gpu/interior.h"

#include <algorithm>
#include <numeric>

#include "core/analysis/overflow.h"
#include "core/analysis/simplify.h"
#include "core/ir/arithmetic.h"
#include "core/ir/traverse.h"

namespace stepwell {
namespace {

/// `form <= 0`, with nothing subtracted, so that a limit near the end of i32 cannot make it overflow.
Expr as_comparison(const Linear& form) {
  Linear left;
  Linear right;
  for (const auto& [atom, coefficient] : form.terms)
    (coefficient > 0 ? left : right).add_term(atom, std::abs(coefficient));
  (form.constant > 0 ? left : right).constant = std::abs(form.constant);
  if (left.is_constant()) return binary(Op::Ge, right.to_expr(), left.to_expr());
  return less_equal(left.to_expr(), right.to_expr());
}

/// `1 - 32*x <= 0` is `1 - x <= 0`.
Linear in_lowest_terms(Linear form) {
  int64_t divisor = 0;
  for (const Linear::Term& term : form.terms) divisor = std::gcd(divisor, term.coefficient);
  if (divisor <= 1) return form;
  for (Linear::Term& term : form.terms) term.coefficient /= divisor;
  form.constant = -arithmetic::div_euclid(-form.constant, divisor);
  return form;
}

/// The value of a condition that is one constant in all lanes.
std::optional<bool> truth_of(const Expr& condition) {
  const std::optional<int64_t> value = as_integer(condition->op == Op::Broadcast ? condition->args[0] : condition);
  return value ? std::optional(*value != 0) : std::nullopt;
}

/// Drops the operands of a select, `&&` or `||` that a settled condition has made needless.
Expr without_settled(const Expr& node) {
  const Exprs args = node->args;
  if (node->op == Op::Select && truth_of(args[0])) return args[truth_of(args[0]) == true ? 1 : 2];
  for (int i = 0; i < 2 && (node->op == Op::And || node->op == Op::Or); ++i) {
    if (const std::optional<bool> truth = truth_of(args[i])) return args[*truth == (node->op == Op::And) ? 1 - i : i];
  }
  return node;
}

}  // namespace

void Middle::learn(const Stmt& stmt) {
  const auto* let = stmt.as<Let>();
  const auto* loop = stmt.as<For>();
  if (let == nullptr && loop == nullptr) return;
  const Var& var = let != nullptr ? let->var : loop->var;
  const Expr value = let != nullptr ? let->value : (loop->range.begin + loop->range.end - 1) / 2;
  if (const std::optional<Scalar> known = evaluate(value, values)) values[var] = *known;
  if (loop != nullptr || any_var(value, [&](const Var& used) { return moving.contains(used); })) moving.insert(var);
}

Block Interior::rewrite(const Block& block) {
  Block out;
  for (const Stmt& stmt : block) {
    if (const auto* branch = stmt.as<If>()) {
      rewrite_branch(stmt, *branch, out);
      continue;
    }
    const bool is_loop = stmt.as<For>() != nullptr;
    const Stmt own = map_exprs(stmt, [&](const Expr& expr) { return rewrite_own(expr, is_loop); });
    threads_.learn(own);
    out.push_back(map_bodies(own, [&](const Block& body) { return rewrite(body); }));
  }
  return out;
}

void Interior::rewrite_branch(const Stmt& stmt, const If& branch, Block& out) {
  const Expr condition = rewrite_own(branch.condition, true);
  if (const std::optional<bool> truth = truth_of(condition))
    return append(out, rewrite(*truth ? branch.then_body : branch.else_body));
  If kept{condition};
  {
    const Intervals::Scope scope(threads_);
    threads_.assume(condition);
    kept.then_body = rewrite(branch.then_body);
  }
  kept.else_body = rewrite(branch.else_body);
  out.push_back(stmt.rewritten(std::move(kept)));
}

Expr Interior::rewrite_own(const Expr& expr, bool is_control) {
  is_in_control_ = is_control;
  const Expr result = rewrite(expr);
  return result.same_as(expr) ? expr : simplify(result);
}

Expr Interior::rewrite(const Expr& expr) {
  if (expr->args.empty()) return expr;
  Expr node = without_settled(map_args(expr, [&](const Expr& arg) { return rewrite(arg); }));
  if (node->op != expr->op || node->has_load || node->args[0]->type.element() != types::i32) return node;
  Expr settled = settle(node);
  if (!settled) return node;
  if (!is_in_control_ && threads_.depends_on_varying(node)) borders_.insert(node);
  return settled;
}

Expr Interior::settle(const Expr& node) {
  if (node->args.size() != 2) return {};
  const Expr& a = node->args[0];
  const Expr& b = node->args[1];
  const auto number = [&](int value) { return broadcast(value, node->type.lanes); };
  const auto decide = [&](const Expr& low, const Expr& high) {
    const bool holds = demand({{low, high}});
    return holds || demand({{high + number(1), low}}) ? broadcast(boolean(holds), node->type.lanes) : Expr();
  };
  // What all threads agree on costs next to nothing, unless it is the end of a tile, which brings a guard with it.
  const bool ends_tile = is_in_control_ && (node->op == Op::Min || node->op == Op::Max);
  if (!ends_tile && !threads_.depends_on_varying(node)) return {};
  switch (node->op) {
    case Op::Min: return demand({{a, b}}) ? a : demand({{b, a}}) ? b : Expr();
    case Op::Max: return demand({{b, a}}) ? a : demand({{a, b}}) ? b : Expr();
    case Op::Mod: return demand({{number(0), a}, {a + number(1), b}}) ? a : Expr();
    case Op::Le: return decide(a, b);
    case Op::Lt: return decide(a + number(1), b);
    case Op::Ge: return decide(b, a);
    case Op::Gt: return decide(b + number(1), a);
    default: return {};
  }
}

bool Interior::demand(std::initializer_list<std::pair<Expr, Expr>> orders) {
  constexpr size_t most_tests = 8;
  std::vector<Linear> tests = tests_;
  const auto meets = [&](const std::pair<Expr, Expr>& order) { return demand(order.first - order.second, tests); };
  if (!std::ranges::all_of(orders, meets) || tests.size() > most_tests) return false;
  tests_ = std::move(tests);
  return true;
}

bool Interior::demand(const Expr& excess, std::vector<Linear>& tests) const {
  if (excess->type.is_vector()) {
    const Expr lanes = simplify(excess);
    if (lanes->op == Op::Broadcast) return demand(lanes->args[0], tests);
    return lanes->op == Op::Ramp && demand(lanes->args[0], tests) &&
           demand(lanes->args[0] + lanes->args[1] * (lanes->type.lanes - 1), tests);
  }
  constexpr int longest_test = 40;
  const Expr most = Linear(excess).fits() ? threads_.of(excess).high : Expr();
  if (!most || most->size > longest_test || !Linear(most).fits()) return false;
  if (evaluate_integer(most, middle_.values).value_or(1) > 0) return false;
  const Linear form = in_lowest_terms(Linear(most));
  const auto implies = [&](const Linear& stronger, Linear weaker) {
    weaker.add(stronger, -1);
    return prover_.at_most(weaker, 0);
  };
  if (std::ranges::any_of(tests, [&](const Linear& test) { return implies(test, form); })) return true;
  if (prover_.at_most(form, 0)) return true;
  // A test of the parameters alone marks no border. And its sides may be twice as large in the last block.
  if (!any_var(most, [&](const Var& var) { return middle_.moving.contains(var); })) return false;
  const Expr comparison = as_comparison(form);
  if (std::ranges::any_of(comparison->args, [&](const Expr& side) { return overflows(side * 4, middle_.values); }))
    return false;
  std::erase_if(tests, [&](const Linear& test) { return implies(form, test); });
  tests.push_back(form);
  return true;
}

Expr Interior::test() const {
  Expr all;
  for (const Op kind : {Op::Ge, Op::Le}) {
    for (const Linear& form : tests_) {
      if (const Expr comparison = as_comparison(form); comparison->op == kind) all = both(all, comparison);
    }
  }
  return all ? all : boolean(true);
}

}  // namespace stepwell
