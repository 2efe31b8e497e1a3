#include "views/canvas/quantities.h"

#include <fmt/core.h>

#include <cmath>

#include "core/support/text.h"

namespace stepwell {

std::string grouped_count(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string three_digits(double value) {
  const double size = std::fabs(value);
  if (size >= 99.95 && size < 1e18) return with_commas(std::llround(value));
  return fmt::format("{:.{}f}", value, size >= 9.995 ? 1 : 2);
}

std::string format_bytes(int64_t bytes) {
  if (bytes < 16384) return with_commas(bytes) + " B";
  double size = static_cast<double>(bytes) / 1024;
  const char* unit = " KiB";
  for (const char* larger : {" MiB", " GiB"}) {
    if (size < 1024) break;
    size /= 1024;
    unit = larger;
  }
  return (size == std::floor(size) ? with_commas(std::llround(size)) : three_digits(size)) + unit;
}

std::string format_time(double microseconds) {
  if (microseconds < 0.9995) return fmt::format("{:.0f} ns", microseconds * 1e3);
  if (microseconds < 999.5) return three_digits(microseconds) + " µs";
  if (microseconds < 999'500) return three_digits(microseconds / 1e3) + " ms";
  return three_digits(microseconds / 1e6) + " s";
}

std::string format_share(double part, double whole) {
  const double percent = whole > 0 ? 100 * part / whole : 0;
  if (percent > 0 && percent < 1) return "<1%";
  if (percent > 99 && percent < 100) return ">99%";
  return fmt::format("{:.0f}%", percent);
}

std::string format_shape(const std::vector<int64_t>& extents) {
  std::vector<std::string> parts;
  parts.reserve(extents.size());
  for (const int64_t extent : extents) parts.push_back(std::to_string(extent));
  return join(parts, "×");
}

std::string format_launch(const Size3& grid, const Size3& block) {
  const std::string blocks = format_shape(grid);
  return fmt::format("{} block{} of {}", blocks, blocks == "1" ? "" : "s", format_shape(block));
}

std::string kernel_title(const std::string& name) {
  return name.starts_with("kernel") ? name : "kernel " + name;
}

double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (power * factor >= least) return power * factor;
  }
  return power * 10;
}

}  // namespace stepwell
