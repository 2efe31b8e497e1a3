#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stepwell {

/// Measured on a GPU, never simulated.
struct Timing {
  /// Nothing without samples.
  static std::optional<Timing> of(std::vector<double> samples_us);

  /// Whether more samples would move the median by less than 1%.
  [[nodiscard]] bool is_settled() const;

  double median_us = 0;
  double min_us = 0;
  double max_us = 0;
  int samples = 1;
  /// The width of the middle half of the samples.
  double spread_us = 0;
};

/// Of one after the other. The sum stays empty until there is something to add.
void add_time(std::optional<Timing>& sum, const std::optional<Timing>& more);

/// Whether the medians are closer than the spreads, or than two runs of one program commonly are.
bool is_noise(const Timing& first, const Timing& second);

/// "1.42× faster", "1.08× slower" or "noise".
std::string judge_change(const Timing& before, const Timing& now);

/// What one GPU reached, measured just before a program's repeats.
struct Ceilings {
  /// Of a copy within its memory, counting the bytes read and the bytes written.
  double gigabytes_per_second = 0;
  /// Of independent FP32 FMAs, each counting as two.
  double gigaflops = 0;
};

struct TimingOptions {
  /// Of the whole program, after the warm-up. They end sooner once every kernel's time has settled.
  int most_repeats = 200;
  double seconds = 2;
  /// Before each launch.
  bool flushes_l2 = false;
  bool measures_ceilings = true;
  /// Also runs the program under ncu, if the GPU's machine has it.
  bool profiles = true;
};

}  // namespace stepwell
