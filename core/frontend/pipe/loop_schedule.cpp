#include "core/frontend/pipe/loop_schedule.h"

#include <algorithm>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/frontend/pipe/definitions.h"
#include "core/ir/traverse.h"
#include "core/support/error.h"
#include "core/support/text.h"

namespace stepwell::pipe_frontend {
namespace {

/// Whether each value of `var` writes, and reads, a slice of the function that no other value touches.
bool owns_a_slice(const Definition& update, size_t dimension, const std::vector<Expr>& calls) {
  const Var& var = update.domain->vars[dimension];
  const std::optional<int64_t> extent = as_integer(extent_of(update.domain->ranges[dimension]));
  const auto is_reduction_var = [&](const Var& other) { return std::ranges::count(update.domain->vars, other) > 0; };
  for (size_t i = 0; i < update.indices.size(); ++i) {
    Linear rest(update.indices[i]);
    const int64_t stride = rest.coefficient_of(var);
    rest.add_term(var, -stride);
    if (stride == 0 || !rest.fits() || update.indices[i]->has_load || any_var(rest.to_expr(), is_reduction_var))
      continue;
    // A call may also read wholly outside what the update writes, as a tree reduction reads its upper half.
    const auto is_apart = [&](const Expr& call) {
      const Linear distance = Linear::difference(call->args[i], update.indices[i]);
      return distance.is_constant() && distance.fits() &&
             (distance.constant == 0 || (extent && std::abs(distance.constant) >= *extent * std::abs(stride)));
    };
    if (std::ranges::all_of(calls, is_apart)) return true;
  }
  return false;
}

/// `f(i) = f(i) op e`, where the order of the e's cannot matter. Float sums and products round, so for them it does.
bool is_exactly_commutative(const Definition& update, const std::vector<Expr>& calls) {
  if (calls.size() != 1 || !equal(calls[0]->args, update.indices)) return false;
  const Expr& value = update.value;
  const Op op = value->op;
  const bool exact = !value->type.is_float() && (op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::And ||
                                                 op == Op::Or || (op >= Op::BitAnd && op <= Op::BitXor));
  if (!exact && op != Op::Min && op != Op::Max) return false;
  return value->args[0].same_as(calls[0]) || (op != Op::Sub && value->args[1].same_as(calls[0]));
}

}  // namespace

LoopSchedule::LoopSchedule(Function& function, size_t definition)
    : definition_(function.definitions[definition]),
      title_(definition == 0 ? function.buffer.name()
                             : fmt::format("{}.update({})", function.buffer.name(), definition - 1)),
      function_(function.buffer.name()) {
  if (!definition_.domain) return;
  const std::vector<Expr> calls = self_calls(definition_, function.buffer);
  commutes_ = is_exactly_commutative(definition_, calls);
  for (size_t i = 0; i < definition_.domain->vars.size(); ++i) {
    if (!owns_a_slice(definition_, i, calls)) ordered_.push_back(definition_.domain->vars[i]);
  }
}

size_t LoopSchedule::position(const LoopName& name) const {
  std::vector<std::string> names;
  for (const ScheduledLoop& loop : definition_.loops) {
    if (loop.var.name() == name.text) return names.size();
    names.push_back(loop.var.name());
  }
  const auto replaced = std::ranges::find_if(definition_.transforms, [&](const LoopTransform& transform) {
    return transform.kind == LoopTransform::Kind::Split
               ? transform.whole.name() == name.text
               : transform.inner.name() == name.text || transform.outer.name() == name.text;
  });
  throw refusal(name.where, "{} has no loop named {}", title_, name.text)
      .note(replaced == definition_.transforms.end() ? "" : fmt::format("line {} replaced it", replaced->where.line))
      .note(names.empty() ? "it has no loops" : "from the innermost, its loops are " + join(names, ", "))
      .help(did_you_mean(name.text, names));
}

bool LoopSchedule::is_ordered(const Var& var) const {
  return std::ranges::count(ordered_, var) > 0;
}

void LoopSchedule::check_free(const LoopName& name, const std::vector<size_t>& replaced) const {
  for (size_t i = 0; i < definition_.loops.size(); ++i) {
    if (definition_.loops[i].var.name() != name.text || std::ranges::count(replaced, i) > 0) continue;
    throw refusal(name.where, "{} already has a loop named {}", title_, name.text).help("choose another name");
  }
}

Error LoopSchedule::would_reorder(const Var& first, const Var& second, SourceRange where) const {
  return refusal(where, "moving {} past {} changes the order of {}, and could change its result", first.name(),
                 second.name(), title_)
      .note(definition_.value->type.is_float() ? "floating-point sums and products round differently in another order"
                                               : "")
      .help("keep the reduction loops in their order; the other loops may move freely between them");
}

void LoopSchedule::split(const LoopName& whole, const LoopName& outer, const LoopName& inner, const Expr& factor,
                         SourceRange where) {
  const size_t index = position(whole);
  check_free(outer, {index});
  check_free(inner, {index});
  if (outer.text == inner.text) throw refusal(inner.where, "the outer and the inner loop need different names");
  const ScheduledLoop old = definition_.loops[index];
  if (old.kind == LoopKind::GpuBlock || old.kind == LoopKind::GpuThread) {
    throw refusal(whole.where, "{} is already on the GPU's axes, so it is unclear which part should stay there",
                  whole.text)
        .help("split it first, and then choose the parts for gpu_blocks and gpu_threads");
  }
  const LoopTransform split{LoopTransform::Kind::Split, old.var, Var(outer.text), Var(inner.text), factor, where};
  definition_.transforms.push_back(split);
  definition_.loops[index] = {split.outer, old.kind, where};
  definition_.loops.insert(definition_.loops.begin() + index, {split.inner, old.kind, where});
  if (const auto found = std::ranges::find(ordered_, old.var); found != ordered_.end()) {
    *found = split.outer;
    ordered_.insert(found, split.inner);
  }
}

void LoopSchedule::fuse(const LoopName& inner, const LoopName& outer, const LoopName& fused, SourceRange where) {
  const size_t inner_index = position(inner);
  const size_t outer_index = position(outer);
  if (inner_index == outer_index) throw refusal(outer.where, "a loop cannot be fused with itself");
  check_free(fused, {inner_index, outer_index});
  std::vector<ScheduledLoop>& loops = definition_.loops;
  const LoopTransform fusion{
      LoopTransform::Kind::Fuse, Var(fused.text), loops[outer_index].var, loops[inner_index].var, {}, where};
  const auto first = std::ranges::find(ordered_, fusion.inner);
  const auto second = std::ranges::find(ordered_, fusion.outer);
  if (first != ordered_.end() && second != ordered_.end()) {
    if (second != first + 1 && !commutes_) throw would_reorder(fusion.outer, fusion.inner, where);
    *first = fusion.whole;
    ordered_.erase(second);
  } else if (first != second) {
    *(first != ordered_.end() ? first : second) = fusion.whole;
  }
  definition_.transforms.push_back(fusion);
  const LoopKind kind = std::exchange(loops[inner_index], {fusion.whole, LoopKind::Serial, where}).kind;
  loops.erase(loops.begin() + outer_index);
  mark(fused, kind, where);
  reorder({}, where);
}

void LoopSchedule::reorder(const std::vector<LoopName>& names, SourceRange where) {
  std::vector<size_t> places;
  std::vector<ScheduledLoop> moved;
  for (const LoopName& name : names) {
    const size_t index = position(name);
    if (std::ranges::count(places, index) > 0) throw refusal(name.where, "{} is named twice", name.text);
    places.push_back(index);
    moved.push_back(definition_.loops[index]);
  }
  std::ranges::sort(places);
  for (size_t i = 0; i < places.size(); ++i) definition_.loops[places[i]] = moved[i];
  auto expected = ordered_.begin();
  for (const ScheduledLoop& loop : definition_.loops) {
    if (commutes_ || !is_ordered(loop.var)) continue;
    if (loop.var != *expected) throw would_reorder(loop.var, *expected, where);
    ++expected;
  }
}

void LoopSchedule::mark(const LoopName& name, LoopKind kind, SourceRange where) {
  ScheduledLoop& loop = definition_.loops[position(name)];
  if ((kind == LoopKind::GpuBlock || kind == LoopKind::GpuThread) && is_ordered(loop.var)) {
    throw refusal(name.where, "{} cannot run in parallel: its iterations may touch the same element of {}", name.text,
                  function_)
        .note("that would take atomic() or rfactor(), which this version of Stepwell does not have")
        .help("keep the reduction loops serial, and put the pure variables on blocks and threads");
  }
  loop.kind = kind;
  loop.where = where;
}

}  // namespace stepwell::pipe_frontend
