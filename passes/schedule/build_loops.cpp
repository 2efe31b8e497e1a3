#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/ir/lexer.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"
#include "passes/requirements.h"
#include "passes/schedule/loop_plan.h"
#include "passes/schedule/recomputation.h"
#include "passes/schedule/schedule_passes.h"

namespace stepwell {
namespace {

using Level = LoopLevel::Kind;

/// Loops built so far, from the inside out, and what they still need from the loops around them.
struct Nest {
  Block body;
  /// Functions that are read here and not yet computed, each with one of its readers.
  std::map<size_t, const Function*> uncomputed;
  /// Functions that are computed here and not yet allocated.
  std::set<size_t> unallocated;
  int thread_axes = 0;
  bool has_gpu_loop = false;
  /// A `parallel` or an `async` in it, if there is one.
  std::optional<SourceRange> task;

  void take_needs_of(Nest& other) {
    uncomputed.merge(other.uncomputed);
    unallocated.merge(other.unallocated);
    thread_axes = std::max(thread_axes, other.thread_axes);
    has_gpu_loop |= other.has_gpu_loop;
    if (!task) task = other.task;
  }
};

bool same_place(const LoopLevel& a, const LoopLevel& b) {
  return a.kind == b.kind && a.function == b.function && a.loop == b.loop;
}

/// What runs one iteration of a parallel loop.
const char* iteration_of(const ScheduledLoop& loop) {
  if (loop.kind == LoopKind::Cores) return "task";
  return loop.kind == LoopKind::GpuBlock ? "block" : loop.kind == LoopKind::GpuThread ? "thread" : "vector lane";
}

class LoopBuilder {
 public:
  LoopBuilder(const Program& program, PassContext& context)
      : program_(program), functions_(program.pipeline->functions), context_(context), placement_(program) {}

  Block build() {
    Nest root;
    for (size_t i = 0; i < functions_.size(); ++i) {
      if (placement_.is_output(functions_[i])) root.uncomputed[i] = &functions_[i];
    }
    fill({.kind = Level::Root}, root);
    if (!root.uncomputed.empty())
      throw misplaced(functions_[root.uncomputed.rbegin()->first], *root.uncomputed.rbegin()->second);
    if (!root.unallocated.empty()) throw stored_too_far_in(functions_[*root.unallocated.begin()]);
    placement_.explain(context_);
    warn_of_costly_inlining(program_, placement_, expansions_, context_);
    append(requirements_, root.body);
    // A function that is computed in several places has declared the same variables in each.
    return built_twice_ ? clone(requirements_) : requirements_;
  }

 private:
  [[nodiscard]] Error misplaced(const Function& function, const Function& reader) const {
    return refusal(function.compute.where, "{} is computed {}, but {} reads it outside that loop", function.name,
                   placement_.describe(function.compute), reader.name)
        .help("choose a loop that encloses every use, or compute_root()");
  }

  [[nodiscard]] Error stored_too_far_in(const Function& function) const {
    return refusal(function.store->where, "{} is stored {}, but computed outside it: {}", function.name,
                   placement_.describe(*function.store), placement_.describe(function.compute))
        .help("store it at the loop where it is computed, or further out");
  }

  /// Computes and allocates in front of the nest whatever it needs that is scheduled at this place.
  void fill(const LoopLevel& place, Nest& nest) {
    Block reversed;
    for (auto after = nest.uncomputed.end(); after != nest.uncomputed.begin();) {
      const size_t index = std::prev(after)->first;
      const Function& function = functions_[index];
      if (same_place(placement_.compute_level(function), place)) {
        nest.uncomputed.erase(index);
        built_twice_ |= !built_.insert(index).second;
        if (function.async && !placement_.is_output(function)) nest.task = function.async;
        for (size_t i = function.definitions.size(); i-- > 0;) reversed.push_back(produce(function, i, nest));
        if (function.store && !same_place(*function.store, place) && !placement_.is_output(function)) {
          nest.unallocated.insert(index);
        } else if (!placement_.is_output(function)) {
          allocate(function, reversed);
        }
      }
      after = nest.uncomputed.lower_bound(index);
    }
    std::erase_if(nest.unallocated, [&](size_t index) {
      const bool here = same_place(*functions_[index].store, place);
      if (here) allocate(functions_[index], reversed);
      return here;
    });
    nest.body.insert(nest.body.begin(), reversed.rbegin(), reversed.rend());
  }

  void allocate(const Function& function, Block& reversed) const {
    const SourceRange where = function.storage_where.value_or(function.store.value_or(function.compute).where);
    const std::vector<Buffer> components = function.components();
    for (const Buffer& buffer : std::views::reverse(components)) {
      reversed.emplace_back(context_.derive(function.definitions[0].origin, where),
                            Allocate{.buffer = buffer,
                                     .shape = function.bounds,
                                     .wanted = function.wanted,
                                     .layout = function.layout,
                                     .async_slots = function.async ? 1 : 0});
    }
  }

  void require(const Origin& origin, SourceRange where, Require require, std::string help = "") {
    require.condition = simplify(require.condition);
    refuse_if_broken(require, param_bindings(program_), where, std::move(help));
    const auto repeats = [&](const Stmt& stmt) { return equal(stmt.as<Require>()->condition, require.condition); };
    if (require.condition->op == Op::Const || std::ranges::any_of(requirements_, repeats)) return;
    requirements_.emplace_back(context_.derive(origin, where), std::move(require));
  }

  /// The range that a definition computes in one dimension: declared, given by `bound`, or pending.
  Range region_of(const Function& function, const Definition& definition, int dimension, Produce& marker) {
    const Range& bound = function.bounds[dimension];
    const Argument* output = program_.find_argument(function.buffer);
    if (output != nullptr && bound.end) {
      const Expr& extent = output->extents[dimension];
      require(
          definition.origin, function.bounds_where,
          {both(binary(Op::Eq, bound.begin, 0), binary(Op::Eq, bound.end, extent)),
           fmt::format("{}'s bound in dimension {} is {{}}..{{}}, but the output is 0..{{}}", function.name, dimension),
           {bound.begin, bound.end, extent}});
    }
    if (bound.end || !definition.pure_vars[dimension]) return bound;
    if (output != nullptr) return {0, output->extents[dimension]};
    const std::string prefix = function.name + "." + definition.pure_vars[dimension].name();
    marker.pending.push_back({dimension, Var(prefix + ".begin"), Var(prefix + ".end")});
    return {marker.pending.back().begin, marker.pending.back().end};
  }

  void require_split(const Function& function, const Definition& definition, const LoopTransform& split,
                     const std::vector<Range>& region) {
    const Expr& factor = split.factor;
    require(definition.origin, split.where,
            {both(binary(Op::Ge, factor, 1), less_equal(factor, LoopTransform::largest_factor)),
             fmt::format("a split factor must be from 1 to {}, but this is {{}}", LoopTransform::largest_factor),
             {factor}});
    // Other storage grows to hold an unguarded tail. infer-bounds catches the tails of nested splits.
    const size_t dimension = std::ranges::find(definition.pure_vars, split.whole) - definition.pure_vars.begin();
    if (split.tail == Tail::Guard || dimension == region.size()) return;
    if (!placement_.is_output(function) && !function.bounds[dimension].end) return;
    const Expr extent = extent_of(region[dimension]);
    const bool rounds = split.tail == Tail::RoundUp;
    require(definition.origin, split.where,
            {rounds ? binary(Op::Eq, extent % factor, 0)
                    : binary(Op::Or, less_equal(factor, extent), less_equal(extent, 0)),
             fmt::format("{} would write outside {}: its extent in {} is {{}}, which is {} {{}}",
                         rounds ? "RoundUp" : "ShiftInwards", function.name, split.whole.name(),
                         rounds ? "not a multiple of" : "less than one tile of"),
             {extent, factor}},
            "leave the strategy out: the default guards the tail, and is right at every size");
  }

  Stmt produce(const Function& function, size_t stage, Nest& outer) {
    const Definition& definition = function.definitions[stage];
    const int levels = static_cast<int>(definition.loops.size()) + 1;
    depth_ += levels;
    if (depth_ > limits::nesting) throw too_deep(definition.origin->source);
    Produce marker{.buffer = function.buffer, .siblings = function.siblings};
    std::vector<Range> region;
    region.reserve(function.bounds.size());
    for (size_t i = 0; i < function.bounds.size(); ++i)
      region.push_back(region_of(function, definition, static_cast<int>(i), marker));
    for (const LoopTransform& transform : definition.transforms) {
      if (transform.factor) require_split(function, definition, transform, region);
    }

    const LoopPlan plan(definition, region, context_);
    Nest nest = innermost(function, definition);
    fill({.kind = Level::Inline}, nest);
    int block_axes = 0;
    for (size_t i = 0; i < definition.loops.size(); ++i) {
      const ScheduledLoop& loop = definition.loops[i];
      fill({Level::At, function.buffer, loop.var.name()}, nest);
      For made{loop.var, plan.range(loop.var), loop.kind, 0, plan.enter(i, std::move(nest.body)), loop.on_lanes};
      if (made.on_gpu()) {
        made.axis = (loop.kind == LoopKind::GpuBlock ? block_axes : nest.thread_axes)++;
        check_axis(loop, made.axis);
      }
      settle_tasks(loop, made, definition, nest);
      if (made.on_gpu() || made.kind == LoopKind::Vectorized || made.kind == LoopKind::Cores)
        check_no_shared_storage(loop, nest);
      nest.body = {Stmt(context_.derive(definition.origin, loop.where), std::move(made))};
    }
    fill({Level::At, function.buffer, LoopLevel::outermost}, nest);
    depth_ -= levels;
    for (const auto& [request, where] : definition.prefetches)
      marker.body.emplace_back(context_.derive(definition.origin, where), request);
    append(marker.body, nest.body);
    outer.take_needs_of(nest);
    return {context_.derive(definition.origin), std::move(marker)};
  }

  /// Tasks are the host's. They cannot stand in a kernel or a vector, and launches from several at once would share
  /// their copies.
  void settle_tasks(const ScheduledLoop& loop, For& made, const Definition& definition, Nest& nest) {
    if (nest.task && (made.on_gpu() || made.kind == LoopKind::Vectorized)) {
      throw refusal(*nest.task, "this makes tasks for the CPU, but it is inside the {} loop {}", iteration_of(loop),
                    loop.var.name())
          .help(made.on_gpu() ? "use gpu_threads here, or compute it outside the kernel"
                              : "move it outside the vectorized loop");
    }
    nest.has_gpu_loop |= made.on_gpu();
    if (made.kind != LoopKind::Cores) return;
    if (!nest.has_gpu_loop) {
      nest.task = loop.where;
      return;
    }
    made.kind = LoopKind::Serial;
    context_.warn(
        {context_.derive(definition.origin, loop.where)},
        fmt::format("{} launches kernels, which run one after another, so it stays serial; put it on gpu_blocks",
                    loop.var.name()));
  }

  static void check_axis(const ScheduledLoop& loop, int axis) {
    if (axis > 2) {
      throw refusal(loop.where, "{} would be a fourth {} axis, and a GPU has three", loop.var.name(),
                    iteration_of(loop))
          .help("fuse two of the loops, or leave one serial");
    }
    if (loop.on_lanes && axis > 0) {
      throw refusal(loop.where,
                    "{} is on lanes, so it must be the innermost thread loop, but there is another inside it",
                    loop.var.name())
          .help("reorder the loops, or use gpu_threads for this one");
    }
  }

  void check_no_shared_storage(const ScheduledLoop& loop, const Nest& nest) const {
    if (nest.unallocated.empty()) return;
    const Function& function = functions_[*nest.unallocated.begin()];
    throw refusal(function.store->where,
                  "{0} is computed inside the {1} loop {2} but not stored inside it, so its {1}s would race",
                  function.name, iteration_of(loop), loop.var.name())
        .help(fmt::format("store it at {}, or at a loop further in", loop.var.name()));
  }

  Inlined expand(const std::vector<Expr>& exprs, const Definition& definition) {
    Inlined inlined = inline_calls(exprs, placement_.inlined(), definition.origin, nodes_, context_);
    for (const auto& [callee, count] : inlined.expansions) expansions_[&definition][callee] += count;
    return inlined;
  }

  Block stores(const Function& function, const Definition& definition) {
    const size_t rank = definition.indices.size();
    std::vector<Expr> exprs = definition.indices;
    for (size_t i = 0; i < definition.values.size(); ++i)
      exprs.push_back(definition.atomic.empty() ? definition.values[i] : definition.atomic[i].operand);
    Inlined inlined = expand(exprs, definition);
    Block body = std::move(inlined.lets);
    const std::vector<Buffer> components = function.components();
    // A tuple's update reads all that it needs before it stores anything.
    const bool reads_first = components.size() > 1 && &definition != function.definitions.data();
    for (size_t i = 0; i < exprs.size(); ++i) {
      Expr& expr = inlined.exprs[i];
      nodes_ += expr->size;
      if (!reads_first || !expr->has_load) continue;
      const Var early(i < rank ? function.name + ".at" : components[i - rank].name() + ".new", expr->type);
      body.emplace_back(context_.derive(definition.origin), Let{early, std::exchange(expr, early)});
    }
    const std::vector<Expr> indices(inlined.exprs.begin(), inlined.exprs.begin() + rank);
    for (size_t i = 0; i < components.size(); ++i) {
      Store store{components[i], indices, inlined.exprs[rank + i]};
      if (!definition.atomic.empty()) store.atomic = definition.atomic[i].op;
      body.emplace_back(i == 0 ? definition.origin : context_.derive(definition.origin), std::move(store));
    }
    return body;
  }

  /// The stores, under the reduction's condition, with the functions that they read.
  Nest innermost(const Function& function, const Definition& definition) {
    expansions_.erase(&definition);
    Nest nest{stores(function, definition)};
    if (definition.domain && definition.domain->predicate) {
      Inlined guard = expand({definition.domain->predicate}, definition);
      guard.lets.emplace_back(context_.derive(definition.origin), If{guard.exprs[0], std::move(nest.body)});
      nest.body = std::move(guard.lets);
    }
    if (nodes_ > limits::ir_nodes) {
      throw refusal(definition.origin->source, "the loops grow past the limit of {} nodes here", limits::ir_nodes)
          .help("give the reductions that it calls a schedule, such as compute_root()");
    }
    for_each_access(nest.body, [&](const Stmt&, const Buffer& buffer, bool) {
      const std::optional<size_t> callee = placement_.index_of(buffer);
      if (callee && &functions_[*callee] != &function) nest.uncomputed.emplace(*callee, &function);
    });
    return nest;
  }

  const Program& program_;
  const std::vector<Function>& functions_;
  PassContext& context_;
  Placement placement_;
  Expansions expansions_;
  Block requirements_;
  std::set<size_t> built_;
  bool built_twice_ = false;
  int64_t nodes_ = 0;
  int depth_ = 0;
};

}  // namespace

Program build_loops(const Program& program, PassContext& context) {
  return program.pipeline ? program.with_body(LoopBuilder(program, context).build()) : program;
}

}  // namespace stepwell
