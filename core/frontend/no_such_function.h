#pragma once

#include "core/support/error.h"
#include "core/support/text.h"

namespace stepwell {

/// For a `--function` that names none of those that the file defines.
inline Error no_such_function(const std::string& wanted, const std::vector<std::string>& defined) {
  const std::string suggestion = did_you_mean(wanted, defined);
  return refusal({}, "this file defines no function named '{}'", wanted)
      .help(suggestion.empty() ? "it defines " + list_of(defined) : suggestion);
}

}  // namespace stepwell
