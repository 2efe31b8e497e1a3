#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "core/ir/origin.h"

namespace stepwell {

/// Zero-based, by axis.
using Position = std::array<int32_t, 3>;

/// A thread's place in its block, or a block's in its grid.
struct Coordinates {
  Position at = {};
  /// How many axes are in use.
  int axes = 1;

  /// `at` in a box of these extents.
  static Coordinates within(Position extents, Position at);
  bool operator==(const Coordinates&) const = default;
};

/// "5" on one axis, else "(5,0)".
std::string to_string(const Coordinates& coordinates);

/// Who ran a statement, and what of memory it touched.
struct Actor {
  Origin statement;
  /// Empty for the host.
  std::string kernel;
  /// Counted from 0 for each kernel.
  int64_t launch = 0;
  Coordinates block;
  /// None for the block's own statements, and where only the block is known.
  std::optional<Coordinates> thread;
  /// Empty at a barrier or a shuffle.
  std::string buffer;
  /// Its offset in the buffer, if it lies inside.
  std::optional<int64_t> element;
};

/// "thread (3,0) of block (1,2)", "block (1,2)" or "the host".
std::string to_string(const Actor& actor);

/// " on line 9", or nothing if the statement has no place in the source.
std::string on_line(const Origin& statement);

}  // namespace stepwell
