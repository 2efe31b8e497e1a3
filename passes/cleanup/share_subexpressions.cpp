#include <algorithm>
#include <map>

#include "core/ir/traverse.h"
#include "passes/cleanup/cleanup_passes.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

/// A place in front of a statement: for each enclosing block, outermost first, which of its statements leads there.
struct Step {
  const Block* block;
  size_t index;
  /// Whether the block is the body of a serial loop.
  bool repeats;
};
using Place = std::vector<Step>;

/// The last place that comes before both.
void move_before(Place& place, const Place& other) {
  size_t depth = 0;
  const size_t shortest = std::min(place.size(), other.size());
  while (depth + 1 < shortest && place[depth].index == other[depth].index &&
         place[depth + 1].block == other[depth + 1].block) {
    ++depth;
  }
  place.resize(depth + 1);
  place[depth].index = std::min(place[depth].index, other[depth].index);
}

/// `x + 1` and `x*4` are shorter than any name for them would be.
bool is_worth_naming(const Expr& expr) {
  if (expr->op == Op::Load) return true;
  const bool adds_constant = (expr->op == Op::Add || expr->op == Op::Sub) && expr->args[1]->op == Op::Const;
  return expr->size > 3 || (expr->size == 3 && !adds_constant && expr->op != Op::Mul);
}

/// An access is seen to be dense, or to be the same in all lanes, only while these stay in it.
bool only_spreads(const Expr& expr) {
  return expr->op == Op::Ramp || expr->op == Op::AlignedRamp || expr->op == Op::Broadcast;
}

/// Shapes and launch sizes stay as they are: the host works them out, and later passes read them.
bool has_shareable_exprs(const Stmt& stmt) {
  const auto* loop = stmt.as<For>();
  return stmt.as<Let>() != nullptr || stmt.as<Store>() != nullptr || stmt.as<If>() != nullptr ||
         (loop != nullptr && !loop->on_gpu());
}

bool is_closed(const Stmt& stmt) {
  return stmt.as<Task>() != nullptr && stmt.as<Task>()->closure;
}

/// Shares within the host program, one GPU region or one closure, never across the border.
class Sharer {
 public:
  Sharer(PassContext& context, int& names_made) : context_(context), names_made_(names_made) {}

  Block run(const Block& body) {
    survey(body, false);
    for (size_t i = 0; i < candidates_.size(); ++i) {
      const Candidate& candidate = candidates_[i];
      if (candidate.uses > 1 || candidate.is_hoisted)
        due_[{candidate.home.back().block, candidate.home.back().index}].push_back(i);
    }
    return rewrite(body);
  }

 private:
  struct Candidate {
    Expr expr;
    Origin origin;
    Place home;
    int uses = 1;
    bool is_hoisted = false;
  };
  template <class Value>
  using ExprMap = std::unordered_map<Expr, Value, ExprHash, ExprEqual>;

  void survey(const Block& block, bool repeats) {
    here_.push_back({&block, 0, repeats});
    for (size_t i = 0; i < block.size(); ++i) {
      const Stmt& stmt = block[i];
      if (stmt.as<GpuRegion>() != nullptr || is_closed(stmt)) continue;
      here_.back().index = i;
      if (has_shareable_exprs(stmt)) for_each_expr(stmt, [&](const Expr& expr) { survey(expr, stmt.origin(), here_); });
      // Memory may change between statements, so what reads it is shared only within one.
      if (!reading_.empty()) reading_ = {};
      const size_t depth = here_.size() - (stmt.as<Let>() != nullptr ? 1 : 0);
      for_each_declared_var(stmt, [&](const Var& var) { depth_of_[var] = depth; });
      const auto* loop = stmt.as<For>();
      for_each_body(stmt, [&](const Block& body) { survey(body, loop != nullptr && !loop->on_gpu()); });
    }
    here_.pop_back();
  }

  /// Does not look inside an expression that it has seen, so only the largest repeated ones count twice.
  void survey(const Expr& expr, const Origin& origin, const Place& place) {
    if (only_spreads(expr)) {
      for (const Expr& arg : expr->args) survey(arg, origin, place);
      return;
    }
    if (!is_worth_naming(expr)) return;
    const Place home = expr->has_load ? place : outside_loops(expr, place);
    ExprMap<size_t>& seen = expr->has_load ? reading_ : pure_;
    if (const auto found = seen.find(expr); found != seen.end()) {
      ++candidates_[found->second].uses;
      return move_before(candidates_[found->second].home, home);
    }
    for (const Expr& arg : expr->args) survey(arg, origin, home);
    seen.emplace(expr, candidates_.size());
    candidates_.push_back({expr, origin, home, 1, home.size() < place.size()});
  }

  /// In front of the outermost serial loop that the expression does not depend on.
  Place outside_loops(const Expr& expr, Place place) const {
    if (std::ranges::none_of(place, &Step::repeats)) return place;
    size_t deepest = 0;
    for_each_node(expr, [&](const Expr& node) {
      const auto found = node->op == Op::Var ? depth_of_.find(node->var) : depth_of_.end();
      if (found != depth_of_.end()) deepest = std::max(deepest, found->second);
    });
    for (size_t depth = deepest + 1; depth < place.size(); ++depth) {
      if (place[depth].repeats) place.resize(depth);
    }
    return place;
  }

  Expr with_names(const Expr& expr) const {
    if (!is_worth_naming(expr) && !only_spreads(expr)) return expr;
    const auto found = names_.find(expr);
    return found != names_.end() ? found->second : map_args(expr, [&](const Expr& arg) { return with_names(arg); });
  }

  Stmt name(const Candidate& candidate) {
    const Let let{Var(fmt::format("t{}", names_made_++), candidate.expr->type),
                  map_args(candidate.expr, [&](const Expr& arg) { return with_names(arg); })};
    names_[candidate.expr] = let.var;
    Stmt stmt(context_.derive(candidate.origin), let);
    const std::string reason = candidate.uses == 1
                                   ? "does not change in the loop it was in, so it is computed before it"
                                   : fmt::format("is needed {} times, so it is computed once", candidate.uses);
    context_.note({stmt.origin()}, fmt::format("{} = {} {}", let.var.name(), brief(let.value), reason));
    return stmt;
  }

  Block rewrite(const Block& block) {
    Block out;
    std::vector<Expr> named_here;
    for (size_t i = 0; i < block.size(); ++i) {
      const Stmt& stmt = block[i];
      if (stmt.as<GpuRegion>() != nullptr || is_closed(stmt)) {
        out.push_back(map_bodies(stmt, [&](const Block& body) { return Sharer(context_, names_made_).run(body); }));
        continue;
      }
      std::vector<Expr> reads;
      if (const auto due = due_.find({&block, i}); due != due_.end()) {
        for (const size_t index : due->second) {
          out.push_back(name(candidates_[index]));
          (candidates_[index].expr->has_load ? reads : named_here).push_back(candidates_[index].expr);
        }
      }
      const Stmt renamed =
          has_shareable_exprs(stmt) ? map_exprs(stmt, [&](const Expr& expr) { return with_names(expr); }) : stmt;
      for (const Expr& read : reads) names_.erase(read);
      // Places refer to the original's bodies, of which `renamed` holds only copies.
      std::vector<Block> bodies;
      for_each_body(stmt, [&](const Block& body) { bodies.push_back(rewrite(body)); });
      // A fork holds only tasks, so what they share is named in front of it.
      if (stmt.as<Fork>() != nullptr) {
        std::ranges::copy_if(bodies[0], std::back_inserter(out),
                             [](const Stmt& own) { return own.as<Let>() != nullptr; });
        std::erase_if(bodies[0], [](const Stmt& own) { return own.as<Let>() != nullptr; });
      }
      size_t next = 0;
      out.push_back(map_bodies(renamed, [&](const Block&) { return std::move(bodies[next++]); }));
    }
    for (const Expr& expr : named_here) names_.erase(expr);
    return out;
  }

  PassContext& context_;
  int& names_made_;
  Place here_;
  /// The depth of the block in which a variable has its value; absent for those from outside.
  std::unordered_map<Var, size_t> depth_of_;
  /// Operands come before the expressions that use them.
  std::vector<Candidate> candidates_;
  ExprMap<size_t> pure_;
  ExprMap<size_t> reading_;
  std::map<std::pair<const Block*, size_t>, std::vector<size_t>> due_;
  ExprMap<Var> names_;
};

}  // namespace

Program share_subexpressions(const Program& program, PassContext& context) {
  int names_made = 0;
  return program.with_body(Sharer(context, names_made).run(program.body));
}

}  // namespace stepwell
