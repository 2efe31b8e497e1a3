#include "tests/random/generator.h"

#include <fmt/core.h>

#include "tests/random/sketch.h"

namespace stepwell::random_programs {
namespace {

std::string choose_options(Dice& dice) {
  std::string options;
  if (dice.chance(25))
    options += " --option pack-shared.strategy=" + dice.pick<std::string>({"slots", "slots", "none"});
  if (dice.chance(8)) options += " --option insert-barriers.strategy=all";
  if (dice.chance(10)) {
    options += " --skip " + dice.pick<std::string>({"simplify", "slide-windows", "fold-storage", "partition-loops",
                                                    "unroll", "vectorize", "simplify.2", "simplify.3", "align-vectors",
                                                    "share-subexpressions"});
  }
  return options;
}

}  // namespace

std::string generate(uint32_t seed) {
  Dice dice(seed);
  Sketch sketch{.favours_host = seed >= first_host_seed};
  std::string options = choose_options(dice);
  if (sketch.favours_host && dice.chance(30))
    options += " --option reduce-prefetch.target=" + dice.pick<std::string>({"arm", "hexagon"});
  if (sketch.favours_host && dice.chance(5))
    options += " --skip " + dice.pick<std::string>({"fork-async", "inject-prefetch", "hoist-prefetch"});
  if (!options.empty()) sketch.line(fmt::format("{}{}", options_marker, options));
  write_algorithm(sketch, dice);
  sketch.line(std::string(schedule_marker));
  write_schedule(sketch, dice);
  return sketch.text;
}

}  // namespace stepwell::random_programs
