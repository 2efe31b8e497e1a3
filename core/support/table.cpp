#include "core/support/table.h"

#include <algorithm>

namespace stepwell {
namespace {

size_t count_code_points(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string with_commas(int64_t number) {
  std::string text = std::to_string(number);
  const int first_digit = number < 0 ? 1 : 0;
  for (int at = static_cast<int>(text.size()) - 3; at > first_digit; at -= 3) text.insert(at, ",");
  return text;
}

std::string Table::text(std::string_view indent) const {
  std::vector<size_t> widths(alignment_.size());
  for (const Row& row : rows_) {
    for (size_t i = 0; i < row.cells.size() && !row.spans_columns; ++i) {
      widths.at(i) = std::max(widths.at(i), count_code_points(row.cells[i]));
    }
  }
  std::string text;
  for (const Row& row : rows_) {
    std::string line(indent);
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const std::string padding(row.spans_columns ? 0 : widths[i] - count_code_points(row.cells[i]), ' ');
      line += alignment_[i] == '>' ? padding + row.cells[i] : row.cells[i] + padding;
      line += "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + '\n';
  }
  return text;
}

}  // namespace stepwell
