#pragma once

#include <string>

#include "core/ir/printer.h"

namespace stepwell {

/// An expression for a message. A long one is cut short, since the listing has all of it.
inline std::string brief(const Expr& expr) {
  constexpr size_t longest = 60;
  const std::string text = to_string(expr);
  return text.size() <= longest ? text : text.substr(0, text.rfind(' ', longest)) + " …";
}

}  // namespace stepwell
