#include "app/cli/diff_text.h"

#include <utility>

#include "core/support/text.h"

namespace stepwell::cli {
namespace {

std::string marked_line(char sign, std::string_view line, const std::vector<TextSpan>& spans, const Console& console) {
  const std::string_view plain = sign == '+' ? style::good : style::bad;
  const std::string_view marked = sign == '+' ? style::added_token : style::removed_token;
  std::string text = console.styled(plain, std::string{sign, ' '});
  size_t done = 0;
  for (const TextSpan& span : spans) {
    text += console.styled(plain, line.substr(done, span.offset - done));
    text += console.styled(marked, line.substr(span.offset, span.length));
    done = span.offset + span.length;
  }
  return text + console.styled(plain, line.substr(done)) + "\n";
}

}  // namespace

std::string diff_text(const Listing& before, const Listing& after, const Diff& change, int context,
                      const Console& console) {
  std::string text;
  int shown = 0;
  const auto fold_up_to = [&](int row) {
    if (row > shown) text += console.styled(style::faint, "⋯ " + count_of(row - shown, "unchanged line")) + "\n";
  };
  for (const DiffHunk& hunk : hunks(change, context)) {
    fold_up_to(hunk.begin);
    // In each run of changes the old lines come first, so that both versions read as code.
    std::string new_lines;
    for (const DiffRow& row : std::span(change.rows).subspan(hunk.begin, hunk.end - hunk.begin)) {
      if (row.kind == DiffRow::Kind::Same) {
        text += fmt::format("{}  {}\n", std::exchange(new_lines, ""), after.line(row.after));
        continue;
      }
      if (row.before >= 0) text += marked_line('-', before.line(row.before), row.before_spans, console);
      if (row.after >= 0) new_lines += marked_line('+', after.line(row.after), row.after_spans, console);
    }
    text += new_lines;
    shown = hunk.end;
  }
  fold_up_to(static_cast<int>(change.rows.size()));
  return text;
}

}  // namespace stepwell::cli
