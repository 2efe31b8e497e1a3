#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell {

/// "1,280".
std::string with_commas(int64_t number);

/// Plain text in aligned columns.
class Table {
 public:
  /// One character for each column: '<' aligns it to the left, and '>' to the right.
  explicit Table(std::string alignment) : alignment_(std::move(alignment)) {}

  void add_row(std::vector<std::string> cells) { rows_.push_back({std::move(cells), false}); }
  /// A line between the rows, which takes no part in the columns' widths.
  void add_line(std::string text) { rows_.push_back({{std::move(text)}, true}); }

  /// Each line starts with `indent` and ends in a newline.
  [[nodiscard]] std::string text(std::string_view indent = "") const;

 private:
  struct Row {
    std::vector<std::string> cells;
    bool spans_columns;
  };
  std::string alignment_;
  std::vector<Row> rows_;
};

}  // namespace stepwell
