#pragma once

#include "core/log/header.h"
#include "core/trace/diff.h"

namespace stepwell {

/// The difference of two texts of another compiler's. A numbered name such as `%12` stands for the line that defines
/// it, so a renumbering is no change, and a use of another value is one.
struct TextDiff {
  TextDiff(LogFormat format, std::string old_text, std::string new_text);

  /// Their lines have no origins.
  Listing before;
  Listing after;
  Diff diff;
  /// The rows that are the same but for such names.
  int renumbered = 0;
};

}  // namespace stepwell
