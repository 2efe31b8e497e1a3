#include "core/frontend/pipe/directives.h"

#include <algorithm>
#include <map>
#include <span>

#include "core/frontend/pipe/expressions.h"
#include "core/frontend/pipe/loop_schedule.h"
#include "core/ir/printer.h"
#include "core/support/text.h"

namespace stepwell::pipe_frontend {
namespace {

using Kind = Syntax::Kind;

/// Halide's, and not in this version.
constexpr std::string_view absent_directives[] = {"vectorize",
                                                  "parallel",
                                                  "rename",
                                                  "in",
                                                  "store_in",
                                                  "reorder_storage",
                                                  "align_storage",
                                                  "fold_storage",
                                                  "gpu_lanes",
                                                  "atomic",
                                                  "rfactor",
                                                  "async",
                                                  "allow_race_conditions",
                                                  "gpu_single_thread",
                                                  "prefetch",
                                                  "specialize",
                                                  "memoize",
                                                  "compute_with",
                                                  "align_bounds",
                                                  "bound_extent",
                                                  "clone_in",
                                                  "hoist_storage",
                                                  "gpu"};

std::string spelled(const Syntax& syntax);

std::string spelled(std::span<const Syntax> list) {
  std::vector<std::string> parts;
  for (const Syntax& part : list) parts.push_back(spelled(part));
  return join(parts, ", ");
}

std::string spelled(const Syntax& syntax) {
  const std::vector<Syntax>& parts = syntax.parts;
  switch (syntax.kind) {
    case Kind::Prefix: return fmt::format("{}{}", syntax.text, spelled(parts[0]));
    case Kind::Infix: return fmt::format("({} {} {})", spelled(parts[0]), syntax.text, spelled(parts[1]));
    case Kind::Conditional: return fmt::format("select({})", spelled(parts));
    case Kind::Cast:
    case Kind::Call: return fmt::format("{}({})", syntax.text, spelled(parts));
    case Kind::Member: return fmt::format("{}.{}", spelled(parts[0]), syntax.text);
    case Kind::Qualified: return fmt::format("{}::{}", spelled(parts[0]), syntax.text);
    default: return std::string(syntax.text);
  }
}

class Scheduler {
 public:
  explicit Scheduler(Environment& environment) : environment_(environment) {}

  void apply_chain(const Syntax& chain) {
    if (chain.kind != Kind::Method) {
      if (chain.kind == Kind::Member) throw refusal(chain.text_where, "{0} needs brackets: .{0}()", chain.text);
      const Meaning* meaning = environment_.find(chain.text);
      input_ = meaning != nullptr && meaning->input != nullptr ? &chain : nullptr;
      function_ = input_ != nullptr ? nullptr : &environment_.function(chain).function;
      definition_ = 0;
      return;
    }
    apply_chain(chain.parts[0]);
    name_ = chain.text;
    where_ = chain.text_where.through(chain.where);
    args_ = std::span(chain.parts).subspan(1);
    const Rule& rule = find_rule(chain);
    if (input_ != nullptr) function_ = &environment_.function(*input_).function;
    const std::string text = fmt::format(".{}({})", name_, spelled(args_));
    usage_ = rule.usage;
    (this->*rule.apply)();
    if (name_ == "update") return;
    const std::string stage = definition_ == 0 ? "" : fmt::format(".update({})", definition_ - 1);
    function_->directives.emplace_back(stage + text, source_origin(where_));
  }

  /// Last, since a later directive may be the one that creates the loop.
  void check_levels() const {
    for (const auto& [owner, loop] : levels_) {
      std::vector<std::string> names;
      for (const Definition& definition : owner->definitions) {
        for (const ScheduledLoop& known : definition.loops) {
          if (std::ranges::count(names, known.var.name()) == 0) names.push_back(known.var.name());
        }
      }
      if (std::ranges::count(names, loop.text) > 0) continue;
      throw refusal(loop.where, "{} has no loop named {}", owner->buffer.name(), loop.text)
          .note(names.empty() ? "it has no loops" : "its loops are " + list_of(names))
          .help(did_you_mean(loop.text, names));
    }
  }

 private:
  struct Rule {
    std::string_view name;
    void (Scheduler::*apply)();
    std::string_view usage;
  };

  static const Rule& find_rule(const Syntax& call) {
    static constexpr Rule rules[] = {
        {"split", &Scheduler::split, "split(x, xo, xi, 32)"},
        {"tile", &Scheduler::tile, "tile(x, y, xo, yo, xi, yi, 32, 8) or tile(x, y, xi, yi, 32, 8)"},
        {"fuse", &Scheduler::fuse, "fuse(inner, outer, fused)"},
        {"reorder", &Scheduler::reorder, "reorder(innermost, …, outermost)"},
        {"bound", &Scheduler::bound, "bound(x, min, extent)"},
        {"unroll", &Scheduler::unroll, "unroll(x) or unroll(x, 4)"},
        {"serial", &Scheduler::serial, "serial(x)"},
        {"compute_root", &Scheduler::place, "compute_root()"},
        {"compute_inline", &Scheduler::place, "compute_inline()"},
        {"compute_at", &Scheduler::place, "compute_at(consumer, loop)"},
        {"store_root", &Scheduler::place, "store_root()"},
        {"store_at", &Scheduler::place, "store_at(consumer, loop)"},
        {"gpu_blocks", &Scheduler::gpu_axes, "gpu_blocks(x), with up to three loops"},
        {"gpu_threads", &Scheduler::gpu_axes, "gpu_threads(x), with up to three loops"},
        {"gpu_tile", &Scheduler::tile, "gpu_tile(x, xo, xi, 64) or gpu_tile(x, y, xo, yo, xi, yi, 32, 8)"},
        {"update", &Scheduler::update, "update(0)"},
    };
    const auto* found = std::ranges::find(rules, call.text, &Rule::name);
    if (found != std::end(rules)) return *found;
    if (std::ranges::count(absent_directives, call.text) > 0) {
      throw not_available(call.text_where, fmt::format("the directive {}", call.text));
    }
    std::vector<std::string> names;
    for (const Rule& rule : rules) names.emplace_back(rule.name);
    const std::string suggestion = did_you_mean(call.text, names);
    throw refusal(call.text_where, "unknown directive '{}'", call.text)
        .help(suggestion.empty() ? "the directives are " + join(names, ", ") : suggestion);
  }

  LoopSchedule& loops() {
    return schedules_.try_emplace({function_, definition_}, *function_, definition_).first->second;
  }

  void need(bool right_count) const {
    if (right_count) return;
    throw refusal(where_, "{} does not take {}", name_, count_of(args_.size(), "argument"))
        .help(fmt::format("write {}", usage_));
  }

  void need_whole_function() const {
    if (definition_ == 0) return;
    throw refusal(where_, "{} applies to the whole of {}, not to one update", name_, function_->buffer.name())
        .help(fmt::format("write it apart: {}.{}(…);", function_->buffer.name(), name_));
  }

  /// Takes `TailStrategy::…` and `DeviceAPI::…` off the end of the arguments.
  void take_options() {
    for (; !args_.empty() && args_.back().kind == Kind::Qualified; args_ = args_.first(args_.size() - 1)) {
      const std::string option = spelled(args_.back());
      if (option == "TailStrategy::RoundUp" || option == "TailStrategy::ShiftInwards") {
        throw not_available(args_.back().where, option)
            .help("leave it out: the default guards the tail, and is right at every size");
      }
      const std::vector<std::string> known = {"TailStrategy::GuardWithIf", "TailStrategy::Auto", "DeviceAPI::CUDA",
                                              "DeviceAPI::Default_GPU"};
      if (std::ranges::count(known, option) == 0) {
        throw refusal(args_.back().where, "{} does not take {}", name_, option).help(did_you_mean(option, known));
      }
    }
  }

  [[nodiscard]] LoopName loop(size_t index) const {
    const Syntax& arg = args_[index];
    if (arg.kind == Kind::Name) return {std::string(arg.text), arg.where};
    if (arg.kind != Kind::Member || arg.parts[0].kind != Kind::Name) {
      throw refusal(arg.where, "expected the name of a loop").help(fmt::format("write {}", usage_));
    }
    const Meaning* owner = environment_.find(arg.parts[0].text);
    const bool is_only_var =
        owner != nullptr && owner->rdom != nullptr && owner->rdom->ranges.size() == 1 && arg.text == "x";
    return {is_only_var ? owner->rdom->name : spelled(arg), arg.where};
  }

  /// A const or param here means that the arguments have slipped.
  [[nodiscard]] LoopName new_loop(size_t index) const {
    LoopName name = loop(index);
    const Meaning* meaning = environment_.find(name.text);
    if (meaning != nullptr && meaning->scalar.expr) {
      throw refusal(name.where, "{} is a number, but the name of a new loop belongs here", name.text)
          .help(fmt::format("write {}", usage_));
    }
    return name;
  }

  Expr size(size_t index, std::string_view what) {
    return ExpressionReader(environment_).read_size(args_[index], what);
  }

  Expr factor(size_t index) {
    Expr value = size(index, "a split factor");
    if (value->op == Op::Const && (as_integer(value) < 1 || as_integer(value) > LoopTransform::largest_factor)) {
      throw refusal(args_[index].where, "a split factor must be from 1 to {}, but this is {}",
                    LoopTransform::largest_factor, to_string(value));
    }
    return value;
  }

  void split() {
    take_options();
    need(args_.size() == 4);
    const std::vector<LoopName> names = {loop(0), new_loop(1), new_loop(2)};
    loops().split(names[0], names[1], names[2], factor(3), where_);
  }

  /// n loops, optionally n outer names, n inner names and n factors.
  void tile() {
    take_options();
    const bool on_gpu = name_ == "gpu_tile";
    const size_t group = args_.size() == 12 || args_.size() % 3 != 0 ? 4 : 3;
    const size_t rank = args_.size() / group;
    need(args_.size() % group == 0 && rank >= (on_gpu ? 1 : 2) && rank <= 3);
    std::vector<LoopName> inner;
    std::vector<LoopName> outer;
    for (size_t i = 0; i < rank; ++i) {
      outer.push_back(group == 4 ? new_loop(rank + i) : loop(i));
      inner.push_back(new_loop((group - 2) * rank + i));
      loops().split(loop(i), outer[i], inner[i], factor((group - 1) * rank + i), where_);
    }
    std::vector<LoopName> order = inner;
    order.insert(order.end(), outer.begin(), outer.end());
    loops().reorder(order, where_);
    for (size_t i = 0; i < rank && on_gpu; ++i) {
      loops().mark(outer[i], LoopKind::GpuBlock, where_);
      loops().mark(inner[i], LoopKind::GpuThread, where_);
    }
  }

  void fuse() {
    need(args_.size() == 3);
    const std::vector<LoopName> names = {loop(0), loop(1), new_loop(2)};
    loops().fuse(names[0], names[1], names[2], where_);
  }

  void reorder() {
    need(!args_.empty());
    std::vector<LoopName> names;
    names.reserve(args_.size());
    for (size_t i = 0; i < args_.size(); ++i) names.push_back(loop(i));
    loops().reorder(names, where_);
  }

  void bound() {
    need(args_.size() == 3);
    need_whole_function();
    const LoopName name = loop(0);
    const std::vector<Var>& vars = function_->definitions[0].pure_vars;
    const auto found = std::ranges::find(vars, name.text, &Var::name);
    if (found == vars.end()) {
      throw refusal(name.where, "{} is not an argument of {}", name.text, function_->buffer.name())
          .help("bound takes a variable of the first definition, not a loop made by a split");
    }
    const Expr begin = size(1, "a minimum");
    const Expr extent = size(2, "an extent");
    if (extent->op == Op::Const && as_integer(extent) < 0)
      throw refusal(args_[2].where, "an extent cannot be negative");
    function_->bounds[found - vars.begin()] = {begin, is_constant(begin, 0) ? extent : begin + extent};
    function_->bounds_where = where_;
  }

  void unroll() {
    take_options();
    need(args_.size() == 1 || args_.size() == 2);
    LoopName name = loop(0);
    if (args_.size() == 2) {
      const LoopName whole = name;
      const std::vector<ScheduledLoop>& existing = function_->definitions[definition_].loops;
      do {
        name.text += ".u";
      } while (
          std::ranges::any_of(existing, [&](const ScheduledLoop& other) { return other.var.name() == name.text; }));
      loops().split(whole, whole, name, factor(1), where_);
    }
    loops().mark(name, LoopKind::Unrolled, where_);
  }

  void serial() {
    need(args_.size() == 1);
    loops().mark(loop(0), LoopKind::Serial, where_);
  }

  void gpu_axes() {
    take_options();
    need(!args_.empty() && args_.size() <= 3);
    for (size_t i = 0; i < args_.size(); ++i) {
      loops().mark(loop(i), name_ == "gpu_blocks" ? LoopKind::GpuBlock : LoopKind::GpuThread, where_);
    }
  }

  void place() {
    const bool at_loop = name_.ends_with("_at");
    need(args_.size() == (at_loop ? 2 : 0));
    need_whole_function();
    LoopLevel level{.kind = name_.ends_with("_root") ? LoopLevel::Kind::Root : LoopLevel::Kind::Inline,
                    .where = where_};
    if (at_loop) {
      const Function& owner = environment_.function(args_[0]).function;
      if (&owner == function_) {
        throw refusal(args_[0].where, "{} cannot be placed inside its own loops", args_[0].text)
            .help("name a function that uses it");
      }
      level = {LoopLevel::Kind::At, owner.buffer, loop(1).text, where_};
      levels_.emplace_back(&owner, loop(1));
    }
    (name_.starts_with("store") ? function_->store.emplace() : function_->compute) = level;
  }

  void update() {
    need(args_.size() <= 1);
    const std::optional<int64_t> index = args_.empty() ? 0 : as_integer(size(0, "an update's number"));
    const auto count = static_cast<int64_t>(function_->definitions.size()) - 1;
    if (!index || *index < 0 || *index >= count) {
      throw refusal(where_, "{} has {}", function_->buffer.name(), count_of(count, "update"))
          .help(count > 0 ? "they are numbered from 0" : "a second definition of a function is its first update");
    }
    definition_ = *index + 1;
  }

  Environment& environment_;
  std::map<std::pair<const Function*, size_t>, LoopSchedule> schedules_;
  std::vector<std::pair<const Function*, LoopName>> levels_;

  // The directive being applied.
  const Syntax* input_ = nullptr;
  Function* function_ = nullptr;
  size_t definition_ = 0;
  std::string_view name_;
  std::string_view usage_;
  SourceRange where_;
  std::span<const Syntax> args_;
};

}  // namespace

void apply_directives(Environment& environment, const std::vector<const Syntax*>& chains) {
  Scheduler scheduler(environment);
  for (const Syntax* chain : chains) scheduler.apply_chain(*chain);
  scheduler.check_levels();
}

}  // namespace stepwell::pipe_frontend
