#include "passes/polyhedral/model/affine.h"

#include <isl/constraint.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"

namespace stepwell::poly {
namespace {

bool is_isl_keyword(std::string name) {
  static const std::set<std::string> keywords = {"and",    "ceil",    "ceild",    "exists", "false", "floor",
                                                 "floord", "implies", "infinity", "infty",  "max",   "min",
                                                 "mod",    "nan",     "not",      "or",     "rat",   "true"};
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return keywords.contains(name);
}

Op operation_of(isl_ast_expr_op_type type) {
  switch (type) {
    case isl_ast_expr_op_and:
    case isl_ast_expr_op_and_then: return Op::And;
    case isl_ast_expr_op_or:
    case isl_ast_expr_op_or_else: return Op::Or;
    case isl_ast_expr_op_max: return Op::Max;
    case isl_ast_expr_op_min: return Op::Min;
    case isl_ast_expr_op_add: return Op::Add;
    case isl_ast_expr_op_sub: return Op::Sub;
    case isl_ast_expr_op_mul: return Op::Mul;
    // Divisors are positive, so Euclid's division is isl's.
    case isl_ast_expr_op_div:
    case isl_ast_expr_op_fdiv_q:
    case isl_ast_expr_op_pdiv_q: return Op::Div;
    case isl_ast_expr_op_pdiv_r:
    case isl_ast_expr_op_zdiv_r: return Op::Mod;
    case isl_ast_expr_op_eq: return Op::Eq;
    case isl_ast_expr_op_le: return Op::Le;
    case isl_ast_expr_op_lt: return Op::Lt;
    case isl_ast_expr_op_ge: return Op::Ge;
    case isl_ast_expr_op_gt: return Op::Gt;
    default: throw internal_error("isl made an operation of an unknown kind");
  }
}

/// isl writes `n >= i + 1` where people write `i < n`.
Expr at_least(const Expr& a, const Expr& b) {
  return b->op == Op::Add && is_constant(b->args[1], 1) ? less(b->args[0], a) : binary(Op::Ge, a, b);
}

Expr either_or(Op op, const Expr& a, const Expr& b) {
  return !a ? b : equal(a, b) ? a : binary(op, a, b);
}

std::vector<isl::basic_set> pieces_of(const isl::set& set) {
  std::vector<isl::basic_set> pieces;
  set.foreach_basic_set([&](const isl::basic_set& piece) { pieces.push_back(piece); });
  return pieces;
}

/// Functions that are at least 0 in the set, which has no strides.
std::vector<isl::aff> constraints_of(const isl::basic_set& set) {
  const std::unique_ptr<isl_constraint_list, decltype(&isl_constraint_list_free)> list(
      isl_basic_set_get_constraint_list(set.get()), isl_constraint_list_free);
  if (!list) throw internal_error("isl failed");
  std::vector<isl::aff> all;
  for (int i = 0; i < isl_constraint_list_size(list.get()); ++i) {
    isl_constraint* constraint = isl_constraint_list_get_at(list.get(), i);
    const bool is_equality = isl_constraint_is_equality(constraint) == isl_bool_true;
    isl_aff* function = isl_constraint_get_aff(constraint);
    isl_constraint_free(constraint);
    all.push_back(isl::manage(function));
    if (is_equality) all.push_back(all.back().neg());
  }
  return all;
}

int coefficient(const isl::aff& function, isl_dim_type type, int position) {
  return static_cast<int>(integer_of(isl::manage(isl_aff_get_coefficient_val(function.get(), type, position))));
}

}  // namespace

std::string isl_name(const std::string& wanted) {
  std::string stem = wanted;
  std::ranges::replace_if(stem, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  if (stem.empty() || std::isalpha(static_cast<unsigned char>(stem[0])) == 0) stem = "v" + stem;
  return is_isl_keyword(stem) ? stem + '_' : stem;
}

std::string Parameters::fresh_name(const std::string& wanted) {
  const std::string stem = isl_name(wanted);
  std::string name = stem;
  for (int count = 2; !taken_.insert(name).second; ++count) name = fmt::format("{}_{}", stem, count);
  return name;
}

const std::string& Parameters::name_for(const Expr& expr) {
  const auto [entry, fresh] = names_.try_emplace(expr);
  if (fresh) {
    std::string stem;
    for_each_node(expr, [&](const Expr& node) {
      if (node->op == Op::Var && stem.size() < 12) stem += (stem.empty() ? "" : "_") + node->var.name();
    });
    entry->second = fresh_name(expr->op == Op::Var ? stem : "of_" + stem);
    values_[entry->second] = expr;
  }
  return entry->second;
}

Expr Parameters::to_expr(const isl::ast_expr& expr) const {
  if (expr.isa<isl::ast_expr_int>()) return static_cast<int>(integer_of(expr.as<isl::ast_expr_int>().val()));
  if (expr.isa<isl::ast_expr_id>()) return values_.at(expr.as<isl::ast_expr_id>().id().name());
  const auto call = expr.as<isl::ast_expr_op>();
  const isl_ast_expr_op_type type = isl_ast_expr_op_get_type(expr.get());
  if (type == isl_ast_expr_op_minus) return 0 - to_expr(call.arg(0));
  if (type == isl_ast_expr_op_cond || type == isl_ast_expr_op_select) {
    return select(to_condition(call.arg(0)), to_expr(call.arg(1)), to_expr(call.arg(2)));
  }
  const Op op = operation_of(type);
  const auto operand = [&](int i) {
    return op == Op::And || op == Op::Or ? to_condition(call.arg(i)) : to_expr(call.arg(i));
  };
  if (op == Op::Ge) return at_least(operand(0), operand(1));
  Expr result = operand(0);
  for (int i = 1; std::cmp_less(i, call.n_arg()); ++i) result = binary(op, result, operand(i));
  return result;
}

Expr Parameters::to_condition(const isl::ast_expr& expr) const {
  Expr value = to_expr(expr);
  if (value->type.is_bool()) return value;
  return value->op == Op::Const ? boolean(!is_constant(value, 0)) : binary(Op::Ne, value, 0);
}

Expr Parameters::to_expr(const isl::pw_aff& function, const isl::set& context) const {
  const isl::set known = context.intersect(isl::set::universe(function.space().params()));
  return simplify(to_expr(isl::ast_build::from_context(known).expr_from(function)));
}

Expr Parameters::to_condition(const isl::set& set, const isl::set& context) const {
  const isl::set known = context.intersect(isl::set::universe(set.space()));
  const isl::set rest = coalesced(set).gist(known);
  return to_condition(isl::manage(isl_ast_build_expr_from_set(isl::ast_build::from_context(known).get(), rest.copy())));
}

Range Parameters::range_around(const isl::set& values, const std::string& name, isl::set& context) const {
  const isl::set loose = coalesced(isl::manage(isl_set_remove_divs(values.intersect_params(context).release())));
  if (loose.is_empty()) return {0, 0};
  const isl::set hull = simple_hull(loose);
  // The hull of 0..n and 0..m has no end. Then the range spans those of the pieces.
  const bool is_bounded = truth(isl_set_dim_is_bounded(hull.get(), isl_dim_set, 0));
  Range whole;
  isl::set from_begin = isl::set::empty(loose.space());
  isl::set up_to_end = from_begin;
  for (const isl::basic_set& piece : pieces_of(is_bounded ? hull : loose)) {
    Range own;
    isl::set above = isl::set::universe(loose.space());
    isl::set below = above;
    for (const isl::aff& bound : constraints_of(pieces_of(simple_hull(isl::set(piece).gist_params(context))).at(0))) {
      const int factor = coefficient(bound, isl_dim_in, 0);
      if (factor == 0) continue;
      Expr rest = static_cast<int>(integer_of(bound.constant_val()));
      for (int i = 0; i < isl_aff_dim(bound.get(), isl_dim_param); ++i) {
        const int weight = coefficient(bound, isl_dim_param, i);
        if (weight != 0) rest = rest + values_.at(isl_aff_get_dim_name(bound.get(), isl_dim_param, i)) * weight;
      }
      if (factor > 0) own.begin = either_or(Op::Max, own.begin, simplify((factor - 1 - rest) / factor));
      if (factor < 0) own.end = either_or(Op::Min, own.end, simplify((rest - factor) / -factor));
      isl::set& side = factor > 0 ? above : below;
      side = side.intersect(isl::pw_aff(bound).ge_set(number(loose.space(), 0)));
    }
    if (!own.begin || !own.end) throw internal_error("a loop of the schedule has no bound");
    whole = {either_or(Op::Min, whole.begin, own.begin), either_or(Op::Max, whole.end, own.end)};
    from_begin = from_begin.unite(above);
    up_to_end = up_to_end.unite(below);
  }
  const isl::set covered = simple_hull(from_begin).intersect(simple_hull(up_to_end));
  context = context.intersect(covered.bind(isl::multi_id(covered.space(), isl::id_list(isl::id(context.ctx(), name)))));
  return {simplify(whole.begin), simplify(whole.end)};
}

isl::set Parameters::at_values(isl::ctx context, const Bindings& bindings) const {
  isl::set fixed = all_params(context);
  const isl::space space = fixed.space();
  for (const auto& [name, expr] : values_) {
    if (const std::optional<int64_t> value = evaluate_integer(expr, bindings)) {
      fixed = fixed.intersect(parameter(space, name).eq_set(number(space, *value)));
    }
  }
  return fixed;
}

bool AffineReader::is_invariant(const Expr& expr) const {
  return !expr->has_load && !any_var(expr, [&](const Var& var) { return inner_.contains(var); });
}

std::optional<isl::pw_aff> AffineReader::value(const Expr& expr) const {
  if (expr->type != types::i32 || expr->has_load) return std::nullopt;
  if (expr->op == Op::Const) return number(space_, expr->value.integer());
  if (const auto found = std::ranges::find(iterators_, expr->var); found != iterators_.end()) {
    return coordinate(space_, static_cast<int>(found - iterators_.begin()));
  }
  if (std::optional<isl::pw_aff> result = operation(expr)) return result;
  if (!is_invariant(expr)) return std::nullopt;
  return parameter(space_, parameters_.name_for(expr));
}

std::optional<isl::pw_aff> AffineReader::operation(const Expr& expr) const {
  if (expr->args.empty() || expr->op == Op::Bitcast || is_library_call(expr->op)) return std::nullopt;
  if (expr->op == Op::Cast || expr->op == Op::Select) {
    if (!expr->args[0]->type.is_bool() || is_invariant(expr)) return std::nullopt;
    const std::optional<isl::set> holds = condition(expr->args[0]);
    const std::optional<isl::pw_aff> a = value(expr->op == Op::Cast ? 1 : expr->args[1]);
    const std::optional<isl::pw_aff> b = value(expr->op == Op::Cast ? 0 : expr->args[2]);
    if (!holds || !a || !b) return std::nullopt;
    return a->intersect_domain(*holds).union_add(b->subtract_domain(*holds));
  }
  const std::optional<isl::pw_aff> a = value(expr->args[0]);
  if (!a) return std::nullopt;
  if (expr->op == Op::Neg) return a->neg();
  if (expr->op == Op::Abs) return a->max(a->neg());
  if (expr->op == Op::BitNot) return a->neg().add_constant(-1);
  const std::optional<isl::pw_aff> b = value(expr->args.back());
  if (!b) return std::nullopt;
  const int64_t right = as_integer(simplify(expr->args.back())).value_or(0);
  const isl::pw_aff divisor = number(space_, std::abs(right));
  const bool is_shift = right > 0 && right < 31;
  switch (expr->op) {
    case Op::Add: return a->add(*b);
    case Op::Sub: return a->sub(*b);
    case Op::Min: return a->min(*b);
    case Op::Max: return a->max(*b);
    case Op::Mul:
      if (right != 0) return a->scale(right);
      if (const std::optional<int64_t> left = as_integer(simplify(expr->args[0]))) return b->scale(*left);
      break;
    case Op::Div:
      if (right > 0) return a->scale_down(right).floor();
      break;
    case Op::Mod:
      if (right > 0) return a->mod(right);
      break;
    case Op::DivTrunc:
      if (right != 0) return a->tdiv_q(divisor).scale(right > 0 ? 1 : -1);
      break;
    case Op::ModTrunc:
      if (right != 0) return a->tdiv_r(divisor);
      break;
    case Op::Shl:
      if (is_shift) return a->scale(int64_t{1} << right);
      break;
    case Op::Shr:
      if (is_shift) return a->scale_down(int64_t{1} << right).floor();
      break;
    case Op::BitAnd:
      if (right > 0 && std::has_single_bit(static_cast<uint64_t>(right + 1))) return a->mod(right + 1);
      break;
    default: break;
  }
  return std::nullopt;
}

std::optional<isl::set> AffineReader::condition(const Expr& expr) const {
  if (expr->has_load) return std::nullopt;
  if (const std::optional<isl::set> result = test(expr)) return coalesced(*result);
  if (!is_invariant(expr)) return std::nullopt;
  return parameter(space_, parameters_.name_for(cast(types::i32, expr))).gt_set(number(space_, 0));
}

std::optional<isl::set> AffineReader::test(const Expr& expr) const {
  if (expr->op == Op::Const) return is_constant(expr, 0) ? isl::set::empty(space_) : isl::set::universe(space_);
  if (expr->op == Op::Not || expr->op == Op::And || expr->op == Op::Or) {
    const std::optional<isl::set> a = condition(expr->args[0]);
    if (a && expr->op == Op::Not) return a->complement();
    const std::optional<isl::set> b = a ? condition(expr->args[1]) : std::nullopt;
    if (!b) return std::nullopt;
    return expr->op == Op::And ? a->intersect(*b) : a->unite(*b);
  }
  const std::optional<isl::pw_aff> a = is_comparison(expr->op) ? value(expr->args[0]) : std::nullopt;
  const std::optional<isl::pw_aff> b = a ? value(expr->args[1]) : std::nullopt;
  if (!b) return std::nullopt;
  switch (expr->op) {
    case Op::Eq: return a->eq_set(*b);
    case Op::Ne: return a->ne_set(*b);
    case Op::Lt: return a->lt_set(*b);
    case Op::Le: return a->le_set(*b);
    case Op::Gt: return a->gt_set(*b);
    default: return a->ge_set(*b);
  }
}

}  // namespace stepwell::poly
