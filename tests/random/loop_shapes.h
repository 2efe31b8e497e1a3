#pragma once

// Schedules for the loops of one definition: the shapes that people write, and some that nobody would.

#include "tests/random/nest.h"

namespace stepwell::random_programs {

/// What encloses a definition.
struct Surroundings {
  enum class Runs { OnHost, InBlock, InThread };
  Runs runs = Runs::OnHost;
  /// How many thread axes its own loops may take.
  size_t free_axes = 3;
  /// Whether unrolled or vectorized loops already repeat its code.
  bool is_repeated = false;
  /// On the host: it is to have no GPU loops.
  bool stays_on_cpu = false;
};

/// How a kernel deals out its points. A producer that does the same can keep its values in registers.
struct Tiling {
  /// For each tiled dimension, the points that one thread has; empty if the kernel is not a plain tiling.
  std::vector<int> per_thread;
  bool on_lanes = false;
};

class LoopShaper {
 public:
  LoopShaper(Dice& dice, const Func& func, size_t stage, Nest& nest)
      : dice_(dice), func_(func), stage_(func.stages[stage]), is_update_(stage > 0), nest_(nest) {}

  Tiling shape(Surroundings around);
  /// Gives each thread the points that it has in the consumer.
  void follow(const Tiling& tiling);

 private:
  Tiling tiled_kernel();
  Tiling kernel_on_lanes();
  void kernel_of_strips();
  void parallel_reduction(Surroundings around);
  void stage_of_threads(size_t axes);
  void serial_loops();
  void cpu_loops();
  void anything(Surroundings around);

  void reshape();
  void unroll_or_vectorize(const Names& names);
  void move_reduction_outside_threads();
  std::string tail();

  Dice& dice_;
  const Func& func_;
  const Stage& stage_;
  bool is_update_;
  bool may_unroll_ = true;
  Nest& nest_;
};

}  // namespace stepwell::random_programs
