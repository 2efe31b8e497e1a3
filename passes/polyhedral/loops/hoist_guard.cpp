#include "passes/polyhedral/loops/hoist_guard.h"

#include <unordered_set>

#include "core/ir/traverse.h"

namespace stepwell::poly {
namespace {

void for_each_conjunct(const Expr& condition, FunctionRef<void(const Expr&)> action) {
  if (condition->op != Op::And) return action(condition);
  for (const Expr& operand : condition->args) for_each_conjunct(operand, action);
}

}  // namespace

Block with_guard_outside(const Origin& origin, For loop) {
  const Stmt last = loop.body.back();
  const If* guard = last.as<If>();
  if (guard == nullptr || !guard->else_body.empty()) return {Stmt(origin, std::move(loop))};

  std::unordered_set<Var> varying = {loop.var};
  const auto varies = [&](const Expr& expr) {
    return expr->has_load || any_var(expr, [&](const Var& var) { return varying.contains(var); });
  };
  Block outside;
  Block inside;
  for (const Stmt& stmt : std::span(loop.body).first(loop.body.size() - 1)) {
    const Let* let = stmt.as<Let>();
    if (let == nullptr) return {Stmt(origin, std::move(loop))};
    if (varies(let->value)) varying.insert(let->var);
    (varying.contains(let->var) ? inside : outside).push_back(stmt);
  }
  Expr once;
  Expr each_time;
  for_each_conjunct(guard->condition, [&](const Expr& part) {
    Expr& condition = varies(part) ? each_time : once;
    condition = both(condition, part);
  });
  if (!once) return {Stmt(origin, std::move(loop))};

  append(inside, each_time ? Block{last.rewritten(If{each_time, guard->then_body})} : guard->then_body);
  outside.push_back(last.rewritten(If{once, {Stmt(origin, loop.over(loop.range, std::move(inside)))}}));
  return outside;
}

}  // namespace stepwell::poly
