#pragma once

#include "core/trace/statement_lines.h"

namespace stepwell {

/// The line that the snapshot's listing has for each statement. The snapshot must outlive it.
class StatementTexts {
 public:
  explicit StatementTexts(const Snapshot& snapshot) : listing_(snapshot.listing()), lines_(statement_lines(snapshot)) {}

  /// Without indentation or an opening brace, and cut short if it is very long.
  [[nodiscard]] std::string operator[](const Stmt& stmt) const;

 private:
  const Listing& listing_;
  StatementLines lines_;
};

/// "f32[34, 10]" if the extents are short to write, and otherwise "f32".
std::string brief_shape(const Allocate& allocate);
std::string brief_shape(const Argument& argument);

}  // namespace stepwell
