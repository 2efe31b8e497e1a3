#pragma once

// The functions, and other named operations, in a text of MLIR or LLVM IR.

#include <optional>
#include <set>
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

/// If the line opens the body of one, or declares a function of MLIR's.
std::optional<SymbolLine> read_symbol(LogFormat format, std::string_view line);

/// The symbol's own lines without their common indentation, after the aliases that they use. Of several with that name
/// it takes one of this operation, or else the innermost. Empty if there is none.
std::string extract_symbol(LogFormat format, std::string_view text, SymbolLine wanted);

/// The text with the outermost symbols of each patch in the place of their namesakes. A later patch wins.
std::string patch_symbols(LogFormat format, std::string_view text, const std::vector<std::string>& patches);

/// The same two for MLIR, where nested modules may have functions of one name. A dump does not say which it is, so they
/// take the one with the most lines in common.
std::string extract_most_like(std::string_view text, std::string_view own);
std::string patch_most_like(std::string_view text, std::string_view patch);

/// This symbol of MLIR's, and those that it uses, directly or not.
std::set<std::string> symbols_reached_from(const std::string& name, std::string_view text);

/// MLIR prints `#map` in a module where it prints the map itself in a function.
std::string inline_aliases(std::string_view text);

}  // namespace stepwell
