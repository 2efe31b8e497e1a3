#pragma once

// The functions, and other named operations, in a text of MLIR or LLVM IR.

#include <optional>
#include <string>
#include <vector>

#include "core/log/header.h"

namespace stepwell {

struct SymbolLine {
  /// "func.func", "gpu.module" or "define".
  std::string_view operation;
  std::string_view name;

  bool operator==(const SymbolLine&) const = default;
};

/// If the line opens the body of one.
std::optional<SymbolLine> read_symbol(LogFormat format, std::string_view line);

/// The symbol's own lines without their common indentation, after the aliases that they use. Of several with that name
/// it takes one of this operation, or else the innermost. Empty if there is none.
std::string extract_symbol(LogFormat format, std::string_view text, SymbolLine wanted);

/// The text with the outermost symbols of each patch in the place of their namesakes. A later patch wins.
std::string patch_symbols(LogFormat format, std::string_view text, const std::vector<std::string>& patches);

/// MLIR prints `#map` in a module where it prints the map itself in a function.
std::string inline_aliases(std::string_view text);

}  // namespace stepwell
