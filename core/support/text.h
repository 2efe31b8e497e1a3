#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell {

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// "a", "a and b", "a, b and c". A long list is cut short with a count of the rest.
std::string list_of(const std::vector<std::string>& names);

std::vector<std::string_view> split_at(std::string_view text, std::string_view separator);
/// Without their ends. They point into the text.
std::vector<std::string_view> lines_of(std::string_view text);

/// Gives every line this end in place of "\n".
std::string with_line_ends(std::string_view text, std::string_view line_end);

/// "1 row", "2 rows".
std::string count_of(int64_t count, std::string_view noun);

/// "did you mean 'smooth'?", or empty when no candidate is close to `name`.
std::string did_you_mean(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace stepwell
