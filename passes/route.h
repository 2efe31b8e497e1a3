#pragma once

#include <span>
#include <string_view>

namespace stepwell {

/// One pass must run before another. A test holds the routes to these.
struct Ordering {
  std::string_view earlier;
  std::string_view later;
  std::string_view reason;
};

std::span<const Ordering> pass_orderings();

}  // namespace stepwell
