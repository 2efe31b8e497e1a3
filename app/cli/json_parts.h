#pragma once

// What the files that write JSON share.

#include <nlohmann/json.hpp>

#include "core/exec/check.h"
#include "core/trace/diff.h"

namespace stepwell::cli {

using Json = nlohmann::ordered_json;

/// Adds the format's version, and writes it on one line.
std::string finish(const Json& fields);

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

inline Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

template <class Items, class Convert>
Json array_of(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json describe_kernel(const KernelFacts& kernel);
Json describe_finding(const Finding& finding);
Json describe_diff(const Listing& before, const Listing& after, const Diff& diff);

}  // namespace stepwell::cli
