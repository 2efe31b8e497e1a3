#pragma once

// The option that gives places to loops, as in `i:block.x;j:thread.x`, taken apart for an editor.

#include "core/trace/trace.h"

namespace stepwell {

constexpr const char* loop_places_option = "assign-processors.loops";

struct LoopPlace {
  /// Its `place` is the one in use, and is empty if lowering stopped before it got one.
  MappedLoop loop;
  /// What the option says of it; empty if nothing.
  std::string chosen;
};

std::vector<LoopPlace> loop_places(const Trace& trace, const std::string& value);
/// The value with one loop's entry replaced, or dropped if `place` is empty. Entries of loops that are gone go too.
std::string with_place(const std::vector<LoopPlace>& loops, const std::string& name, const std::string& place);

}  // namespace stepwell
