#pragma once

#include <string>
#include <vector>

#include "core/support/source.h"

namespace stepwell {

/// Generated text, with the source that each line stands for.
struct GeneratedText {
  std::string text;
  /// One for each line of the text, counting from 0; not known() where a line belongs to no statement.
  std::vector<SourceRange> sources;
};

}  // namespace stepwell
