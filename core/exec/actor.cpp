#include "core/exec/actor.h"

#include "core/support/error.h"

namespace stepwell {

Coordinates Coordinates::within(Position extents, Position at) {
  return {at, extents[2] > 1 ? 3 : extents[1] > 1 ? 2 : 1};
}

std::string to_string(const Coordinates& coordinates) {
  const auto& [x, y, z] = coordinates.at;
  if (coordinates.axes > 2 || z != 0) return fmt::format("({},{},{})", x, y, z);
  return coordinates.axes > 1 || y != 0 ? fmt::format("({},{})", x, y) : std::to_string(x);
}

std::string to_string(const Actor& actor) {
  if (actor.kernel.empty()) return "the host";
  const std::string block = "block " + to_string(actor.block);
  return actor.thread ? fmt::format("thread {} of {}", to_string(*actor.thread), block) : block;
}

std::string on_line(const Origin& statement) {
  return statement && statement->source.known() ? fmt::format(" on line {}", statement->source.line) : "";
}

}  // namespace stepwell
