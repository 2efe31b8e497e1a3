#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/support/error.h"

namespace stepwell {

struct Token {
  enum class Kind { Name, Number, String, Symbol, End };
  Kind kind = Kind::End;
  /// As written; a string has its quotes.
  std::string_view text;
  SourceRange where;

  /// A string token's contents, with escapes undone.
  [[nodiscard]] std::string string_value() const;
};

/// The tokens of a `.pipe` or `.loop` file, with the operations of a recursive-descent parser.
class TokenStream {
 public:
  /// With `dotted_names`, `r.x` is one name. The text must outlive the stream.
  TokenStream(std::string_view text, bool dotted_names);

  [[nodiscard]] const Token& peek(size_t ahead = 0) const;
  [[nodiscard]] const Token& previous() const;
  [[nodiscard]] bool at(std::string_view text) const { return peek().text == text; }
  [[nodiscard]] bool at_end() const { return peek().kind == Token::Kind::End; }
  [[nodiscard]] bool on_same_line() const { return !at_end() && peek().where.line == previous().where.end_line; }

  const Token& next();
  bool accept(std::string_view text);
  const Token& expect(std::string_view text);
  /// `what` completes "expected …" in the error.
  const Token& expect(Token::Kind kind, std::string_view what);
  [[nodiscard]] Error unexpected(std::string_view what) const;

  /// Parses `item, item, …` up to and including `close`.
  template <class ParseItem>
  void list_until(std::string_view close, const ParseItem& parse_item) {
    if (accept(close)) return;
    do {
      parse_item();
    } while (accept(","));
    if (!accept(close)) throw unexpected(fmt::format("',' or '{}'", close));
  }

  /// Held while parsing something nested; refuses nesting past the limit before the stack runs out.
  class Nesting {
   public:
    explicit Nesting(TokenStream& tokens);
    ~Nesting() { --tokens_.depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    TokenStream& tokens_;
  };

 private:
  std::vector<Token> tokens_;
  size_t position_ = 0;
  int depth_ = 0;
};

Error too_deep(SourceRange where);

}  // namespace stepwell
