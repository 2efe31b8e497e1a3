#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stepwell::random_programs {

/// From here on, schedules keep most functions on the CPU, and draw parallel, async and prefetch.
constexpr uint32_t first_host_seed = 1'000'000;

/// A line with this text parts the algorithm from the schedule.
constexpr std::string_view schedule_marker = "// schedule";
/// A line that starts with this holds the `--option`, `--skip` and `--set` arguments to try the program with.
constexpr std::string_view options_marker = "// try with:";

/// The text of a small pipeline with a schedule. The schedule may be illegal; the algorithm never is.
/// Its integers never overflow and its floats are whole numbers, so that any order of a sum gives the same result.
std::string generate(uint32_t seed);

}  // namespace stepwell::random_programs
