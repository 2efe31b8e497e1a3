#include "core/codegen/size_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"

namespace stepwell::codegen {
namespace {

constexpr ConstantRange checked_range = {-limits::largest_index, limits::largest_index};
/// A size that was rounded up to whole tiles may lie this far past the limit.
constexpr int64_t rounding_room = int64_t{1} << 25;
/// A kernel's let is written out in each check that uses it, so a chain of them could double at every step.
constexpr int longest_written_out = 200;

ConstantRange all_values(Type type) {
  return type == types::i32 ? ConstantRange{INT32_MIN, INT32_MAX} : ConstantRange::of(type);
}

bool is_sum_or_product(const Expr& expr) {
  return expr->type == types::i32 && (expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Mul);
}

bool is_narrowing(const Expr& expr) {
  return expr->op == Op::Cast && expr->args[0]->type.is_integer();
}

Expr exact_value(const Expr& size) {
  const auto wide = [](const Expr& part) {
    return part->op == Op::Const ? constant(types::i64, part->value.integer()) : cast(types::i64, part);
  };
  if (is_sum_or_product(size)) return binary(size->op, wide(size->args[0]), wide(size->args[1]));
  if (size->op == Op::Neg) return unary(Op::Neg, wide(size->args[0]));
  return is_narrowing(size) ? size->args[0] : size;
}

void for_each_size(const Stmt& stmt, FunctionRef<void(const Expr&)> action) {
  if (stmt.as<For>() != nullptr || stmt.as<Allocate>() != nullptr) for_each_expr(stmt, action);
  if (const auto* require = stmt.as<Require>()) action(require->condition);
  if (const auto* launch = stmt.as<Launch>()) {
    std::ranges::for_each(launch->grid, action);
    std::ranges::for_each(launch->block, action);
    action(launch->shared_bytes);
    if (launch->pool_bytes) action(launch->pool_bytes);
  }
}

/// The variables that some size depends on. The others are data, such as a seed, and may have any value.
std::unordered_set<Var> find_sizing_vars(const Program& program) {
  std::vector<Stmt> statements;
  const auto collect = [&](const Stmt& stmt) { statements.push_back(stmt); };
  for_each_stmt(program.body, collect);
  for (const Kernel& kernel : program.kernels) for_each_stmt(kernel.body, collect);

  std::unordered_set<Var> vars;
  const auto add_vars = [&](const Expr& expr) {
    for_each_node(expr, [&](const Expr& node) {
      if (node->op == Op::Var) vars.insert(node->var);
    });
  };
  for (const Stmt& stmt : std::views::reverse(statements)) {
    for_each_size(stmt, add_vars);
    if (const auto* let = stmt.as<Let>(); let != nullptr && vars.contains(let->var)) add_vars(let->value);
    const auto* launch = stmt.as<Launch>();
    for (size_t i = 0; launch != nullptr && i < launch->scalars.size(); ++i) {
      if (vars.contains(program.find_kernel(launch->kernel)->scalars[i])) add_vars(launch->scalars[i]);
    }
  }
  return vars;
}

class Finder {
 public:
  explicit Finder(const Program& program) : program_(program), sizing_(find_sizing_vars(program)) {
    for (const Param& param : program.params) fixed_[param.var] = all_values(param.var.type());
  }

  SizeChecks find() {
    SizeChecks checks;
    for (const Argument& argument : program_.arguments) {
      for (const Expr& extent : argument.extents) limit(extent);
    }
    checks.of_arguments = std::exchange(found_, {});
    learn_from_arguments();
    visit_host(program_.body, checks);
    return checks;
  }

 private:
  /// The launcher has refused negative extents by now, and arrays with too many elements.
  void learn_from_arguments() {
    for (const Argument& argument : program_.arguments) checked_.insert(product(argument.extents));
    const Prover prover(program_);
    for (const Param& param : program_.params) {
      if (checked_.erase(param.var) > 0)
        fixed_[param.var] = {std::max(prover.range(param.var).low, checked_range.low), checked_range.high};
    }
  }

  void visit_host(const Block& block, SizeChecks& checks) {
    in_scope([&] {
      for (const Stmt& stmt : block) {
        if (const auto* let = stmt.as<Let>()) {
          const ConstantRange range = sizing_.contains(let->var) ? secure(let->value) : all_values(let->var.type());
          if (is_fixed(let->value)) fixed_[let->var] = range;
        }
        for_each_size(stmt, [&](const Expr& size) { limit(size); });
        if (const auto* launch = stmt.as<Launch>()) visit_launch(*launch);
        if (!found_.empty()) checks.before[stmt.identity()] = std::exchange(found_, {});
        for_each_body(stmt, [&](const Block& body) { visit_host(body, checks); });
      }
    });
  }

  void visit_launch(const Launch& launch) {
    const Kernel& kernel = *program_.find_kernel(launch.kernel);
    Substitution on_host;
    for (size_t i = 0; i < launch.scalars.size(); ++i) on_host[kernel.scalars[i]] = launch.scalars[i];
    visit_kernel(kernel.body, on_host);
  }

  /// `on_host` has the kernel's variables in the host's terms.
  void visit_kernel(const Block& block, Substitution& on_host) {
    for (const Stmt& stmt : block) {
      if (const auto* let = stmt.as<Let>()) {
        const Expr value = substitute(let->value, on_host);
        if (sizing_.contains(let->var)) secure(value);
        on_host[let->var] = value->size <= longest_written_out && is_fixed(value) ? value : Expr(let->var.twin());
      }
      for_each_size(stmt, [&](const Expr& size) { limit(substitute(size, on_host)); });
      const auto* branch = stmt.as<If>();
      const Expr condition = branch != nullptr ? substitute(branch->condition, on_host) : Expr();
      if (condition && is_fixed(condition)) {
        visit_guarded(condition, branch->then_body, on_host);
        visit_guarded(negate(condition), branch->else_body, on_host);
      } else {
        for_each_body(stmt, [&](const Block& body) { visit_kernel(body, on_host); });
      }
    }
  }

  void visit_guarded(const Expr& condition, const Block& body, Substitution& on_host) {
    const Expr outside = std::exchange(guard_, both(guard_, condition));
    in_scope([&] { visit_kernel(body, on_host); });
    guard_ = outside;
  }

  /// What `visit` checks counts only until it returns.
  void in_scope(FunctionRef<void()> visit) {
    const size_t mark = order_.size();
    visit();
    for (; order_.size() > mark; order_.pop_back()) checked_.erase(order_.back());
  }

  /// Whether the params alone decide it.
  [[nodiscard]] bool is_fixed(const Expr& expr) const {
    if (expr->op == Op::Var) return fixed_.contains(expr->var);
    if (expr->has_load || expr->type.is_vector() || expr->op == Op::BlockIndex || expr->op == Op::ThreadIndex)
      return false;
    return std::ranges::all_of(expr->args, [&](const Expr& arg) { return is_fixed(arg); });
  }

  /// Sees to it that no fixed part of it overflows. Returns its range after that.
  ConstantRange secure(const Expr& expr) {
    if (expr->op == Op::Const) return ConstantRange::of(expr);
    if (checked_.contains(expr)) return checked_range;
    const bool is_known = is_fixed(expr);
    if (expr->op == Op::Var && is_known) return fixed_.at(expr->var);

    // Below the limit there is room to add an offset, or an index within a tile.
    const bool needs_room =
        is_sum_or_product(expr) && (!is_known || (expr->op != Op::Mul && as_integer(expr->args[1])));
    std::vector<ConstantRange> operands;
    for (const Expr& arg : expr->args) operands.push_back(needs_room ? limit(arg) : secure(arg));
    if (!is_known || expr->type != types::i32) return all_values(expr->type.element());

    const ConstantRange range =
        is_narrowing(expr) ? operands[0]
        : expr->op == Op::Select
            ? ConstantRange{std::min(operands[1].low, operands[2].low), std::max(operands[1].high, operands[2].high)}
            : result_range(expr->op, types::i64, operands[0], operands.back());
    if (range.fits(types::i32)) return range;
    return exact_value(expr).same_as(expr) ? all_values(types::i32) : check(expr);
  }

  /// As `secure`, and keeps a fixed i32 within the limit.
  ConstantRange limit(const Expr& expr) {
    const ConstantRange range = secure(expr);
    const bool is_within = range.within(checked_range.low - rounding_room, checked_range.high + rounding_room);
    return is_within || expr->type != types::i32 || expr->op == Op::Const || !is_fixed(expr) ? range : check(expr);
  }

  ConstantRange check(const Expr& size) {
    found_.push_back({size, exact_value(size), guard_});
    checked_.insert(order_.emplace_back(size));
    return checked_range;
  }

  const Program& program_;
  std::unordered_set<Var> sizing_;
  /// The params, and the host's lets that follow from them.
  std::unordered_map<Var, ConstantRange> fixed_;
  std::unordered_set<Expr, ExprHash, ExprEqual> checked_;
  std::vector<Expr> order_;
  /// For the statement in hand.
  std::vector<SizeCheck> found_;
  Expr guard_;
};

void add_requirements(const std::vector<SizeCheck>& checks, const Origin& origin, Block& out) {
  for (const auto& [size, exact, guard] : checks) {
    const Expr value = exact->type == types::u64 ? exact : cast(types::i64, exact);
    Expr fits = less_equal(value, constant(value->type, checked_range.high));
    if (value->type.is_signed()) fits = both(less_equal(constant(value->type, checked_range.low), value), fits);
    const Stmt require(origin,
                       Require{fits, fmt::format("{{}} is past the limit of {}", limits::largest_index), {size}});
    out.push_back(guard ? Stmt(origin, If{guard, {require}}) : require);
  }
}

Block with_requirements(const Block& block, const SizeChecks& checks) {
  Block out;
  for (const Stmt& stmt : block) {
    if (const auto found = checks.before.find(stmt.identity()); found != checks.before.end())
      add_requirements(found->second, stmt.origin(), out);
    out.push_back(map_bodies(stmt, [&](const Block& body) { return with_requirements(body, checks); }));
  }
  return out;
}

Block argument_requirements(const Program& program) {
  Block out;
  std::unordered_set<Expr, ExprHash, ExprEqual> known;
  for (const Argument& argument : program.arguments) {
    const auto require = [&](const Expr& condition, const std::string& complaint) {
      const Expr simple = simplify(condition);
      if (!is_constant(simple, 1) && known.insert(simple).second)
        out.emplace_back(argument.origin, Require{simple, argument.buffer.name() + complaint});
    };
    Expr elements;  // In floating point, which cannot overflow.
    for (const Expr& extent : argument.extents) {
      require(less_equal(0, extent), " cannot have a negative extent");
      elements = elements ? elements * cast(types::f64, extent) : cast(types::f64, extent);
    }
    if (argument.extents.size() < 2) continue;
    require(less_equal(elements, constant(types::f64, limits::buffer_elements)),
            fmt::format(" would have more than {} elements", limits::buffer_elements));
  }
  return out;
}

}  // namespace

Program with_size_checks(const Program& program) {
  const SizeChecks checks = find_size_checks(program);
  Block body;
  if (!program.arguments.empty()) add_requirements(checks.of_arguments, program.arguments.front().origin, body);
  append(body, argument_requirements(program));
  append(body, with_requirements(program.body, checks));
  return program.with_body(body);
}

SizeChecks find_size_checks(const Program& program) {
  return Finder(program).find();
}

Expr product(const std::vector<Expr>& extents) {
  Expr result = 1;
  for (const Expr& extent : extents) result = result * extent;
  return simplify(result);
}

}  // namespace stepwell::codegen
