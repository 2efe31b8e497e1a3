// Counted loops. Each variable that a loop steps by a constant is `start + step*k` in iteration k, so the condition
// is linear in k, and can be solved for the number of iterations.

#include <algorithm>

#include "core/analysis/constant_range.h"
#include "core/analysis/simplify.h"
#include "core/frontend/c/translator.h"
#include "core/frontend/c/trip_count.h"
#include "core/ir/traverse.h"

namespace stepwell::c {

using Kind = Node::Kind;

class Translator::LoopTranslator {
 public:
  LoopTranslator(Translator& translator, const Node& loop)
      : translator_(translator), variables_(translator.variables_), loop_(loop) {}

  void run() {
    translator_.statement(loop_[0]);
    translator_.where_ = header();
    find_counters();
    variables_.forget(changes_);
    solve_condition();
    emit_loop();
    for (const Counter& counter : counters_) set_last_value(counter);
  }

 private:
  struct Counter {
    const Node* stepping = nullptr;
    Place place;
    int step = 0;
    Expr start;
    /// Null, unless its values may not fit an i32. Then they are this, in C's type, plus so many steps.
    Expr base;
    /// Whether the condition steps it, so that the body sees it one step on.
    bool is_stepped_first = false;

    [[nodiscard]] Type type() const { return place.type->number; }
    /// Whether, as a loop's first counter, it can be the loop's variable.
    [[nodiscard]] bool is_own_index() const { return step == 1 && !base; }
    [[nodiscard]] Expr index_after(const Expr& steps) const { return start + steps * step; }
    [[nodiscard]] Expr value_after(const Expr& steps) const {
      if (!base) return cast(type(), simplify(index_after(steps)));
      return base + (step == 1 ? cast(type(), steps) : cast(type(), steps) * converted(type(), step));
    }
    [[nodiscard]] Expr steps_in(const Expr& iteration) const { return is_stepped_first ? iteration + 1 : iteration; }
    [[nodiscard]] Expr steps_when_tested(const Expr& iteration) const {
      return stepping->yields_old_value ? iteration : steps_in(iteration);
    }
  };

  [[nodiscard]] SourceRange header() const {
    for (const int part : {2, 1, 0}) {
      if (loop_[part].where.known()) return loop_.where.through(loop_[part].where);
    }
    return loop_.where;
  }

  [[nodiscard]] Error not_counted(const std::string& why) const {
    return refusal(header(), "this {} loop is not a counted loop: {}", loop_.text, why)
        .help(
            "a counted loop steps an integer by a constant, and compares it with a bound that the loop does not "
            "change");
  }

  static const Node& without_conversions(const Node& node) {
    const Node* inner = &node;
    while (inner->kind == Kind::Convert) inner = &(*inner)[0];
    return *inner;
  }

  /// As in `i = (uint8_t)(i + 1)`.
  static bool is_cut_below(const Node& node, Type type) {
    if (node.kind != Kind::Convert) return false;
    return !node.type->number.is_integer() || node.type->number.bits < type.bits || is_cut_below(node[0], type);
  }

  static void flatten(const Node& node, Kind kind, std::vector<const Node*>& parts) {
    if (node.kind == Kind::Empty) return;
    if (node.kind != kind) return parts.push_back(&node);
    for (const Node& child : node.children) flatten(child, kind, parts);
  }

  /// For `i++`, `i -= 2`, `i = i + 3` and `i = 3 + i`.
  std::optional<int> step_of(const Node& node) {
    if (node.kind != Kind::Update && node.kind != Kind::Assign) return std::nullopt;
    const std::optional<Slot> slot = scalar_named_by(node[0]);
    if (!slot || node.type->kind != CType::Kind::Number || !node.type->number.is_integer()) return std::nullopt;
    const Node& sum = node.kind == Kind::Update ? node : without_conversions(node[1]);
    if ((sum.kind != Kind::Binary && &sum != &node) || (sum.op != Op::Add && sum.op != Op::Sub)) return std::nullopt;
    const auto is_itself = [&](int side) { return scalar_named_by(without_conversions(sum[side])) == slot; };
    if (!is_itself(0) && !(is_itself(1) && sum.op == Op::Add)) return std::nullopt;
    if (&sum != &node &&
        (is_cut_below(node[1], node.type->number) || is_cut_below(sum[is_itself(0) ? 0 : 1], node.type->number)))
      return std::nullopt;
    const Node& amount = sum[is_itself(0) ? 1 : 0];
    bool is_steady = true;
    walk(amount, [&](const Node& part) {
      const std::optional<Slot> read = scalar_named_by(part);
      // What a pointer points to may change under another name.
      const bool may_change = part.kind == Kind::Dereference || (read && changes_.contains(*read));
      return is_steady &= part.kind != Kind::Update && part.kind != Kind::Assign && !may_change;
    });
    Expr step;
    if (is_steady) translator_.nested(amount, [&] { step = translator_.value(amount); });
    const std::optional<int64_t> number = step ? as_integer(simplify(step)) : std::nullopt;
    if (!number || *number == 0 || std::abs(*number) > 1 << 30) return std::nullopt;
    return static_cast<int>(sum.op == Op::Add ? *number : -*number);
  }

  [[nodiscard]] int count_assignments(const Slot& slot) const {
    int count = 0;
    for (const int part : {1, 2, 3}) {
      walk(loop_[part], [&](const Node& node) {
        const bool assigns = node.kind == Kind::Assign || node.kind == Kind::Update;
        const std::optional<Slot> target = assigns ? scalar_named_by(node[0]) : std::nullopt;
        count += target && is_part_of(slot, *target) ? 1 : 0;
        return true;
      });
    }
    return count;
  }

  /// Returns whether the node is the one place where the loop changes some integer, and by a constant.
  bool add_counter(const Node& node) {
    const std::optional<int> step = step_of(node);
    if (!step || count_assignments(*scalar_named_by(node[0])) != 1) return false;
    const Place place = translator_.written(node[0], translator_.number_place(node[0]));
    if (!place.subscripts.empty() || variables_.is_aliased(place.slot)) return false;
    Counter counter{&node, place, *step, 0, {}, holds(loop_[1], node)};
    const Expr first = variables_.read(place);
    const Bound start = as_bound(first, variables_);
    if (start.is_cut) {
      counter.base = fixed(first, place.name() + ".first");
    } else {
      counter.start = fixed(start.value, place.name() + ".first");
      starts_.push_back(start);
    }
    counters_.push_back(std::move(counter));
    return true;
  }

  static bool names(const Node& whole, const Slot& slot) {
    bool found = false;
    walk(whole, [&](const Node& node) { return !(found |= scalar_named_by(node) == slot); });
    return found;
  }

  [[nodiscard]] bool is_compared(const Node& stepping) const {
    const std::optional<Slot> slot = stepping.children.empty() ? std::nullopt : scalar_named_by(stepping[0]);
    return slot && names(loop_[1], *slot);
  }

  void find_counters() {
    for (const int part : {1, 2, 3}) changes_.merge(assigned_in(loop_[part]));
    if (loop_[3].kind != Kind::Block) body_.push_back(&loop_[3]);
    for (const Node& node : loop_[3].kind == Kind::Block ? std::span(loop_[3].children) : std::span<const Node>())
      body_.push_back(&node);
    // A loop with no step of its own may end its body with one, as a while loop must.
    if (loop_[2].kind == Kind::Empty) {
      while (!body_.empty() && is_compared(*body_.back()) && add_counter(*body_.back())) body_.pop_back();
    }
    if (counters_.empty() && loop_[2].kind == Kind::Empty) {
      for (const Node* node : body_) find_counter_within(*node);
    }
    std::vector<const Node*> steps;
    flatten(loop_[2], Kind::Comma, steps);
    for (const Node* step : steps) {
      if (is_compared(*step) && add_counter(*step)) continue;
      other_steps_.push_back(step);
    }
    // Such as k in `for (i = 0; i < n; i++, k += 2)`.
    std::erase_if(other_steps_, [&](const Node* step) { return is_int(*step) && add_counter(*step); });
    if (!other_steps_.empty()) other_steps_ = steps;
    walk(loop_[1], [&](const Node& node) {
      const bool assigns = node.kind == Kind::Assign || node.kind == Kind::Update;
      if (assigns && (loop_[1].kind == Kind::And || !add_counter(node)))
        throw not_counted("its condition assigns to a variable");
      return !assigns;
    });
  }

  /// As in `a[k++] = 0`. The step stays where it is, and every iteration must reach it.
  void find_counter_within(const Node& statement) {
    walk(statement, [&](const Node& node) {
      if (is_compared(node) && add_counter(node)) return false;
      return node.kind != Kind::If && node.kind != Kind::Loop && node.kind != Kind::Conditional &&
             node.kind != Kind::And && node.kind != Kind::Or;
    });
  }

  static bool is_int(const Node& node) { return node.type != nullptr && node.type->number == types::i32; }

  /// Keeps what memory holds now.
  Expr fixed(const Expr& value, const std::string& name) {
    return value->has_load ? variables_.named(name, value, translator_.origin(), translator_.out_) : simplify(value);
  }

  void solve_condition() {
    std::vector<const Node*> tests;
    flatten(loop_[1], Kind::And, tests);
    if (tests.empty()) throw not_counted("it has no condition");
    if (counters_.empty())
      throw not_counted("nothing in its condition is stepped by a constant, once in each iteration");
    for (const Counter& counter : counters_)
      variables_.known.values[counter.place.slot] = counter.value_after(iteration_);
    const auto tests_a_counter = [&](const Node* test) {
      return std::ranges::any_of(counters_, [&](const Counter& counter) { return names(*test, counter.place.slot); });
    };
    const bool has_rivals = std::ranges::count_if(tests, tests_a_counter) > 1;
    TripCount trips(variables_, iteration_, has_rivals);
    const size_t first_new = translator_.out_.size();
    Expr enters;
    for (const Node* test : tests) {
      if (tests_a_counter(test)) {
        add_test(*test, trips);
      } else {
        enters = both(enters, translator_.condition(*test));
      }
    }
    if (!trips.count()) throw not_counted("its condition does not compare its counter with a bound");
    const Block prelude(translator_.out_.begin() + static_cast<std::ptrdiff_t>(first_new), translator_.out_.end());
    for_each_stmt(prelude, [&](const Stmt& stmt) { for_each_expr(stmt, [&](const Expr& expr) { note_bound(expr); }); });
    count_ = simplify(trips.count());
    guard_ = trips.guard ? both(enters, trips.guard) : enters;
    const bool runs_to_its_end = counters_.size() == 1 && counters_[0].is_own_index() && !has_rivals && !guard_;
    if (trips.is_ordered && !runs_to_its_end) guard_ = both(guard_, trips.is_ordered);
    note_bound(trips.count());
    if (guard_) note_bound(guard_);
    keep_from_wrapping(trips, enters);
    set_range(trips.is_ordered && runs_to_its_end);
  }

  /// `enters` is the part of the condition that names no counter, or null.
  void keep_from_wrapping(TripCount& trips, const Expr& enters) {
    for (const Bound& start : starts_) trips.need_naturals(start);
    for (Counter& counter : counters_) {
      if (counter.type().bits < 32) trips.needs.push_back(range_of(counter));
      const bool may_go_far = trips.is_wide && counter.type() != types::i32 && counter.type().bits >= 32;
      if (may_go_far && !counter.base && std::abs(counter.step) > 1) counter.base = counter.value_after(0);
    }
    for (const TripCount::Need& need : trips.needs) assume(need, enters);
  }

  void set_range(bool count_may_overflow) {
    const Counter& first = counters_[0];
    range_.begin = first.is_own_index() ? simplify(first.index_after(first.steps_in(0))) : Expr(0);
    if (count_may_overflow) {
      range_.end = fixed(simplify_bound(range_.begin + count_), first.place.name() + ".end");
      count_ = {};
    } else {
      count_ = fixed(count_, first.place.name() + ".count");
      range_.end = simplify_bound(range_.begin + count_);
    }
  }

  /// A short or a char is counted as an int, which is right until it wraps.
  [[nodiscard]] TripCount::Need range_of(const Counter& counter) const {
    const ConstantRange range = ConstantRange::of(counter.type());
    const Expr tested = counter.index_after(counter.steps_when_tested(iteration_));
    return {counter.step > 0 ? less_equal(tested, static_cast<int>(range.high))
                             : less_equal(static_cast<int>(range.low), tested),
            counter.place.name() + " would wrap around before it reached its bound"};
  }

  [[nodiscard]] Expr iterations() const { return guard_ ? select(guard_, max(count_, 0), 0) : max(count_, 0); }

  /// Unless it can be proved, or is sure to fail.
  void assume(const TripCount::Need& need, const Expr& enters) {
    const auto at = [&](const Expr& iteration) { return substitute(need.condition, {{iteration_, iteration}}); };
    Expr condition = uses(need.condition, iteration_) ? both(at(0), at(iterations())) : need.condition;
    if (enters) condition = binary(Op::Or, negate(enters), condition);
    condition = simplify(condition, variables_.prover);
    if (is_constant(condition, 0)) throw not_counted(need.failure);
    if (!is_constant(condition, 1)) assumptions_.push_back({nullptr, condition, need.failure});
  }

  static bool holds(const Node& whole, const Node& part) {
    bool found = false;
    walk(whole, [&](const Node& node) { return !(found |= &node == &part); });
    return found;
  }

  void note_bound(const Expr& expr) {
    if (uses(expr, iteration_)) throw not_counted("its condition is not linear in its counter");
    for_each_load(expr, [&](const Expr& read) { bound_reads_.push_back(read->buffer); });
  }

  /// One side of a comparison, in C's type. In `i-- > 0` the step is left out, and `--i` sees its effect.
  Expr side(const Node& node) {
    for (const Counter& counter : counters_) {
      if (counter.stepping == &node) return counter.value_after(counter.steps_when_tested(iteration_));
    }
    if (assigned_in(node).empty()) return translator_.value(node);
    if (node.kind != Kind::Convert) throw not_counted("its condition assigns to a variable");
    return converted(node.type->number, side(node[0]));
  }

  /// With each narrow counter as an int; see range_of.
  Expr integer_side(const Node& node) {
    const Expr value = side(node);
    if (value->type.is_float()) throw not_counted("its condition compares floating-point numbers");
    const auto widened = [&](const Expr& part) {
      if (part->op != Op::Cast || part->type.bits < 32) return part;
      for (const Counter& counter : counters_) {
        const Expr steps = counter.steps_when_tested(iteration_);
        if (counter.type().bits < 32 && equal(part->args[0], counter.value_after(steps)))
          return cast(part->type, counter.index_after(steps));
      }
      return part;
    };
    return map_nodes(value->type.bits < 32 ? cast(types::i32, value) : value, widened);
  }

  /// Bounds the number of iterations by one part of the condition.
  void add_test(const Node& whole, TripCount& trips) {
    const bool is_negated = whole.kind == Kind::Unary && whole.op == Op::Not;
    const Node& test = is_negated ? whole[0] : whole;
    const bool compares = test.kind == Kind::Binary && is_comparison(test.op);
    const Expr left = integer_side(compares ? test[0] : test);
    const Expr right = compares ? integer_side(test[1]) : converted(left->type, 0);
    const Op written = compares ? test.op : Op::Ne;
    const Op op = is_negated ? negate(binary(written, Var("a"), Var("b")))->op : written;
    if (const std::optional<std::string> obstacle = trips.add(op, left, right)) throw not_counted(*obstacle);
  }

  void emit_loop() {
    const Origin origin = source_origin(header());
    const Counter& first = counters_[0];
    const Var var(first.is_own_index() ? first.place.name() : first.place.name() + ".trip");
    const Prover::Scope scope(variables_.prover);
    if (guard_) variables_.prover.assume(guard_);
    variables_.prover.declare(var, range_);
    Block body = translator_.nested({}, [&] {
      for (const Counter& counter : counters_) {
        const Expr steps = counter.steps_in(var - range_.begin);
        Expr& known = variables_.known.values[counter.place.slot];
        if (counter.base) {
          known = counter.value_after(simplify(steps));
          continue;
        }
        const Var own = &counter == &first && first.is_own_index() ? var : Var(counter.place.name());
        if (own != var) name_index(own, simplify(counter.index_after(steps)), &counter == &first ? origin : nullptr);
        const bool may_wrap =
            counter.type().is_unsigned() && counter.type().bits >= 32 && !variables_.prover.less_equal(0, own);
        variables_.add_index(own, may_wrap ? types::i32 : counter.type());
        known = cast(counter.type(), own);
      }
      for (const Node* node : body_) translator_.statement(*node);
      for (const Node* node : other_steps_) translate_step(*node);
    });
    variables_.forget(changes_);
    for_each_access(body, [&](const Stmt&, const Buffer& buffer, bool is_write) {
      if (is_write && std::ranges::count(bound_reads_, buffer) > 0) {
        throw not_counted(fmt::format("its condition reads {}, which its body changes", buffer.name()));
      }
    });
    if (!loop_.pragma.empty()) {
      translator_.result_.independent.push_back({origin, loop_.pragma, variables_.buffers_of(loop_.clause_names)});
    }
    const Stmt loop(origin, For{var, range_, LoopKind::Serial, 0, std::move(body)});
    translator_.where_ = header();
    if (guard_) guard_ = fixed(guard_, "enters");
    translator_.out_.push_back(guard_ ? Stmt(translator_.origin(), If{guard_, {loop}}) : loop);
    for (LoopAssumption& assumption : assumptions_) {
      assumption.loop = translator_.out_.back().origin();
      translator_.result_.assumptions.push_back(std::move(assumption));
    }
  }

  /// The let's parent tells later passes that it is that loop's own variable.
  void name_index(const Var& own, const Expr& value, const Origin& parent) {
    translator_.out_.emplace_back(std::make_shared<const OriginNode>(OriginNode{header(), parent, "source"}),
                                  Let{own, value});
    variables_.prover.define(own, value);
  }

  /// A counter's own step only changes what the steps after it see.
  void translate_step(const Node& step) {
    const auto counter = std::ranges::find(counters_, &step, &Counter::stepping);
    if (counter == counters_.end()) return translator_.statement(step);
    Expr& value = variables_.known.values[counter->place.slot];
    value = value + converted(value->type, counter->step);
  }

  void set_last_value(const Counter& counter) {
    const Expr last = count_ ? counter.value_after(counter.steps_in(iterations()))
                             : cast(counter.type(), max(range_.begin, range_.end));
    if (variables_.is_in_memory(counter.place) || variables_.is_argument(counter.place)) {
      variables_.write(counter.place, last, translator_.origin(), translator_.out_);
    } else {
      variables_.known.values[counter.place.slot] = last;
    }
  }

  Translator& translator_;
  Variables& variables_;
  const Node& loop_;
  /// What an iteration may assign.
  std::set<Slot> changes_;

  std::vector<const Node*> body_;
  /// If some steps are no counter's: all of them.
  std::vector<const Node*> other_steps_;
  std::vector<Counter> counters_;
  std::vector<Bound> starts_;
  std::vector<LoopAssumption> assumptions_;
  Var iteration_{"iteration"};
  Range range_;
  /// Null where only the range is sure to be right.
  Expr count_;
  /// The part of the condition that no iteration changes.
  Expr guard_;
  std::vector<Buffer> bound_reads_;
};

void Translator::loop(const Node& node) {
  LoopTranslator(*this, node).run();
}

}  // namespace stepwell::c
