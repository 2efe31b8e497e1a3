#include "core/frontend/c/clang/depth_guard.h"

#include <clang/Lex/Preprocessor.h>
#include <llvm/Support/thread.h>

#include "core/frontend/c/clang/reader.h"
#include "core/ir/lexer.h"
#include "core/support/limits.h"

namespace stepwell::c {
namespace {

namespace tok = clang::tok;

/// Only the pages that are used cost anything.
constexpr unsigned stack_bytes = 256U << 20;
/// Several times what the limit of nesting needs.
constexpr uintptr_t most_parser_stack = 32U << 20;
/// `a + b + c + …` is parsed by a loop, but its tree is as deep as it is long.
constexpr int most_tokens = 100'000;

class StatementMeter {
 public:
  void add(const clang::Token& token) {
    ++tokens_;
    parentheses_ = std::max(0, parentheses_ + token.is(tok::l_paren) - token.is(tok::r_paren));
    if (token.is(tok::l_brace) && (follows_equals_ || lists_ > 0)) ++lists_;
    if (token.is(tok::r_brace) && lists_ > 0) --lists_;
    follows_equals_ = token.is(tok::equal);
    // An initialiser's elements stand side by side, however many they are.
    if (parentheses_ == 0 && (token.is(tok::semi) || (token.is(tok::comma) && lists_ > 0))) tokens_ = 0;
  }

  [[nodiscard]] bool is_excessive() const { return tokens_ > most_tokens || parentheses_ > limits::nesting; }

  [[nodiscard]] Error refusal_at(SourceRange where) const {
    if (tokens_ <= most_tokens) return too_deep(where);
    return refusal(where, "this statement is longer than the limit of {} tokens", most_tokens);
  }

 private:
  int tokens_ = 0;
  int parentheses_ = 0;
  int lists_ = 0;
  bool follows_equals_ = false;
};

uintptr_t stack_position() {
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
}

}  // namespace

void run_on_large_stack(FunctionRef<void()> action) {
  llvm::thread(std::optional(stack_bytes), action).join();
}

void refuse_deep_text(const SourceFile& source) {
  clang::LangOptions language;
  language.LineComment = true;
  const char* text = source.text.c_str();
  clang::Lexer lexer({}, language, text, text, text + source.text.size());
  StatementMeter meter;
  clang::Token token{};
  for (lexer.LexFromRawLexer(token); token.isNot(tok::eof); lexer.LexFromRawLexer(token)) {
    if (token.is(tok::hash) && token.isAtStartOfLine()) meter = {};
    meter.add(token);
    if (!meter.is_excessive()) continue;
    const int line = 1 + static_cast<int>(std::count(text, lexer.getBufferLocation(), '\n'));
    throw meter.refusal_at({line, 1, line, 1});
  }
}

void guard_depth(clang::Preprocessor& preprocessor, std::optional<Error>& refusal) {
  preprocessor.setTokenWatcher(
      [&, meter = StatementMeter(), top = stack_position()](const clang::Token& token) mutable {
        meter.add(token);
        if (!refusal && (meter.is_excessive() || stack_position() + most_parser_stack < top))
          refusal = meter.refusal_at(locate(preprocessor.getSourceManager(), token.getLocation()));
        // The token is the parser's own, and there is no other way to stop it.
        if (refusal) const_cast<clang::Token&>(token).setKind(tok::eof);
      });
}

}  // namespace stepwell::c
