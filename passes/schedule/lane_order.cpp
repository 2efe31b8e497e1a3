#include "passes/schedule/lane_order.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"
#include "passes/statements.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

/// A chain of lets could double in length at every step.
constexpr int longest_written_out = 200;
/// For one loop. Past it, the answer is that two accesses may meet.
constexpr int most_questions = 20'000;

struct LaneAccess {
  Stmt stmt;
  /// As written, and with its lets and params replaced by their values.
  Expr element;
  std::vector<Expr> indices;
  bool is_write = false;
  bool is_atomic = false;
  /// Whether every iteration makes it.
  bool is_certain = false;
  /// The outermost loop around it, within the vectorized one.
  const For* inner_loop = nullptr;
};

enum class Meeting { Never, Maybe, Always };

class LaneOrder {
 public:
  LaneOrder(const For& loop, int lanes, Prover& prover, const Substitution& values)
      : loop_(loop), lanes_(lanes), prover_(prover), values_(values), written_(buffers_written_in(loop.body)) {
    collect(loop.body, true, nullptr);
  }

  /// Null if the order is safe. `lanes_are_known` says that the loop does have that many iterations.
  std::optional<Remark> check(const Stmt& stmt, bool lanes_are_known) {
    std::optional<Remark> doubt;
    for (const LaneAccess& ahead : accesses_) {
      for (const LaneAccess& behind : accesses_) {
        if (!may_overtake(ahead, behind)) continue;
        for (int distance = 1; distance < lanes_; ++distance) {
          const Meeting meeting = meet(ahead, behind, distance);
          if (meeting == Meeting::Always && lanes_are_known && ahead.is_certain && behind.is_certain)
            throw dependence(ahead, behind, distance);
          if (meeting != Meeting::Never && !doubt) doubt = warning(stmt, ahead, behind);
          if (questions_ > most_questions) return doubt;
        }
      }
    }
    return doubt;
  }

 private:
  void collect(const Block& block, bool is_certain, const For* inner_loop) {
    for (const Stmt& stmt : block) {
      const auto add = [&](const Expr& element, bool is_write, bool is_atomic) {
        if (!written_.contains(element->buffer)) return;
        LaneAccess& access =
            accesses_.emplace_back(LaneAccess{stmt, element, {}, is_write, is_atomic, is_certain, inner_loop});
        for (const Expr& index : element->args) access.indices.push_back(substitute(index, values_));
      };
      for_each_expr(stmt, [&](const Expr& expr) {
        if (stmt.as<Prefetch>() == nullptr) for_each_load(expr, [&](const Expr& read) { add(read, false, false); });
      });
      if (const auto* store = stmt.as<Store>())
        add(load(store->buffer, store->indices), true, store->atomic.has_value());
      if (const auto* allocate = stmt.as<Allocate>()) written_.erase(allocate->buffer);  // Each lane has its own.
      if (const auto* let = stmt.as<Let>(); let != nullptr && !values_.contains(let->var)) vary(let->var);
      const auto* loop = stmt.as<For>();
      if (loop != nullptr) prover_.declare(vary(loop->var), loop_range(*loop));
      const auto* branch = stmt.as<If>();
      for_each_body(stmt, [&](const Block& body) {
        const bool runs = stmt.as<Produce>() != nullptr ||
                          (branch != nullptr && &body == &branch->then_body && always_holds(branch->condition));
        collect(body, is_certain && runs, inner_loop != nullptr ? inner_loop : loop);
      });
    }
  }

  /// The name that the variable has in the later of two iterations.
  Var vary(const Var& var) {
    const Var later = var.twin();
    in_later_[var] = later;
    return later;
  }

  [[nodiscard]] Range loop_range(const For& loop) const {
    const ConstantRange all = prover_.range(loop.var);
    if (!all.within(-limits::largest_index, limits::largest_index)) return {INT32_MIN, INT32_MAX};
    return {static_cast<int>(all.low), static_cast<int>(all.high + 1)};
  }

  [[nodiscard]] bool always_holds(const Expr& condition) const {
    return is_constant(simplify(substitute(condition, values_), prover_), 1);
  }

  /// Whether, as vectors, `ahead` of a later iteration comes before `behind` of an earlier one, and that could matter.
  static bool may_overtake(const LaneAccess& ahead, const LaneAccess& behind) {
    if (ahead.element->buffer != behind.element->buffer || (!ahead.is_write && !behind.is_write)) return false;
    if (ahead.is_atomic && behind.is_atomic) return false;
    return &ahead < &behind || (ahead.inner_loop != nullptr && ahead.inner_loop == behind.inner_loop);
  }

  Meeting meet(const LaneAccess& ahead, const LaneAccess& behind, int distance) {
    if (++questions_ > most_questions || ahead.indices.size() != behind.indices.size()) return Meeting::Maybe;
    in_later_[loop_.var] = loop_.var + distance;
    Meeting meeting = Meeting::Always;
    for (size_t d = 0; d < ahead.indices.size(); ++d) {
      if (ahead.indices[d]->type.is_vector() || behind.indices[d]->type.is_vector()) return Meeting::Maybe;
      const Expr gap = simplify(substitute(ahead.indices[d], in_later_) - behind.indices[d]);
      if (prover_.less_equal(1, gap) || prover_.less_equal(gap, -1) || skips_zero(gap)) return Meeting::Never;
      if (!is_constant(gap, 0)) meeting = Meeting::Maybe;
    }
    return meeting;
  }

  /// As `k*8 - j*8 + 3` does, where lanes walk down columns.
  static bool skips_zero(const Expr& gap) {
    const Linear form(gap);
    int64_t step = 0;
    for (const auto& term : form.terms) step = std::gcd(step, term.coefficient);
    return step != 0 && form.constant % step != 0;
  }

  static std::string verb(const LaneAccess& access) { return access.is_write ? "writes" : "reads"; }

  [[nodiscard]] Error dependence(const LaneAccess& ahead, const LaneAccess& behind, int distance) const {
    const std::string& name = loop_.var.name();
    return refusal(ahead.stmt.where(),
                   "{0} cannot be vectorized: iteration {0} + {1} {2} {3}, which iteration {0} {4} as {5}", name,
                   distance, verb(ahead), brief(ahead.element), verb(behind), brief(behind.element))
        .note("as lanes of a vector, the later iteration would get there first")
        .help("leave the loop serial");
  }

  [[nodiscard]] Remark warning(const Stmt& stmt, const LaneAccess& ahead, const LaneAccess& behind) const {
    return {Severity::Warning,
            fmt::format("{} is marked vectorized, but one iteration {} {}, which may be the element that an earlier "
                        "one {} as {}; if it is, vectorize changes the result",
                        loop_.var.name(), verb(ahead), brief(ahead.element), verb(behind), brief(behind.element)),
            stmt.where(),
            {stmt.origin()}};
  }

  const For& loop_;
  int lanes_;
  Prover& prover_;
  const Substitution& values_;
  std::unordered_set<Buffer> written_;
  /// In the order in which one iteration makes them.
  std::vector<LaneAccess> accesses_;
  Substitution in_later_;
  int questions_ = 0;
};

}  // namespace

std::vector<Remark> check_lane_order(const Program& program) {
  std::vector<Remark> warnings;
  if (!holds_loop(program.body, LoopKind::Vectorized)) return warnings;
  Prover prover(program);
  Substitution values;
  for (const Param& param : program.params) values[param.var] = constant(param.value);
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>()) {
      const Expr value = substitute(let->value, values);
      if (!value->has_load && value->size <= longest_written_out) values[let->var] = value;
    }
    if (const auto* loop = stmt.as<For>())
      prover.declare(loop->var, {substitute(loop->range.begin, values), substitute(loop->range.end, values)});
  });
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    const For* loop = as_loop(stmt, LoopKind::Vectorized);
    if (loop == nullptr) return;
    const std::optional<int64_t> most = prover.maximum(simplify(substitute(extent_of(loop->range), values)));
    if (most > Type::most_lanes) return;  // It stays a loop.
    LaneOrder order(*loop, static_cast<int>(most.value_or(Type::most_lanes)), prover, values);
    if (std::optional<Remark> warning = order.check(stmt, most.has_value())) warnings.push_back(std::move(*warning));
  });
  return warnings;
}

}  // namespace stepwell
