#pragma once

// Numbers as people read them, and where to put them on an axis.

#include <cstdint>
#include <string>
#include <vector>

#include "core/support/table.h"
#include "core/trace/facts.h"
#include "core/trace/report.h"

namespace stepwell {

/// "1 thread", "4,800 threads".
std::string grouped_count(int64_t count, std::string_view noun);
/// Exact up to 16 KiB ("1,280 B"), and to three digits beyond ("227 KiB", "1.50 MiB").
std::string format_bytes(int64_t bytes);
/// Three digits and a unit: "850 ns", "12.3 µs", "1.50 ms".
std::string format_time(double microseconds);
/// Three significant digits, and never an exponent.
std::string three_digits(double value);
/// A whole percentage, which says "0%" or "100%" only when that is exact.
std::string format_share(double part, double whole);
/// "32×8".
std::string format_shape(const std::vector<int64_t>& extents);
/// "20×53 blocks of 32×10".
std::string format_launch(const Size3& grid, const Size3& block);
/// "kernel out", but "kernel0".
std::string kernel_title(const std::string& name);

/// The smallest of 1, 2 and 5 times a power of ten that is at least `least`, which must be positive.
double round_step(double least);

}  // namespace stepwell
