#include "passes/schedule/lookahead.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/schedule/footprint.h"
#include "passes/schedule/iterations.h"
#include "passes/schedule/producer.h"
#include "passes/statements.h"

namespace stepwell {
namespace {

class LookaheadFinder {
 public:
  explicit LookaheadFinder(const Program& program) : prover_(program), values_(program) {}

  void visit(const Block& block) {
    for (const Stmt& stmt : block) {
      prover_.learn(stmt);
      if (is_async_storage(stmt)) depths_[stmt.as<Allocate>()->buffer] = loops_.size();
      if (const auto* produce = stmt.as<Produce>(); produce != nullptr && !produce->holds.empty())
        await_end_of_loop(*produce);
      if (const auto* loop = stmt.as<For>()) loops_.push_back(loop);
      for_each_body(stmt, [&](const Block& body) {
        const Prover::Scope scope(prover_);
        assume_entry(stmt, body, prover_);
        visit(body);
      });
      if (stmt.as<For>() != nullptr) {
        settle(*stmt.as<For>());
        loops_.pop_back();
      }
    }
  }

  /// Nothing for a buffer with some place that gave none.
  std::unordered_map<Buffer, std::optional<Lookahead>> found;

 private:
  /// A producer is measured once its loop is over, for the conditions inside hold only for some steps.
  void await_end_of_loop(const Produce& produce) {
    const auto depth = depths_.find(produce.buffer);
    if (depth != depths_.end() && depth->second < loops_.size())
      waiting_[loops_.back()].push_back(components_of(produce));
  }

  void settle(const For& loop) {
    for (const std::vector<Buffer>& components : waiting_[&loop]) {
      const std::optional<Lookahead> own = along(loop, components);
      for (const Buffer& buffer : components) {
        std::optional<Lookahead>& all = found.emplace(buffer, own).first->second;
        const bool agrees = all && own && all->dimension == own->dimension;
        all = agrees ? std::optional(Lookahead{own->dimension, std::max(all->window, own->window),
                                               std::max(all->step, own->step)})
                     : std::nullopt;
      }
    }
  }

  std::optional<Lookahead> along(const For& loop, const std::vector<Buffer>& components) {
    Footprints footprints(prover_, values_);
    for (const Buffer& buffer : components) footprints.watch(buffer);
    for (const Stmt& stmt : loop.body) footprints.add(stmt);
    const std::vector<Interval> touched = footprints.box(components);
    for (size_t d = touched.size(); d-- > 0;) {
      if (!touched[d].bounded()) continue;
      const std::optional<int64_t> window = prover_.maximum(simplify(touched[d].high - touched[d].low + 1, prover_));
      for (const int sign : {1, -1}) {
        const std::optional<int64_t> step = step_of(loop, footprints, components, d, sign);
        if (window && step) return Lookahead{d, *window, *step};
      }
    }
    return std::nullopt;
  }

  /// With a `sign` of -1, all coordinates are mirrored.
  std::optional<int64_t> step_of(const For& loop, const Footprints& footprints, const std::vector<Buffer>& components,
                                 size_t d, int sign) {
    const Prover::Scope scope(prover_);
    prover_.assume(less(loop.var + 1, loop.range.end));
    const auto next = [&](const Expr& bound) {
      return simplify(substitute(bound, {{loop.var, loop.var + 1}}), prover_);
    };
    const Interval touched = footprints.box(components)[d];
    const Expr front = (sign > 0 ? touched.high : touched.low) * sign;
    for (const Buffer& buffer : components) {
      for (const Access& access : footprints.of(buffer)) {
        const Expr& back = sign > 0 ? access.box[d].low : access.box[d].high;
        if (access.is_write && !prover_.less_equal(front + 1, next(back * sign))) return std::nullopt;
      }
    }
    const std::optional<int64_t> step = prover_.maximum(simplify(next(front) - front, prover_));
    return step && prover_.less_equal(front, next(front)) ? std::optional(std::max<int64_t>(*step, 1)) : std::nullopt;
  }

  Prover prover_;
  ValueBounds values_;
  std::vector<const For*> loops_;
  /// For each async buffer, the number of loops around its storage.
  std::unordered_map<Buffer, size_t> depths_;
  std::unordered_map<const For*, std::vector<std::vector<Buffer>>> waiting_;
};

}  // namespace

std::unordered_map<Buffer, Lookahead> find_lookaheads(const Program& program) {
  std::unordered_map<Buffer, Lookahead> proved;
  if (!any_stmt(program.body, [](const Stmt& stmt) { return is_async_storage(stmt); })) return proved;
  LookaheadFinder finder(program);
  finder.visit(program.body);
  for (const auto& [buffer, lookahead] : finder.found) {
    if (lookahead) proved[buffer] = *lookahead;
  }
  return proved;
}

}  // namespace stepwell
