#include "passes/schedule/live_windows.h"

#include <algorithm>
#include <utility>

#include "core/analysis/simplify.h"
#include "passes/schedule/bound_form.h"
#include "passes/schedule/footprint.h"
#include "passes/schedule/iterations.h"
#include "passes/schedule/producer.h"
#include "passes/statements.h"

namespace stepwell {
namespace {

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

class WindowFinder {
 public:
  WindowFinder(const Program& program, StorageSizer& sizer) : prover_(program), values_(program), sizer_(sizer) {}

  std::unordered_map<Buffer, Windows> run(const Block& body) {
    for_each_stmt(body, [&](const Stmt& stmt) {
      if (!may_fold(stmt)) return;
      if (const auto* allocate = stmt.as<Allocate>()) windows_[allocate->buffer];
      const auto* produce = stmt.as<Produce>();
      if (produce == nullptr) return;
      for (const Buffer& buffer : components_of(*produce)) {
        windows_[buffer].has_producer = true;
        if (produce->slides_along.empty()) continue;
        windows_[buffer].slides = true;
        sliding_[produce->slides_along.back()->var].push_back(buffer);
      }
    });
    for_each_access(body, [&](const Stmt&, const Buffer& buffer, bool) {
      if (const auto found = windows_.find(buffer); found != windows_.end()) ++found->second.strays;
    });
    visit(body, {});
    return std::move(windows_);
  }

 private:
  /// Where a buffer is allocated.
  struct Home {
    /// How many loops stand around it, and how many of those run side by side.
    size_t loops = 0;
    int parallel_loops = 0;
    /// Whether the walk is inside one of its scopes.
    bool in_scope = false;
  };

  /// `buffers` are those that slide along the loop whose body this is.
  void visit(const Block& block, std::vector<Buffer> buffers) {
    for (const Stmt& stmt : block) {
      const auto* produce = stmt.as<Produce>();
      if (produce == nullptr || produce->holds.empty() || !produce->slides_along.empty()) continue;
      std::ranges::copy(components_of(*produce), std::back_inserter(buffers));
    }
    // Iterations that run side by side and share the storage are all live at once.
    std::erase_if(buffers, [&](const Buffer& buffer) {
      Home& home = homes_[buffer];
      return windows_.at(buffer).whole.empty() || home.parallel_loops != parallel_loops_ ||
             std::exchange(home.in_scope, true);
    });
    if (!buffers.empty()) measure(block, buffers);
    for (const Stmt& stmt : block) visit(stmt);
    for (const Buffer& buffer : buffers) homes_.at(buffer).in_scope = false;
  }

  void visit(const Stmt& stmt) {
    prover_.learn(stmt);
    sizer_.enter(stmt);
    if (const auto* allocate = stmt.as<Allocate>(); allocate != nullptr && windows_.contains(allocate->buffer)) {
      Windows& windows = windows_.at(allocate->buffer);
      homes_[allocate->buffer] = {loops_.size(), parallel_loops_};
      windows.scopes.resize(allocate->shape.size());
      for (const Range& range : allocate->shape) windows.whole.push_back(span_of(range));
    }
    const auto* loop = stmt.as<For>();
    const int parallel = (loop != nullptr && !runs_in_order(*loop)) || stmt.as<ThreadBody>() != nullptr ? 1 : 0;
    parallel_loops_ += parallel;
    if (loop != nullptr) loops_.push_back(loop);
    for_each_body(stmt, [&](const Block& body) {
      const Prover::Scope scope(prover_);
      assume_entry(stmt, body, prover_);
      visit(body, loop != nullptr ? sliding_[loop->var] : std::vector<Buffer>());
    });
    if (loop != nullptr) loops_.pop_back();
    parallel_loops_ -= parallel;
    sizer_.leave(stmt);
  }

  void measure(const Block& scope, const std::vector<Buffer>& buffers) {
    Footprints footprints(prover_, values_);
    for (const Buffer& buffer : buffers) footprints.watch(buffer);
    for (const Stmt& stmt : scope) footprints.add(stmt);
    for (const Buffer& buffer : buffers) {
      Windows& windows = windows_.at(buffer);
      windows.strays -= std::ssize(footprints.of(buffer));
      const auto between = std::span(loops_).subspan(homes_.at(buffer).loops);
      windows.shortens.push_back(shortens_life(between));
      const std::vector<Interval> box = footprints.box({buffer});
      for (size_t d = 0; d < windows.scopes.size() && !box.empty(); ++d) {
        const Interval& all = box[d];
        Span& span = windows.scopes[d].emplace_back(all.bounded() ? span_of({all.low, all.high + 1}) : Span());
        span.moves = !all.bounded() || depends_on(between, min(all.low, all.high));
      }
    }
  }

  /// Not inside a thread, which is all one stage; nor in an unrolled loop, each copy of which would get its own.
  [[nodiscard]] bool shortens_life(std::span<const For* const> between) const {
    return !between.empty() && std::ranges::count(between, LoopKind::Unrolled, &For::kind) == 0 &&
           std::ranges::count(loops_, LoopKind::GpuThread, &For::kind) == 0;
  }

  /// A loop that runs once does not count.
  [[nodiscard]] bool depends_on(std::span<const For* const> loops, const Expr& expr) const {
    return std::ranges::any_of(sizer_.sweep(expr).declarations, [&](const Stmt& stmt) {
      const auto* loop = stmt.as<For>();
      return std::ranges::count(loops, loop) > 0 && span_of(loop->range).most.value_or(INT64_MAX) > 1;
    });
  }

  [[nodiscard]] Span span_of(const Range& range) const {
    const Expr extent = extent_of({flatten_bound(range.begin, prover_), flatten_bound(range.end, prover_)}, prover_);
    const std::optional<int64_t> most = prover_.maximum(extent);
    const std::optional<int64_t> tried = sizer_.sweep(extent).largest({}, most.value_or(INT64_MAX));
    return {extent, tried ? tried : most};
  }

  Prover prover_;
  ValueBounds values_;
  StorageSizer& sizer_;
  std::unordered_map<Buffer, Windows> windows_;
  std::unordered_map<Buffer, Home> homes_;
  std::unordered_map<Var, std::vector<Buffer>> sliding_;
  std::vector<const For*> loops_;
  int parallel_loops_ = 0;
};

}  // namespace

bool may_fold(const Stmt& stmt) {
  if (const auto* produce = stmt.as<Produce>()) return !produce->holds.empty();
  const auto* allocate = stmt.as<Allocate>();
  return allocate != nullptr && std::ranges::any_of(allocate->layout, &StoredDimension::fold);
}

std::unordered_map<Buffer, Windows> find_windows(const Program& program, StorageSizer& sizer) {
  return WindowFinder(program, sizer).run(with_held_boxes(program.body));
}

}  // namespace stepwell
