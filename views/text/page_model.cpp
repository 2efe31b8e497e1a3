#include "views/text/page_model.h"

#include <algorithm>

namespace stepwell {

Selection PageLine::selection() const {
  return origin ? Selection::of(*origin) : Selection{.source = source};
}

bool PageLine::relates_to(const Selection& selected) const {
  return origin ? selected.relates_to(*origin) : selected.relates_to(source);
}

bool PageRow::differs() const {
  return std::ranges::any_of(sides, [](const PageLine& line) {
    return line.mark == PageLine::Mark::Added || line.mark == PageLine::Mark::Removed;
  });
}

bool PageRow::relates_to(const Selection& selected) const {
  return sides[0].relates_to(selected) || sides[1].relates_to(selected);
}

std::string Page::text(int side, int first, int last) const {
  std::string text;
  for (int row = first; row <= last; ++row) {
    const PageLine& line = rows[row].sides[side];
    if (line.mark != PageLine::Mark::Absent) text.append(line.text).push_back('\n');
  }
  return text;
}

int Page::next_change(int row, int direction) const {
  for (row += direction; row >= 0 && row < std::ssize(rows); row += direction) {
    if (rows[row].differs() && (row == 0 || !rows[row - 1].differs())) return row;
  }
  return -1;
}

int Page::find(const Selection& selection) const {
  if (selection.empty()) return -1;
  auto found = std::ranges::find_if(rows, [&](const PageRow& row) {
    return std::ranges::any_of(row.sides, [&](const PageLine& line) {
      return line.origin && std::ranges::count(selection.origins, *line.origin) > 0;
    });
  });
  if (found == rows.end())
    found = std::ranges::find_if(rows, [&](const PageRow& row) { return row.relates_to(selection); });
  return found == rows.end() ? -1 : static_cast<int>(found - rows.begin());
}

std::vector<Segment> wrap_line(std::string_view text, int columns) {
  columns = std::max(columns, 12);
  const int size = static_cast<int>(text.size());
  const int hanging = std::min<int>(std::min(text.find_first_not_of(' '), text.size()) + 4, columns / 2);
  std::vector<Segment> segments;
  Segment segment;
  while (size - segment.begin > columns - segment.indent) {
    const int room = columns - segment.indent;
    const size_t space = text.substr(segment.begin, room + 1).rfind(' ');
    const bool at_space = space != std::string_view::npos && static_cast<int>(space) > room / 2;
    segment.end = segment.begin + (at_space ? static_cast<int>(space) + 1 : room);
    // Never within a code point, which has three continuation bytes at most.
    for (int i = 0; i < 3 && segment.end < size && (text[segment.end] & 0xC0) == 0x80; ++i) --segment.end;
    segments.push_back(segment);
    segment = {segment.end, segment.end, hanging};
  }
  segment.end = size;
  if (segments.empty() || segment.begin < size) segments.push_back(segment);
  return segments;
}

}  // namespace stepwell
