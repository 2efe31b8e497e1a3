// Writes a random schedule. Consumers go first, so that each producer can choose among loops that enclose its uses.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/support/text.h"
#include "tests/random/loop_shapes.h"

namespace stepwell::random_programs {
namespace {

using Runs = Surroundings::Runs;

/// The inside of one loop, where a producer may go.
struct Site {
  const Func* owner = nullptr;
  size_t stage = 0;
  Loop loop;
  /// The loops of the same definition inside it that are on blocks, and on threads.
  size_t blocks_inside = 0;
  size_t threads_inside = 0;

  bool operator==(const Site& other) const {
    return owner == other.owner && stage == other.stage && loop.name == other.loop.name;
  }
  [[nodiscard]] std::string level() const { return fmt::format("({}, {})", owner->name, loop.name); }
};

/// Outermost first; empty for the root.
using Path = std::vector<Site>;

/// How many times the code at the end of the path is repeated.
int copies_at(const Path& path) {
  int copies = 1;
  for (const Site& site : path)
    if (site.loop.mark == Mark::Unrolled || site.loop.mark == Mark::Vectorized) copies *= std::max(site.loop.extent, 1);
  return copies;
}

Surroundings surroundings_of(const Path& path) {
  const size_t threads = std::ranges::count_if(path, [](const Site& site) { return site.loop.is_on_threads(); });
  const bool in_kernel = std::ranges::any_of(path, [](const Site& site) { return site.loop.mark == Mark::Block; });
  const bool is_repeated = copies_at(path) > 1;
  if (!in_kernel || threads == 0) return {in_kernel ? Runs::InBlock : Runs::OnHost, 3, is_repeated};
  // Inside thread.y, a producer may have a thread.x loop of its own.
  const size_t axes = path.back().threads_inside;
  return {axes > 0 ? Runs::InBlock : Runs::InThread, axes, is_repeated};
}

/// What has been decided for a function.
struct Placement {
  bool is_inlined = true;
  Path path;
  /// For each definition.
  std::vector<Nest> nests;
  std::vector<Tiling> tilings;
  /// Roughly how often each of its values is computed.
  int repeats = 1;
};

class ScheduleWriter {
 public:
  ScheduleWriter(Sketch& sketch, Dice& dice) : sketch_(sketch), dice_(dice) {}

  void write() {
    for (size_t i = sketch_.funcs.size(); i-- > 0;) {
      Func& func = sketch_.funcs[i];
      std::erase_if(func.uses, [&](const Use& use) { return !placements_.contains(use.caller); });
      if (func.uses.empty() && !func.is_output) continue;
      if (!func.is_output && dice_.chance(func.is_input ? 20 : 8)) schedule(wrap(func));
      if (!func.is_input) schedule(func);
    }
    for (const Func& func : sketch_.funcs) {
      if (sketch_.favours_host && dice_.chance(35)) prefetch(func);
    }
  }

 private:
  /// Simulating more recomputation than this would make a seed slow.
  static constexpr int most_repeats = 24;
  /// And so would compiling more copies of a function than this.
  static constexpr int most_copies = 6;

  Func& wrap(Func& func) {
    const Func* only = dice_.pick(func.uses).caller;
    const bool is_shared = dice_.chance(60) || only->name.find('(') != std::string::npos || only->name[0] == 'p';
    Func& wrapper = sketch_.funcs.emplace_back(
        Func{fmt::format("{}.in({})", func.name, is_shared ? "" : only->name), func.types, {func.stages.front()}});
    const auto is_wrapped = [&](const Use& use) { return is_shared || use.caller == only; };
    std::ranges::copy_if(func.uses, std::back_inserter(wrapper.uses), is_wrapped);
    std::erase_if(func.uses, is_wrapped);
    func.uses.push_back({&wrapper});
    return wrapper;
  }

  /// Mostly in a loop that its storage encloses.
  void prefetch(const Func& func) {
    const auto own = placements_.find(&func);
    if (func.uses.empty() || (!func.is_input && (own == placements_.end() || own->second.is_inlined))) return;
    const Use use = dice_.pick(real_uses(func));
    const Path path = path_to(use);
    const size_t first = placements_.at(use.caller).path.size();
    const size_t stored = func.is_input || dice_.chance(5) ? 0 : own->second.path.size();
    if (std::max(first, stored) >= path.size()) return;
    const size_t at = std::max(first, stored) + dice_.below(path.size() - std::max(first, stored));
    const size_t from = dice_.chance(60) ? at : first + dice_.below(at - first + 1);
    if (path[at].loop.name.empty() || path[from].loop.name.empty()) return;
    const auto strategy = dice_.pick<std::string>({"", "Clamp", "GuardWithIf", "NonFaulting"});
    sketch_.line(fmt::format("{}.prefetch({}, {}, {}, {}{});", stage_name(*use.caller, use.stage), func.name,
                             path[at].loop.name, path[from].loop.name, dice_.between(1, 3),
                             strategy.empty() ? "" : ", PrefetchBoundStrategy::" + strategy));
  }

  /// The uses by definitions that have loops, seen through those that are inlined.
  std::vector<Use> real_uses(const Func& func) const {
    std::vector<Use> uses;
    for (const Use& use : func.uses) {
      if (!placements_.at(use.caller).is_inlined) {
        uses.push_back(use);
        continue;
      }
      for (Use outer : real_uses(*use.caller)) {
        outer.reach = std::max(outer.reach, use.reach);
        outer.reads *= use.reads;
        uses.push_back(outer);
      }
    }
    return uses;
  }

  [[nodiscard]] Path path_to(const Use& use) const {
    const Placement& placement = placements_.at(use.caller);
    Path own;
    Site site{use.caller, use.stage};
    for (const Loop& loop : placement.nests[use.stage].loops) {
      site.loop = loop;
      own.push_back(site);
      site.blocks_inside += loop.mark == Mark::Block ? 1 : 0;
      site.threads_inside += loop.is_on_threads() ? 1 : 0;
    }
    Path path = placement.path;
    path.insert(path.end(), own.rbegin(), own.rend());
    return path;
  }

  /// The loops around every use, or now and then those around just one.
  Path enclosing_loops(const std::vector<Use>& uses) {
    Path common = path_to(dice_.pick(uses));
    if (dice_.chance(3)) return common;
    // A level names a loop in each of its function's definitions, so a producer may be computed in several.
    const auto is_same = [&](const Site& a, const Site& b) {
      return sketch_.favours_host ? a.owner == b.owner && a.loop.name == b.loop.name && a.loop.mark == b.loop.mark
                                  : a == b;
    };
    for (const Use& use : uses) common.erase(std::ranges::mismatch(common, path_to(use), is_same).in1, common.end());
    return common;
  }

  static int weight_of(const Path& path, bool is_costly) {
    const Site& site = path.back();
    if (site.loop.name.empty() || copies_at(path) > most_copies) return 0;
    if (site.blocks_inside > 0) return 1;
    if (site.loop.mark == Mark::Block) return 40;
    if (surroundings_of(path).runs == Runs::OnHost) return 6;
    if (site.threads_inside > 0) return site.loop.is_on_threads() ? 5 : is_costly ? 10 : 45;
    if (is_costly) return 0;
    return site.loop.mark == Mark::Vectorized ? 2 : site.loop.is_on_threads() ? 12 : 14;
  }

  Path choose_level(Path path, bool is_costly) {
    std::vector<size_t> depths(4, 0);
    for (Path outer = path; !outer.empty(); outer.pop_back())
      depths.insert(depths.end(), weight_of(outer, is_costly), outer.size());
    path.resize(dice_.pick(depths));
    return path;
  }

  /// Tries to keep a producer in the registers of the threads or lanes that use it. Returns how they are tiled.
  const Tiling* share_registers(const std::vector<Use>& uses, Path& path) {
    const Use& first = uses.front();
    const Tiling& tiling = placements_.at(first.caller).tilings[first.stage];
    const Reach farthest = dice_.chance(5) ? Reach::Irregular : tiling.on_lanes ? Reach::Stencil : Reach::Pointwise;
    const auto is_near = [&](const Use& use) {
      return use.caller == first.caller && use.stage == first.stage && use.reach <= farthest;
    };
    if ((!tiling.on_lanes && tiling.per_thread.empty()) || !std::ranges::all_of(uses, is_near)) return nullptr;
    if (!dice_.chance(tiling.on_lanes ? 85 : 65)) return nullptr;
    while (!path.empty() && path.back().threads_inside == 0) path.pop_back();
    while (!path.empty() && !tiling.on_lanes && path.back().loop.mark != Mark::Block) path.pop_back();
    return path.empty() ? nullptr : &tiling;
  }

  /// Storage further out than the computation, which lets a window slide.
  std::string store_level(const Func& func, const Path& path) {
    size_t depth = path.size();
    const auto is_serial = [](const Loop& loop) { return loop.mark == Mark::Serial || loop.mark == Mark::Unrolled; };
    while (depth > 0 && (is_serial(path[depth - 1].loop) || dice_.chance(1)) &&
           dice_.chance(depth == path.size() ? 70 : 40))
      --depth;
    if (depth == path.size() || (depth > 0 && path[depth - 1].loop.name.empty())) return "";
    std::string directives = depth == 0 ? ".store_root()" : ".store_at" + path[depth - 1].level();
    if (dice_.chance(20)) {
      const std::string& var = path.back().loop.name[0] == 'x' ? func.vars().front() : func.vars().back();
      directives += fmt::format(".fold_storage({}, {})", var, dice_.pick<int>({3, 4, 8, 8, 16}));
    }
    return directives;
  }

  std::string storage(const Func& func, const Path& path) {
    std::string directives = store_level(func, path);
    const Runs runs = surroundings_of(path).runs;
    const bool in_threads = std::ranges::any_of(path, [](const Site& site) { return site.loop.is_on_threads(); });
    if (runs == Runs::InBlock && in_threads ? dice_.chance(70) : dice_.chance(runs == Runs::InThread ? 30 : 10)) {
      const Names memories = dice_.chance(5)         ? Names{"Register", "Stack", "GPUShared"}
                             : runs == Runs::OnHost  ? Names{"Heap", "Auto", "Stack"}
                             : runs == Runs::InBlock ? Names{"GPUShared", "GPUShared", "Heap"}
                                                     : Names{"GPUShared", "Heap", "Register", "Stack"};
      directives += fmt::format(".store_in(MemoryType::{})", dice_.pick(memories));
    }
    if (sketch_.favours_host && dice_.chance(runs == Runs::OnHost && copies_at(path) == 1 ? 50 : 3))
      directives += ".async()";
    Names vars = func.vars();
    if (vars.size() > 1 && dice_.chance(10)) {
      std::swap(vars.front(), vars.back());
      directives += fmt::format(".reorder_storage({})", join(vars, ", "));
    }
    if (dice_.chance(10))
      directives += fmt::format(".align_storage({}, {})", dice_.pick(vars), dice_.pick<int>({2, 4, 8, 11}));
    return directives;
  }

  static std::string stage_name(const Func& func, size_t stage) {
    return stage == 0 ? func.name : fmt::format("{}.update({})", func.name, stage - 1);
  }

  /// Moves most of a reduction into a new function, which is returned, and leaves one loop to combine its results.
  Func& factor(Func& func, size_t stage, Nest& nest) {
    if (dice_.chance(70) || nest.reduction_names().size() == 1)
      nest.split(nest.reduction_names().back(), dice_.between(2, 4));
    const std::string kept = dice_.pick(nest.reduction_names());
    Func& partial = sketch_.funcs.emplace_back(Func{fmt::format("p{}", sketch_.funcs.size()), func.types});
    const std::string var = partial.name + "u";
    sketch_.line(
        fmt::format("{} = {}{}.rfactor({}, {});", partial.name, stage_name(func, stage), nest.directives, kept, var));

    partial.stages = {func.stages.front(), func.stages[stage]};
    for (Stage& definition : partial.stages) definition.pure_vars.push_back(var);
    partial.stages[1].reduction_vars = nest.reduction_names();
    std::erase(partial.stages[1].reduction_vars, kept);
    for (Func& callee : sketch_.funcs) {
      for (Use& use : callee.uses)
        if (use.caller == &func && use.stage == stage) use = {&partial, 1, Reach::Irregular, use.reads};
    }
    partial.uses = {{&func, stage, Reach::Irregular}};
    func.stages[stage].reduction_vars = {kept};
    func.stages[stage].is_race_free = false;
    nest = Nest(func.stages[stage]);
    return partial;
  }

  void schedule_loops(Func& func, Placement& placement, const Tiling* followed) {
    std::vector<Func*> partials;
    for (size_t i = 0; i < func.stages.size(); ++i) {
      Nest nest(func.stages[i]);
      const bool is_gather = func.stages[i].pure_vars == func.vars();
      if (func.stages[i].is_associative && func.vars().size() < 3 && dice_.chance(is_gather ? 20 : 10))
        partials.push_back(&factor(func, i, nest));
      LoopShaper shaper(dice_, func, i, nest);
      if (followed != nullptr) shaper.follow(*followed);
      Surroundings around = surroundings_of(placement.path);
      around.stays_on_cpu =
          sketch_.favours_host && around.runs == Runs::OnHost && dice_.chance(placement.path.empty() ? 85 : 95);
      placement.tilings.push_back(followed != nullptr ? *followed : shaper.shape(around));
      if (!nest.directives.empty()) sketch_.line(stage_name(func, i) + nest.directives + ";");
      placement.nests.push_back(nest);
    }
    for (Func* partial : partials) schedule(*partial);
  }

  void schedule(Func& func) {
    const std::vector<Use> uses = real_uses(func);
    Placement& placement = placements_[&func];
    const Tiling* followed = nullptr;
    if (func.is_output) {
      if (dice_.chance(10)) sketch_.line(func.name + ".bound(x, 0, w);");
    } else {
      int reads = 0;
      int copies = 0;
      for (const Use& use : uses) {
        reads += use.reads * placements_.at(use.caller).repeats;
        copies += copies_at(path_to(use));
      }
      const bool is_border = func.name == "ext";
      const bool is_costly = reads > (is_border ? 3 : 1) * most_repeats;
      if (!is_costly && copies <= (is_border ? 2 : 1) * most_copies &&
          dice_.chance(is_border                  ? 70
                       : func.name.ends_with(')') ? 3
                                                  : 12))
        return;

      placement.path = enclosing_loops(uses);
      Path path = placement.path;
      followed = share_registers(uses, path);
      placement.path = followed != nullptr ? path : choose_level(placement.path, is_costly);
      const bool is_innermost = !placement.path.empty() && placement.path.back().threads_inside == 0;
      placement.repeats = placement.path.empty() ? 1 : is_innermost ? 2 * reads : std::min(reads, 4);
      sketch_.line(
          fmt::format("{}.{}{};", func.name,
                      placement.path.empty() ? "compute_root()" : "compute_at" + placement.path.back().level(),
                      followed != nullptr ? ".store_in(MemoryType::Register)" : storage(func, placement.path)));
    }
    placement.is_inlined = false;
    schedule_loops(func, placement, followed);
  }

  Sketch& sketch_;
  Dice& dice_;
  std::map<const Func*, Placement> placements_;
};

}  // namespace

void write_schedule(Sketch& sketch, Dice& dice) {
  ScheduleWriter(sketch, dice).write();
}

}  // namespace stepwell::random_programs
