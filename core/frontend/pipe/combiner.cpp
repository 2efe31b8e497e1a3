#include "core/frontend/pipe/combiner.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/frontend/pipe/definitions.h"
#include "core/ir/traverse.h"

namespace stepwell::pipe_frontend {
namespace {

struct Term {
  Expr value;
  bool is_subtracted = false;
};

/// The operands of a chain of one operation, however it is bracketed.
void collect_terms(const Expr& expr, Op op, bool is_subtracted, std::vector<Term>& terms) {
  const bool subtracts = op == Op::Add && expr->op == Op::Sub;
  if (expr->op != op && !subtracts) return terms.push_back({expr, is_subtracted});
  collect_terms(expr->args[0], op, is_subtracted, terms);
  collect_terms(expr->args[1], op, is_subtracted != subtracts, terms);
}

/// `value` as `old op operand`.
std::optional<Accumulation> as_accumulation(const Expr& value, const Expr& old) {
  const Op op = value->op == Op::Sub ? Op::Add : value->op;
  if (equal(value, old)) {
    const Op idle = old->type.is_bool() ? Op::Or : Op::Add;
    return Accumulation{idle, neutral_element(idle, old->type)};
  }
  if (!is_atomic_op(op)) return std::nullopt;
  std::vector<Term> terms;
  collect_terms(value, op, false, terms);
  const auto own = std::ranges::find_if(terms, [&](const Term& term) { return equal(term.value, old); });
  if (own == terms.end() || own->is_subtracted) return std::nullopt;
  terms.erase(own);
  Expr operand;
  for (const auto& [term, is_subtracted] : terms) {
    if (operand) {
      operand = binary(is_subtracted ? Op::Sub : op, operand, term);
    } else {
      operand = is_subtracted ? constant(term->type, 0) - term : term;
    }
  }
  return Accumulation{op, operand};
}

/// `select(key < old key, candidate, old)`, in any of its spellings.
struct Replacement {
  Combiner::Search search;
  Expr key;
  Expr candidate;
};

std::optional<Replacement> as_replacement(const Expr& value, const Expr& old, const std::vector<Expr>& olds) {
  if (value->op != Op::Select) return std::nullopt;
  const Expr& test = value->args[0];
  const bool keeps_if_true = equal(value->args[1], old);
  if (test->op < Op::Lt || test->op > Op::Ge || (!keeps_if_true && !equal(value->args[2], old))) return std::nullopt;
  for (size_t key = 0; key < olds.size(); ++key) {
    const bool old_is_first = equal(test->args[0], olds[key]);
    if (!old_is_first && !equal(test->args[1], olds[key])) continue;
    const bool true_if_smaller = (test->op == Op::Lt || test->op == Op::Le) != old_is_first;
    const bool true_if_equal = test->op == Op::Le || test->op == Op::Ge;
    return Replacement{{key, true_if_smaller != keeps_if_true ? Op::Min : Op::Max, true_if_equal != keeps_if_true},
                       test->args[old_is_first ? 1 : 0],
                       value->args[keeps_if_true ? 2 : 1]};
  }
  return std::nullopt;
}

std::optional<Combiner> as_accumulations(const std::vector<Expr>& values, const std::vector<Expr>& olds) {
  Combiner combiner;
  for (size_t i = 0; i < values.size(); ++i) {
    std::optional<Accumulation> step = as_accumulation(values[i], olds[i]);
    // A select that only keeps the lesser or the greater is a min or a max.
    const std::optional<Replacement> replacement = as_replacement(values[i], olds[i], {olds[i]});
    if (replacement && equal(replacement->key, replacement->candidate))
      step = {replacement->search.op, replacement->key};
    if (!step) return std::nullopt;
    combiner.steps.push_back(*step);
    const Op op = values[i]->op;
    combiner.is_inexact |= olds[i]->type.is_float() && op != Op::Min && op != Op::Max && op != Op::Load;
  }
  return combiner;
}

std::optional<Combiner> as_search(const std::vector<Expr>& values, const std::vector<Expr>& olds) {
  std::optional<Replacement> first;
  Combiner combiner{std::vector<Accumulation>(values.size())};
  for (size_t i = 0; i < values.size(); ++i) {
    const std::optional<Replacement> replacement = as_replacement(values[i], olds[i], olds);
    if (!replacement || replacement->search.key == i) continue;
    if (!first) first = replacement;
    if (replacement->search != first->search || !equal(replacement->key, first->key)) return std::nullopt;
    combiner.steps[i].operand = replacement->candidate;
  }
  if (!first) return std::nullopt;
  const size_t key = first->search.key;
  const std::optional<Combiner> best = as_accumulations({values[key]}, {olds[key]});
  if (!best || best->steps[0].op != first->search.op || !equal(best->steps[0].operand, first->key)) return std::nullopt;
  combiner.steps[key] = best->steps[0];
  combiner.search = first->search;
  const bool is_whole = std::ranges::all_of(combiner.steps, [](const Accumulation& step) { return !!step.operand; });
  return is_whole ? std::optional(combiner) : std::nullopt;
}

}  // namespace

std::optional<Combiner> find_combiner(const Definition& update, const Function& function) {
  const std::vector<Expr> olds = calls_to(function.components(), update.indices);
  std::optional<Combiner> combiner = as_accumulations(update.values, olds);
  if (!combiner) combiner = as_search(update.values, olds);
  if (!combiner) return std::nullopt;
  Definition rest{.indices = update.indices, .domain = update.domain};
  for (const Accumulation& step : combiner->steps) rest.values.push_back(step.operand);
  return self_calls(rest, function).empty() ? combiner : std::nullopt;
}

Expr neutral_element(Op op, Type type) {
  const double infinity = std::numeric_limits<double>::infinity();
  switch (op) {
    case Op::Min: return constant(Scalar::from_real(type, infinity));  // Saturates for integers.
    case Op::Max: return type.is_bool() ? boolean(false) : constant(Scalar::from_real(type, -infinity));
    case Op::Mul:
    case Op::And: return constant(type, 1);
    case Op::BitAnd: return constant(apply(Op::BitNot, Scalar::from_integer(type, 0)));
    default: return constant(type, 0);
  }
}

}  // namespace stepwell::pipe_frontend
