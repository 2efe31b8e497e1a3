#include "core/support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace stepwell {
namespace {

/// Edits that turn one word into the other, ignoring case; swapping two neighbours is one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](size_t i, size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) == std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> above(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) text += separator;
    text += parts[i];
  }
  return text;
}

std::string list_of(const std::vector<std::string>& names) {
  constexpr size_t most = 8;
  if (names.size() < 2) return join(names, "");
  const bool cut = names.size() > most;
  const std::vector<std::string> front(names.begin(), cut ? names.begin() + most - 1 : names.end() - 1);
  return join(front, ", ") + " and " + (cut ? fmt::format("{} more", names.size() - front.size()) : names.back());
}

std::vector<std::string_view> split_at(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;
       text.remove_prefix(end + separator.size()))
    parts.push_back(text.substr(0, end));
  parts.push_back(text);
  return parts;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines = split_at(text, "\n");
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

std::string with_line_ends(std::string_view text, std::string_view line_end) {
  std::string result;
  for (const char& letter : text) result += letter == '\n' ? line_end : std::string_view(&letter, 1);
  return result;
}

std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string did_you_mean(std::string_view name, const std::vector<std::string>& candidates) {
  constexpr size_t longest = 100;
  if (name.size() > longest) return {};
  const std::string* best = nullptr;
  size_t best_distance = std::min(name.size(), std::max<size_t>(1, name.size() / 3) + 1);
  for (const std::string& candidate : candidates) {
    if (candidate.size() > longest || candidate == name) continue;
    if (const size_t distance = edit_distance(name, candidate); distance < best_distance) {
      best = &candidate;
      best_distance = distance;
    }
  }
  return best != nullptr ? fmt::format("did you mean '{}'?", *best) : std::string();
}

}  // namespace stepwell
