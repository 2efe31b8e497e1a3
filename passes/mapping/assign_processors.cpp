#include <algorithm>
#include <ranges>

#include "core/analysis/intervals.h"
#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/mapping/mapping_passes.h"
#include "passes/mapping/plan.h"
#include "passes/mapping/requests.h"
#include "passes/polyhedral/loop_dependence.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

using namespace mapping;

Block nested(const std::vector<Stmt>& loops, Block body) {
  for (const Stmt& stmt : std::views::reverse(loops)) body = {map_bodies(stmt, [&](const Block&) { return body; })};
  return body;
}

void sort_by_axis(std::vector<Stmt>& loops) {
  std::ranges::sort(loops, std::greater(), [](const Stmt& stmt) { return stmt.as<For>()->axis; });
}

/// "1 iteration", "n iterations".
std::string iterations_text(const For& loop) {
  const Expr extent = extent_of(loop.range);
  return as_integer(extent) ? count_of(std::max<int64_t>(*as_integer(extent), 0), "iteration")
                            : brief(extent) + " iterations";
}

/// Records and explains where a loop went.
void report(PassContext& context, const Stmt& stmt, const std::string& place, std::vector<Origin> subjects,
            const std::string& text) {
  std::vector<MappedLoop>& loops = context.loop_facts();
  const auto facts = std::ranges::find(loops, stmt.origin(), &MappedLoop::origin);
  if (facts != loops.end()) facts->place = place;
  const bool has_dependence = facts != loops.end() && !facts->dependence.empty();
  if (subjects.empty()) subjects = {stmt.origin()};
  context.note(std::move(subjects),
               fmt::format("{} ({}) {}{}", stmt.as<For>()->var.name(), iterations_text(*stmt.as<For>()), text,
                           has_dependence ? "; " + facts->dependence : ""));
}

Stmt as_serial(const Stmt& stmt) {
  For loop = *stmt.as<For>();
  if (loop.kind != LoopKind::Parallel && !loop.request) return stmt;
  if (loop.kind == LoopKind::Parallel) loop.kind = LoopKind::Serial;
  loop.request = nullptr;
  return stmt.rewritten(std::move(loop));
}

/// Carries out the plan of one kernel.
class KernelBuilder {
 public:
  KernelBuilder(const Program& program, const Stmt& outermost, const Knowledge& knowledge, PassContext& context)
      : program_(program),
        outermost_(outermost),
        knowledge_(knowledge),
        context_(context),
        plan_(plan_kernel(outermost, knowledge, context)),
        inner_(knowledge.prover) {
    for_each_stmt({outermost}, [&](const Stmt& stmt) { inner_.learn(stmt); });
  }

  Stmt run() {
    Block body = rewrite({outermost_}, false);
    if (grid_.empty()) grid_.push_back(make_loop(outermost_, Var("bx"), {0, 1}, {LoopKind::GpuBlock, 0}));
    sort_by_axis(grid_);
    if (!attributes_.empty()) {
      grid_[0] = grid_[0].rewritten(with_request(
          *grid_[0].as<For>(), [&](LoopRequest& request) { request.attributes = join(attributes_, ", "); }));
    }
    return nested(grid_, std::move(body))[0];
  }

 private:
  /// What the loops of one level become. The block loops join the kernel's grid.
  struct Parts {
    std::vector<Stmt> threads;
    std::vector<Stmt> serial;
    Block lets;
    Expr guard;
    /// The lets that belong inside the serial loops.
    Block turns;
  };

  Block rewrite(const Block& block, bool is_in_thread) {
    Block out;
    for (const Stmt& stmt : block) {
      const auto* loop = stmt.as<For>();
      if (loop != nullptr && loop->kind == LoopKind::Parallel) {
        append(out, rewrite_level(level_of(stmt), is_in_thread));
        continue;
      }
      if (loop != nullptr)
        report(context_, stmt, "sequential", {},
               is_in_thread ? "runs in order in each thread" : "runs in order in each block");
      const Stmt own = loop != nullptr                                   ? as_serial(stmt)
                       : stmt.as<Allocate>() != nullptr && !is_in_thread ? with_room(stmt)
                                                                         : stmt;
      out.push_back(map_bodies(own, [&](const Block& body) { return rewrite(body, is_in_thread); }));
    }
    return out;
  }

  /// A block's storage goes in shared memory, as far as that surely holds it.
  Stmt with_room(const Stmt& stmt) {
    Allocate allocate = *stmt.as<Allocate>();
    int64_t bytes = allocate.buffer.type().bytes();
    for (const Range& range : allocate.shape)
      bytes = saturating_multiply(bytes, static_bound(extent_of(range), knowledge_.prover).value_or(INT32_MAX));
    if (allocate.wanted != Memory::Auto || allocate.memory != Memory::Auto || bytes <= shared_room_) {
      shared_room_ -= std::min(bytes, shared_room_);
      return stmt;
    }
    allocate.wanted = Memory::Pool;
    context_.note({stmt.origin()},
                  fmt::format("{} may not fit in shared memory, so each block gets its copy in global memory",
                              allocate.buffer.name()));
    return stmt.rewritten(std::move(allocate));
  }

  Block rewrite_level(const std::vector<const Stmt*>& level, bool is_in_thread) {
    Parts parts;
    for (const Stmt* stmt : level) place(*stmt, parts, is_in_thread);
    Block body = rewrite(level.back()->as<For>()->body, is_in_thread || !parts.threads.empty());
    append(parts.turns, body);
    body = nested(parts.serial, std::move(parts.turns));
    if (parts.guard && !is_constant(parts.guard, 1))
      body = {Stmt(context_.derive(level[0]->origin()), If{parts.guard, std::move(body)})};
    append(parts.lets, body);
    sort_by_axis(parts.threads);
    return nested(parts.threads, std::move(parts.lets));
  }

  Stmt make_loop(const Stmt& from, const Var& var, Range range, Processor processor) {
    For loop{var, std::move(range), processor.kind, processor.axis};
    if (processor.kind == LoopKind::GpuThread && wish_of(*from.as<For>()))
      loop.request = std::make_shared<const LoopRequest>();
    // The origin of a block loop tells later remarks what shaped the kernel.
    const bool is_same = var == from.as<For>()->var && processor.kind != LoopKind::GpuBlock;
    return {is_same ? from.origin() : context_.derive(from.origin()), std::move(loop)};
  }

  void place(const Stmt& stmt, Parts& parts, bool is_in_thread) {
    const For& loop = *stmt.as<For>();
    const Placement& placement = plan_.places.at(loop.var);
    if (loop.request && !loop.request->attributes.empty()) keep_attributes(loop.request->attributes);
    const Processor blocks{LoopKind::GpuBlock, placement.block_axis.value_or(0)};
    const Processor threads{LoopKind::GpuThread, placement.thread_axis.value_or(0)};
    const std::string why = ", because " + placement.reason;
    if (!placement.block_axis && !placement.thread_axis) {
      parts.serial.push_back(as_serial(stmt));
      report(context_, stmt, "sequential", {},
             fmt::format("is parallel, but runs in order{}{}", is_in_thread ? " in each thread" : "", why));
    } else if (placement.width == 0) {
      const Processor processor = placement.block_axis ? blocks : threads;
      const Stmt placed = place_whole(stmt, processor, parts);
      (placement.block_axis ? grid_ : parts.threads).push_back(placed);
      const Expr bound = extent_of(placed.as<For>()->range);
      report(context_, stmt, to_string(processor), {placed.origin()},
             fmt::format("goes on {}, with the bound {}{}", to_string(processor), brief(bound), why));
    } else if (placement.block_axis) {
      tile(stmt, blocks, threads, placement.width, parts);
      report(context_, stmt, fmt::format("{} and {}", to_string(blocks), to_string(threads)),
             {grid_.back().origin(), parts.threads.back().origin()},
             fmt::format("is cut into tiles of {}{}: the tiles go on {}, with the bound {}, and their points on {}",
                         placement.width, why, to_string(blocks), brief(grid_.back().as<For>()->range.end),
                         to_string(threads)));
    } else {
      deal_out(stmt, threads, placement.width, parts);
      report(context_, stmt, to_string(threads), {parts.threads.back().origin()},
             fmt::format("goes on {}, with the bound {}; those threads take its iterations in turn{}",
                         to_string(threads), placement.width, why));
    }
  }

  /// One launch takes the attributes of all its loops, and an outer loop's value of a name comes first.
  void keep_attributes(const std::string& text) {
    for (const std::string& attribute : split_attributes(text)) {
      const auto name_of = [](const std::string& own) { return own.substr(0, own.find(" = ")); };
      if (std::ranges::count(attributes_, name_of(attribute), name_of) == 0) attributes_.push_back(attribute);
    }
  }

  /// What the host can work out before the launch, and is never less than the extent.
  [[nodiscard]] Expr launch_bound(const Expr& extent) const {
    if (!inner_.depends_on_varying(extent)) return extent;
    const Expr high = inner_.of(extent).high;
    const std::optional<int64_t> most = static_bound(extent, knowledge_.prover);
    if (!high && !most) throw refusal(outermost_.where(), "a grid of {} blocks has no bound", brief(extent));
    return !most ? high : !high ? Expr(static_cast<int>(*most)) : simplify(min(high, static_cast<int>(*most)));
  }

  /// Has the loop's variable be that of the iteration with this number, where there is one.
  void bind(const Stmt& stmt, const Expr& number, const Expr& exists, Parts& parts) {
    const For& loop = *stmt.as<For>();
    parts.lets.emplace_back(context_.derive(stmt.origin()), Let{loop.var, simplify(number + loop.range.begin)});
    parts.guard = parts.guard ? simplify(both(parts.guard, exists)) : exists;
  }

  Stmt place_whole(const Stmt& stmt, Processor processor, Parts& parts) {
    const For& loop = *stmt.as<For>();
    const LoopRequest request = loop.request ? *loop.request : LoopRequest();
    const Expr trips = extent_of(loop.range);
    const bool moves = processor.kind == LoopKind::GpuBlock &&
                       (inner_.depends_on_varying(loop.range.begin) || inner_.depends_on_varying(loop.range.end));
    if (!request.map && !request.bound && !moves) return make_loop(stmt, loop.var, loop.range, processor);
    const Var id(fmt::format("{}.{}", loop.var.name(), processor.kind == LoopKind::GpuBlock ? "block" : "thread"));
    const auto at = [&](const Expr& function, const Expr& value) {
      return function ? simplify(substitute(function, {{request.argument, value}})) : value;
    };
    const Expr ids = at(request.bound, trips);
    const Expr number = at(request.map, id);
    if (request.map || request.bound) check_coverage(stmt, request, as_integer(trips));
    const Range range{0, processor.kind == LoopKind::GpuBlock ? launch_bound(ids) : ids};
    Prover prover;
    prover.declare(id, range);
    bind(stmt, number, simplify(both(less(id, ids), both(less_equal(0, number), less(number, trips))), prover), parts);
    return make_loop(stmt, id, range, processor);
  }

  void check_coverage(const Stmt& stmt, const LoopRequest& request, std::optional<int64_t> trips) const {
    const std::optional<int64_t> bad = LoopAnalyser(program_, context_.cancellation()).badly_covered(request, trips);
    if (!bad) return;
    throw refusal(stmt.where(), "with {}, this mapping's map and bound do not run each iteration of {} exactly once",
                  count_of(*bad, "iteration"), stmt.as<For>()->var.name())
        .note(
            "there are bound(iterations) hardware indices, and the one numbered id runs the iteration numbered map(id)")
        .help("a bound may be larger than it need be, and a map must reach every iteration from one index");
  }

  void tile(const Stmt& stmt, Processor blocks, Processor threads, int width, Parts& parts) {
    const For& loop = *stmt.as<For>();
    const Expr trips = extent_of(loop.range);
    const Var tile(loop.var.name() + ".tile");
    const Var point(loop.var.name() + ".point");
    const Range tiles{0, simplify((launch_bound(trips) + (width - 1)) / width)};
    grid_.push_back(make_loop(stmt, tile, tiles, blocks));
    parts.threads.push_back(make_loop(stmt, point, {0, width}, threads));
    const bool is_exact = as_integer(trips).value_or(1) % width == 0 && as_integer(trips);
    bind(stmt, tile * width + point, is_exact ? boolean(true) : less(loop.var, loop.range.end), parts);
  }

  void deal_out(const Stmt& stmt, Processor threads, int width, Parts& parts) {
    const For& loop = *stmt.as<For>();
    const Var thread(loop.var.name() + ".thread");
    const Var turn(loop.var.name() + ".turn");
    parts.threads.push_back(make_loop(stmt, thread, {0, width}, threads));
    parts.serial.push_back(
        make_loop(stmt, turn, {0, simplify((extent_of(loop.range) - thread + (width - 1)) / width)}, {}));
    parts.turns.emplace_back(context_.derive(stmt.origin()),
                             Let{loop.var, simplify(turn * width + thread + loop.range.begin)});
  }

  const Program& program_;
  const Stmt& outermost_;
  const Knowledge& knowledge_;
  PassContext& context_;
  Plan plan_;
  /// The kernel's own variables vary in it.
  Intervals inner_;
  std::vector<Stmt> grid_;
  std::vector<std::string> attributes_;
  int64_t shared_room_ = Architecture::static_shared_bytes;
};

class HostWalker {
 public:
  HostWalker(const Program& program, PassContext& context)
      : program_(program), knowledge_(program), reductions_(reductions_of(program.body)), context_(context) {}

  Block walk(const Block& block) {
    Block out;
    for (const Stmt& stmt : block) {
      context_.check_cancelled();
      const auto* loop = stmt.as<For>();
      std::string why_not;
      if (stmt.as<GpuRegion>() != nullptr || (loop != nullptr && loop->on_gpu())) {
        out.push_back(stmt);
      } else if (loop != nullptr && loop->kind == LoopKind::Parallel && starts_kernel(stmt, why_not)) {
        const Stmt nest = KernelBuilder(program_, stmt, knowledge_, context_).run();
        out.push_back(shares_a_plain_update(nest, reductions_) ? as_wishes(nest) : nest);
        if (out.back() != nest)
          context_.note(
              {nest.origin()},
              "these loops take their places in lower-reductions, once each thread has a partial result of its own");
      } else {
        if (loop != nullptr)
          report(
              context_, stmt, "host", {},
              why_not.empty() ? "runs in order on the host" : "is parallel, but runs on the host, because " + why_not);
        out.push_back(
            map_bodies(loop != nullptr ? as_serial(stmt) : stmt, [&](const Block& body) { return walk(body); }));
      }
    }
    return out;
  }

 private:
  const Program& program_;
  Knowledge knowledge_;
  std::unordered_set<Buffer> reductions_;
  PassContext& context_;
};

/// For a program that has not been through find-parallel-loops.
void list_loops(const Block& block, int depth, std::vector<MappedLoop>& loops) {
  for (const Stmt& stmt : block) {
    const auto* loop = stmt.as<For>();
    if (stmt.as<GpuRegion>() != nullptr || (loop != nullptr && loop->on_gpu())) continue;
    if (loop != nullptr)
      loops.push_back({loop->var.name(), stmt.origin(), depth,
                       loop->kind == LoopKind::Parallel ? "" : "it is not known to be parallel"});
    for_each_body(stmt, [&](const Block& body) { list_loops(body, depth + (loop != nullptr ? 1 : 0), loops); });
  }
}

}  // namespace

Program assign_processors(const Program& program, PassContext& context) {
  if (context.loop_facts().empty()) list_loops(program.body, 0, context.loop_facts());
  const Program asked = program.with_body(with_requested_places(program.body, context));
  return program.with_body(HostWalker(asked, context).walk(asked.body));
}

}  // namespace stepwell
