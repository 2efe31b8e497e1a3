#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/ir/program.h"

namespace stepwell {

/// The version in the first line of a `.loop` file.
constexpr int loop_format_version = 1;

struct ListingLine {
  enum class Role {
    Header,     ///< the format line, which names the next pass, and blank lines
    Statement,  ///< a statement, a declaration, or the line that opens a body
    Else,       ///< `} else {`
    Close,      ///< `}`
  };
  Role role = Role::Header;
  /// Null for Role::Header. Else and Close lines have the origin of the statement they belong to.
  Origin origin;
  /// Nesting depth; each level is two spaces in the text.
  int depth = 0;
  /// The line's bytes in Listing::text, with its indentation and without its newline.
  size_t offset = 0;
  size_t length = 0;
};

/// A program's text, one statement to a line, with what each line stands for.
struct Listing {
  std::string text;
  std::vector<ListingLine> lines;

  [[nodiscard]] std::string_view line(size_t index) const {
    return std::string_view(text).substr(lines[index].offset, lines[index].length);
  }
};

/// The `.loop` form, which parse_loop reads back. A program that still has its pipeline prints as definitions.
Listing print(const Program& program);

/// For messages: names appear as they are, even where two symbols share one.
std::string to_string(const Expr& expr);

}  // namespace stepwell
