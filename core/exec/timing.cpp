#include "core/exec/timing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace stepwell {
namespace {

constexpr int fewest_settled_samples = 10;
constexpr int ample_samples = 30;
constexpr double settled_share = 0.01;
/// A tenth of what one pair of events resolves.
constexpr double resolution_us = 0.05;
/// Clocks and the places of buffers differ between processes, which no spread within one shows.
constexpr double least_real_share = 0.02;

double quantile(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - static_cast<double>(below));
}

}  // namespace

std::optional<Timing> Timing::of(std::vector<double> samples_us) {
  if (samples_us.empty()) return std::nullopt;
  std::ranges::sort(samples_us);
  return Timing{quantile(samples_us, 0.5), samples_us.front(), samples_us.back(), static_cast<int>(samples_us.size()),
                quantile(samples_us, 0.75) - quantile(samples_us, 0.25)};
}

bool Timing::is_settled() const {
  // The notch of a box plot: about a 95% interval for the median.
  const double doubt = 1.57 * spread_us / std::sqrt(samples);
  // A few samples may lie close together by chance.
  const double share = samples < ample_samples ? settled_share / 4 : settled_share;
  return samples >= fewest_settled_samples && doubt <= std::max(share * median_us, resolution_us);
}

void add_time(std::optional<Timing>& sum, const std::optional<Timing>& more) {
  if (!more) return;
  const Timing before = sum.value_or(Timing{.samples = more->samples});
  sum = {before.median_us + more->median_us, before.min_us + more->min_us, before.max_us + more->max_us,
         std::min(before.samples, more->samples), before.spread_us + more->spread_us};
}

bool is_noise(const Timing& first, const Timing& second) {
  const double floor = std::max(least_real_share * std::max(first.median_us, second.median_us), resolution_us);
  return std::fabs(first.median_us - second.median_us) <= std::max((first.spread_us + second.spread_us) / 2, floor);
}

std::string judge_change(const Timing& before, const Timing& now) {
  if (is_noise(before, now)) return "noise";
  const auto [less, more] = std::minmax(before.median_us, now.median_us);
  return fmt::format("{:.2f}× {}", more / std::max(less, resolution_us), now.median_us == less ? "faster" : "slower");
}

}  // namespace stepwell
