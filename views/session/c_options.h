#pragma once

#include "core/trace/driver.h"

namespace stepwell {

/// What it takes to read a C file. Unlike values and skips these are no experiment: they belong to the document.
struct COptions {
  static COptions of(const CompileOptions& options) {
    return {options.include_folders, options.definitions, options.function};
  }
  /// `options` with these in place of its own.
  [[nodiscard]] CompileOptions applied_to(CompileOptions options) const {
    options.include_folders = include_folders;
    options.definitions = definitions;
    options.function = function;
    return options;
  }

  bool operator==(const COptions&) const = default;

  std::vector<std::string> include_folders;
  std::vector<std::string> definitions;
  std::string function;
};

}  // namespace stepwell
