#include "views/extents/kernel_probe.h"

#include <algorithm>
#include <functional>
#include <unordered_set>

#include "core/architecture/architecture.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"

namespace stepwell {
namespace {

/// A longer serial loop is sampled at its two ends, where guards and borders make iterations differ.
constexpr int64_t iterations_walked = 64;
/// Statements visited for one question, which keeps it to some tens of milliseconds.
constexpr int64_t statement_budget = 300'000;

void bind(Bindings& values, const Var& var, int64_t value) {
  values.insert_or_assign(var, Scalar::from_integer(var.type(), value));
}

void bind(Bindings& values, const Var& var, const Expr& expr) {
  if (const std::optional<Scalar> value = evaluate(expr, values)) {
    values.insert_or_assign(var, *value);
  } else {
    values.erase(var);
  }
}

/// Binds lets and first iterations on the way. Each variable is declared once, so those of other branches do no harm.
const GpuRegion* find_region(const Block& block, const std::string& name, Bindings& values) {
  for (const Stmt& stmt : block) {
    if (const auto* region = stmt.as<GpuRegion>()) {
      if (region->name == name) return region;
      continue;
    }
    if (const auto* let = stmt.as<Let>()) bind(values, let->var, let->value);
    if (const auto* loop = stmt.as<For>()) bind(values, loop->var, loop->range.begin);
    const GpuRegion* found = nullptr;
    for_each_body(stmt, [&](const Block& body) { found = found ? found : find_region(body, name, values); });
    if (found) return found;
  }
  return nullptr;
}

void collect_stages(const Block& block, std::vector<const For*>& stages) {
  for (const Stmt& stmt : block) {
    if (const auto* loop = stmt.as<For>(); loop && loop->kind == LoopKind::GpuThread) {
      stages.push_back(loop);
    } else {
      for_each_body(stmt, [&](const Block& body) { collect_stages(body, stages); });
    }
  }
}

/// Whether a store is reached whatever the variables' values.
bool always_stores(const Block& block) {
  return std::ranges::any_of(block, [](const Stmt& stmt) {
    if (const auto* produce = stmt.as<Produce>()) return always_stores(produce->body);
    if (const auto* loop = stmt.as<For>(); loop && !loop->on_gpu()) {
      const std::optional<int64_t> begin = as_integer(loop->range.begin);
      const std::optional<int64_t> end = as_integer(loop->range.end);
      return begin && end && *begin < *end && always_stores(loop->body);
    }
    return stmt.as<Store>() != nullptr;
  });
}

/// Whether the loop's index can change which stores run, or where they go. A reduction's usually cannot.
bool steers_stores(const For& loop) {
  std::unordered_set<Var> varying = {loop.var};
  const auto varies = [&](const Expr& expr) {
    return any_var(expr, [&](const Var& var) { return varying.contains(var); });
  };
  bool steers = false;
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>(); let && varies(let->value)) varying.insert(let->var);
    if (const auto* branch = stmt.as<If>()) steers |= varies(branch->condition);
    if (const auto* inner = stmt.as<For>()) steers |= varies(inner->range.begin) || varies(inner->range.end);
    if (const auto* store = stmt.as<Store>()) steers |= std::ranges::any_of(store->indices, varies);
  });
  return steers;
}

Touched& entry_for(ProbedAccesses& accesses, const Buffer& buffer, bool written) {
  const auto touched = std::ranges::find_if(
      accesses.buffers, [&](const Touched& each) { return each.buffer == buffer && each.written == written; });
  return touched != accesses.buffers.end() ? *touched : accesses.buffers.emplace_back(Touched{buffer, written});
}

}  // namespace

/// Runs one block's control flow, one thread after another. Each question overrides what it needs to see.
class KernelProbe::Walk {
 public:
  Walk(const KernelProbe& probe, const Index3& block) : probe_(probe), block_(block), values_(probe.host_values_) {}

  /// The stages to enter.
  std::function<bool(int)> wants_stage;
  /// Called for each thread with its code, and answers whether to run it. By default all threads run.
  std::function<bool(const Block&)> wants_thread;
  /// Called for each statement that a thread runs, and answers whether the thread should go on.
  std::function<bool(const Stmt&)> visit;

  /// Unless loads matter, a loop whose iterations all store alike is run once.
  bool loads_matter = false;

  int stage = -1;
  Index3 thread = {0, 0, 0};
  bool sampled = false;
  bool guessed = false;

  void run() { run(probe_.region_->body); }
  [[nodiscard]] bool gave_up() const { return budget_ < 0; }
  [[nodiscard]] int64_t linear_thread() const { return linear_index(thread, probe_.block_shape_); }
  /// Adds the element of each of the access's lanes.
  void record(Touched& touched, Exprs indices) {
    const int lanes = indices.size() == 1 ? indices[0]->type.lanes : 1;
    touched.lanes = std::max(touched.lanes, lanes);
    budget_ -= lanes - 1;
    for (int lane = 0; lane < lanes; ++lane) {
      std::optional<int64_t> offset = indices.empty() ? std::optional<int64_t>(0) : std::nullopt;
      if (indices.size() == 1 && !indices[0]->has_load) offset = evaluate_integer(lane_in(indices[0], lane), values_);
      touched.data_dependent |= !offset;
      if (offset) touched.offsets.insert(*offset);
    }
  }
  void record(ProbedAccesses& accesses, const Store& store) {
    Touched& touched = entry_for(accesses, store.buffer, true);
    touched.atomic |= store.atomic.has_value();
    record(touched, store.indices);
  }

 private:
  /// A vector variable stands for one scalar variable in each lane.
  const Var& lane_var(const Var& vector, int lane) {
    std::vector<Var>& lanes = lane_vars_[vector];
    while (std::ssize(lanes) <= lane) lanes.emplace_back(vector.name(), vector.type().element());
    return lanes[lane];
  }

  Expr lane_in(const Expr& expr, int lane) {
    return lane_of(expr, lane, [&](const Var& vector, int which) { return Expr(lane_var(vector, which)); });
  }

  void run_let(const Let& let) {
    if (!let.var.type().is_vector()) return bind(values_, let.var, let.value);
    for (int lane = 0; !let.value->has_load && lane < let.var.type().lanes; ++lane) {
      const Expr value = lane_in(let.value, lane);
      bind(values_, lane_var(let.var, lane), value);
    }
  }

  void run(const Block& block) {
    for (const Stmt& stmt : block) {
      if (thread_done_) return;
      if (--budget_ < 0) {
        sampled = true;
        return;
      }
      if (stage >= 0 && !visit(stmt)) {
        thread_done_ = true;
      } else if (const auto* let = stmt.as<Let>()) {
        run_let(*let);
      } else if (const auto* loop = stmt.as<For>()) {
        run_loop(*loop);
      } else if (const auto* branch = stmt.as<If>()) {
        const std::optional<bool> taken = decide(branch->condition);
        guessed |= !taken;
        run(taken.value_or(true) ? branch->then_body : branch->else_body);
      } else if (const auto* produce = stmt.as<Produce>()) {
        run(produce->body);
      }
    }
  }

  /// A guard joined to a condition on data still rules threads out.
  [[nodiscard]] std::optional<bool> decide(const Expr& condition) const {
    if (condition->op == Op::And) {
      const std::optional<bool> first = decide(condition->args[0]);
      const std::optional<bool> second = decide(condition->args[1]);
      if (first == false || second == false) return false;
      return first && second ? first : std::nullopt;
    }
    const std::optional<Scalar> value = evaluate(condition, values_);
    return value ? std::optional(value->as<bool>()) : std::nullopt;
  }

  void run_loop(const For& loop) {
    if (loop.kind == LoopKind::GpuBlock) {
      bind(values_, loop.var, block_[loop.axis]);
      run(loop.body);
    } else if (loop.kind != LoopKind::GpuThread) {
      run_serial(loop);
    } else if (stage >= 0) {
      run_threads(loop);
    } else if (const int number = probe_.stage_numbers_.at(&loop); wants_stage(number)) {
      stage = number;
      run_threads(loop);
      stage = -1;
    }
  }

  bool needs_every_iteration(const For& loop) {
    if (loads_matter) return true;
    const auto [entry, is_new] = steering_.try_emplace(&loop);
    if (is_new) entry->second = steers_stores(loop);
    return entry->second;
  }

  void run_serial(const For& loop) {
    const std::optional<int64_t> begin = evaluate_integer(loop.range.begin, values_);
    const std::optional<int64_t> end = evaluate_integer(loop.range.end, values_);
    if (!begin || !end) {
      guessed = true;
      values_.erase(loop.var);
      run(loop.body);
      return;
    }
    const int64_t stop = needs_every_iteration(loop) ? *end : std::min(*end, *begin + 1);
    for (int64_t index = *begin; index < stop && !thread_done_ && budget_-- > 0; ++index) {
      if (index - *begin == iterations_walked / 2 && *end - *begin > iterations_walked) {
        index = *end - iterations_walked / 2;
        sampled = true;
      }
      bind(values_, loop.var, index);
      run(loop.body);
    }
    sampled |= budget_ < 0;
  }

  void run_threads(const For& loop) {
    const int64_t most = probe_.block_shape_[loop.axis];
    const std::optional<int64_t> extent = evaluate_integer(loop.range.end, values_);
    guessed |= !extent;
    const bool innermost = !any_stmt(
        loop.body, [](const Stmt& stmt) { return stmt.as<For>() && stmt.as<For>()->kind == LoopKind::GpuThread; });
    for (int64_t index = 0; index < std::min(extent.value_or(most), most); ++index) {
      thread[loop.axis] = index;
      if (innermost && wants_thread && !wants_thread(loop.body)) continue;
      bind(values_, loop.var, index);
      run(loop.body);
      thread_done_ = false;
    }
    thread[loop.axis] = 0;
  }

  const KernelProbe& probe_;
  Index3 block_;
  Bindings values_;
  std::unordered_map<Var, std::vector<Var>> lane_vars_;
  std::unordered_map<const For*, bool> steering_;
  int64_t budget_ = statement_budget;
  bool thread_done_ = false;
};

std::optional<KernelProbe> KernelProbe::create(const Program& program, const std::string& kernel) {
  KernelProbe probe;
  probe.program_body_ = program.body;
  probe.host_values_ = param_bindings(program);
  probe.region_ = find_region(probe.program_body_, kernel, probe.host_values_);
  if (!probe.region_) return std::nullopt;

  bool shape_known = true;
  const auto measure = [&](const Expr& expr, int64_t& extent) {
    const std::optional<int64_t> value = evaluate_integer(expr, probe.host_values_);
    shape_known &= value.has_value();
    extent = std::max<int64_t>(0, value.value_or(0));
  };
  std::unordered_set<Buffer> on_chip;
  for_each_stmt(probe.region_->body, [&](const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>(); loop && loop->kind == LoopKind::GpuBlock) {
      measure(loop->range.end, probe.grid_[loop->axis]);
    }
    if (const auto* allocation = stmt.as<Allocate>()) on_chip.insert(allocation->buffer);
  });
  for (int axis = 0; axis < 3; ++axis) {
    measure(probe.region_->block[axis], probe.block_shape_[axis]);
    shape_known &= probe.block_shape_[axis] <= Architecture::max_block[axis];
  }
  if (!shape_known || volume(probe.block_shape_) > Architecture::threads_per_block) return std::nullopt;

  std::vector<const For*> stages;
  collect_stages(probe.region_->body, stages);
  std::unordered_map<Buffer, std::set<int>> writing_stages;
  for (int stage = 0; stage < std::ssize(stages); ++stage) {
    probe.stage_numbers_.emplace(stages[stage], stage);
    for_each_stmt(stages[stage]->body, [&](const Stmt& stmt) {
      const auto* store = stmt.as<Store>();
      if (!store || on_chip.contains(store->buffer)) return;
      probe.output_ = store->buffer;
      writing_stages[store->buffer].insert(stage);
    });
  }
  probe.output_stages_ = writing_stages[probe.output_];
  return probe;
}

BlockActivity KernelProbe::activity(const Index3& block) const {
  BlockActivity activity;
  activity.working.assign(stage_count(), std::vector<bool>(volume(block_shape_)));
  std::vector<int64_t> idle(stage_count(), volume(block_shape_));
  Walk walk(*this, block);
  const auto mark = [&] {
    activity.working[walk.stage][walk.linear_thread()] = true;
    --idle[walk.stage];
  };
  walk.wants_stage = [&](int stage) { return idle[stage] > 0; };
  walk.wants_thread = [&](const Block& code) {
    if (activity.working[walk.stage][walk.linear_thread()]) return false;
    if (!always_stores(code)) return true;
    mark();
    return false;
  };
  walk.visit = [&](const Stmt& stmt) {
    if (stmt.as<Store>()) mark();
    return !stmt.as<Store>();
  };
  walk.run();
  const bool some_idle = std::ranges::any_of(idle, [](int64_t count) { return count > 0; });
  activity.exact = !walk.guessed && !(walk.sampled && some_idle);
  return activity;
}

ProbedAccesses KernelProbe::output_written(const Index3& block) const {
  ProbedAccesses accesses;
  Walk walk(*this, block);
  walk.wants_stage = [&](int stage) { return output_stages_.contains(stage); };
  walk.visit = [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    if (store && store->buffer == output_) walk.record(accesses, *store);
    return true;
  };
  walk.run();
  // What some of the threads wrote would pass for a smaller tile.
  if (walk.gave_up()) accesses.buffers.clear();
  accesses.complete = !walk.sampled;
  return accesses;
}

ProbedAccesses KernelProbe::accesses(const Index3& block, int stage, const Index3& thread) const {
  ProbedAccesses accesses;
  Walk walk(*this, block);
  walk.wants_stage = [&](int number) { return number == stage; };
  walk.wants_thread = [&](const Block&) { return walk.thread == thread; };
  walk.loads_matter = true;
  walk.visit = [&](const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_load(expr, [&](const Expr& load) { walk.record(entry_for(accesses, load->buffer, false), load->args); });
    });
    if (const auto* store = stmt.as<Store>()) walk.record(accesses, *store);
    return true;
  };
  walk.run();
  accesses.complete = !walk.sampled;
  return accesses;
}

std::set<int64_t> KernelProbe::writers(const Index3& block, int stage, const Touched& elements) const {
  std::set<int64_t> threads;
  Walk walk(*this, block);
  walk.wants_stage = [&](int number) { return number == stage; };
  walk.wants_thread = [&](const Block&) { return !threads.contains(walk.linear_thread()); };
  walk.visit = [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    if (!store || store->buffer != elements.buffer) return true;
    Touched stored;
    walk.record(stored, store->indices);
    if (std::ranges::none_of(stored.offsets, [&](int64_t offset) { return elements.offsets.contains(offset); }))
      return true;
    threads.insert(walk.linear_thread());
    return false;
  };
  walk.run();
  return threads;
}

}  // namespace stepwell
