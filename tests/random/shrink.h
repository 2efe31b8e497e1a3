#pragma once

#include <string>

#include "core/support/function_ref.h"

namespace stepwell::random_programs {

/// Delta debugging over a `.pipe` file's syntax: drops statements and directives, replaces expressions by their parts
/// and lowers numbers, for as long as `still_fails` holds. No single such edit of the result keeps it failing.
/// `text` must be ASCII, and its comments stay, apart from the one with options.
std::string shrink(std::string text, FunctionRef<bool(const std::string&)> still_fails);

/// Shrinks a program as far as it has the same kind of fault or refusal.
std::string shrink_keeping_outcome(const std::string& text);

}  // namespace stepwell::random_programs
