#pragma once

#include "core/frontend/c/syntax.h"

namespace clang {
class FunctionDecl;
class SourceLocation;
class SourceManager;
class SourceRange;
class Stmt;
}  // namespace clang

namespace stepwell::c {

/// A pragma that the preprocessor met in the file itself.
struct Pragma {
  SourceRange where;
  /// Its identifiers and punctuation, after `pragma`.
  std::vector<std::string> words;

  [[nodiscard]] bool is(std::string_view word) const { return !words.empty() && words[0] == word; }
};

/// In the file itself: for a macro its use, and for a header the line that includes it.
SourceRange locate(const clang::SourceManager& sources, const clang::SourceRange& range);

inline bool starts_before(const SourceRange& a, const SourceRange& b) {
  return std::pair(a.line, a.column) < std::pair(b.line, b.column);
}

inline bool encloses(const SourceRange& outer, const SourceRange& inner) {
  return !starts_before(inner, outer) && starts_before(inner, {outer.end_line, outer.end_column});
}

/// Every statement and expression, parents first and later ones before earlier ones.
void for_each_part(const clang::Stmt* root, FunctionRef<void(const clang::Stmt&)> action);

/// Copies a function out of Clang's tree. The body has no Region yet.
void read_function(const clang::FunctionDecl& declaration, Function& function);

/// Marks the region and the independent loops.
void apply_pragmas(const std::vector<Pragma>& pragmas, Function& function);

}  // namespace stepwell::c
