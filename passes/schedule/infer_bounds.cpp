#include <algorithm>
#include <unordered_set>

#include "core/analysis/overflow.h"
#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/schedule/cover.h"
#include "passes/schedule/given_sizes.h"
#include "passes/schedule/producer.h"
#include "passes/schedule/recomputation.h"
#include "passes/schedule/schedule_passes.h"
#include "passes/schedule/storage_sizer.h"
#include "passes/schedule/tails.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

/// The buffer whose region or storage this statement leaves open, if any.
Buffer pending_buffer(const Stmt& stmt) {
  if (const auto* produce = stmt.as<Produce>(); produce != nullptr && !produce->pending.empty()) return produce->buffer;
  const auto* allocate = stmt.as<Allocate>();
  const auto is_open = [](const Range& range) { return !range.end; };
  return allocate != nullptr && std::ranges::any_of(allocate->shape, is_open) ? allocate->buffer : Buffer();
}

/// Null if there are no outputs.
Expr some_output_has_elements(const Program& program) {
  Expr some;
  for (const Argument& argument : program.arguments) {
    if (argument.direction == Direction::Input) continue;
    Expr all = boolean(true);
    for (const Expr& extent : argument.extents) all = both(all, binary(Op::Gt, extent, 0));
    some = simplify(some ? binary(Op::Or, some, all) : all);
  }
  return some;
}

std::string reads_in_words(const std::vector<Access>& accesses) {
  std::vector<std::string> reads;
  for (const Access& access : accesses) {
    if (access.is_write) continue;
    constexpr size_t most_listed = 3;
    const std::string read = brief(access.element);
    if (std::ranges::count(reads, read) > 0) continue;
    reads.push_back(reads.size() < most_listed ? read : "other reads");
    if (reads.size() > most_listed) break;
  }
  return reads.empty() ? "nothing" : list_of(reads);
}

/// Which long bounds get lets. A product's bounds repeat its factors' many times, so those of nested products stay
/// within reach only if every part has one. But names hide terms that would cancel.
enum class Naming { Results, EveryPart };

/// Works from consumers to producers: outer loops before inner ones, and each block from its end to its start.
class BoundsInference {
 public:
  BoundsInference(const Program& program, Naming naming, Tails& tails, PassContext& context)
      : program_(program),
        naming_(naming),
        tails_(tails),
        context_(context),
        prover_(program),
        values_(program),
        sizer_(program),
        given_sizes_(program) {}

  Block run() {
    const Expr has_work = some_output_has_elements(program_);
    has_nothing_to_do_ = evaluate_integer(has_work, param_bindings(program_)) == 0;
    Block body = resolve(program_.body, true);
    if (has_nothing_to_do_) {
      const Origin origin = context_.derive(program_.arguments.back().origin);
      body = {Stmt(origin, If{has_work, body})};
      notes_.emplace_back(origin, "every output is empty at these sizes, so nothing is needed of the inputs");
    }
    if (has_window_) return body;  // fold-storage needs the assumptions too.
    return map_stmts(body, [](const Stmt& stmt, Block& out) {
      if (stmt.as<Assume>() == nullptr) out.push_back(stmt);
    });
  }

  void explain() {
    std::ranges::stable_sort(notes_, {}, [](const auto& note) { return note.first->source.line; });
    for (auto& [origin, message] : notes_) context_.note({origin}, std::move(message));
  }

 private:
  Block resolve(const Block& block, bool is_root) {
    const Prover::Scope scope(prover_);
    // Bounds are worked out in front of the first statement that needs one, from the variables in scope there.
    const auto first = std::ranges::find_if(block, [&](const Stmt& stmt) {
      return is_root ? stmt.as<Require>() == nullptr : static_cast<bool>(pending_buffer(stmt));
    });
    Block result;
    for (auto stmt = block.begin(); stmt != first; ++stmt) {
      if (const auto* known = stmt->as<Assume>()) assume(known->condition);
      result.push_back(descend(*stmt));
    }
    if (first == block.end()) return result;

    // An input never changes, so one element of it can serve as a bound; but not before its size has been checked.
    Footprints footprints(prover_, values_, [&](const Buffer& buffer) {
      const Argument* argument = program_.find_argument(buffer);
      return !is_root && argument != nullptr && argument->direction == Direction::Input;
    });
    if (naming_ == Naming::EveryPart) {
      footprints.abbreviate_by(
          [&](const Expr& bound) { return shortened(bound, Var("bound"), first->origin(), result); });
    }
    if (is_root) given_sizes_.watch_in(footprints);
    for (auto stmt = first; stmt != block.end(); ++stmt) {
      if (const Buffer buffer = pending_buffer(*stmt)) footprints.watch(buffer);
      if (const auto* produce = stmt->as<Produce>()) {
        for (const Buffer& sibling : produce->siblings) footprints.watch(sibling);
      }
      if (const auto* let = stmt->as<Let>()) footprints.hide(*let);
    }
    // The last definition of a function that is stored further out says what it holds, for slide-windows.
    std::unordered_set<Buffer> needs_no_window;
    for (const Stmt& stmt : block) {
      if (const auto* allocate = stmt.as<Allocate>()) needs_no_window.insert(allocate->buffer);
    }
    Block reversed;
    for (auto stmt = block.end(); stmt-- != first;) {
      context_.check_cancelled();
      const auto* produce = stmt->as<Produce>();
      const bool is_window = !is_root && produce != nullptr && needs_no_window.insert(produce->buffer).second;
      has_window_ |= is_window;
      std::vector<Range> region;
      reversed.push_back(descend(pending_buffer(*stmt) ? settle(*stmt, footprints, is_window, region, result) : *stmt));
      footprints.add(reversed.back());
      if (!region.empty()) look_for_tails(*produce, region, footprints);
    }
    if (is_root) given_sizes_.require(footprints, prover_, has_nothing_to_do_, context_, notes_, result);
    result.insert(result.end(), reversed.rbegin(), reversed.rend());
    return result;
  }

  /// `region` is what a definition must compute, and the footprints have just taken in what it does.
  void look_for_tails(const Produce& produce, const std::vector<Range>& region, const Footprints& footprints) {
    const std::vector<Access>& accesses = footprints.of(produce.buffer);
    if (accesses.empty() || !accesses.back().is_write || tails_.is_guarded(produce.buffer)) return;
    for (size_t i = 0; i < region.size(); ++i) {
      const Range& needed = region[i];
      const Interval& stored = accesses.back().box[produce.pending[i].dimension];
      if (!stored.bounded() ||
          (prover_.less_equal(needed.begin, stored.low) && prover_.less_equal(stored.high + 1, needed.end)))
        continue;
      const Expr least = needed.end - needed.begin;
      const Expr actual = stored.high + 1 - stored.low;
      for (const Buffer& buffer : components_of(produce))
        tails_.add(buffer, {sizer_.sweep(least), sizer_.sweep(actual), sizer_.sweep(actual - least)});
    }
  }

  Stmt with_tails_guarded(const Stmt& stmt, const std::vector<PendingRange>& pending,
                          const std::vector<Range>& region) {
    Block block = {stmt};
    const Producer definition = Producer::all_in(block)[0];
    for (size_t i = 0; i < region.size(); ++i) {
      definition.cut({pending[i].dimension, region[i].begin, true}, prover_, context_);
      definition.cut({pending[i].dimension, region[i].end, false}, prover_, context_);
    }
    notes_.emplace_back(stmt.origin(),
                        fmt::format("{}'s tail is guarded after all: to compute values that nobody reads, earlier "
                                    "stages would need more shared memory, or more of an input than there is",
                                    definition.name()));
    return block[0];
  }

  /// A variable that comes from a fusion is then as well known as if it still had its own loop.
  void assume(const Expr& condition) {
    prover_.assume(condition);
    if (const std::optional<Confinement> known = as_confinement(condition)) prover_.declare(known->var, known->range);
  }

  Stmt descend(const Stmt& stmt) {
    prover_.learn(stmt);
    if (const auto* branch = stmt.as<If>()) {
      const auto under = [&](const Expr& condition, const Block& body) {
        const Prover::Scope scope(prover_);
        prover_.assume(condition);
        return resolve(body, false);
      };
      If resolved{branch->condition, under(branch->condition, branch->then_body),
                  under(negate(branch->condition), branch->else_body)};
      const bool same = resolved.then_body == branch->then_body && resolved.else_body == branch->else_body;
      return same ? stmt : stmt.rewritten(std::move(resolved));
    }
    const auto* loop = stmt.as<For>();
    if (loop != nullptr) open_loops_.insert(loop->var);
    sizer_.enter(stmt);
    Stmt result = map_bodies(stmt, [&](const Block& body) { return resolve(body, false); });
    sizer_.leave(stmt);
    if (loop != nullptr) open_loops_.erase(loop->var);
    return result;
  }

  /// A long bound gets a name, or each producer's would repeat all of its consumer's.
  Expr shortened(const Expr& bound, const Var& name, const Origin& origin, Block& lets) {
    constexpr int largest_repeated = 40;
    if (bound->size <= largest_repeated && !bound->has_load) return bound;
    lets.emplace_back(context_.derive(origin), Let{name, bound});
    prover_.define(name, bound);
    sizer_.enter(lets.back());
    return name;
  }

  /// For a definition, `region` gets each range that was pending.
  Stmt settle(const Stmt& stmt, const Footprints& footprints, bool is_window, std::vector<Range>& region, Block& lets) {
    std::vector<Access> accesses = footprints.of(pending_buffer(stmt));
    if (const auto* allocate = stmt.as<Allocate>()) {
      sizer_.enter(stmt);
      Allocate settled = settle(*allocate, stmt.origin(), accesses, lets);
      if (sizer_.is_shared(settled.buffer)) tails_.add_shared(settled.buffer, sizer_.volume(settled.shape));
      return stmt.rewritten(std::move(settled));
    }
    const Produce& produce = *stmt.as<Produce>();
    for (const Buffer& sibling : produce.siblings)
      std::ranges::copy(footprints.of(sibling), std::back_inserter(accesses));
    Substitution bounds;
    std::vector<std::string> ranges;
    std::vector<Range> holds(is_window && !accesses.empty() ? accesses[0].box.size() : 0);
    for (const PendingRange& pending : produce.pending) {
      const Range range = cover(accesses, pending.dimension, false, prover_);
      const Expr begin = bounds[pending.begin] = shortened(range.begin, pending.begin, stmt.origin(), lets);
      const Expr end = bounds[pending.end] = shortened(range.end, pending.end, stmt.origin(), lets);
      region.push_back({begin, end});
      ranges.push_back(brief(begin) + ".." + brief(end));
      if (!holds.empty()) holds[pending.dimension] = {begin, end};
    }
    for (size_t i = 0; i < holds.size(); ++i) holds[i] = holds[i].end ? holds[i] : cover(accesses, i, false, prover_);
    std::vector<std::string> names = {produce.buffer.name()};
    for (const Buffer& sibling : produce.siblings) names.push_back(sibling.name());
    notes_.emplace_back(stmt.origin(),
                        fmt::format("{} {} computed over [{}], to cover {}", list_of(names),
                                    names.size() > 1 ? "are" : "is", join(ranges, ", "), reads_in_words(accesses)));
    const Stmt settled =
        stmt.rewritten(Produce{produce.buffer, {}, substitute(produce.body, bounds), produce.siblings, holds});
    return tails_.is_guarded(produce.buffer) ? with_tails_guarded(settled, produce.pending, region) : settled;
  }

  /// Whether two extents depend on one loop, so that where one is largest the other need not be.
  [[nodiscard]] bool extents_trade_off(const std::vector<Range>& box) const {
    std::vector<Expr> extents;
    for (size_t i = 0; i < box.size() && box.size() > 1; ++i) {
      const Expr extent = extent_of(box[i], prover_);
      const auto is_shared_loop = [&](const Var& var) {
        return open_loops_.contains(var) &&
               std::ranges::any_of(extents, [&](const Expr& other) { return uses(other, var); });
      };
      if (any_var(extent, is_shared_loop)) return true;
      extents.push_back(extent);
    }
    return false;
  }

  Allocate settle(Allocate allocate, const Origin& origin, const std::vector<Access>& accesses, Block& lets) {
    std::vector<std::string> extents;
    bool is_rounded = false;
    bool fills_tile = true;
    std::vector<Range> needed;
    needed.reserve(allocate.shape.size());
    for (const Range& given : allocate.shape)
      needed.push_back(given.end ? given : cover(accesses, needed.size(), true, prover_));
    const bool may_round = !open_loops_.empty() && !extents_trade_off(needed);
    for (size_t i = 0; i < allocate.shape.size(); ++i) {
      Range& range = allocate.shape[i];
      if (!range.end) {
        range = needed[i];
        const Expr extent = extent_of(range, prover_);
        const bool is_tight = may_round && prover_.is_piecewise_linear(extent);
        const std::optional<int64_t> most = is_tight ? prover_.maximum(extent) : as_integer(extent);
        const std::string prefix = fmt::format("{}.{}.", allocate.buffer.name(), i);
        range.begin = shortened(range.begin, Var(prefix + "begin"), origin, lets);
        if (most && *most <= INT32_MAX) {
          const Expr rounded = sizer_.rounded(allocate.buffer, extent, static_cast<int>(std::max<int64_t>(*most, 0)));
          range.end = simplify(range.begin + rounded);
          is_rounded |= extent->op != Op::Const;
          fills_tile &= rounded->op == Op::Const;
        } else {
          range.end = shortened(range.end, Var(prefix + "end"), origin, lets);
        }
      }
      const Expr extent = extent_of(range);
      extents.push_back(extent->args.empty() || allocate.shape.size() == 1 ? brief(extent) : "(" + brief(extent) + ")");
    }
    const char* why = !fills_tile  ? ", sized at each launch, since the current sizes fill no whole tile"
                      : is_rounded ? ", the most that any iteration needs"
                                   : "";
    notes_.emplace_back(origin,
                        fmt::format("{} gets storage for {} element{}{}", allocate.buffer.name(), join(extents, "×"),
                                    extents == std::vector<std::string>{"1"} ? "" : "s", why));
    return allocate;
  }

  const Program& program_;
  Naming naming_;
  Tails& tails_;
  PassContext& context_;
  Prover prover_;
  ValueBounds values_;
  StorageSizer sizer_;
  GivenSizes given_sizes_;
  HeldNotes notes_;
  std::unordered_set<Var> open_loops_;
  bool has_nothing_to_do_ = false;
  bool has_window_ = false;
};

/// Guards the tails that are under suspicion, if a round with those guards needs less shared memory.
bool guard_suspects(const Program& program, Naming naming, Tails& tails, PassContext& context) {
  const std::optional<Tails> stricter = tails.with_suspects_guarded();
  if (!stricter) return false;
  Tails trial = *stricter;
  try {
    BoundsInference(program, naming, trial, context).run();
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Refused) throw;
    return false;
  }
  if (!trial.needs_less_shared_memory_than(tails, program)) return false;
  tails = *stricter;
  return true;
}

/// Starts again whenever a round finds tails that need guards, or loses a bound.
Block infer(const Program& program, PassContext& context) {
  Naming naming = Naming::Results;
  for (Tails tails;;) {
    BoundsInference round(program, naming, tails, context);
    try {
      Block body = round.run();
      if (tails.guard_those_that_cost_shared_memory(program) || guard_suspects(program, naming, tails, context))
        continue;
      round.explain();
      return body;
    } catch (const Unbounded&) {
      if (std::exchange(naming, Naming::EveryPart) == Naming::EveryPart) throw;
    } catch (const Error& error) {
      if (error.kind != ErrorKind::Refused || !tails.guard_those_that_read_other_producers(program)) throw;
    }
  }
}

}  // namespace

Program infer_bounds(const Program& program, PassContext& context) {
  Program result = program.with_body(infer(program, context));
  check_loop_bounds(result);
  warn_of_overlapping_producers(result, context);
  return result;
}

}  // namespace stepwell
