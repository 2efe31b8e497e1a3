#include <algorithm>

#include "passes/gpu/barriers/hazards.h"
#include "passes/gpu/barriers/index_model.h"

namespace stepwell::barriers {
namespace {

using Thread = std::array<Affine, 3>;

/// Adds what is known when the access is made, and returns the thread that makes it.
Thread enter(IndexModel& model, const Access& access, const ThreadNest& nest, Side side) {
  Thread thread;
  for (int axis = 0; axis < 3; ++axis) {
    if (!is_constant(nest.extent(axis), 1)) thread[axis] = model.value(nest.loops[axis]->as<For>()->var, side);
  }
  for (const Guard* guard = access.guard; guard != nullptr; guard = guard->outer) {
    model.assume(guard->condition, guard->holds, side);
  }
  return thread;
}

/// The place in its arena of one byte that the access moves. Every `step`th byte stands for those after it.
Affine some_byte(IndexModel& model, const Access& access, int step, Side side) {
  const Storage& storage = *access.storage;
  const int width = storage.buffer.type().bytes();
  const Affine index = model.value(access.indices[0], side);
  model.constraints.add_at_most(0, index);
  model.constraints.add_at_most(index + 1, model.value(flat_size(*storage.allocation->stmt), side));
  const Affine first = model.value(storage.offset, side) + index * width;
  if (step == width) return first;
  const Affine part = model.constraints.new_unknown();
  model.constraints.add_at_most(0, part);
  model.constraints.add_at_most(part, width / step - 1);
  return first + part * step;
}

/// Whether both sides get one value from it, wherever the model's constraints hold. `budget` counts nodes down.
bool is_same_on_both_sides(const Expr& expr, IndexModel& model, const Accesses& accesses, int& budget) {
  if (--budget < 0 || expr->op == Op::Shuffle) return false;
  if (!model.differs(expr)) return true;
  if (expr->op == Op::Load && !accesses.is_read_only(expr->buffer)) return false;
  if (expr->type.element() == types::i32 && !expr->has_load) {
    // Each proof gets a model of its own, which stays small.
    IndexModel trial = model;
    const Affine first = trial.value(expr, Side::Earlier);
    const Affine apart = first - trial.value(expr, Side::Later);
    if (!trial.constraints.allows_at_most(1, apart) && !trial.constraints.allows_at_most(apart, -1)) return true;
  }
  if (expr->op == Op::Ramp || expr->op == Op::AlignedRamp) return false;  // The sides may be in different lanes.
  const auto is_same = [&](const Expr& part) { return is_same_on_both_sides(part, model, accesses, budget); };
  if (expr->op != Op::Var) return std::ranges::all_of(expr->args, is_same);
  const Definition* definition = accesses.definition_of(expr->var);
  const Let* let = definition != nullptr ? definition->stmt->as<Let>() : nullptr;
  return let != nullptr && is_same(let->value);
}

/// As where ShiftInwards makes the last two tiles overlap.
bool stores_one_value(IndexModel& model, const Accesses& accesses, const Access& earlier, const Access& later) {
  if (&earlier != &later || !earlier.is_write || earlier.atomic || earlier.is_repeated) return false;
  int budget = 200;
  return is_same_on_both_sides(earlier.stmt->as<Store>()->value, model, accesses, budget);
}

Relation relate_in(IndexModel& model, const Accesses& accesses, const Access& earlier, const Access& later,
                   const Point* loop) {
  const bool is_one_buffer = earlier.storage == later.storage;
  std::vector<std::pair<Affine, Affine>> places;
  if (is_one_buffer && earlier.indices.size() == later.indices.size()) {
    for (size_t i = 0; i < earlier.indices.size(); ++i) {
      const Affine first = model.value(earlier.indices[i], Side::Earlier);
      places.emplace_back(first, model.value(later.indices[i], Side::Later));
    }
  } else if (!is_one_buffer) {
    const int step = std::min(earlier.storage->buffer.type().bytes(), later.storage->buffer.type().bytes());
    const Affine first = some_byte(model, earlier, step, Side::Earlier);
    places.emplace_back(first, some_byte(model, later, step, Side::Later));
  }
  if (loop != nullptr) {
    const Var& trip = loop->stmt->as<For>()->var;
    const Affine first = model.value(trip, Side::Earlier);
    model.constraints.add_at_most(first + 1, model.value(trip, Side::Later));
  }
  const Thread one = enter(model, earlier, accesses.outline.stages[earlier.stage].nest, Side::Earlier);
  const Thread other = enter(model, later, accesses.outline.stages[later.stage].nest, Side::Later);
  for (const auto& [first, second] : places) model.equate(first, second);

  const Constraints& both = model.constraints;
  for (int axis = 0; axis < 3; ++axis) {
    const Affine apart = one[axis] - other[axis];
    if (apart != 0 && (both.allows_at_most(1, apart) || both.allows_at_most(apart, -1)))
      return stores_one_value(model, accesses, earlier, later) ? Relation::SameValue : Relation::Hazard;
  }
  return both.may_hold() ? Relation::SameThread : Relation::Disjoint;
}

}  // namespace

Relation relate(const Accesses& accesses, const Access& earlier, const Access& later, const Point* loop) {
  if (earlier.storage == later.storage && earlier.atomic && earlier.atomic == later.atomic) return Relation::Commuting;
  const int own_depth = loop != nullptr ? loop->depth + 1 : Definition::in_stage;
  for (const Detail detail : {Detail::Full, Detail::Coarse, Detail::Sums}) {
    IndexModel model(accesses, own_depth, detail);
    const Relation relation = relate_in(model, accesses, earlier, later, loop);
    if (relation != Relation::Hazard || !model.is_crowded()) return relation;
  }
  return Relation::Hazard;
}

}  // namespace stepwell::barriers
