#include "tests/random/loop_shapes.h"

#include <algorithm>

namespace stepwell::random_programs {

using Runs = Surroundings::Runs;

Tiling LoopShaper::shape(Surroundings around) {
  if (nest_.loops.empty()) return {};
  may_unroll_ = !around.is_repeated || dice_.chance(15);
  if (around.stays_on_cpu) {
    cpu_loops();
    return {};
  }
  const bool may_go_parallel = around.runs != Runs::InThread && around.free_axes > 0;
  if (may_go_parallel && (stage_.is_associative || stage_.is_race_free) && !nest_.reduction_names().empty() &&
      dice_.chance(func_.types.size() > 1 ? 2
                   : stage_.is_race_free  ? 60
                                          : 30)) {
    parallel_reduction(around);
  } else if (dice_.chance(22) || nest_.pure_names().empty()) {
    anything(around);
  } else if (around.runs == Runs::OnHost) {
    const int choice = dice_.between(0, 99);
    if (choice < 45) return tiled_kernel();
    if (choice < 67) return kernel_on_lanes();
    if (choice < 90) kernel_of_strips();
    if (choice >= 90) serial_loops();
    if (choice >= 95) nest_.single_thread();
  } else if (may_go_parallel && dice_.chance(90)) {
    stage_of_threads(around.free_axes);
  } else {
    serial_loops();
  }
  return {};
}

/// Mostly what is legal: an output cannot grow, and an update cannot be repeated.
std::string LoopShaper::tail() {
  if (!dice_.chance(func_.is_output ? 4 : is_update_ ? 10 : 25))
    return dice_.chance(3) ? ", TailStrategy::GuardWithIf" : "";
  return dice_.chance(is_update_ ? 95 : 45) ? ", TailStrategy::RoundUp" : ", TailStrategy::ShiftInwards";
}

void LoopShaper::unroll_or_vectorize(const Names& names) {
  for (size_t i = 0; i < names.size() && may_unroll_; ++i) {
    if (i == 0 && dice_.chance(60)) {
      nest_.mark(names[i], Mark::Vectorized);
    } else if (dice_.chance(70)) {
      nest_.mark(names[i], Mark::Unrolled);
    }
  }
}

/// Leaves a serial loop around the thread loops, where a producer can be staged.
void LoopShaper::move_reduction_outside_threads() {
  if (nest_.reduction_names().empty()) return;
  std::string name = nest_.reduction_names().back();
  if (dice_.chance(50)) {
    const std::string inner = nest_.split(name, dice_.between(2, 4));
    if (dice_.chance(30)) nest_.mark(inner, Mark::Unrolled);
    name = Nest::outer_of(name);
  }
  Names inside;
  for (const Loop& loop : nest_.loops) {
    if (loop.mark == Mark::Block) break;
    if (loop.name != name) inside.push_back(loop.name);
  }
  inside.push_back(name);
  nest_.move_inside(inside);
}

Tiling LoopShaper::tiled_kernel() {
  const Names all = nest_.pure_names();
  Names names = all;
  names.resize(std::min<size_t>(names.size(), dice_.pick<size_t>({1, 2, 2, 2, 2, 2, 3})));
  Tiling tiling{std::vector(names.size(), 1)};
  Names own;
  if (dice_.chance(40)) {
    for (size_t i = 0; i < std::min<size_t>(names.size(), dice_.between(1, 2)); ++i) {
      tiling.per_thread[i] = i == 0 ? dice_.pick<int>({2, 2, 2, 3, 4, 4, 4, 8}) : 2;
      own.push_back(nest_.split(names[i], tiling.per_thread[i], tail()));
      names[i] = Nest::outer_of(names[i]);
    }
    nest_.move_inside(own);
    unroll_or_vectorize(own);
  }
  std::vector<int> factors = {names.size() == 1 ? dice_.pick<int>({4, 7, 16, 32}) : dice_.pick<int>({2, 3, 4, 8, 16}),
                              dice_.between(1, 4), 2};
  if (!own.empty()) factors[0] = std::min(factors[0], 8);
  nest_.gpu_tile(names, factors, tail());
  for (size_t i = names.size(); i < all.size() && dice_.chance(70); ++i) nest_.mark(all[i], Mark::Block);
  if (dice_.chance(40)) move_reduction_outside_threads();
  return tiling;
}

Tiling LoopShaper::kernel_on_lanes() {
  const Names names = nest_.pure_names();
  const std::string lane = nest_.split(names[0], dice_.pick<int>({4, 8, 13, 16, 24, 28, 32}));
  nest_.mark(lane, Mark::Lane);
  nest_.mark(Nest::outer_of(names[0]), Mark::Block);
  if (names.size() == 1) return {.on_lanes = true};
  if (dice_.chance(40)) {  // Several warps.
    const std::string row = nest_.split(names[1], dice_.between(2, 3));
    nest_.swap(nest_.place_of(row), nest_.place_of(Nest::outer_of(names[0])));
    nest_.mark(row, Mark::Thread);
  }
  nest_.mark(nest_.pure_names()[nest_.pure_names().size() - (names.size() - 1)], Mark::Block);
  return {.on_lanes = true};
}

/// Each block walks down a strip, with a serial loop around its threads or inside them.
void LoopShaper::kernel_of_strips() {
  const Names names = nest_.pure_names();
  std::string thread = nest_.split(names[0], dice_.pick<int>({4, 8, 12, 32}), tail());
  Names blocks = {Nest::outer_of(names[0])};
  std::string step;
  if (names.size() == 1) {
    step = Nest::outer_of(thread);
    thread = nest_.split(thread, 4);
  } else if (dice_.chance(50)) {
    step = names[1];
  } else {
    step = nest_.split(names[1], dice_.between(2, 5), tail());
    blocks.push_back(Nest::outer_of(names[1]));
  }
  Names order = nest_.reduction_names();
  const bool inside_threads = dice_.chance(30);
  order.insert(order.end(), {inside_threads ? step : thread, inside_threads ? thread : step});
  nest_.move_inside(order);
  nest_.mark(thread, Mark::Thread);
  for (const std::string& block : blocks) nest_.mark(block, Mark::Block);
}

void LoopShaper::parallel_reduction(Surroundings around) {
  if (!(stage_.is_race_free ? dice_.chance(25) : dice_.chance(4))) {
    nest_.directives += stage_.is_race_free ? ".allow_race_conditions()" : ".atomic()";
  }
  const Names reductions = nest_.reduction_names();
  const Names pure = nest_.pure_names();
  std::string thread = reductions.back();
  if (around.runs == Runs::OnHost && (pure.empty() || dice_.chance(50))) {
    thread = nest_.split(thread, dice_.pick<int>({2, 4, 32}));
    nest_.mark(Nest::outer_of(reductions.back()), Mark::Block);
  }
  nest_.mark(thread, dice_.chance(90) || reductions.size() > 1 ? Mark::Thread : Mark::Lane);
  if (reductions.size() > 1 && around.free_axes > 1 && dice_.chance(50)) nest_.mark(reductions.front(), Mark::Thread);
  for (size_t i = 0; i < std::min<size_t>(pure.size(), 2) && around.runs == Runs::OnHost; ++i)
    nest_.mark(pure[i], Mark::Block);
}

void LoopShaper::stage_of_threads(size_t axes) {
  Names names = nest_.pure_names();
  if (names.size() > 1 && dice_.chance(10)) {
    nest_.fuse(names[0], names[1]);
    names = nest_.pure_names();
  }
  names.resize(std::min({names.size(), axes, dice_.pick<size_t>({1, 2, 2, 2, 3})}));
  if (dice_.chance(20)) {
    const std::string own = nest_.split(names[0], dice_.pick<int>({2, 4}), tail());
    names[0] = Nest::outer_of(names[0]);
    nest_.move_inside({own});
    unroll_or_vectorize({own});
  }
  for (std::string& name : names) {
    if (!dice_.chance(20)) continue;
    const std::string rounds = Nest::outer_of(name);
    name = nest_.split(name, dice_.pick<int>({2, 4, 8}), tail());
    if (dice_.chance(85)) nest_.move_outside(rounds);
  }
  for (const std::string& name : names) nest_.mark(name, Mark::Thread);
  if (dice_.chance(45)) move_reduction_outside_threads();
}

void LoopShaper::follow(const Tiling& tiling) {
  Names names = nest_.pure_names();
  if (tiling.on_lanes) {
    if (!names.empty()) nest_.mark(names[0], Mark::Lane);
    return;
  }
  names.resize(std::min(names.size(), tiling.per_thread.size()));
  Names own;
  for (size_t i = 0; i < names.size(); ++i) {
    if (tiling.per_thread[i] == 1) continue;
    own.push_back(nest_.split(names[i], tiling.per_thread[i]));
    names[i] = Nest::outer_of(names[i]);
  }
  nest_.move_inside(own);
  unroll_or_vectorize(own);
  for (const std::string& name : names) nest_.mark(name, Mark::Thread);
  if (dice_.chance(60)) move_reduction_outside_threads();
}

void LoopShaper::serial_loops() {
  if (dice_.chance(50)) return;
  const std::string name = nest_.pure_names().front();
  unroll_or_vectorize({nest_.split(name, dice_.pick<int>({2, 3, 4}), tail())});
}

/// Strips or tiles, with some of the outer loops parallel.
void LoopShaper::cpu_loops() {
  const Names names = nest_.pure_names();
  if (names.empty() || dice_.chance(25)) {
    reshape();
  } else {
    if (dice_.chance(50)) nest_.split(names.back(), dice_.between(2, 6), tail());
    if (names.size() > 1) serial_loops();
  }
  const bool is_atomic = stage_.is_associative && func_.types.size() == 1 && dice_.chance(25);
  if (is_atomic) nest_.directives += ".atomic()";
  for (size_t i = nest_.loops.size(); i-- > 0;) {
    const Loop loop = nest_.loops[i];
    const bool is_free = loop.is_pure || is_atomic || dice_.chance(3);
    if (loop.mark == Mark::Serial && is_free && dice_.chance(i + 1 == nest_.loops.size() ? 35 : 10))
      nest_.mark(loop.name, Mark::Parallel);
  }
}

/// Some splits, fusions, renamings and reorderings.
void LoopShaper::reshape() {
  for (int steps = dice_.between(0, 3); steps > 0; --steps) {
    const size_t i = dice_.below(nest_.loops.size());
    const size_t j = dice_.below(nest_.loops.size());
    const Loop first = nest_.loops[i];
    const Loop second = nest_.loops[j];
    if (dice_.chance(55)) {
      nest_.split(first.name, dice_.chance(8) ? 0 : dice_.between(1, 5), first.is_pure ? tail() : "");
    } else if (dice_.chance(15)) {
      nest_.rename(first.name);
    } else if (i != j && first.is_pure == second.is_pure && (first.is_pure || j == i + 1) && dice_.chance(35)) {
      nest_.fuse(first.name, second.name);
    } else if (i != j && (first.is_pure || second.is_pure)) {
      nest_.swap(i, j);
    }
  }
}

void LoopShaper::anything(Surroundings around) {
  reshape();
  const bool wants_kernel = around.runs == Runs::OnHost && dice_.chance(85);
  int blocks = wants_kernel ? dice_.between(1, 2) : 0;
  int threads = around.runs == Runs::InBlock || wants_kernel ? dice_.between(0, static_cast<int>(around.free_axes)) : 0;
  bool in_kernel = around.runs != Runs::OnHost;
  for (size_t i = nest_.loops.size(); i-- > 0;) {
    const Loop loop = nest_.loops[i];
    const bool is_free = loop.is_pure || dice_.chance(2);
    if (blocks > 0 && is_free && dice_.chance(in_kernel ? 75 : 85)) {
      nest_.mark(loop.name, Mark::Block);
      in_kernel = true;
      blocks = i > 1 ? blocks - 1 : 0;
    } else if (threads > 0 && is_free && (in_kernel || dice_.chance(3)) && dice_.chance(80)) {
      nest_.mark(loop.name, Mark::Thread);
      --threads;
      blocks = 0;
    } else if (loop.extent > 0 && may_unroll_ ? dice_.chance(30) : dice_.chance(1)) {
      nest_.mark(loop.name,
                 is_free && i == 0 && loop.extent != 1 && dice_.chance(50) ? Mark::Vectorized : Mark::Unrolled);
    }
  }
}

}  // namespace stepwell::random_programs
