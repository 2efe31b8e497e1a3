#include "passes/mapping/plan.h"

#include <algorithm>
#include <ranges>

#include "core/analysis/intervals.h"
#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"

namespace stepwell::mapping {
namespace {

using Level = std::vector<const Stmt*>;
using Shape = std::array<int64_t, 3>;

/// For a block that Stepwell sizes itself. Several of these fit on a multiprocessor.
constexpr int usual_threads = 256;
constexpr int64_t unbounded = INT32_MAX;

const For& loop_of(const Stmt* stmt) {
  return *stmt->as<For>();
}

bool is_parallel(const Stmt& stmt) {
  return stmt.as<For>() != nullptr && stmt.as<For>()->kind == LoopKind::Parallel;
}

bool wants(const Stmt& stmt, LoopKind kind) {
  const std::optional<Processor> wish = is_parallel(stmt) ? wish_of(loop_of(&stmt)) : std::nullopt;
  return wish && wish->kind == kind;
}

bool is_open(const Stmt& stmt) {
  return is_parallel(stmt) && !wish_of(loop_of(&stmt));
}

bool holds_wish(const Block& block, LoopKind kind) {
  return any_stmt(block, [&](const Stmt& stmt) { return wants(stmt, kind); });
}

void refuse_double_mapping(const Block& block, std::vector<const Stmt*>& outer) {
  for (const Stmt& stmt : block) {
    const bool is_mapped = wants(stmt, LoopKind::GpuBlock) || wants(stmt, LoopKind::GpuThread);
    for (const Stmt* other : outer) {
      if (!is_mapped || wish_of(loop_of(other)) != wish_of(loop_of(&stmt))) continue;
      const std::string name = to_string(*wish_of(loop_of(other)));
      std::string in_mlir = name;
      std::ranges::replace(in_mlir, '.', '_');
      throw refusal(stmt.where(), "the processor {} is mapped twice in one nest: to {}, and again to {} inside it",
                    in_mlir, loop_of(other).var.name(), loop_of(&stmt).var.name())
          .note(fmt::format("both loops would follow the one index {}, and most pairs of iterations would never run",
                            name))
          .help("give one of them another processor, or sequential");
    }
    if (is_mapped) outer.push_back(&stmt);
    for_each_body(stmt, [&](const Block& body) { refuse_double_mapping(body, outer); });
    if (is_mapped) outer.pop_back();
  }
}

/// Each block repeats what stands between the loops of the spine, so that may only compute, or read what never changes.
std::vector<const Stmt*> spine_of(const Stmt& outermost) {
  std::unordered_set<Buffer> written;
  for_each_access({outermost}, [&](const Stmt&, const Buffer& buffer, bool is_write) {
    if (is_write) written.insert(buffer);
  });
  const auto is_repeatable = [&](const Stmt& stmt) {
    bool repeatable = true;
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_load(expr, [&](const Expr& read) { repeatable &= !written.contains(read->buffer); });
    });
    return repeatable;
  };
  std::vector<const Stmt*> spine = {&outermost};
  for (const Block* body = &loop_of(&outermost).body; !body->empty() && std::ranges::all_of(*body, is_repeatable);) {
    const Stmt& last = body->back();
    const auto* branch = last.as<If>();
    const bool is_guard = branch != nullptr && branch->else_body.empty();
    const bool has_only_lets =
        std::all_of(body->begin(), body->end() - 1, [](const Stmt& stmt) { return stmt.as<Let>() != nullptr; });
    if (!has_only_lets || !(is_guard || is_parallel(last))) break;
    if (!is_guard) spine.push_back(&last);
    body = is_guard ? &branch->then_body : &loop_of(&last).body;
  }
  return spine;
}

/// Warps lie along x, so it gets 32 first. Then y and z get theirs, and x what is left.
Shape block_for(const Shape& needs, const Shape& least) {
  Shape shape = least;
  const auto widen = [&](int axis, int64_t most) {
    const int64_t room = usual_threads / std::max<int64_t>(shape[0] * shape[1] * shape[2] / shape[axis], 1);
    shape[axis] = std::max(shape[axis], std::min({needs[axis], most, room}));
  };
  widen(0, Architecture::warp_size);
  widen(1, usual_threads);
  widen(2, Architecture::max_block[2]);
  widen(0, usual_threads);
  return shape;
}

/// From the option `block`, if it is set. The threads of an axis that no loop needs go to x.
std::optional<Shape> chosen_block(const std::string& option, const Shape& needs, const Shape& least) {
  if (option.empty()) return std::nullopt;
  const std::vector<std::string_view> sides = split_at(option, "x");
  Shape shape = {1, 1, 1};
  bool is_valid = sides.size() <= shape.size();
  for (size_t axis = 0; is_valid && axis < sides.size(); ++axis) {
    shape[axis] = parse_scalar(types::i32, std::string(sides[axis])).value_or(Scalar{types::i32}).integer();
    is_valid = shape[axis] >= 1 && shape[axis] <= Architecture::max_block[axis];
  }
  if (!is_valid || shape[0] * shape[1] * shape[2] > Architecture::threads_per_block) {
    throw refusal({}, "assign-processors.block cannot be '{}'", option)
        .help("write the threads on x, y and z, as in 32x8; a block has at most 1024");
  }
  for (int axis = 2; axis >= 0; --axis) {
    if (axis > 0 && needs[axis] == 1) shape[0] *= shape[axis];
    shape[axis] = std::max(std::min(shape[axis], needs[axis]), least[axis]);
  }
  return shape;
}

class Planner {
 public:
  Planner(const Stmt& outermost, const Knowledge& knowledge, PassContext& context)
      : knowledge_(knowledge), context_(context), plan_{.spine = spine_of(outermost)} {}

  Plan run() {
    const Stmt& outermost = *plan_.spine[0];
    for_each_stmt({outermost}, [&](const Stmt& stmt) { obey(stmt); });
    const Level level = level_of(outermost);
    const Level open = open_loops(level);
    const bool has_threads =
        std::ranges::any_of(level, [](const Stmt* stmt) { return wants(*stmt, LoopKind::GpuThread); });
    const Block& body = loop_of(level.back()).body;
    if (!has_threads) find_thread_levels(body);
    if (has_threads || !automatic_.empty() || holds_wish(body, LoopKind::GpuThread)) {
      put_on_blocks(open, "it is in the outer parallel level");
    } else {
      tile(open);
    }
    size_block();
    return std::move(plan_);
  }

 private:
  Placement& place_of(const Stmt* stmt) { return plan_.places[loop_of(stmt).var]; }

  [[nodiscard]] int64_t bound_of(const Stmt* stmt) const {
    const For& loop = loop_of(stmt);
    Expr extent = extent_of(loop.range);
    if (loop.request && loop.request->bound)
      extent = simplify(substitute(loop.request->bound, {{loop.request->argument, extent}}));
    return std::max<int64_t>(static_bound(extent, knowledge_.prover).value_or(unbounded), 1);
  }

  /// Whether the host can bound its extent before the launch, and all that stands around it can be repeated.
  [[nodiscard]] bool can_be_on_blocks(const Stmt* stmt) const {
    if (std::ranges::count(plan_.spine, stmt) == 0) return false;
    Intervals intervals(knowledge_.prover);
    for_each_stmt({*plan_.spine[0]}, [&](const Stmt& inner) { intervals.learn(inner); });
    const Expr extent = extent_of(loop_of(stmt).range);
    if (!intervals.depends_on_varying(extent)) return stmt == plan_.spine[0] || !extent->has_load;
    return !knowledge_.is_data(extent) && intervals.of(extent).high;
  }

  void obey(const Stmt& stmt) {
    if (!is_parallel(stmt)) return;
    const std::optional<Processor> wish = wish_of(loop_of(&stmt));
    Placement& place = place_of(&stmt);
    place.reason = wish ? "that was asked for" : "the loops around it take the blocks and the threads";
    if (wants(stmt, LoopKind::GpuThread)) {
      place.thread_axis = wish->axis;
      const int64_t bound = bound_of(&stmt);
      // One whose extent is known only at run time is taken to fill a warp.
      asked_[wish->axis] = std::max(asked_[wish->axis], bound == unbounded ? Architecture::warp_size : bound);
    }
    if (!wants(stmt, LoopKind::GpuBlock)) return;
    const auto on_spine = std::ranges::find(plan_.spine, stmt, [](const Stmt* own) { return *own; });
    if (on_spine != plan_.spine.end() && can_be_on_blocks(*on_spine)) {
      place.block_axis = wish->axis;
      is_block_axis_taken_[wish->axis] = true;
      return;
    }
    place.reason = "blocks cannot wait for each other";
    context_.warn(
        {stmt.origin()},
        fmt::format(
            "{} cannot go on {} as asked, and runs in order: between it and the block loops around it there is other "
            "work, or a bound from memory, and blocks cannot wait for each other",
            loop_of(&stmt).var.name(), to_string(*wish)));
  }

  /// Those that no request places, with the one along which most accesses are contiguous last.
  static Level open_loops(const Level& level) {
    Level open;
    std::ranges::copy_if(level, std::back_inserter(open), [](const Stmt* stmt) { return is_open(*stmt); });
    const auto contiguous_accesses = [&](const Stmt* stmt) {
      int count = 0;
      const auto weigh = [&](Exprs indices) {
        count += !indices.empty() && uses(indices[0], loop_of(stmt).var) ? 1 : 0;
      };
      for_each_stmt(loop_of(level.back()).body, [&](const Stmt& inner) {
        for_each_expr(inner,
                      [&](const Expr& expr) { for_each_load(expr, [&](const Expr& read) { weigh(read->args); }); });
        if (const auto* store = inner.as<Store>()) weigh(store->indices);
      });
      return count;
    };
    const auto best = std::ranges::max_element(open.rbegin(), open.rend(), {}, contiguous_accesses);
    if (best != open.rend()) std::rotate(std::prev(best.base()), best.base(), open.end());
    return open;
  }

  /// At most `count` of the loops, in their order: the last, and the longest of the others.
  Level longest(Level loops, size_t count) {
    while (loops.size() > count) {
      const auto shortest = std::ranges::min_element(loops.begin(), loops.end() - (count > 0 ? 1 : 0), {},
                                                     [&](const Stmt* stmt) { return bound_of(stmt); });
      place_of(*shortest).reason = "there are only three axes";
      loops.erase(shortest);
    }
    return loops;
  }

  std::optional<int> take_block_axis() {
    auto* free = std::ranges::find(is_block_axis_taken_, false);
    if (free == is_block_axis_taken_.end()) return std::nullopt;
    *free = true;
    return free - is_block_axis_taken_.begin();
  }

  void put_on_blocks(const Level& open, const char* reason) {
    const Level chosen = longest(open, std::ranges::count(is_block_axis_taken_, false));
    for (const Stmt* stmt : std::views::reverse(chosen))
      place_of(stmt) = {.block_axis = take_block_axis(), .reason = reason};
  }

  /// The two innermost loops get threads as well as blocks, and a third too if those two cannot fill a block.
  void tile(const Level& open) {
    put_on_blocks(open, "it is in the nest's only parallel level");
    int64_t threads = 1;
    int axis = 0;
    for (const Stmt* stmt : std::views::reverse(open)) {
      if (!place_of(stmt).block_axis || (axis == 2 && threads >= usual_threads)) continue;
      place_of(stmt).thread_axis = axis++;
      threads = saturating_multiply(threads, bound_of(stmt));
      automatic_.push_back(stmt);
    }
    is_tiled_ = true;
  }

  /// The outermost parallel loops in a block, unless a request has its threads go elsewhere.
  void find_thread_levels(const Block& block) {
    for (const Stmt& stmt : block) {
      if (!is_parallel(stmt)) {
        for_each_body(stmt, [&](const Block& body) { find_thread_levels(body); });
        continue;
      }
      const Level level = level_of(stmt);
      const Block& body = loop_of(level.back()).body;
      std::array<bool, 3> is_taken = {};
      for (const Stmt* own : level) {
        if (wants(*own, LoopKind::GpuThread)) is_taken[wish_of(loop_of(own))->axis] = true;
      }
      const bool has_threads = std::ranges::count(is_taken, true) > 0;
      const Level open = open_loops(level);
      if (holds_wish(body, LoopKind::GpuThread) || holds_wish(body, LoopKind::GpuBlock) || open.empty()) {
        for (const Stmt* own : open) place_of(own).reason = "a loop inside it was asked to have the threads";
        if (!has_threads) find_thread_levels(body);
        continue;
      }
      const Level chosen = longest(open, std::ranges::count(is_taken, false));
      for (const Stmt* own : std::views::reverse(chosen)) {
        auto* free = std::ranges::find(is_taken, false);
        *free = true;
        place_of(own) = {.thread_axis = free - is_taken.begin(), .reason = "it is in the next parallel level"};
        automatic_.push_back(own);
      }
    }
  }

  /// A loop with more iterations than the block has threads is tiled if it can be, and else dealt out.
  void size_block() {
    Shape needs = asked_;
    for (const Stmt* stmt : automatic_)
      needs[*place_of(stmt).thread_axis] = std::max(needs[*place_of(stmt).thread_axis], bound_of(stmt));
    const bool fits = saturating_multiply(needs[0] * needs[1], needs[2]) <= Architecture::threads_per_block &&
                      needs[2] <= Architecture::max_block[2];
    const std::optional<Shape> chosen = chosen_block(context_.option("block"), needs, asked_);
    const Shape shape = chosen ? *chosen : fits && !is_tiled_ ? needs : block_for(needs, asked_);
    for (const Stmt* stmt : automatic_) {
      Placement& place = place_of(stmt);
      const int64_t threads = shape[*place.thread_axis];
      if (is_tiled_ && threads == 1 && *place.thread_axis > 0) {
        place.thread_axis.reset();
      } else if (bound_of(stmt) <= threads) {
        place.block_axis.reset();
      } else {
        place.width = static_cast<int>(threads);
        if (is_tiled_) continue;
        place.reason = bound_of(stmt) == unbounded ? "it has no constant bound" : "its level is too wide for a block";
        if (can_be_on_blocks(stmt)) place.block_axis = take_block_axis();
      }
    }
  }

  const Knowledge& knowledge_;
  PassContext& context_;
  Plan plan_;
  std::array<bool, 3> is_block_axis_taken_ = {};
  /// The threads that requests need on each axis.
  Shape asked_ = {1, 1, 1};
  /// The thread loops that no request placed.
  Level automatic_;
  bool is_tiled_ = false;
};

}  // namespace

std::vector<const Stmt*> level_of(const Stmt& loop) {
  Level level = {&loop};
  for (const Stmt* next = box_neighbour(loop_of(&loop)); next != nullptr; next = box_neighbour(loop_of(next))) {
    const For& own = loop_of(next);
    if (!is_parallel(*next) || !own.request || !own.request->joins_outer || moves_with(own, level)) break;
    level.push_back(next);
  }
  return level;
}

bool starts_kernel(const Stmt& loop, std::string& why_not) {
  const Level level = level_of(loop);
  const Block& body = loop_of(level.back()).body;
  const auto is_on_gpu = [](const Stmt* stmt) {
    return wants(*stmt, LoopKind::GpuBlock) || wants(*stmt, LoopKind::GpuThread);
  };
  if (const std::string part = host_only_part(body); !part.empty()) {
    why_not = "it holds " + part;
  } else if (std::ranges::all_of(level, [](const Stmt* stmt) { return wants(*stmt, LoopKind::Serial); })) {
    why_not = "it was asked to be sequential";
  } else if (std::ranges::none_of(level, is_on_gpu) && holds_wish(body, LoopKind::GpuBlock)) {
    const std::vector<const Stmt*> spine = spine_of(loop);
    int wishes = 0;
    for_each_stmt(body, [&](const Stmt& stmt) { wishes += wants(stmt, LoopKind::GpuBlock) ? 1 : 0; });
    const auto on_spine =
        std::ranges::count_if(spine, [](const Stmt* stmt) { return wants(*stmt, LoopKind::GpuBlock); });
    if (on_spine < wishes || wishes == 3) why_not = "a loop inside it was asked to have the blocks";
  }
  return why_not.empty();
}

Plan plan_kernel(const Stmt& outermost, const Knowledge& knowledge, PassContext& context) {
  std::vector<const Stmt*> outer;
  refuse_double_mapping({outermost}, outer);
  return Planner(outermost, knowledge, context).run();
}

}  // namespace stepwell::mapping
