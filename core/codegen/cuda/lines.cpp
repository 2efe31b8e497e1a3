#include "core/codegen/cuda/lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace stepwell::codegen::cu {
namespace {

constexpr size_t page_width = 120;
constexpr size_t least_room = 60;

bool is_control(char letter) {
  return static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
}

/// A space at which a line may break.
struct Gap {
  size_t at = 0;
  /// The fewer brackets around it the better, and after a comma is better than after an operator.
  int cost = 0;
};

std::vector<Gap> gaps_of(std::string_view text) {
  const bool is_comment = text.starts_with("//");
  std::vector<Gap> gaps;
  int brackets = 0;
  bool in_string = false;
  for (size_t at = 1; at < text.size(); ++at) {
    const char letter = text[at];
    const char before = text[at - 1];
    if (is_comment) {
      if (letter == ' ') gaps.push_back({at});
    } else if (in_string) {
      in_string = letter != '"';
      if (letter == '\\') ++at;
    } else if (letter == ' ' && std::string_view(",;+-&|?:=").find(before) != std::string_view::npos) {
      gaps.push_back({at, 2 * brackets + (before == ',' || before == ';' ? 0 : 1)});
    } else {
      in_string = letter == '"';
      brackets += letter == '(' || letter == '[' ? 1 : letter == ')' || letter == ']' ? -1 : 0;
    }
  }
  return gaps;
}

void append_broken(const Line& line, GeneratedText& out) {
  const std::string_view text = line.text;
  const std::vector<Gap> gaps = gaps_of(text);
  std::string indent(text.empty() ? 0 : 2 * line.depth, ' ');
  const std::string later_indent = indent + (text.starts_with("//") ? "// " : "    ");
  auto gap = gaps.begin();
  for (size_t begin = 0; begin <= text.size(); indent = later_indent) {
    const size_t room = page_width - std::min(indent.size(), page_width - least_room);
    size_t end = text.size();
    if (end - begin > room && gap != gaps.end()) {
      auto best = gap;
      for (; gap != gaps.end() && gap->at <= begin + room; ++gap) {
        if (gap->cost <= best->cost || best->at < begin + room / 3) best = gap;
      }
      end = best->at;
      gap = best + 1;
    }
    out.text += indent;
    out.text += text.substr(begin, end - begin);
    out.text += '\n';
    out.sources.push_back(line.where);
    begin = end + 1;
  }
}

}  // namespace

void lay_out(const std::vector<Line>& lines, GeneratedText& out) {
  std::unordered_set<Names::Id> used;
  std::vector<const Line*> kept;
  for (const Line& line : std::views::reverse(lines)) {
    if (line.declares && !used.contains(*line.declares)) continue;
    used.insert(line.uses.begin(), line.uses.end());
    kept.push_back(&line);
  }
  for (const Line* line : std::views::reverse(kept)) append_broken(*line, out);
}

void append_text(std::string_view text, GeneratedText& out) {
  out.text += text;
  out.sources.resize(out.sources.size() + std::ranges::count(text, '\n'));
}

std::string comment(std::string_view text) {
  std::string result = "// " + std::string(text);
  // A backslash at the end of a line would take the next line into the comment.
  std::ranges::replace_if(result, [](char letter) { return is_control(letter) || letter == '\\'; }, '_');
  return result;
}

std::string string_literal(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (is_control(letter)) {
      result += fmt::format("\\{:03o}", static_cast<int>(letter));
      continue;
    }
    if (letter == '"' || letter == '\\' || (letter == '?' && result.back() == '?')) result += '\\';
    result += letter;
  }
  return result + '"';
}

}  // namespace stepwell::codegen::cu
