#include "passes/polyhedral/loops/kernel_writer.h"

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/polyhedral/loops/hoist_guard.h"

namespace stepwell::poly {
namespace {

class KernelWriter {
 public:
  KernelWriter(const State& state, const Tree& node, StatementWriter& writer)
      : scop_(*state.scop),
        node_(node),
        kernel_(state.kernels[node.kernel]),
        writer_(writer),
        names_(writer.names),
        serial_(kernel_.serial_members()) {}

  Stmt run(const Inside& launch) {
    GpuRegion region{.name = kernel_.name, .body = kernel_.tile.empty() ? one_thread(launch) : blocks(launch)};
    // Storage for each thread needs to know the threads.
    if (uses_registers()) region.block = {threads_on(0), threads_on(1), threads_on(2)};
    writer_.promoted.clear();
    return {kernel_.origin, std::move(region)};
  }

 private:
  [[nodiscard]] int threads_on(size_t axis) const {
    return axis < kernel_.axes.size() ? kernel_.axes[axis].threads : 1;
  }
  [[nodiscard]] bool uses_registers() const {
    return std::ranges::count(kernel_.groups, Memory::Register, &Group::memory) > 0;
  }
  [[nodiscard]] const Member& point(const Axis& axis) const { return node_.children[0].members[axis.member]; }
  [[nodiscard]] Origin origin() const { return made_for(kernel_.origin, "map-to-gpu"); }

  Block with_own_storage(const Block& body) {
    Block out = writer_.allocations_for(body, node_.kernel);
    append(out, body);
    return clone(out);
  }

  Block one_thread(const Inside& launch) {
    const Block body = with_own_storage(writer_.write(node_, launch.instances, launch.context));
    const Stmt thread(origin(), For{Var("tx"), {0, 1}, LoopKind::GpuThread, 0, body});
    return {Stmt(origin(), For{Var("bx"), {0, 1}, LoopKind::GpuBlock, 0, {thread}})};
  }

  Block blocks(const Inside& launch) {
    Inside inside = launch;
    std::vector<Range> ranges;
    for (const Axis& axis : kernel_.axes) {
      // Each is bounded by itself, because a grid is a box.
      Inside alone = launch;
      ranges.push_back(alone.enter(node_.members[axis.member], tile_param(axis.member), names_));
      inside = {inside.instances.intersect(alone.instances), inside.context.intersect(alone.context)};
      tiles_.emplace_back(node_.members[axis.member].name);
      names_.bind(tile_param(axis.member), tiles_.back());
    }
    const Expr has_work = inside.enter_guard(names_, false);
    Block body = guarded(has_work, origin(), tile_loops(0, inside));

    std::vector<Var> indices = tiles_;
    for (size_t a = 0; a < indices.size(); ++a) {
      const int blocks = kernel_.axes[a].blocks;
      if (blocks == 0) continue;
      const Var turn(tiles_[a].name() + ".turn");
      indices[a] = Var(fmt::format("b{}", axis_names[a]));
      const Expr tiles = extent_of(ranges[a]);
      body.emplace(body.begin(), origin(), Let{tiles_[a], simplify(ranges[a].begin + indices[a] + turn * blocks)});
      body = {Stmt(origin(),
                   For{turn, {0, simplify((tiles - indices[a] + (blocks - 1)) / blocks)}, LoopKind::Serial, 0, body})};
      ranges[a] = {0, simplify(min(tiles, blocks))};
    }
    for (int a = 0; a < std::ssize(indices); ++a) {
      body = {
          Stmt(node_.members[kernel_.axes[a].member].origin, For{indices[a], ranges[a], LoopKind::GpuBlock, a, body})};
    }
    return body;
  }

  /// What is inside `depth` of the serial tile loops.
  Block tile_loops(int depth, const Inside& inside) {
    std::vector<const Group*> groups;
    Block out;
    for (const Group& group : kernel_.groups) {
      if (group.memory == Memory::Auto || group.depth != depth) continue;
      groups.push_back(&group);
      out.push_back(allocation_of(group));
    }
    for (const Group* group : groups) append(out, copy(*group, true, inside.context));
    if (depth == std::ssize(serial_)) {
      append(out, compute(inside));
    } else {
      const Member& member = node_.members[serial_[depth]];
      Inside deeper = inside;
      For loop{Var(member.name), deeper.enter(member, tile_param(serial_[depth]), names_)};
      names_.bind(tile_param(serial_[depth]), loop.var);
      loop.body = tile_loops(depth + 1, deeper);
      out.emplace_back(member.origin, std::move(loop));
    }
    for (const Group* group : groups) append(out, copy(*group, false, inside.context));
    return out;
  }

  Block compute(const Inside& inside) {
    isl::union_set instances = inside.instances;
    for (const Axis& axis : kernel_.axes) instances = at(instances, point(axis), point_param(axis.member));
    return for_each_point(inside.context, true, [&](const isl::set& context, const Expr& step) {
      for (const Group& group : kernel_.groups) {
        if (group.memory == Memory::Auto) continue;
        for (const int reference : group.references) {
          writer_.promoted[reference] = [&group, step,
                                         firsts = firsts_of(group, context)](const std::vector<Expr>& coordinates) {
            std::vector<Expr> positions;
            positions.reserve(firsts.size());
            for (size_t d = 0; d < firsts.size(); ++d)
              positions.push_back(simplify((coordinates[d] - firsts[d]) / group.box->sides[d].stride));
            return element_of(group, positions, step);
          };
        }
      }
      return with_own_storage(simplified_indices(writer_.write(node_.children[0], instances, context)));
    });
  }

  /// Positions in a box lose their tile's corner only once the iterators are substituted.
  static Block simplified_indices(const Block& body) {
    return map_all_exprs(body, [](const Expr& expr) {
      return map_nodes(expr, [](const Expr& node) { return node->op == Op::Load ? simplify(node) : node; });
    });
  }

  /// A stage in which the threads deal out a tile's points cyclically. `step` counts those of one thread.
  Block for_each_point(isl::set context, bool is_the_work,
                       FunctionRef<Block(const isl::set&, const Expr& step)> write) {
    const isl::space space = context.space();
    std::vector<Var> threads;
    std::vector<Var> steps;
    Block lets;
    Expr step = 0;
    Expr in_tile;
    for (size_t a = kernel_.axes.size(); a-- > 0;) {
      const Axis& axis = kernel_.axes[a];
      const int size = kernel_.tile[axis.member];
      const Var var(point(axis).name);
      threads.emplace(threads.begin(), fmt::format("t{}", axis_names[a]));
      steps.emplace(steps.begin(), var.name() + ".step");
      const Expr own_step = axis.steps() > 1 ? Expr(steps[0]) : 0;
      const Expr offset = own_step * axis.threads + threads[0];
      step = step * axis.steps() + own_step;
      if (axis.points % axis.threads != 0) in_tile = both(in_tile, less(offset, axis.points));
      lets.emplace_back(origin(), Let{var, simplify(tiles_[a] * size + offset)});
      names_.bind(point_param(axis.member), var);
      const isl::pw_aff corner = parameter(space, tile_param(axis.member)).scale(size);
      context = context.intersect(
          between(corner, parameter(space, point_param(axis.member)), corner.add_constant(axis.points)));
    }
    Block body = write(context, simplify(step));
    if (body.empty()) return body;
    body.insert(body.begin(), lets.begin(), lets.end());
    if (in_tile) body = guarded(in_tile, origin(), std::move(body));
    for (size_t a = 0; a < steps.size(); ++a) {
      // Registers cannot be indexed by a variable.
      const LoopKind kind = uses_registers() ? LoopKind::Unrolled : LoopKind::Serial;
      if (kernel_.axes[a].steps() > 1)
        body = with_guard_outside(origin(), For{steps[a], {0, kernel_.axes[a].steps()}, kind, 0, body});
    }
    return on_threads(threads, std::move(body), is_the_work);
  }

  [[nodiscard]] Block on_threads(const std::vector<Var>& threads, Block body, bool is_the_work) const {
    for (int a = 0; a < std::ssize(threads); ++a) {
      const Axis& axis = kernel_.axes[a];
      body = {Stmt(is_the_work ? point(axis).origin : origin(),
                   For{threads[a], {0, axis.threads}, LoopKind::GpuThread, a, body})};
    }
    return body;
  }

  [[nodiscard]] std::vector<Expr> firsts_of(const Group& group, const isl::set& context) const {
    std::vector<Expr> firsts;
    for (const Box::Side& side : group.box->sides) firsts.push_back(names_.to_expr(side.first, context));
    return firsts;
  }

  /// Shared memory keeps the box's sides that are longer than 1. A thread's registers are one list, point after point.
  [[nodiscard]] Stmt allocation_of(const Group& group) const {
    if (group.memory == Memory::Register) {
      int64_t count = group.box->elements();
      for (const Axis& axis : kernel_.axes) count *= axis.steps();
      return {group.origin, Allocate{group.buffer, {{0, static_cast<int>(count)}}, Memory::Register, Scope::Thread}};
    }
    Allocate allocate{.buffer = group.buffer, .memory = Memory::Shared};
    for (size_t d = group.box->sides.size(); d-- > 0;) {
      const int size = static_cast<int>(group.box->sides[d].size);
      if (size > 1) allocate.shape.push_back({0, size + (allocate.shape.empty() ? group.padding : 0)});
    }
    return {group.origin, std::move(allocate)};
  }

  static Element element_of(const Group& group, const std::vector<Expr>& positions, const Expr& step) {
    Element element{group.buffer};
    Expr flat = step;
    for (size_t d = 0; d < positions.size(); ++d) {
      const int size = static_cast<int>(group.box->sides[d].size);
      if (size == 1) continue;
      element.indices.insert(element.indices.begin(), positions[d]);
      flat = flat * size + positions[d];
    }
    if (group.memory == Memory::Register) element.indices = {simplify(flat)};
    return element;
  }

  /// Moves the box's element with this number, if its value crosses the tile's border.
  Block move_element(const Group& group, bool is_inwards, isl::set context, const Expr& number, const Expr& step) {
    const Array& array = scop_.arrays[group.array];
    const isl::set& moved = is_inwards ? group.copied_in : group.copied_out;
    const std::vector<Expr> firsts = firsts_of(group, context);
    const isl::space space = context.space();
    std::vector<Expr> positions;
    std::vector<Expr> coordinates;
    isl::id_list ids(context.ctx(), 0);
    Block out;
    int64_t below = group.box->elements();
    for (size_t d = 0; d < firsts.size(); ++d) {
      const Box::Side& side = group.box->sides[d];
      const bool is_outermost = below == group.box->elements();
      below /= side.size;
      const Expr quotient = number / static_cast<int>(below);
      positions.push_back(side.size == 1 ? 0
                                         : simplify(is_outermost ? quotient : quotient % static_cast<int>(side.size)));
      coordinates.push_back(simplify(firsts[d] + positions[d] * side.stride));
      if (side.size > 1) {
        const Var var(d + 1 == firsts.size() ? "column" : d + 2 == firsts.size() ? "row" : "plane");
        out.emplace_back(made_for(group.origin, "promote"), Let{var, coordinates[d]});
        coordinates[d] = var;
      }
      const std::string name = fmt::format("_e{}", d);
      names_.bind(name, coordinates[d]);
      ids = ids.add(name);
      const isl::pw_aff offset = parameter(space, name).sub(side.first);
      context = context.intersect(
          between(poly::number(space, 0), offset, poly::number(space, (side.size - 1) * side.stride + 1)));
      if (side.stride > 1) context = context.intersect(offset.mod(side.stride).eq_set(poly::number(space, 0)));
    }
    const bool is_clamped = is_inwards && group.fills_box;
    for (size_t d = 0; is_clamped && d < coordinates.size(); ++d)
      coordinates[d] = simplify(clamp(coordinates[d], 0, array.extents[d] - 1));
    const Element home = writer_.home_of(group.array, coordinates);
    const Element own = element_of(group, positions, step);
    const Element& from = is_inwards ? home : own;
    const Element& to = is_inwards ? own : home;
    // A clamp needs only that the array is not empty.
    const Expr crosses = names_.to_condition(
        is_clamped ? array.elements.params() : moved.bind(isl::multi_id(moved.space(), ids)), context);
    append(out, guarded(crosses, made_for(group.origin, "promote"),
                        {Stmt(made_for(group.origin, "promote"),
                              Store{to.buffer, to.indices, load(from.buffer, from.indices)})}));
    return out;
  }

  Block copy(const Group& group, bool is_inwards, const isl::set& context) {
    if ((is_inwards ? group.copied_in : group.copied_out).is_empty()) return {};
    const int elements = static_cast<int>(group.box->elements());
    const Var turn("turn");
    const auto in_turns = [&](int turns, LoopKind kind, Block body) -> Block {
      if (turns == 1) return body;
      return {Stmt(made_for(group.origin, "promote"), For{turn, {0, turns}, kind, 0, std::move(body)})};
    };
    if (group.memory == Memory::Register) {
      return for_each_point(context, false, [&](const isl::set& inner, const Expr& step) {
        return in_turns(elements, LoopKind::Unrolled, move_element(group, is_inwards, inner, turn, step));
      });
    }
    // Neighbouring threads take neighbouring elements, so that their accesses coalesce.
    std::vector<Var> threads;
    Expr thread = 0;
    int count = 1;
    for (size_t a = 0; a < kernel_.axes.size(); ++a) {
      thread = threads.emplace_back(fmt::format("t{}", axis_names[a])) * count + thread;
      count *= threads_on(a);
    }
    const int turns = (elements + count - 1) / count;
    const Var number("element");
    Block body = move_element(group, is_inwards, context, number, 0);
    if (elements % count != 0)
      body = guarded(less(number, elements), made_for(group.origin, "promote"), std::move(body));
    body.emplace(body.begin(), made_for(group.origin, "promote"),
                 Let{number, simplify((turns > 1 ? turn * count : 0) + thread)});
    return on_threads(threads, in_turns(turns, LoopKind::Serial, std::move(body)), false);
  }

  const Scop& scop_;
  const Tree& node_;
  const KernelPlan& kernel_;
  StatementWriter& writer_;
  Parameters& names_;
  std::vector<int> serial_;
  /// The variables of the tile loops on blocks, x first.
  std::vector<Var> tiles_;
};

}  // namespace

Range Inside::enter(const Member& member, const std::string& param, const Parameters& names) {
  const isl::set values = as_one_set(instances.apply(as_map(member.value)), 1);
  instances = at(instances, member, param);
  return names.range_around(values, param, context);
}

Expr Inside::enter_guard(const Parameters& names, bool is_exact) {
  const isl::set exact = coalesced(params_of(instances).intersect(context));
  const isl::set hull = simple_hull(exact);
  const Expr condition = names.to_condition(is_exact ? exact : hull, context);
  context = context.intersect(hull);
  return condition;
}

Block guarded(const Expr& condition, const Origin& origin, Block body) {
  if (is_constant(condition, 1)) return body;
  return is_constant(condition, 0) ? Block() : Block{Stmt(origin, If{condition, std::move(body)})};
}

Stmt write_kernel(const State& state, const Tree& node, const Inside& launch, StatementWriter& writer) {
  return KernelWriter(state, node, writer).run(launch);
}

}  // namespace stepwell::poly
