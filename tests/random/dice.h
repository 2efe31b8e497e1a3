#pragma once

#include <random>
#include <vector>

namespace stepwell::random_programs {

/// The standard distributions differ between libraries, and a seed must mean one program everywhere.
class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  size_t below(size_t count) { return engine_() % count; }
  bool chance(int percent) { return between(0, 99) < percent; }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

 private:
  std::mt19937 engine_;
};

}  // namespace stepwell::random_programs
