#pragma once

// The shape of a `.pipe` file, before any name has a meaning.

#include <optional>
#include <string_view>
#include <vector>

#include "core/ir/lexer.h"

namespace stepwell::pipe_frontend {

struct Syntax {
  enum class Kind {
    Name,         ///< `text`
    Number,       ///< `text`
    Prefix,       ///< `text operand`
    Infix,        ///< `left text right`
    Conditional,  ///< `a ? b : c`
    Cast,         ///< `cast<text>(operand)`
    Call,         ///< `text(parts…)`
    Member,       ///< `owner.text`
    Method,       ///< `parts[0].text(parts[1]…)`
    Qualified,    ///< `owner::text`
    List,         ///< `{parts…}`
    Index,        ///< `parts[0][parts[1]]`
  };
  Kind kind = Kind::Name;
  std::string_view text;
  /// The whole of it, and just `text`.
  SourceRange where;
  SourceRange text_where;
  std::vector<Syntax> parts;
  int depth = 1;
};

struct Statement {
  enum class Kind { Const, Param, Input, Output, Rdom, Definition, Directives, Naming };
  Kind kind = Kind::Directives;
  SourceRange where;
  /// What a declaration or a naming declares; a definition's operator.
  Token token;
  std::optional<Token> type;
  std::optional<Token> file;
  /// A const's choices, an array's extents, an rdom's bounds, or a definition's left side.
  std::vector<Syntax> list;
  /// A const's or param's value, a definition's right side, or a chain of directives, which a naming gives a name.
  Syntax value;
};

/// The text must outlive the result.
std::vector<Statement> parse_syntax(std::string_view text);

/// The refusal for a part of the language that this version lacks.
Error not_available(SourceRange where, std::string_view what);

}  // namespace stepwell::pipe_frontend
