#include "app/cli/diff_text.h"

#include "core/support/text.h"
#include "core/trace/unified_diff.h"

namespace stepwell::cli {
namespace {

std::string line_text(const UnifiedLine& line, const Console& console) {
  using Kind = UnifiedLine::Kind;
  if (line.kind == Kind::Folded) return console.styled(style::faint, "⋯ " + count_of(line.folded, "unchanged line"));
  if (line.kind == Kind::Same) return fmt::format("  {}", line.text);
  const bool is_added = line.kind == Kind::Added;
  const std::string_view plain = is_added ? style::good : style::bad;
  const std::string_view marked = is_added ? style::added_token : style::removed_token;
  std::string text = console.styled(plain, is_added ? "+ " : "- ");
  for (const auto& [piece, differs] : line.pieces()) text += console.styled(differs ? marked : plain, piece);
  return text;
}

}  // namespace

std::string diff_text(const Listing& before, const Listing& after, const Diff& change, int context,
                      const Console& console) {
  std::string text;
  for (const UnifiedLine& line : unified_lines(before, after, change, context)) text += line_text(line, console) + "\n";
  return text;
}

}  // namespace stepwell::cli
