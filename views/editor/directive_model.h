#pragma once

// Completion and call tips for `.pipe`. Both go by the text alone, which seldom parses while it is being typed.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell {

struct Completion {
  /// How many bytes before the caret each word starts with.
  int typed = 0;
  /// Sorted.
  std::vector<std::string> words;
  /// Whether they are all that may stand here, as after `f.`, and not guesses.
  bool exhaustive = false;
};

/// After a dot, directives. Elsewhere the built-in names, and the other names in `text`.
Completion complete(std::string_view text, size_t caret);

struct CallTip {
  /// A signature, and a line that says what it does.
  std::string text;
  /// The bytes of the argument that the caret is in.
  int begin = 0;
  int end = 0;
};

/// For the innermost call around the caret, if it is of a directive or a built-in function.
std::optional<CallTip> call_tip(std::string_view text, size_t caret);

}  // namespace stepwell
