#include "core/frontend/pipe/directives.h"

#include <algorithm>
#include <map>
#include <variant>

#include "core/frontend/pipe/loop_directives.h"
#include "core/frontend/pipe/rfactor.h"
#include "core/frontend/pipe/storage_directives.h"
#include "core/frontend/pipe/wrappers.h"
#include "core/support/text.h"

namespace stepwell::pipe_frontend {
namespace {

using Kind = Syntax::Kind;

/// Halide's, and not in this version.
constexpr std::string_view absent_directives[] = {"specialize",    "memoize",      "compute_with",  "align_bounds",
                                                  "align_extent",  "bound_extent", "bound_storage", "clone_in",
                                                  "hoist_storage", "ring_buffer"};

/// What a chain of directives stands for so far: one definition of a function, or else an input.
struct Subject {
  NamedFunction* named = nullptr;
  size_t definition = 0;
  const Argument* input = nullptr;
};

class Scheduler {
 public:
  explicit Scheduler(Environment& environment) : environment_(environment), wrappers_(environment) {}

  void apply(const Statement& statement) {
    const Subject result = evaluate(statement.value);
    if (statement.kind != Statement::Kind::Naming) return;
    const Token& name = statement.token;
    if (const Meaning* meaning = environment_.find(name.text)) {
      throw refusal(name.where, "{} is already declared on line {}", name.text, meaning->where.line)
          .help("choose another name");
    }
    names_[std::string(name.text)] = result;
  }

  /// Some checks wait for the end, since a later directive may be the one that makes a schedule right.
  void finish() {
    for (auto& [stage, schedule] : schedules_) schedule.finish();
    for (const auto& [owner, loop] : levels_) check_level(*owner, loop);
    wrappers_.redirect_calls();
  }

 private:
  using OnLoops = void (*)(Directive&, LoopSchedule&);
  using OnStorage = void (*)(Directive&, Function&);
  using OnSubject = Subject (Scheduler::*)(Directive&, const Subject&);
  struct Rule {
    std::string_view name;
    std::variant<OnLoops, OnStorage, OnSubject> apply;
    std::string_view usage;
  };

  static const Rule& find_rule(const Syntax& call) {
    namespace loops = loop_directives;
    namespace storage = storage_directives;
    static constexpr Rule rules[] = {
        {"split", loops::split, "split(x, xo, xi, 32)"},
        {"tile", loops::tile, "tile(x, y, xo, yo, xi, yi, 32, 8) or tile(x, y, xi, yi, 32, 8)"},
        {"fuse", loops::fuse, "fuse(inner, outer, fused)"},
        {"reorder", loops::reorder, "reorder(innermost, …, outermost)"},
        {"rename", loops::rename, "rename(old, new)"},
        {"unroll", loops::expand, "unroll(x) or unroll(x, 4)"},
        {"vectorize", loops::expand, "vectorize(x) or vectorize(x, 4)"},
        {"serial", loops::serial, "serial(x)"},
        {"parallel", loops::parallel, "parallel(y) or parallel(y, 8)"},
        {"gpu_blocks", loops::gpu_axes, "gpu_blocks(x), with up to three loops"},
        {"gpu_threads", loops::gpu_axes, "gpu_threads(x), with up to three loops"},
        {"gpu", loops::gpu_axes, "gpu(xo, xi) or gpu(xo, yo, xi, yi), with the block loops first"},
        {"gpu_lanes", loops::gpu_lanes, "gpu_lanes(x)"},
        {"gpu_tile", loops::tile, "gpu_tile(x, xo, xi, 64) or gpu_tile(x, y, xo, yo, xi, yi, 32, 8)"},
        {"gpu_single_thread", loops::gpu_single_thread, "gpu_single_thread()"},
        {"atomic", loops::atomic, "atomic()"},
        {"allow_race_conditions", loops::allow_race_conditions, "allow_race_conditions()"},
        {"unscheduled", loops::unscheduled, "unscheduled()"},
        {"bound", storage::bound, "bound(x, min, extent)"},
        {"store_in", storage::store_in, "store_in(MemoryType::GPUShared)"},
        {"reorder_storage", storage::reorder_storage, "reorder_storage(contiguous, …, outermost)"},
        {"align_storage", storage::align_storage, "align_storage(x, 33)"},
        {"fold_storage", storage::fold_storage, "fold_storage(y, 4)"},
        {"async", storage::async, "async()"},
        {"prefetch", &Scheduler::prefetch, "prefetch(f, at, from, 2), optionally with a PrefetchBoundStrategy"},
        {"compute_root", &Scheduler::place, "compute_root()"},
        {"compute_inline", &Scheduler::place, "compute_inline()"},
        {"compute_at", &Scheduler::place, "compute_at(consumer, loop)"},
        {"store_root", &Scheduler::place, "store_root()"},
        {"store_at", &Scheduler::place, "store_at(consumer, loop)"},
        {"update", &Scheduler::update, "update(0)"},
        {"in", &Scheduler::wrap, "in(), in(caller) or in({caller, other})"},
        {"rfactor", &Scheduler::factor, "rfactor(r, u) or rfactor({{r.x, u}, {r.y, v}})"},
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

  Subject evaluate(const Syntax& chain) {
    if (chain.kind == Kind::Member) throw refusal(chain.text_where, "{0} needs brackets: .{0}()", chain.text);
    if (chain.kind != Kind::Method) return look_up(chain);
    const Subject subject = evaluate(chain.parts[0]);
    const Rule& rule = find_rule(chain);
    Directive directive(environment_, chain, rule.usage);
    if (rule.name != "in") need_function(subject, chain.parts[0]);
    if (rule.name != "in" && rule.name != "update") {
      const std::string stage = subject.definition == 0 ? "" : fmt::format(".update({})", subject.definition - 1);
      subject.named->function.directives.push_back(
          {stage + directive.text(), source_origin(directive.where()), rule.name == "compute_inline"});
    }
    if (const auto* on_subject = std::get_if<OnSubject>(&rule.apply)) return (this->**on_subject)(directive, subject);
    if (const auto* on_loops = std::get_if<OnLoops>(&rule.apply)) (*on_loops)(directive, loops_of(subject));
    if (const auto* on_storage = std::get_if<OnStorage>(&rule.apply))
      (*on_storage)(directive, whole(subject, directive));
    return subject;
  }

  [[nodiscard]] Subject look_up(const Syntax& name) const {
    if (name.kind != Kind::Name) throw refusal(name.where, "expected the name of a function");
    if (const Meaning* meaning = environment_.find(name.text)) {
      if (meaning->function == nullptr && meaning->input == nullptr)
        throw refusal(name.where, "{} is not a function", name.text);
      return {meaning->function, 0, meaning->input};
    }
    if (const auto found = names_.find(name.text); found != names_.end()) return found->second;
    std::vector<std::string> others;
    others.reserve(names_.size());
    for (const auto& [other, subject] : names_) others.push_back(other);
    throw environment_.unknown(name, "function", std::move(others));
  }

  static NamedFunction& need_function(const Subject& subject, const Syntax& name) {
    if (subject.named != nullptr) return *subject.named;
    throw refusal(name.where, "{} is an input, which has no loops or storage to schedule", name.text)
        .help(fmt::format("schedule a copy of it, {}.in(), whose variables are _0, _1, …", name.text));
  }

  static Function& whole(const Subject& subject, const Directive& directive) {
    Function& function = subject.named->function;
    if (subject.definition == 0) return function;
    throw refusal(directive.where(), "{} applies to the whole of {}, not to one update", directive.name(),
                  function.name)
        .help(fmt::format("write it apart: {}.{}(…);", function.name, directive.name()));
  }

  static std::pair<int, size_t> key_of(const Subject& subject) { return {subject.named->finished, subject.definition}; }

  LoopSchedule& loops_of(const Subject& subject) {
    return schedules_.try_emplace(key_of(subject), subject.named->function, subject.definition).first->second;
  }

  Subject place(Directive& directive, const Subject& subject) {
    const std::string_view name = directive.name();
    const bool at_loop = name.ends_with("_at");
    directive.need(directive.count() == (at_loop ? 2 : 0));
    Function& function = whole(subject, directive);
    LoopLevel level{.kind = name.ends_with("_root") ? LoopLevel::Kind::Root : LoopLevel::Kind::Inline,
                    .where = directive.where()};
    if (at_loop) {
      const Function& owner = need_function(evaluate(directive.arg(0)), directive.arg(0)).function;
      if (&owner == &function) {
        throw refusal(directive.arg(0).where, "{} cannot be placed inside its own loops", function.name)
            .help("name a function that uses it");
      }
      level = {LoopLevel::Kind::At, owner.buffer, directive.loop(1).text, directive.where()};
      levels_.emplace_back(&owner, directive.loop(1));
    }
    (name.starts_with("store") ? function.store.emplace() : function.compute) = level;
    return subject;
  }

  /// The loops may be made by a later directive, so place-prefetch looks for them.
  Subject prefetch(Directive& directive, const Subject& subject) {
    PrefetchRequest request{.offset = 1};
    size_t count = directive.count();
    if (count > 0 && directive.arg(count - 1).kind == Kind::Qualified) {
      request.bounds = static_cast<PrefetchBounds>(
          directive.choice(--count, {"PrefetchBoundStrategy::GuardWithIf", "PrefetchBoundStrategy::Clamp",
                                     "PrefetchBoundStrategy::NonFaulting"}));
    }
    directive.need(count >= 2 && count <= 4);
    // Halide's older forms have one loop for both.
    const bool has_from = count == 4 || (count == 3 && directive.could_name_a_loop(2));
    if (count == (has_from ? 4 : 3)) request.offset = directive.size(count - 1, "a prefetch's offset");
    const Subject target = evaluate(directive.arg(0));
    for (const Buffer& buffer :
         target.input != nullptr ? std::vector{target.input->buffer} : target.named->function.components()) {
      request.names = {buffer.name(), directive.loop(1).text, directive.loop(has_from ? 2 : 1).text};
      subject.named->function.definitions[subject.definition].prefetches.emplace_back(request, directive.where());
    }
    return subject;
  }

  static void check_level(const Function& owner, const LoopName& loop) {
    std::vector<std::string> names;
    for (const Definition& definition : owner.definitions) {
      for (const ScheduledLoop& known : definition.loops) {
        if (std::ranges::count(names, known.var.name()) == 0) names.push_back(known.var.name());
      }
    }
    if (loop.text == LoopLevel::outermost || std::ranges::count(names, loop.text) > 0) return;
    throw refusal(loop.where, "{} has no loop named {}", owner.name, loop.text)
        .note(names.empty() ? "it has no loops" : "its loops are " + list_of(names))
        .help(did_you_mean(loop.text, names));
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): the table of rules holds members.
  Subject update(Directive& directive, const Subject& subject) {
    directive.need(directive.count() <= 1);
    const Function& function = subject.named->function;
    const std::optional<int64_t> index =
        directive.count() == 0 ? 0 : as_integer(directive.size(0, "an update's number"));
    const auto count = static_cast<int64_t>(function.definitions.size()) - 1;
    if (!index || *index < 0 || *index >= count) {
      throw refusal(directive.where(), "{} has {}", function.name, count_of(count, "update"))
          .help(count > 0 ? "they are numbered from 0" : "a second definition of a function is its first update");
    }
    return {subject.named, static_cast<size_t>(*index + 1)};
  }

  Subject wrap(Directive& directive, const Subject& subject) {
    std::vector<const NamedFunction*> callers;
    callers.reserve(directive.count());
    for (size_t i = 0; i < directive.count(); ++i)
      callers.push_back(&need_function(evaluate(directive.arg(i)), directive.arg(i)));
    if (subject.input != nullptr) return {&wrappers_.of(*subject.input, callers, directive.where())};
    whole(subject, directive);
    return {&wrappers_.of(*subject.named, callers, directive.where())};
  }

  Subject factor(Directive& directive, const Subject& subject) {
    const std::string stem = subject.named->function.name + "_intm";
    std::string name = stem;
    for (int i = 2; environment_.find(name) != nullptr || names_.contains(name); ++i) name = stem + std::to_string(i);
    NamedFunction& intermediate =
        rfactor(environment_, directive, *subject.named, subject.definition, loops_of(subject), name);
    // The update is a new one now, and what was known of its loops no longer holds.
    schedules_.erase(key_of(subject));
    loops_of(subject);
    loops_of({&intermediate, 1});
    return names_[name] = {&intermediate};
  }

  Environment& environment_;
  Wrappers wrappers_;
  /// In the order of the definitions, so that of two faults the same one is always reported.
  std::map<std::pair<int, size_t>, LoopSchedule> schedules_;
  std::vector<std::pair<const Function*, LoopName>> levels_;
  /// What the schedule itself has named.
  std::map<std::string, Subject, std::less<>> names_;
};

}  // namespace

void apply_directives(Environment& environment, const std::vector<const Statement*>& chains) {
  Scheduler scheduler(environment);
  for (const Statement* chain : chains) scheduler.apply(*chain);
  scheduler.finish();
}

}  // namespace stepwell::pipe_frontend
