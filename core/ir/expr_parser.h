#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/ir/expr.h"
#include "core/ir/lexer.h"

namespace stepwell {

/// The names in scope in a `.loop` file. A later declaration hides an earlier one.
class LoopScope {
 public:
  Var declare_var(const Token& name, Type type);
  Buffer declare_buffer(const Token& name, Type type);
  [[nodiscard]] Var var(const Token& name) const;
  [[nodiscard]] Buffer buffer(const Token& name) const;
  [[nodiscard]] bool is_buffer(std::string_view name) const;

  [[nodiscard]] size_t mark() const { return declared_.size(); }
  void release(size_t mark);

 private:
  struct Meaning {
    Var var;
    Buffer buffer;
  };
  void declare(std::string_view name, Meaning meaning);
  [[nodiscard]] const Meaning& find(const Token& name) const;

  std::unordered_map<std::string_view, std::vector<Meaning>> meanings_;
  std::vector<std::string_view> declared_;
};

/// Types are left for the verifier to check.
Expr parse_loop_expr(TokenStream& tokens, const LoopScope& scope);
Type parse_loop_type(TokenStream& tokens);

}  // namespace stepwell
