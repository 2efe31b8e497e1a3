#include "core/support/error.h"

#include <algorithm>

namespace stepwell {
namespace {

std::vector<std::string_view> code_points(std::string_view text) {
  std::vector<std::string_view> points;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    for (end = begin + 1; end < text.size() && (text[end] & 0xC0) == 0x80;) ++end;
    points.push_back(text.substr(begin, end - begin));
  }
  return points;
}

/// The source line and a caret under the range. A very long line is cut to the part around the caret.
std::string excerpt(std::string_view line, const SourceRange& where) {
  constexpr int reach = 100;
  const std::vector<std::string_view> points = code_points(line);
  const int length = static_cast<int>(points.size());
  const int caret = std::clamp(where.column - 1, 0, length);
  const int caret_end = where.end_line == where.line ? where.end_column - 1 : length;
  std::string shown;
  std::string marks;
  for (int i = std::max(0, caret - reach); i < std::min(length, caret + reach); ++i) {
    const bool tab = points[i] == "\t";
    const bool control = !tab && static_cast<unsigned char>(points[i][0]) < ' ';
    shown += control ? "?" : points[i];
    if (i < caret) marks += tab ? '\t' : ' ';
  }
  marks += '^';
  marks.append(std::clamp(caret_end - caret - 1, 0, reach - 1), '~');
  return fmt::format("    {}\n    {}\n", shown, marks);
}

}  // namespace

std::string_view to_string(Severity severity) {
  return severity == Severity::Note ? "note" : severity == Severity::Warning ? "warning" : "error";
}

std::string render(const Diagnostic& diagnostic, const SourceFile& source, bool colour) {
  const SourceRange& where = diagnostic.where;
  std::string place = source.path.empty() ? "stepwell" : source.path;
  if (where.known()) place += fmt::format(":{}:{}", where.line, where.column);
  std::string label(to_string(diagnostic.severity));
  if (colour) label = fmt::format("\033[1;{}m{}\033[0m", diagnostic.severity == Severity::Error ? 31 : 33, label);
  std::string text = fmt::format("{}: {}: {}\n", place, label, diagnostic.message);
  if (where.known() && !source.line(where.line).empty()) text += excerpt(source.line(where.line), where);
  for (const std::string& note : diagnostic.notes) text += fmt::format("  note: {}\n", note);
  if (!diagnostic.help.empty()) text += fmt::format("  help: {}\n", diagnostic.help);
  return text;
}

Error::Error(ErrorKind kind, SourceRange where, std::string message)
    : kind(kind), diagnostic{Severity::Error, where, std::move(message)} {}

Error&& Error::note(std::string text) && {
  if (!text.empty()) diagnostic.notes.push_back(std::move(text));
  return std::move(*this);
}

Error&& Error::help(std::string text) && {
  diagnostic.help = std::move(text);
  return std::move(*this);
}

void Cancellation::check() const {
  if (requested()) throw Error(ErrorKind::Cancelled, {}, "cancelled");
}

}  // namespace stepwell
