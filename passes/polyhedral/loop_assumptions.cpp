// A kernel cannot refuse a run. So what a loop assumes of its counters is asked of the sizes, before anything runs.

#include "passes/polyhedral/loop_assumptions.h"

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/polyhedral/model/affine.h"
#include "passes/polyhedral/model/model.h"

namespace stepwell::poly {
namespace {

constexpr int largest_inlined_let = 200;

class Settler {
 public:
  Settler(const Isl& isl, CFunction& function) : isl_(isl), function_(function) {}

  void run() { visit(function_.program.body, {isl::set::universe(tuple_space(isl_.context(), "", {}))}); }

  Block requirements;

 private:
  /// The iterations in which a statement runs.
  struct Around {
    isl::set domain;
    std::vector<Var> iterators;
    /// False if data may leave some of them out.
    bool is_exact = true;
  };

  [[nodiscard]] AffineReader reader(const Around& around) {
    return {parameters_, inner_, around.domain.space(), around.iterators};
  }

  [[nodiscard]] Expr resolved(const Expr& expr) const { return substitute(expr, lets_); }

  [[nodiscard]] bool is_assuming(const Stmt& stmt) const {
    return std::ranges::count(function_.assumptions, stmt.origin(), &LoopAssumption::loop) > 0;
  }

  void visit(const Block& block, const Around& around) {
    for (const Stmt& stmt : block) {
      if (const auto* let = stmt.as<Let>()) {
        const Expr value = resolved(let->value);
        inner_.insert(let->var);
        if (!value->has_load && value->size <= largest_inlined_let) lets_[let->var] = value;
      }
      if (!any_stmt({stmt}, [&](const Stmt& part) { return is_assuming(part); })) continue;
      for (auto own = function_.assumptions.begin(); own != function_.assumptions.end();) {
        own = own->loop == stmt.origin() && settle(*own, around) ? function_.assumptions.erase(own) : own + 1;
      }
      if (const auto* loop = stmt.as<For>()) visit(loop->body, inside(*loop, around));
      if (const auto* branch = stmt.as<If>()) {
        visit(branch->then_body, where(branch->condition, around));
        visit(branch->else_body, where(unary(Op::Not, branch->condition), around));
      }
    }
  }

  Around where(const Expr& condition, Around around) {
    const std::optional<isl::set> holds = reader(around).condition(resolved(condition));
    if (holds) around.domain = coalesced(around.domain.intersect(*holds));
    around.is_exact &= holds.has_value();
    return around;
  }

  Around inside(const For& loop, Around around) {
    inner_.insert(loop.var);
    around.iterators.push_back(loop.var);
    around.domain = isl::manage(isl_set_add_dims(around.domain.release(), isl_dim_set, 1));
    return where(less(loop.var, loop.range.end), where(less_equal(loop.range.begin, loop.var), around));
  }

  bool settle(const LoopAssumption& assumption, const Around& around) {
    const Expr condition = resolved(assumption.condition);
    const std::optional<isl::set> holds = reader(around).condition(condition);
    if (!holds) return false;
    const isl::set failures = around.domain.subtract(*holds);
    if (failures.is_empty()) return true;
    if (!around.is_exact && !reader(around).is_invariant(condition)) return false;
    const Expr needed = simplify(parameters_.to_condition(failures.params().complement(), all_params(isl_.context())));
    const auto is_same = [&](const Stmt& other) { return equal(other.as<Require>()->condition, needed); };
    if (std::ranges::none_of(requirements, is_same)) {
      requirements.emplace_back(source_origin(assumption.loop->source),
                                Require{needed, "at these sizes this cannot be a counted loop: " + assumption.failure});
    }
    return true;
  }

  const Isl& isl_;
  CFunction& function_;
  Parameters parameters_;
  std::unordered_set<Var> inner_;
  Substitution lets_;
};

}  // namespace

void settle_assumptions(const Isl& isl, CFunction& function, const Cancellation& cancellation) {
  if (function.assumptions.empty()) return;
  Settler settler(isl, function);
  // What is left when the budget runs out gets its warning.
  try {
    static_cast<void>(isl.within(pass_budget, cancellation, [&] { settler.run(); }));
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Budget) throw;
  }
  Block& body = function.program.body;
  const auto after_others = std::ranges::find(body, nullptr, [](const Stmt& stmt) { return stmt.as<Require>(); });
  body.insert(after_others, settler.requirements.begin(), settler.requirements.end());
  std::set<Origin> warned;
  for (const LoopAssumption& assumption : std::exchange(function.assumptions, {})) {
    if (!warned.insert(assumption.loop).second) continue;
    function.remarks.push_back(
        {Severity::Warning,
         fmt::format("this loop is counted wrongly if {}, which cannot be checked before it runs", assumption.failure),
         assumption.loop->source,
         {assumption.loop}});
  }
}

}  // namespace stepwell::poly
