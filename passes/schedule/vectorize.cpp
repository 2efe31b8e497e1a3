#include <algorithm>
#include <unordered_set>

#include "core/analysis/simplify.h"
#include "core/analysis/vector_index.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"
#include "passes/schedule/schedule_passes.h"
#include "passes/statements.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

bool has_vectors(const Expr& expr) {
  return expr->type.is_vector() || std::ranges::any_of(expr->args, has_vectors);
}

/// A scalar test that a vector condition holds in every lane; null if that would need a lane of a variable or a load.
Expr in_all_lanes(const Expr& condition) {
  if (condition->has_load || uses_vector_var(condition)) return {};
  const Exprs args = condition->args;
  if (condition->op == Op::And) return both(in_all_lanes(args[0]), in_all_lanes(args[1]));
  const auto lane = [&](int i) { return lane_of(condition, i); };
  const int last = condition->type.lanes - 1;
  if (condition->op >= Op::Lt && condition->op <= Op::Ge && args[0]->type.element() == types::i32) {
    // Two ramps are furthest from being in order at one end.
    const Expr excess = simplify(condition->op <= Op::Le ? args[0] - args[1] : args[1] - args[0]);
    if (excess->op == Op::Ramp && as_integer(excess->args[1])) return lane(as_integer(excess->args[1]) > 0 ? last : 0);
  }
  Expr all;
  for (int i = 0; i <= last; ++i) all = both(all, lane(i));
  return all;
}

/// Rewrites one loop's body so that each statement does the work of all iterations at once.
class Widener {
 public:
  Widener(const Stmt& loop, int lanes, PassContext& context)
      : loop_(loop), lane_(loop.as<For>()->var), lanes_(lanes), context_(context) {
    vectors_[lane_] = ramp(0, 1, lanes);
  }

  /// `body` has the loop's variable run from 0.
  Block run(const Block& body) {
    const std::optional<Block> wide = widen(body);
    return wide ? *wide : Block{lane_by_lane(body)};
  }

  /// The statements that run one lane at a time, for good and in the tail only.
  std::vector<Origin> scalar_parts;
  std::vector<Origin> tails;

 private:
  [[nodiscard]] bool varies(const Expr& expr) const {
    if (expr->op == Op::Var) return vectors_.contains(expr->var);
    return (expr->op == Op::Load && interleaved_.contains(expr->buffer)) ||
           std::ranges::any_of(expr->args, [&](const Expr& arg) { return varies(arg); });
  }

  [[nodiscard]] Expr widen(const Expr& expr) const {
    if (!varies(expr)) return broadcast(expr, lanes_);
    if (expr->op == Op::Var) return vectors_.at(expr->var);
    if (expr->op == Op::Load) return load(expr->buffer, {index_of(expr->buffer, expr->args[0])});
    return map_args(expr, [&](const Expr& arg) { return widen(arg); });
  }

  [[nodiscard]] Expr index_of(const Buffer& buffer, const Expr& index) const {
    return simplify(widen(interleaved_.contains(buffer) ? index * lanes_ + lane_ : index));
  }

  /// Nothing if some statement has to run lane by lane, and needs a value that exists only as a vector.
  std::optional<Block> widen(const Block& block) {
    const size_t outer_lets = scalar_lets_.size();
    std::optional<Block> out = Block();
    for (const Stmt& stmt : block) {
      if (add_wide(stmt, *out)) continue;
      if (stmt.as<Let>() != nullptr || stmt.as<Allocate>() != nullptr || needs_vector_data(stmt)) {
        out.reset();
        break;
      }
      out->push_back(lane_by_lane({stmt}));
    }
    scalar_lets_.erase(scalar_lets_.begin() + outer_lets, scalar_lets_.end());
    return out;
  }

  bool add_wide(const Stmt& stmt, Block& out) {
    bool is_varying = false;
    bool is_vector_already = false;
    for_each_expr(stmt, [&](const Expr& expr) {
      is_varying |= varies(expr);
      is_vector_already |= has_vectors(expr);
    });
    const auto* store = stmt.as<Store>();
    is_varying |= store != nullptr && (store->atomic || interleaved_.contains(store->buffer));
    if (is_varying && is_vector_already) return false;
    if (!is_varying) return add_uniform(stmt, out);
    if (const auto* let = stmt.as<Let>()) return add_let(stmt, *let, out);
    if (const auto* branch = stmt.as<If>()) return add_branch(stmt, *branch, out);
    if (store == nullptr) return false;
    out.push_back(stmt.rewritten(Store{
        store->buffer, {index_of(store->buffer, store->indices[0])}, simplify(widen(store->value)), store->atomic}));
    return true;
  }

  bool add_uniform(const Stmt& stmt, Block& out) {
    if (const auto* allocate = stmt.as<Allocate>()) {
      // Each iteration had its own copy. With the copies side by side, an access by all lanes is dense.
      interleaved_.insert(allocate->buffer);
      Allocate wide = *allocate;
      wide.shape = {{0, simplify(allocate->shape[0].end * lanes_)}};
      out.push_back(stmt.rewritten(std::move(wide)));
      return true;
    }
    bool widened = true;
    const Stmt wide = map_bodies(stmt, [&](const Block& body) {
      const std::optional<Block> result = widen(body);
      widened &= result.has_value();
      return result.value_or(body);
    });
    if (widened) out.push_back(wide);
    return widened;
  }

  bool add_let(const Stmt& stmt, const Let& let, Block& out) {
    const Expr value = simplify(widen(let.value));
    // A ramp stays in sight, with only its base named, so that the accesses made from it are seen to be dense.
    const bool is_ramp = value->op == Op::Ramp && !value->args[1]->has_load;
    const Expr named = is_ramp ? value->args[0] : value;
    const Var var(let.var.name(), named->type);
    out.push_back(stmt.rewritten(Let{var, named}));
    vectors_[let.var] = is_ramp ? ramp(var, value->args[1], lanes_) : var;
    if (let.value->has_load || needs_vector_data(stmt)) {
      vector_data_.insert(let.var);
    } else {
      scalar_lets_.push_back(stmt);
    }
    return true;
  }

  /// A guard that almost always holds, as at the tail of a split, is tested once for the whole vector.
  bool add_branch(const Stmt& stmt, const If& branch, Block& out) {
    const Expr all = needs_vector_data(stmt) ? Expr() : in_all_lanes(simplify(widen(branch.condition)));
    const std::optional<Block> wide = all ? widen(branch.then_body) : std::nullopt;
    if (!wide) return false;
    const Stmt tail = lane_by_lane({stmt});
    scalar_parts.pop_back();
    out.emplace_back(tails.emplace_back(context_.derive(stmt.origin())), If{simplify(all), *wide, {tail}});
    return true;
  }

  [[nodiscard]] bool needs_vector_data(const Stmt& stmt) const {
    return any_expr({stmt}, [&](const Expr& expr) {
      return any_var(expr, [&](const Var& var) { return vector_data_.contains(var); });
    });
  }

  Stmt lane_by_lane(const Block& statements) {
    std::unordered_set<Buffer> outer = interleaved_;
    for_each_stmt(statements, [&](const Stmt& stmt) {
      if (const auto* allocate = stmt.as<Allocate>()) outer.erase(allocate->buffer);
    });
    Block body = scalar_lets_;
    append(body, map_indices(statements, [&](const Buffer& buffer, const Expr& index) {
             return outer.contains(buffer) ? simplify(scaled_index(index, lanes_, lane_)) : index;
           }));
    scalar_parts.push_back(statements.front().origin());
    return clone({loop_.rewritten(For{lane_, {0, lanes_}, LoopKind::Serial, 0, std::move(body)})}).front();
  }

  const Stmt& loop_;
  Var lane_;
  int lanes_;
  PassContext& context_;
  /// What stands for each variable that differs from lane to lane.
  Substitution vectors_;
  /// Of those, the lets in scope that scalar code can work out again, and the ones read from memory, which it cannot.
  Block scalar_lets_;
  std::unordered_set<Var> vector_data_;
  std::unordered_set<Buffer> interleaved_;
};

void check_flat(const Block& body) {
  for_each_stmt(body, [](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    bool is_flat = allocate == nullptr || (allocate->shape.size() == 1 && is_constant(allocate->shape[0].begin, 0));
    is_flat &= stmt.as<Store>() == nullptr || stmt.as<Store>()->indices.size() == 1;
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_load(expr, [&](const Expr& read) { is_flat &= read->args.size() == 1; });
    });
    if (is_flat) return;
    throw refusal(stmt.where(), "this is not flat, so it cannot be vectorized")
        .help("resume earlier, with 'next flatten-storage' in the first line");
  });
}

Block vectorize(const Stmt& stmt, const Prover& prover, PassContext& context) {
  For loop = *stmt.as<For>();
  const std::string& name = loop.var.name();
  const Expr extent = extent_of(loop.range, prover);
  const std::optional<int64_t> most =
      extent->has_load || loop.range.begin->has_load ? std::nullopt : prover.maximum(extent);
  if (!most) {
    throw refusal(stmt.where(), "{} cannot be vectorized, because its extent, {}, has no constant bound", name,
                  brief(extent))
        .help(fmt::format("vectorize it by a factor, as in vectorize({}, 4), or fix its range with bound", name));
  }
  if (*most < 2 || *most > Type::most_lanes) {
    if (*most > 1) {
      context.warn({stmt.origin()}, fmt::format("{0} has {1} iterations and a vector at most {2} lanes, so it stays a "
                                                "loop; give a factor, as in vectorize({0}, 4)",
                                                name, *most, Type::most_lanes));
    }
    loop.kind = LoopKind::Serial;
    return {stmt.rewritten(std::move(loop))};
  }
  check_flat(loop.body);
  if (holds_any<Acquire, Release, Task>(loop.body)) {
    throw refusal(stmt.where(), "{} cannot be vectorized, because it holds tasks or uses a semaphore", name)
        .help("leave it serial, or move those outside it");
  }
  Block body = substitute(loop.body, {{loop.var, simplify(loop.range.begin + loop.var)}});
  if (extent->op != Op::Const)
    body = {Stmt(context.derive(stmt.origin()), If{less(loop.var, extent), std::move(body)})};

  Widener widener(stmt, static_cast<int>(*most), context);
  Block wide = widener.run(body);
  context.note({stmt.origin()}, fmt::format("the {} iterations of {} become the lanes of vectors", *most, name));
  if (!widener.tails.empty()) {
    context.note(widener.tails, fmt::format("a guard may fail for some lanes of {}, so a vector that it cuts short is "
                                            "done one lane at a time",
                                            name));
  }
  if (!widener.scalar_parts.empty()) {
    context.note(widener.scalar_parts, fmt::format("this stays a loop over {}: its control flow differs from lane to "
                                                   "lane, or it has vectors of its own",
                                                   name));
  }
  return wide;
}

}  // namespace

Program vectorize_loops(const Program& program, PassContext& context) {
  if (!holds_loop(program.body, LoopKind::Vectorized)) return program;
  const Prover prover = Prover::of_whole(program);
  return program.with_body(map_stmts(program.body, [&](const Stmt& stmt, Block& out) {
    context.check_cancelled();
    append(out, as_loop(stmt, LoopKind::Vectorized) != nullptr ? vectorize(stmt, prover, context) : Block{stmt});
  }));
}

}  // namespace stepwell
