// Counted loops. Each variable that a loop steps by a constant is `start + step*k` in iteration k, so the condition
// is linear in k, and can be solved for the number of iterations.

#include <algorithm>

#include "core/analysis/constant_range.h"
#include "core/analysis/linear.h"
#include "core/analysis/simplify.h"
#include "core/frontend/c/indices.h"
#include "core/frontend/c/translator.h"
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
    /// In the body, in terms of the iteration's number.
    Expr value;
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
    counters_.push_back(
        {&node, place, *step, fixed(as_bound(variables_.read(place), variables_), place.name() + ".first")});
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
    for (const Counter& counter : counters_) {
      variables_.known.values[counter.place.slot] =
          cast(counter.place.type->number, counter.start + iteration_ * counter.step);
    }
    const size_t first_new = translator_.out_.size();
    for (const Node* test : tests) {
      const auto is_tested = [&](const Counter& counter) { return names(*test, counter.place.slot); };
      if (std::ranges::any_of(counters_, is_tested)) {
        add_test(*test);
      } else {
        guard_ = both(guard_, translator_.condition(*test));
      }
    }
    if (!count_) throw not_counted("its condition does not compare its counter with a bound");
    const Block prelude(translator_.out_.begin() + static_cast<std::ptrdiff_t>(first_new), translator_.out_.end());
    for_each_stmt(prelude, [&](const Stmt& stmt) { for_each_expr(stmt, [&](const Expr& expr) { note_bound(expr); }); });
    note_bound(count_);
    if (guard_) note_bound(guard_);
    count_ = fixed(simplify(count_), counters_[0].place.name() + ".count");
    for (Counter& counter : counters_) {
      check_range(counter);
      const bool is_stepped_first = holds(loop_[1], *counter.stepping);
      counter.value = counter.start + (is_stepped_first ? iteration_ + 1 : Expr(iteration_)) * counter.step;
    }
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

  /// One side of a comparison. In `i-- > 0` the step is left out, and `--i` sees its effect.
  Expr side(const Node& node) {
    const Node& bare = without_conversions(node);
    for (const Counter& counter : counters_) {
      if (counter.stepping == &bare)
        return counter.start + (bare.yields_old_value ? Expr(iteration_) : iteration_ + 1) * counter.step;
    }
    if (!assigned_in(node).empty()) throw not_counted("its condition assigns to a variable");
    const Expr value = translator_.value(node);
    if (value->type.is_float()) throw not_counted("its condition compares floating-point numbers");
    // A short or a char is taken not to wrap, as an int is; check_range finds most that do.
    const auto widened = [&](const Expr& part) {
      const Expr& from = part->op == Op::Cast ? part->args[0] : part;
      const bool is_counter =
          part->op == Op::Cast && from->op == Op::Cast && from->type.bits < 32 &&
          std::ranges::any_of(
              counters_,
              [&](const Counter& counter) { return from.same_as(variables_.known.values.at(counter.place.slot)); });
      return is_counter ? cast(part->type, from->args[0]) : part;
    };
    return as_bound(map_nodes(value, widened), variables_);
  }

  void check_range(const Counter& counter) const {
    const Type type = counter.place.type->number;
    const std::optional<int64_t> count = as_integer(count_);
    const std::optional<int64_t> start = as_integer(counter.start);
    if (type.bits >= 32 || !count || !start || !is_compared(*counter.stepping)) return;
    const int64_t last = *start + *count * counter.step;
    if (*count >= 0 && ConstantRange{last, last}.fits(type)) return;
    if (*count >= 0 || ends_on_equality_)
      throw not_counted(fmt::format("{} would wrap around before it reached its bound", counter.place.name()));
  }

  /// Bounds the number of iterations by one part of the condition.
  void add_test(const Node& whole) {
    const bool is_negated = whole.kind == Kind::Unary && whole.op == Op::Not;
    const Node& test = is_negated ? whole[0] : whole;
    const bool compares = test.kind == Kind::Binary && is_comparison(test.op);
    const Expr left = side(compares ? test[0] : test);
    const Expr right = compares ? side(test[1]) : Expr(0);
    const Op written = compares ? test.op : Op::Ne;
    const Op op = is_negated ? negate(binary(written, Var("a"), Var("b")))->op : written;
    const bool is_unsigned = compares && test[0].type->number.is_unsigned();
    if (is_unsigned && ((op == Op::Ge && is_constant(right, 0)) || (op == Op::Le && is_constant(left, 0)))) {
      throw not_counted("an unsigned counter is never below 0, so the loop would not end");
    }
    // The loop goes on while `slack` is above 0.
    Linear slack = op == Op::Gt || op == Op::Ge ? Linear::difference(left, right) : Linear::difference(right, left);
    if (op == Op::Ne && slack.coefficient_of(iteration_) > 0) slack = Linear::difference(left, right);
    ends_on_equality_ |= op == Op::Ne;
    if (op == Op::Le || op == Op::Ge) ++slack.constant;
    const int64_t pace = -slack.coefficient_of(iteration_);
    slack.add_term(iteration_, pace);
    if (pace == 0 || op == Op::Eq || !slack.fits() || pace > INT32_MAX)
      throw not_counted("its condition is not a linear bound on its counter");
    // Compared as unsigned, a number below 0 is past every bound.
    const Expr& lesser = op == Op::Gt || op == Op::Ge ? right : left;
    const bool may_wrap = is_unsigned && op != Op::Ne && uses(lesser, iteration_);
    const Expr first = simplify(substitute(lesser, {{iteration_, 0}}));
    if (may_wrap && !is_constant(simplify(less_equal(0, first)), 1)) guard_ = both(guard_, less_equal(0, first));
    if (pace < 0 && may_wrap && !uses(&lesser == &left ? right : left, iteration_)) {
      guard_ = both(guard_, less(0, slack.to_expr()));
      const Expr until_zero = first / static_cast<int>(-pace) + 1;
      count_ = count_ ? min(count_, until_zero) : until_zero;
      return;
    }
    if (pace < 0) throw not_counted("its counter moves away from its bound");
    const Expr count = (slack.to_expr() + static_cast<int>(pace - 1)) / static_cast<int>(pace);
    count_ = count_ ? min(count_, count) : count;
  }

  void emit_loop() {
    const Origin origin = source_origin(header());
    const Counter& first = counters_[0];
    const Expr begin = first.step == 1 ? simplify(substitute(first.value, {{iteration_, 0}})) : Expr(0);
    const Var var(first.step == 1 ? first.place.name() : first.place.name() + ".trip");
    Block body = translator_.nested({}, [&] {
      for (const Counter& counter : counters_) {
        const Var own = &counter == &first && first.step == 1 ? var : Var(counter.place.name());
        // The let's parent tells later passes that it is the loop's own variable.
        const Origin parent = &counter == &first ? origin : nullptr;
        const Origin let_origin = std::make_shared<const OriginNode>(OriginNode{header(), parent, "source"});
        if (own != var)
          translator_.out_.emplace_back(let_origin,
                                        Let{own, simplify(substitute(counter.value, {{iteration_, var - begin}}))});
        variables_.add_index(own, counter.place.type->number);
        variables_.known.values[counter.place.slot] = cast(counter.place.type->number, own);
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
    const Stmt loop(origin, For{var, {begin, simplify_bound(begin + count_)}, LoopKind::Serial, 0, std::move(body)});
    translator_.where_ = header();
    if (guard_) guard_ = fixed(guard_, "enters");
    translator_.out_.push_back(guard_ ? Stmt(translator_.origin(), If{guard_, {loop}}) : loop);
  }

  /// A counter's own step only changes what the steps after it see.
  void translate_step(const Node& step) {
    const auto counter = std::ranges::find(counters_, &step, &Counter::stepping);
    if (counter == counters_.end()) return translator_.statement(step);
    Expr& value = variables_.known.values[counter->place.slot];
    value = value + converted(value->type, counter->step);
  }

  void set_last_value(const Counter& counter) {
    const Expr trips = guard_ ? select(guard_, max(count_, 0), 0) : max(count_, 0);
    const Expr last = cast(counter.place.type->number, simplify(substitute(counter.value, {{iteration_, trips}})));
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
  Var iteration_{"iteration"};
  Expr count_;
  bool ends_on_equality_ = false;
  /// The part of the condition that no iteration changes.
  Expr guard_;
  std::vector<Buffer> bound_reads_;
};

void Translator::loop(const Node& node) {
  LoopTranslator(*this, node).run();
}

}  // namespace stepwell::c
