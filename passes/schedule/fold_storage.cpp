// A buffer's values live only in a scope: the block that computes them or, if they slide, one iteration of the
// outermost loop that they slide along. A value that outlives an iteration is in the producer's box in that one and
// the next. So if no scope spans more than n coordinates, two values that are n apart are never live together.

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/schedule/footprint.h"
#include "passes/schedule/iterations.h"
#include "passes/schedule/producer.h"
#include "passes/schedule/requirements.h"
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

bool may_fold(const Stmt& stmt) {
  if (const auto* produce = stmt.as<Produce>()) return !produce->holds.empty();
  const auto* allocate = stmt.as<Allocate>();
  return allocate != nullptr && std::ranges::any_of(allocate->layout, &StoredDimension::fold);
}

/// For analysis: each producer also touches all of the box that it holds, so that footprints include it. Its corners
/// would not do: past the end of a guarded tail the box is empty, and they move ever further apart.
Block with_held_boxes(const Block& body) {
  return map_stmts(body, [](const Stmt& stmt, Block& out) {
    out.push_back(stmt);
    const auto* produce = stmt.as<Produce>();
    if (produce == nullptr || produce->holds.empty()) return;
    std::vector<Expr> point;
    while (point.size() < produce->holds.size()) point.emplace_back(Var("held"));
    Block nest;
    for (const Buffer& buffer : components_of(*produce)) {
      nest.push_back(stmt.rewritten(Store{buffer, point, load(buffer, point)}));
    }
    for (size_t d = 0; d < point.size(); ++d) {
      nest = {stmt.rewritten(For{.var = point[d]->var, .range = produce->holds[d], .body = std::move(nest)})};
    }
    append(out, nest);
  });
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

/// How many coordinates of one dimension some statements span.
struct Span {
  /// Null if unbounded.
  Expr extent;
  std::optional<int64_t> most;
};

struct Windows {
  /// By dimension: that of the allocation, and that of each scope.
  std::vector<Span> whole;
  std::vector<std::vector<Span>> scopes;
  /// Accesses that lie in no scope. With any, nothing is known of how long values live.
  int64_t strays = 0;
  /// Of the loops around the allocation.
  int parallel_loops = 0;
  bool has_producer = false;
  bool in_scope = false;
};

class WindowFinder {
 public:
  explicit WindowFinder(const Program& program) : prover_(program), values_(program) {}

  std::unordered_map<Buffer, Windows> run(const Block& body) {
    for_each_stmt(body, [&](const Stmt& stmt) {
      if (!may_fold(stmt)) return;
      if (const auto* allocate = stmt.as<Allocate>()) windows_[allocate->buffer];
      const auto* produce = stmt.as<Produce>();
      if (produce == nullptr) return;
      for (const Buffer& buffer : components_of(*produce)) {
        windows_[buffer].has_producer = true;
        if (!produce->slides_along.empty()) sliding_[produce->slides_along.back()->var].push_back(buffer);
      }
    });
    for_each_access(body, [&](const Stmt&, const Buffer& buffer, bool) {
      if (const auto found = windows_.find(buffer); found != windows_.end()) ++found->second.strays;
    });
    visit(body, {});
    return std::move(windows_);
  }

 private:
  /// `buffers` are those that slide along the loop whose body this is.
  void visit(const Block& block, std::vector<Buffer> buffers) {
    for (const Stmt& stmt : block) {
      const auto* produce = stmt.as<Produce>();
      if (produce == nullptr || produce->holds.empty() || !produce->slides_along.empty()) continue;
      std::ranges::copy(components_of(*produce), std::back_inserter(buffers));
    }
    // Iterations that run side by side and share the storage are all live at once.
    std::erase_if(buffers, [&](const Buffer& buffer) {
      Windows& windows = windows_.at(buffer);
      return windows.whole.empty() || windows.parallel_loops != parallel_loops_ ||
             std::exchange(windows.in_scope, true);
    });
    if (!buffers.empty()) measure(block, buffers);
    for (const Stmt& stmt : block) visit(stmt);
    for (const Buffer& buffer : buffers) windows_.at(buffer).in_scope = false;
  }

  void visit(const Stmt& stmt) {
    prover_.learn(stmt);
    if (const auto* allocate = stmt.as<Allocate>(); allocate != nullptr && windows_.contains(allocate->buffer)) {
      Windows& windows = windows_.at(allocate->buffer);
      windows.parallel_loops = parallel_loops_;
      windows.scopes.resize(allocate->shape.size());
      for (const Range& range : allocate->shape) windows.whole.push_back(span_of(range));
    }
    const auto* loop = stmt.as<For>();
    const bool is_serial = loop != nullptr && (loop->kind == LoopKind::Serial || loop->kind == LoopKind::Unrolled);
    const int parallel = (loop != nullptr && !is_serial) || stmt.as<ThreadBody>() != nullptr ? 1 : 0;
    parallel_loops_ += parallel;
    for_each_body(stmt, [&](const Block& body) {
      const Prover::Scope scope(prover_);
      assume_entry(stmt, body, prover_);
      visit(body, loop != nullptr ? sliding_[loop->var] : std::vector<Buffer>());
    });
    parallel_loops_ -= parallel;
  }

  void measure(const Block& scope, const std::vector<Buffer>& buffers) {
    Footprints footprints(prover_, values_, [](const Buffer&) { return false; });
    for (const Buffer& buffer : buffers) footprints.watch(buffer);
    for (const Stmt& stmt : scope) footprints.add(stmt);
    for (const Buffer& buffer : buffers) {
      const std::vector<Access>& accesses = footprints.of(buffer);
      Windows& windows = windows_.at(buffer);
      windows.strays -= std::ssize(accesses);
      for (size_t d = 0; d < windows.scopes.size() && !accesses.empty(); ++d) {
        Interval all = accesses[0].box[d];
        for (const Access& access : accesses) all = hull(all, access.box[d], prover_);
        windows.scopes[d].push_back(all.bounded() ? span_of({all.low, all.high + 1}) : Span());
      }
    }
  }

  [[nodiscard]] Span span_of(const Range& range) const {
    const Expr extent = extent_of(range, prover_);
    return {extent, prover_.maximum(extent)};
  }

  Prover prover_;
  ValueBounds values_;
  std::unordered_map<Buffer, Windows> windows_;
  std::unordered_map<Var, std::vector<Buffer>> sliding_;
  int parallel_loops_ = 0;
};

class Folder {
 public:
  Folder(const Program& program, PassContext& context)
      : program_(program), context_(context), windows_(WindowFinder(program).run(with_held_boxes(program.body))) {}

  Block run() {
    const Block body = map_stmts(program_.body, [&](const Stmt& stmt, Block& out) {
      // An allocation comes before its accesses.
      const Stmt folded = map_exprs(stmt, [&](const Expr& expr) { return fold_loads(expr); });
      const auto* allocate = folded.as<Allocate>();
      const auto* store = folded.as<Store>();
      if (allocate != nullptr && windows_.contains(allocate->buffer)) return out.push_back(fold(folded, *allocate));
      const bool is_folded = store != nullptr && folds_.contains(store->buffer);
      out.push_back(is_folded ? folded.rewritten(store->at(wrapped(store->buffer, store->indices))) : folded);
    });
    append(requirements_, body);
    return requirements_;
  }

 private:
  Expr fold_loads(const Expr& expr) {
    if (!expr->has_load) return expr;
    const Expr result = map_args(expr, [&](const Expr& arg) { return fold_loads(arg); });
    const bool is_folded = result->op == Op::Load && folds_.contains(result->buffer);
    return is_folded ? with_args(result, wrapped(result->buffer, result->args)) : result;
  }

  std::vector<Expr> wrapped(const Buffer& buffer, std::vector<Expr> indices) const {
    const std::vector<int>& folds = folds_.at(buffer);
    for (size_t d = 0; d < folds.size(); ++d) {
      if (folds[d] > 0) indices[d] = simplify(indices[d] % broadcast(folds[d], indices[d]->type.lanes));
    }
    return indices;
  }

  Stmt fold(const Stmt& stmt, Allocate allocate) {
    const Windows& windows = windows_.at(allocate.buffer);
    const bool knows_lifetimes = windows.strays == 0;
    std::vector<int> folds;
    for (size_t d = 0; d < allocate.shape.size(); ++d) {
      const std::vector<Span> spans = knows_lifetimes ? windows.scopes[d] : std::vector{windows.whole[d]};
      const int asked = fold_asked(allocate, d);
      folds.push_back(asked > 0 ? as_asked(stmt, d, asked, spans) : automatic(stmt, d, spans));
      if (folds[d] > 0) allocate.shape[d] = {0, folds[d]};
    }
    if (std::ranges::count(folds, 0) < std::ssize(folds)) {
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

  /// Whether the dimension is no larger than this as it stands.
  bool fits_unfolded(const Buffer& buffer, size_t dimension, int64_t fold) const {
    return windows_.at(buffer).whole[dimension].most.value_or(INT64_MAX) <= fold;
  }

  int automatic(const Stmt& stmt, size_t dimension, const std::vector<Span>& spans) {
    const Buffer& buffer = stmt.as<Allocate>()->buffer;
    int64_t window = 1;
    for (const Span& span : spans) window = std::max(window, span.most.value_or(INT64_MAX));
    if (window > largest_automatic_fold) return 0;
    const auto fold = static_cast<int>(std::bit_ceil(static_cast<unsigned>(window)));
    if (fits_unfolded(buffer, dimension, fold)) return 0;
    context_.note({stmt.origin()},
                  fmt::format("{} is folded to {} in dimension {}, because its window there is at most {}{}",
                              buffer.name(), fold, dimension, window,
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

  void require_room(const Stmt& stmt, size_t dimension, int fold, const Span& span) {
    const Buffer& buffer = stmt.as<Allocate>()->buffer;
    const std::string help = windows_.at(buffer).has_producer
                                 ? "fold it by more, or compute it at a loop further in"
                                 : "a fold needs a loop between storage and computation: add store_root() or store_at";
    Expr window = span.extent ? over_all_loops(by_cases(span.extent)) : Expr();
    if (span.most && *span.most <= INT32_MAX) {
      const Expr most = static_cast<int>(*span.most);
      window = window ? simplify(min(window, most)) : most;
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
    refuse_if_broken(require, param_bindings(program_), stmt.where(), help);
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
  std::unordered_map<Buffer, Windows> windows_;
  /// By dimension; 0 where it is not folded.
  std::unordered_map<Buffer, std::vector<int>> folds_;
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
