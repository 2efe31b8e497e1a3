#pragma once

#include <unordered_map>

#include "core/trace/trace.h"

namespace stepwell {

/// The line that the snapshot's listing has for each statement. The snapshot must outlive it.
class StatementTexts {
 public:
  explicit StatementTexts(const Snapshot& snapshot);

  /// Without indentation or an opening brace, and cut short if it is very long.
  [[nodiscard]] std::string operator[](const Stmt& stmt) const;

 private:
  std::unordered_map<const void*, std::string_view> lines_;
};

/// "f32[34, 10]" if the extents are short to write, and otherwise "f32".
std::string brief_shape(const Allocate& allocate);
std::string brief_shape(const Argument& argument);

}  // namespace stepwell
