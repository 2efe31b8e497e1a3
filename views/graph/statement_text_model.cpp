#include "views/graph/statement_text_model.h"

#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "views/graph/graph_model.h"

namespace stepwell {
namespace {

constexpr size_t longest_line = 240;
constexpr size_t longest_extents = 12;

std::string brief_shape(const Buffer& buffer, const std::vector<Expr>& extents) {
  std::vector<std::string> texts;
  for (const Expr& extent : extents) {
    if (!extent || extent->size > 3) return to_string(buffer.type());
    texts.push_back(to_string(extent));
  }
  const std::string list = join(texts, ", ");
  return to_string(buffer.type()) + (list.size() > longest_extents ? "" : "[" + list + "]");
}

}  // namespace

std::string StatementTexts::operator[](const Stmt& stmt) const {
  std::string_view line = listing_.line(lines_.at(stmt.identity()));
  line.remove_prefix(line.find_first_not_of(' '));
  if (line.ends_with(" {")) line.remove_suffix(2);
  return shortened(line, longest_line);
}

std::string brief_shape(const Allocate& allocate) {
  std::vector<Expr> extents;
  extents.reserve(allocate.shape.size());
  for (const Range& range : allocate.shape)
    extents.push_back(range.end && is_constant(range.begin, 0) ? range.end : Expr());
  return brief_shape(allocate.buffer, extents);
}

std::string brief_shape(const Argument& argument) {
  return brief_shape(argument.buffer, argument.extents);
}

}  // namespace stepwell
