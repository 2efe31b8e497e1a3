#pragma once

#include <cstdint>
#include <span>

#include "core/trace/diff.h"

namespace stepwell {

/// Tokens with equal keys are the same, whatever their text.
struct KeyedToken {
  std::string_view text;
  uint64_t key = 0;
};

struct TokenLine {
  std::string_view text;
  /// They point into it.
  std::span<const KeyedToken> tokens;
};

bool is_word_character(char letter);

/// Fills the row's spans.
void mark_changed_tokens(TokenLine before, TokenLine after, DiffRow& row);

}  // namespace stepwell
