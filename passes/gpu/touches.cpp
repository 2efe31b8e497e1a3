#include "passes/gpu/touches.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/ir/vectors.h"

namespace stepwell {
namespace {

bool is_choice(const Var& var, const Touch& touch) {
  return std::ranges::any_of(touch.choices, [&](const auto& choice) { return choice.first == var; });
}

}  // namespace

Touches::Touches(Region& region, const BlockOutline& outline, const Buffer& buffer)
    : region_(region), outline_(outline), buffer_(buffer) {
  for_each_stmt(region.block_body(), [&](const Stmt& stmt) {
    constexpr int largest_expanded = 500;
    if (const For* loop = as_loop(stmt, LoopKind::GpuThread)) expanded_[loop->var] = threads[loop->axis];
    if (const auto* loop = stmt.as<For>();
        loop != nullptr && !loop->on_gpu() && !as_integer(loop->range.begin) && !loop->range.begin->has_load) {
      const Var trip = loop->var.twin();
      region.prover().declare(trip, {0, extent_of(loop->range)});
      expanded_[loop->var] = in_common_terms(loop->range.begin) + trip;
      trips[trip] = loop->var - loop->range.begin;
    }
    const auto* let = stmt.as<Let>();
    if (let == nullptr || let->value->has_load || let->var.type().element() != types::i32) return;
    if (Expr value = in_common_terms(let->value); value->size <= largest_expanded) expanded_[let->var] = value;
  });
  collect_stages();
}

void Touches::heed_whole_guards() {
  constexpr int64_t second_budget = 500'000;
  has_whole_guards_ = true;
  budget_ = second_budget;
  all.clear();
  by_offset_.clear();
  collect_stages();
}

void Touches::collect_stages() {
  for (const Stage& stage : outline_.stages) {
    if (std::ranges::count(stage.reads, buffer_) + std::ranges::count(stage.writes, buffer_) == 0) continue;
    current_.stage = &stage;
    conditions_.clear();
    for (int axis = 0; axis < 3; ++axis) {
      const Size most = region_.constant_maximum(stage.nest.extent(axis));
      current_.extents[axis] = static_cast<int>(std::min(most.value_or(INT32_MAX), Architecture::max_block[axis]));
    }
    collect(*stage.nest.body);
  }
  std::ranges::stable_partition(all, &Touch::is_write);
}

Expr Touches::in_common_terms(const Expr& index) const {
  return substitute(index, expanded_);
}

bool Touches::depends_on_thread(const Expr& expr) const {
  return any_var(expr, [&](const Var& var) { return std::ranges::count(threads, var) > 0; });
}

Linear Touches::thread_part(const Expr& offset) const {
  Linear part;
  for (const auto& [atom, coefficient] : Linear(offset).terms) {
    const bool has_others = any_var(atom, [&](const Var& var) { return std::ranges::count(threads, var) == 0; });
    if (!has_others && !atom->has_load) part.add_term(atom, coefficient);
  }
  return part;
}

void Touches::collect(const Block& block) {
  for (const Stmt& stmt : block) {
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_load(expr, [&](const Expr& read) {
        if (read->buffer == buffer_) add(stmt, read->args[0], false);
      });
    });
    if (const auto* store = stmt.as<Store>(); store != nullptr && store->buffer == buffer_)
      add(stmt, store->indices[0], true);
    const auto under = [&](const Expr& condition, const Block& body) {
      conditions_.push_back(condition);
      collect(body);
      conditions_.pop_back();
    };
    if (const auto* branch = stmt.as<If>()) {
      under(branch->condition, branch->then_body);
      under(negate(branch->condition), branch->else_body);
    } else if (const auto* loop = stmt.as<For>()) {
      under(both(less_equal(loop->range.begin, loop->var), less(loop->var, loop->range.end)), loop->body);
    }
  }
}

void Touches::add(const Stmt& stmt, const Expr& index, bool is_write) {
  const Expr expanded = in_common_terms(index);
  for (int lane = 0; lane < index->type.lanes; ++lane) {
    Touch touch = current_;
    touch.stmt = &stmt;
    touch.is_write = is_write;
    const auto* store = stmt.as<Store>();
    touch.feeds_itself = !is_write && store != nullptr && store->buffer == buffer_ && equal(store->indices[0], index);
    touch.index = index;
    const auto unknown = [](const Var& var, int) { return Expr(Var(var.name(), var.type().element())); };
    touch.offset = with_choices(simplify(lane_of(expanded, lane, unknown)), touch);
    for (const Expr& condition : conditions_) {
      for (const Linear& form : implied_inequalities(in_common_terms(condition))) add_guard(form, touch);
    }
    const size_t key = touch.offset ? touch.offset->hash : 0;
    const auto [first, last] = by_offset_.equal_range(key);
    const auto is_same = [&](const auto& entry) {
      const Touch& other = all[entry.second];
      return other.is_write == is_write && other.feeds_itself == touch.feeds_itself && other.extents == touch.extents &&
             equal(other.offset, touch.offset) && equal(other.guards, touch.guards) &&
             other.stage->nest.on_lanes() == touch.stage->nest.on_lanes();
    };
    if (std::any_of(first, last, is_same)) continue;
    by_offset_.emplace(key, all.size());
    all.push_back(std::move(touch));
  }
}

/// Whatever is neither the thread's index nor arithmetic becomes a variable that may take any value in its range.
Expr Touches::with_choices(const Expr& expr, Touch& touch) const {
  if (expr->op == Op::Const || (expr->op == Op::Var && (depends_on_thread(expr) || is_choice(expr->var, touch))))
    return expr;
  if (expr->op != Op::Var && expr->op != Op::Load) {
    const size_t earlier_choices = touch.choices.size();
    bool is_bounded = true;
    const Expr result = map_args(expr, [&](const Expr& arg) {
      const Expr bounded = with_choices(arg, touch);
      is_bounded &= static_cast<bool>(bounded);
      return bounded ? bounded : arg;
    });
    if (is_bounded) return result;
    touch.choices.resize(earlier_choices);
  }
  const ConstantRange range = region_.prover().range(expr);
  if (expr->type != types::i32 || !range.fits(types::i32)) return {};
  return touch.choices.emplace_back(expr->op == Op::Var ? expr->var : Var("choice"), range).first;
}

bool Touches::is_known(const Expr& expr, const Touch& touch) const {
  return !expr->has_load && !any_var(expr, [&](const Var& var) {
    return std::ranges::count(threads, var) == 0 && !is_choice(var, touch);
  });
}

/// Keeps as much of `form <= 0` as concerns the touch's variables: `x < min(66, w - b)` still says `x < 66`.
void Touches::add_guard(const Linear& form, Touch& touch) const {
  if (const Expr whole = has_whole_guards_ && form.fits() ? with_choices(form.to_expr(), touch) : Expr())
    return touch.guards.push_back(whole);
  Linear known;
  Linear unknown;
  known.constant = form.constant;
  for (const auto& [atom, coefficient] : form.terms)
    (is_known(atom, touch) ? known : unknown).add_term(atom, coefficient);
  if (known.is_constant()) return;
  const std::optional<int64_t> slack = region_.prover().maximum(Expr(0) - unknown.to_expr());
  if (!slack) return;
  known.constant -= *slack;
  if (known.fits()) touch.guards.push_back(known.to_expr());
}

bool Touches::for_each_value(const Touch& touch, const Expr& expr, bool one_thread,
                             FunctionRef<void(ThreadPosition, int64_t)> action) {
  std::vector<std::pair<Var, ConstantRange>> wheels;
  wheels.reserve(threads.size() + touch.choices.size());
  for (int axis = 0; axis < 3; ++axis) wheels.push_back({threads[axis], {0, one_thread ? 0 : touch.extents[axis] - 1}});
  for (const auto& choice : touch.choices) {
    const auto is_in = [&](const Expr& guard) { return uses(guard, choice.first); };
    if (is_in(expr) || (has_whole_guards_ && !one_thread && std::ranges::any_of(touch.guards, is_in)))
      wheels.push_back(choice);
  }
  int64_t count = 1;
  Bindings values;
  for (const auto& [var, range] : wheels)
    count = saturating_multiply(count, std::max<int64_t>(range.high - range.low + 1, 0));
  if (count > budget_) return false;
  budget_ -= count;
  for (int64_t i = 0; i < count; ++i) {
    int64_t digits = i;
    ThreadPosition thread = {};
    for (size_t wheel = 0; wheel < wheels.size(); ++wheel) {
      const auto& [var, range] = wheels[wheel];
      const auto value = static_cast<int>(range.low + digits % (range.high - range.low + 1));
      digits /= range.high - range.low + 1;
      values[var] = Scalar::from_native(types::i32, value);
      if (wheel < 3) thread[wheel] = value;
    }
    const auto fails = [&](const Expr& guard) { return evaluate_integer(guard, values) > 0; };
    if (!one_thread && std::ranges::any_of(touch.guards, fails)) continue;
    const std::optional<int64_t> value = evaluate_integer(expr, values);
    if (!value) return false;
    action(thread, *value);
  }
  return true;
}

}  // namespace stepwell
