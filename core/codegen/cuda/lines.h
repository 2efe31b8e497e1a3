#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/codegen/cuda/names.h"
#include "core/codegen/generated_text.h"

namespace stepwell::codegen::cu {

/// A statement or a comment, before it is broken to fit the page.
struct Line {
  std::string text;
  int depth = 0;
  SourceRange where;
  std::vector<Names::Id> uses;
  /// Set if the line does nothing but declare this.
  std::optional<Names::Id> declares;
};

/// Appends the lines, without the declarations that nothing uses, of which nvcc would warn.
void lay_out(const std::vector<Line>& lines, GeneratedText& out);
/// Appends whole lines that stand for no statement.
void append_text(std::string_view text, GeneratedText& out);

/// With its `//`, and on one line whatever `text` holds.
std::string comment(std::string_view text);
std::string string_literal(std::string_view text);

}  // namespace stepwell::codegen::cu
