#include "core/ir/lexer.h"

#include <algorithm>

#include "core/support/limits.h"

namespace stepwell {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
bool is_name_start(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}
bool is_name_part(char c) {
  return is_name_start(c) || is_digit(c);
}
bool continues_code_point(char c) {
  return (c & 0xC0) == 0x80;
}

class Lexer {
 public:
  Lexer(std::string_view text, bool dotted_names) : text_(text), dotted_names_(dotted_names) {}

  Token next() {
    skip_blanks_and_comments();
    const size_t begin = position_;
    const SourceRange start = here();
    const Token::Kind kind = scan();
    return {kind, text_.substr(begin, position_ - begin), start.through(here())};
  }

 private:
  [[nodiscard]] char peek(size_t ahead = 0) const {
    return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0';
  }
  [[nodiscard]] bool done() const { return position_ >= text_.size(); }
  [[nodiscard]] bool at(std::string_view text) const { return text_.substr(position_).starts_with(text); }
  [[nodiscard]] SourceRange here() const { return {line_, column_, line_, column_}; }

  void advance(size_t count = 1) {
    for (; count > 0 && !done(); --count) {
      const char c = text_[position_++];
      line_ += c == '\n' ? 1 : 0;
      column_ = c == '\n' ? 1 : column_ + (continues_code_point(c) ? 0 : 1);
    }
  }

  void skip_blanks_and_comments() {
    constexpr std::string_view no_break_space = "\xC2\xA0";  // Comes along with code pasted from web pages.
    while (!done()) {
      if (peek() == ' ' || (peek() >= '\t' && peek() <= '\r')) {
        advance();
      } else if (at(no_break_space)) {
        advance(no_break_space.size());
      } else if (at("//")) {
        advance(text_.find('\n', position_) - position_);
      } else if (at("/*")) {
        const size_t end = text_.find("*/", position_ + 2);
        if (end == std::string_view::npos) throw refusal(here(), "this comment never ends").help("close it with */");
        advance(end + 2 - position_);
      } else {
        return;
      }
    }
  }

  Token::Kind scan() {
    if (done()) return Token::Kind::End;
    if (is_name_start(peek())) {
      while (is_name_part(peek()) || (dotted_names_ && peek() == '.' && is_name_part(peek(1)))) advance();
      return Token::Kind::Name;
    }
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return scan_number();
    if (peek() == '"') return scan_string();
    return scan_symbol();
  }

  /// Takes letters too, so that the parser sees a suffix, or a malformed number, whole.
  Token::Kind scan_number() {
    const bool hexadecimal = at("0x") || at("0X");
    while (is_name_part(peek()) || (peek() == '.' && peek(1) != '.')) {
      const bool exponent = !hexadecimal && (peek() == 'e' || peek() == 'E');
      advance(exponent && (peek(1) == '+' || peek(1) == '-') ? 2 : 1);
    }
    return Token::Kind::Number;
  }

  Token::Kind scan_string() {
    const SourceRange start = here();
    for (advance(); peek() != '"'; advance(peek() == '\\' && peek(1) != '\n' ? 2 : 1)) {
      if (done() || peek() == '\n') throw refusal(start, "this string never ends").help("close it with \"");
    }
    advance();
    return Token::Kind::String;
  }

  Token::Kind scan_symbol() {
    for (const std::string_view pair :
         {"..", "->", "::", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "+=", "-=", "*=", "/="}) {
      if (peek() != pair[0] || peek(1) != pair[1]) continue;
      advance(2);
      return Token::Kind::Symbol;
    }
    if (std::string_view("()[]{},;:.=<>+-*/%&|^!~?").find(peek()) == std::string_view::npos) throw stray_character();
    advance();
    return Token::Kind::Symbol;
  }

  [[nodiscard]] Error stray_character() const {
    const auto byte = static_cast<unsigned char>(peek());
    const size_t length = byte < 0x80 ? 1 : byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
    bool printable = byte >= ' ' && byte != 0x7F && !continues_code_point(peek());
    for (size_t i = 1; i < length; ++i) printable = printable && continues_code_point(peek(i));
    if (!printable) return refusal(here(), "unexpected byte 0x{:02x}", byte).help("a source file is UTF-8 text");
    return refusal(here(), "unexpected character '{}'", text_.substr(position_, length))
        .help(byte == '#'  ? "comments start with //"
              : length > 1 ? "outside comments and strings, use ASCII"
                           : "");
  }

  std::string_view text_;
  bool dotted_names_;
  size_t position_ = 0;
  int line_ = 1;
  int column_ = 1;
};

}  // namespace

std::string Token::string_value() const {
  std::string value;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] == '\\' && (text[i + 1] == '\\' || text[i + 1] == '"')) ++i;
    value += text[i];
  }
  return value;
}

TokenStream::TokenStream(std::string_view text, bool dotted_names) {
  Lexer lexer(text, dotted_names);
  do {
    tokens_.push_back(lexer.next());
  } while (tokens_.back().kind != Token::Kind::End);
}

const Token& TokenStream::peek(size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& TokenStream::previous() const {
  return tokens_[std::max<size_t>(position_, 1) - 1];
}

const Token& TokenStream::next() {
  const Token& token = peek();
  if (!at_end()) ++position_;
  return token;
}

bool TokenStream::accept(std::string_view text) {
  if (!at(text)) return false;
  next();
  return true;
}

const Token& TokenStream::expect(std::string_view text) {
  if (!at(text)) throw unexpected(fmt::format("'{}'", text));
  return next();
}

const Token& TokenStream::expect(Token::Kind kind, std::string_view what) {
  if (peek().kind != kind) throw unexpected(what);
  return next();
}

Error TokenStream::unexpected(std::string_view what) const {
  if (position_ > 0 && !on_same_line()) {  // What is missing belongs at the end of the line before.
    const SourceRange& last = previous().where;
    return refusal({last.end_line, last.end_column, last.end_line, last.end_column}, "expected {} after '{}'", what,
                   previous().text.substr(0, 40));
  }
  if (at_end()) return refusal(peek().where, "expected {}, but the file is empty", what);
  return refusal(peek().where, "expected {}, found '{}'", what, peek().text.substr(0, 40));
}

TokenStream::Nesting::Nesting(TokenStream& tokens) : tokens_(tokens) {
  // Twice the limit, because statements and the expressions in them each have the whole of it.
  if (tokens_.depth_ >= 2 * limits::nesting) throw too_deep(tokens_.peek().where);
  ++tokens_.depth_;
}

Error too_deep(SourceRange where) {
  return refusal(where, "this is nested more deeply than the limit of {} levels", limits::nesting)
      .help("give parts of it names of their own");
}

}  // namespace stepwell
