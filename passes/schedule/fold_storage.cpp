#include <algorithm>
#include <bit>
#include <unordered_set>

#include "core/analysis/intervals.h"
#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/host_search.h"
#include "passes/requirements.h"
#include "passes/schedule/live_windows.h"
#include "passes/schedule/lookahead.h"
#include "passes/schedule/producer.h"
#include "passes/schedule/schedule_passes.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

/// A larger window is hardly smaller than the buffer, and each access would pay for the remainder.
constexpr int64_t largest_automatic_fold = 1024;

int fold_asked(const Allocate& allocate, size_t dimension) {
  const auto found = std::ranges::find(allocate.layout, static_cast<int>(dimension), &StoredDimension::dimension);
  return found == allocate.layout.end() ? 0 : found->fold;
}

/// At least `extent`, as the greatest of its cases. In each case a loop's index can cancel, as it cannot in
/// `y + n - select(y > 0, y + 2, y)`.
Expr by_cases(const Expr& extent, int choices_left = 5) {
  const Linear form(extent);
  const auto is_choice = [](const Linear::Term& term) {
    return term.atom->op == Op::Select || term.atom->op == (term.coefficient > 0 ? Op::Max : Op::Min);
  };
  const auto found = std::ranges::find_if(form.terms, is_choice);
  if (found == form.terms.end() || choices_left == 0 || !form.fits()) return extent;
  const auto with = [&](const Expr& value) {
    Linear chosen = form;
    chosen.add_term(found->atom, -found->coefficient);
    chosen.add(value, found->coefficient);
    return chosen.fits() ? by_cases(simplify(chosen.to_expr()), choices_left - 1) : extent;
  };
  const std::span<const Expr> cases = found->atom->args.last(2);
  return max(with(cases[0]), with(cases[1]));
}

/// Coordinate `i` is stored at `(i - start) % size`.
struct Fold {
  /// 0 where the dimension is not folded.
  int size = 0;
  Expr start = 0;
};

class Folder {
 public:
  Folder(const Program& program, PassContext& context)
      : program_(program),
        context_(context),
        sizer_(program),
        windows_(find_windows(program, sizer_)),
        lookaheads_(find_lookaheads(program)) {}

  Block run() {
    const Block body = map_stmts(program_.body, [&](const Stmt& stmt, Block& out) {
      // An allocation comes before its accesses.
      const Stmt folded = map_exprs(stmt, [&](const Expr& expr) { return fold_loads(expr); });
      const auto* allocate = folded.as<Allocate>();
      const auto* store = folded.as<Store>();
      if (allocate != nullptr && windows_.contains(allocate->buffer))
        return out.push_back(with_slots(fold(folded, *allocate)));
      const bool is_folded = store != nullptr && folds_.contains(store->buffer);
      out.push_back(is_folded ? folded.rewritten(store->at(wrapped(store->buffer, store->indices))) : folded);
    });
    append(requirements_, with_storage_sunk(body));
    return requirements_;
  }

 private:
  /// Shared storage that is declared outside a loop keeps its bytes through all of the loop, though it may keep
  /// nothing.
  Block with_storage_sunk(const Block& body) {
    // A marker would be left naming storage that is not there yet.
    std::unordered_set<Buffer> prefetched;
    for_each_stmt(body, [&](const Stmt& stmt) {
      if (const auto* marker = stmt.as<PrefetchRequest>()) prefetched.insert(marker->buffer);
    });
    std::unordered_map<Buffer, Stmt> sinking;
    return map_stmts(body, [&](const Stmt& stmt, Block& out) {
      if (const auto* allocate = stmt.as<Allocate>();
          allocate != nullptr && keeps_nothing(allocate->buffer) && !prefetched.contains(allocate->buffer)) {
        sinking.emplace(allocate->buffer, stmt);
        return context_.note(
            {stmt.origin()},
            fmt::format("{} keeps nothing from one iteration for the next, so its storage moves to where "
                        "it is computed, and other buffers can use its bytes in between",
                        allocate->buffer.name()));
      }
      if (const auto* produce = stmt.as<Produce>()) {
        for (const Buffer& buffer : components_of(*produce)) {
          if (const auto sunk = sinking.extract(buffer)) out.push_back(sunk.mapped());
        }
      }
      out.push_back(stmt);
    });
  }

  [[nodiscard]] bool keeps_nothing(const Buffer& buffer) const {
    const auto found = windows_.find(buffer);
    if (found == windows_.end() || !sizer_.is_shared(buffer)) return false;
    const Windows& windows = found->second;
    return !windows.slides && windows.strays == 0 && windows.shortens == std::vector{true};
  }

  Expr fold_loads(const Expr& expr) {
    if (!expr->has_load) return expr;
    const Expr result = map_args(expr, [&](const Expr& arg) { return fold_loads(arg); });
    const bool is_folded = result->op == Op::Load && folds_.contains(result->buffer);
    return is_folded ? with_args(result, wrapped(result->buffer, result->args)) : result;
  }

  std::vector<Expr> wrapped(const Buffer& buffer, std::vector<Expr> indices) const {
    const std::vector<Fold>& folds = folds_.at(buffer);
    for (size_t d = 0; d < folds.size(); ++d) {
      const auto& [size, start] = folds[d];
      const int lanes = indices[d]->type.lanes;
      if (size > 0) indices[d] = simplify((indices[d] - broadcast(start, lanes)) % broadcast(size, lanes));
    }
    return indices;
  }

  Stmt fold(const Stmt& stmt, Allocate allocate) {
    const Windows& windows = windows_.at(allocate.buffer);
    const bool knows_lifetimes = windows.strays == 0;
    std::vector<Fold> folds;
    for (size_t d = 0; d < allocate.shape.size(); ++d) {
      const std::vector<Span> spans = knows_lifetimes ? windows.scopes[d] : std::vector{windows.whole[d]};
      const int asked = fold_asked(allocate, d);
      Fold& fold = folds.emplace_back(Fold{asked > 0 ? as_asked(stmt, d, asked, spans) : automatic(stmt, d, spans)});
      if (fold.size == 0) continue;
      // Where the current sizes never go round the circle, it need be no longer than the storage that it replaces.
      const Expr extent = sizer_.rounded(allocate.buffer, min(windows.whole[d].extent, fold.size), fold.size);
      if (!is_constant(extent, fold.size)) fold.start = allocate.shape[d].begin;
      allocate.shape[d] = {0, extent};
    }
    if (std::ranges::any_of(folds, &Fold::size)) {
      folds_[allocate.buffer] = std::move(folds);
    } else if (!may_fold(stmt)) {
      context_.note({stmt.origin()},
                    fmt::format("{} is not folded: {}", allocate.buffer.name(),
                                knows_lifetimes ? fmt::format("in no dimension does its window fit a power of two, up "
                                                              "to {}, that is smaller than its storage",
                                                              largest_automatic_fold)
                                                : "its values may be needed for as long as its storage lasts"));
      return stmt;
    }
    bool is_plain = true;
    for (size_t i = 0; i < allocate.layout.size(); ++i) {
      allocate.layout[i].fold = 0;
      is_plain = is_plain && allocate.layout[i] == StoredDimension{static_cast<int>(i)};
    }
    if (is_plain) allocate.layout.clear();
    return stmt.rewritten(std::move(allocate));
  }

  Stmt with_slots(const Stmt& stmt) {
    Allocate allocate = *stmt.as<Allocate>();
    const auto ahead = lookaheads_.find(allocate.buffer);
    if (ahead == lookaheads_.end()) return stmt;
    const auto& [dimension, window, step] = ahead->second;
    const int fold = folds_.contains(allocate.buffer) ? folds_.at(allocate.buffer)[dimension].size : 0;
    allocate.async_slots = fold == 0 ? Allocate::unlimited_slots : ahead->second.slots_in(fold);
    context_.note(
        {stmt.origin()},
        fmt::format("{} is async; a step touches {} in dimension {}, and moves on by {}, so {}", allocate.buffer.name(),
                    window, dimension, step,
                    fold == 0 ? "it may run ahead without limit"
                              : fmt::format("its fold of {} has room for {} at once", fold, allocate.async_slots)));
    return stmt.rewritten(std::move(allocate));
  }

  /// Whether the dimension is no larger than this as it stands.
  bool fits_unfolded(const Buffer& buffer, size_t dimension, int64_t fold) const {
    return windows_.at(buffer).whole[dimension].most.value_or(INT64_MAX) <= fold;
  }

  int automatic(const Stmt& stmt, size_t dimension, const std::vector<Span>& spans) {
    const Buffer& buffer = stmt.as<Allocate>()->buffer;
    int64_t window = 1;
    for (const Span& span : spans) window = std::max(window, span.most.value_or(INT64_MAX));
    if (window > largest_automatic_fold) return 0;
    const auto ahead = lookaheads_.find(buffer);
    const bool runs_ahead = ahead != lookaheads_.end() && ahead->second.dimension == dimension;
    if (runs_ahead) window += std::min(ahead->second.step, window);
    const auto fold = static_cast<int>(std::bit_ceil(static_cast<unsigned>(window)));
    if (fits_unfolded(buffer, dimension, fold)) return 0;
    context_.note(
        {stmt.origin()},
        fmt::format("{} is folded to {} in dimension {}, because its window there is at most {}{}{}", buffer.name(),
                    fold, dimension, window, runs_ahead ? " with a step for running ahead" : "",
                    fold == window ? "" : ", and a remainder by a power of two costs one instruction"));
    return fold;
  }

  int as_asked(const Stmt& stmt, size_t dimension, int fold, const std::vector<Span>& spans) {
    const Buffer& buffer = stmt.as<Allocate>()->buffer;
    if (fits_unfolded(buffer, dimension, fold)) {
      context_.note({stmt.origin()}, fmt::format("{} needs no fold in dimension {}: all of it fits in {}",
                                                 buffer.name(), dimension, fold));
      return 0;
    }
    const Windows& windows = windows_.at(buffer);
    if ((windows.strays == 0 || !windows.has_producer) && std::ranges::none_of(spans, &Span::moves)) {
      context_.warn(
          {stmt.origin()},
          fmt::format("{} is not folded in dimension {}: no loop between its storage and its computation moves "
                      "along that dimension, so all of it is needed at once; store it further out with "
                      "store_root() or store_at, or compute it further in",
                      buffer.name(), dimension));
      return 0;
    }
    if (const int64_t window = is_binding(*stmt.as<Allocate>(), dimension) ? 0 : current_window(spans); window > fold) {
      context_.warn(
          {stmt.origin()},
          fmt::format("{} is not folded to {} in dimension {}, because it needs {} there at one time; fold it "
                      "by more, or leave the fold out",
                      buffer.name(), fold, dimension, window));
      return automatic(stmt, dimension, spans);
    }
    bool is_proven = true;
    for (const Span& span : spans) {
      if (span.most.value_or(INT64_MAX) <= fold) continue;
      require_room(stmt, dimension, fold, span);
      is_proven = false;
    }
    context_.note({stmt.origin()},
                  fmt::format("{} is folded to {} in dimension {}, as asked; {}", buffer.name(), fold, dimension,
                              is_proven ? "its window always fits" : "each run checks that its window fits"));
    return fold;
  }

  /// Whether a fold that is too small is an error, as it is for a window that slides through memory in that dimension
  /// alone. Elsewhere Halide may ignore the fold, so a schedule that is right there can ask for any.
  [[nodiscard]] bool is_binding(const Allocate& allocate, size_t dimension) const {
    const Windows& windows = windows_.at(allocate.buffer);
    for (size_t other = 0; other < windows.scopes.size(); ++other) {
      if (other != dimension && std::ranges::any_of(windows.scopes[other], &Span::moves)) return false;
    }
    return windows.slides && allocate.wanted != Memory::Register;
  }

  /// The largest at the parameters' current values, of those that can be worked out.
  [[nodiscard]] int64_t current_window(const std::vector<Span>& spans) const {
    const Bindings params = param_bindings(program_);
    int64_t window = 0;
    for (const Span& span : spans) {
      if (!span.extent) continue;
      window = std::max(window, sizer_.sweep(span.extent).largest(params, span.most.value_or(INT64_MAX)).value_or(0));
    }
    return window;
  }

  void require_room(const Stmt& stmt, size_t dimension, int fold, const Span& span) {
    const Buffer& buffer = stmt.as<Allocate>()->buffer;
    const std::string help = "fold it by more, or compute it at a loop further in";
    Expr window = span.extent ? over_all_loops(by_cases(span.extent)) : Expr();
    if (span.most && *span.most <= INT32_MAX) {
      const Expr most = static_cast<int>(*span.most);
      window = window ? simplify(min(window, most)) : most;
    }
    // Intervals miss terms that cancel, so before a refusal the host tries every iteration.
    Bindings params = param_bindings(program_);
    if (span.extent && evaluate_integer(window, params).value_or(INT64_MAX) > fold) {
      const LoopSweep all = sizer_.sweep(span.extent);
      if (const std::optional<int64_t> now = all.largest(params, span.most.value_or(INT64_MAX))) {
        const Var largest(buffer.name() + ".window");
        append(requirements_, search_for_maximum(all, largest, context_.derive(stmt.origin())));
        window = largest;
        params[largest] = Scalar::from_integer(types::i32, *now);
      }
    }
    if (!window) {
      throw refusal(stmt.where(), "{} cannot be folded in dimension {}, because its window there has no bound",
                    buffer.name(), dimension)
          .help(help);
    }
    Require require{less_equal(window, fold),
                    fmt::format("{} is folded to {} in dimension {}, but needs {{}} there at one time", buffer.name(),
                                fold, dimension),
                    {window}};
    refuse_if_broken(require, params, stmt.where(), help);
    requirements_.emplace_back(context_.derive(stmt.origin()), std::move(require));
  }

  /// The greatest value, in terms of the parameters; null if there is none.
  Expr over_all_loops(const Expr& expr) {
    if (!everything_varies_) {
      everything_varies_.emplace(no_knowledge_);
      for_each_stmt(program_.body, [&](const Stmt& stmt) { everything_varies_->learn(stmt); });
    }
    return everything_varies_->of(expr).high;
  }

  const Program& program_;
  PassContext& context_;
  StorageSizer sizer_;
  std::unordered_map<Buffer, Windows> windows_;
  std::unordered_map<Buffer, Lookahead> lookaheads_;
  /// By dimension.
  std::unordered_map<Buffer, std::vector<Fold>> folds_;
  Block requirements_;
  Prover no_knowledge_;
  std::optional<Intervals> everything_varies_;
};

}  // namespace

Program fold_storage(const Program& program, PassContext& context) {
  if (!any_stmt(program.body, [](const Stmt& stmt) { return may_fold(stmt); })) return program;
  return program.with_body(Folder(program, context).run());
}

}  // namespace stepwell
