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

bool runs_at_once(LoopKind kind) {
  return kind != LoopKind::Serial && kind != LoopKind::Unrolled;
}

/// Whether any order of the terms gives exactly the same result. Bracketing floats in another way would not.
bool commutes(const std::optional<Combiner>& combiner, const Definition& update) {
  return combiner && !combiner->search && (!combiner->is_inexact || update.may_reassociate);
}

}  // namespace

LoopSchedule::LoopSchedule(Function& function, size_t definition)
    : definition_(function.definitions[definition]),
      is_update_(definition > 0),
      title_(is_update_ ? fmt::format("{}.update({})", function.name, definition - 1) : function.name),
      function_(function.name) {
  if (definition_.domain) {
    const std::vector<Expr> calls = self_calls(definition_, function);
    combiner_ = find_combiner(definition_, function);
    for (size_t i = 0; i < definition_.domain->vars.size(); ++i) {
      reductions_.insert(definition_.domain->vars[i]);
      if (!owns_a_slice(definition_, i, calls)) ordered_.push_back(definition_.domain->vars[i]);
    }
  }
  // rfactor hands on the transforms of pure variables.
  for (const LoopTransform& transform : std::exchange(definition_.transforms, {})) add(transform);
}

void LoopSchedule::add(const LoopTransform& transform) {
  definition_.transforms.push_back(transform);
  for (std::unordered_set<Var>* trait : {&reductions_, &in_tile_}) {
    if (transform.kind == LoopTransform::Kind::Fuse) {
      if (trait->contains(transform.outer) || trait->contains(transform.inner)) trait->insert(transform.whole);
    } else if (trait->contains(transform.whole)) {
      trait->insert(transform.outer);
      if (transform.inner) trait->insert(transform.inner);
    }
  }
  if (transform.kind == LoopTransform::Kind::Split) in_tile_.insert(transform.inner);
}

bool LoopSchedule::has(std::string_view name) const {
  return std::ranges::any_of(definition_.loops, [&](const ScheduledLoop& loop) { return loop.var.name() == name; });
}

size_t LoopSchedule::position(const LoopName& name) {
  if (name.text == LoopLevel::outermost && !has(name.text)) enclose(name.text, LoopKind::Serial, name.where);
  std::vector<std::string> names;
  for (const ScheduledLoop& loop : definition_.loops) {
    if (loop.var.name() == name.text) return names.size();
    names.push_back(loop.var.name());
  }
  const auto replaced = std::ranges::find_if(definition_.transforms, [&](const LoopTransform& transform) {
    return transform.kind != LoopTransform::Kind::Fuse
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

void LoopSchedule::note_reordering(const Var& first, const Var& second, SourceRange where) {
  if (reordering_) return;
  const bool rounds = combiner_ && combiner_->is_inexact;
  reordering_ =
      refusal(where, "moving {} past {} changes the order of {}, and could change its result", first.name(),
              second.name(), title_)
          .note(rounds ? "floating-point sums and products round differently in another order" : "")
          .help(rounds ? "keep the reduction loops in their order, or allow any order with atomic()"
                       : "keep the reduction loops in their order; the other loops may move freely between them");
}

void LoopSchedule::check_tail(const Var& var, Tail tail, SourceRange where) const {
  if (tail == Tail::Guard || !is_update_) return;
  const char* remedy = "leave the strategy out: the default guards the tail, and is right at every size";
  if (tail == Tail::ShiftInwards) {
    throw refusal(where, "ShiftInwards would apply {} twice where the last two tiles of {} overlap", title_, var.name())
        .help(remedy);
  }
  if (is_reduction(var)) {
    throw refusal(where, "RoundUp would run {} past the end of its rdom, and change the result of {}", var.name(),
                  title_)
        .help(remedy);
  }
  if (in_tile_.contains(var)) {
    throw refusal(where, "RoundUp would run {} into the next tile, and apply {} twice there", var.name(), title_)
        .help(remedy);
  }
}

void LoopSchedule::split(const LoopName& whole, const LoopName& outer, const LoopName& inner, const Expr& factor,
                         Tail tail, SourceRange where) {
  const size_t index = position(whole);
  check_free(outer, {index});
  check_free(inner, {index});
  if (outer.text == inner.text) throw refusal(inner.where, "the outer and the inner loop need different names");
  const ScheduledLoop old = definition_.loops[index];
  check_tail(old.var, tail, where);
  const LoopTransform split{LoopTransform::Kind::Split, old.var, Var(outer.text), Var(inner.text), factor, where, tail};
  add(split);
  definition_.loops[index] = {split.outer, old.kind, where, old.on_lanes};
  definition_.loops.insert(definition_.loops.begin() + index, {split.inner, old.kind, where, old.on_lanes});
  if (const auto found = std::ranges::find(ordered_, old.var); found != ordered_.end()) {
    *found = split.outer;
    ordered_.insert(found, split.inner);
  }
}

void LoopSchedule::rename(const LoopName& old_name, const LoopName& new_name, SourceRange where) {
  const size_t index = position(old_name);
  check_free(new_name, {index});
  Var& var = definition_.loops[index].var;
  const LoopTransform renaming{LoopTransform::Kind::Rename, var, Var(new_name.text), {}, {}, where};
  add(renaming);
  std::ranges::replace(ordered_, renaming.whole, renaming.outer);
  var = renaming.outer;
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
    if (second != first + 1) note_reordering(fusion.outer, fusion.inner, where);
    *first = fusion.whole;
    ordered_.erase(second);
  } else if (first != second) {
    *(first != ordered_.end() ? first : second) = fusion.whole;
  }
  add(fusion);
  loops[inner_index].var = fusion.whole;
  loops[inner_index].where = where;
  loops.erase(loops.begin() + outer_index);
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
    if (!is_ordered(loop.var)) continue;
    if (loop.var != *expected) note_reordering(loop.var, *expected, where);
    ++expected;
  }
}

ScheduledLoop& LoopSchedule::mark(const LoopName& name, LoopKind kind, SourceRange where) {
  const size_t index = position(name);
  ScheduledLoop& loop = definition_.loops[index];
  marked_[loop.var] = name.where;
  return loop = {loop.var, kind, where};
}

void LoopSchedule::enclose(const std::string& name, LoopKind kind, SourceRange where) {
  check_free({name, where}, {});
  definition_.loops.push_back({definition_.unit_vars.emplace_back(name), kind, where});
}

const Combiner& LoopSchedule::reassociate(std::string_view directive, SourceRange where) {
  if (!combiner_) {
    throw refusal(where, "{0} needs an update of the form {1}(i) = {1}(i) op e, and {2} is not one", directive,
                  function_, title_)
        .note(fmt::format("op is one of + - * min max & | ^ && ||, and neither i, e nor a condition may call {}",
                          function_))
        .help("rewrite the update in that form, or keep its reduction loops serial");
  }
  definition_.may_reassociate |= combiner_->is_inexact;
  return *combiner_;
}

void LoopSchedule::make_atomic(SourceRange where) {
  if (!definition_.domain) return;
  if (reassociate("atomic", where).search) {
    throw refusal(where, "{} changes several components together, and an atomic step changes only one", title_)
        .help("search pieces of the domain in parallel with rfactor");
  }
  is_atomic_ = true;
}

void LoopSchedule::check_order() const {
  if (reordering_ && !commutes(combiner_, definition_)) throw Error(*reordering_);
}

Error LoopSchedule::would_race(const ScheduledLoop& loop) const {
  const auto marked = marked_.find(loop.var);
  const std::string& name = loop.var.name();
  Error error = refusal(marked == marked_.end() ? loop.where : marked->second,
                        "{} cannot run {}: its iterations may touch the same element of {}", name,
                        loop.kind == LoopKind::Vectorized ? "as a vector" : "in parallel", function_);
  if (!combiner_) {
    return std::move(error)
        .note(fmt::format("atomic() and rfactor() would need an update of the form {0}(i) = {0}(i) op e", function_))
        .help("keep the reduction loops serial, and run the pure variables in parallel");
  }
  const std::string factored =
      fmt::format("give each iteration a result of its own with {}.rfactor({}, u)", title_, name);
  return std::move(error).help(combiner_->search ? factored : fmt::format("add {}.atomic(), or {}", title_, factored));
}

void LoopSchedule::finish() {
  const auto racing = std::ranges::find_if(
      definition_.loops, [&](const ScheduledLoop& loop) { return runs_at_once(loop.kind) && is_ordered(loop.var); });
  if (racing != definition_.loops.end() && is_atomic_) definition_.atomic = combiner_->steps;
  if (racing != definition_.loops.end() && !is_atomic_ && !allows_races_) throw would_race(*racing);
  if (!allows_races_ || racing == definition_.loops.end()) check_order();
}

}  // namespace stepwell::pipe_frontend
