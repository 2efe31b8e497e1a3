#pragma once

// The one place that uses Graphviz. It is given sizes and numbers and never any text, so nothing that a user wrote can
// be read as markup.

#include <optional>
#include <vector>

#include "core/device/process.h"
#include "core/support/error.h"

namespace stepwell {

/// In pixels, with y growing downwards.
struct LayoutPoint {
  double x = 0;
  double y = 0;

  bool operator==(const LayoutPoint&) const = default;
};

struct LayoutRequest {
  struct Node {
    LayoutPoint size;
    /// An index into `group_titles`, or -1.
    int group = -1;

    bool operator==(const Node&) const = default;
  };
  struct Edge {
    int from = 0;
    int to = 0;
    bool both_ways = false;
    /// The width to keep free for one line of text beside it.
    double label = 0;
    /// The arrow is at `from`.
    bool reversed = false;

    bool operator==(const Edge&) const = default;
  };

  /// A tree grows downwards, and keeps the order of each node's edges. Any other graph runs from left to right.
  bool tree = false;
  std::vector<Node> nodes;
  std::vector<Edge> edges;
  /// The width to keep free at the top of each group's frame.
  std::vector<double> group_titles;

  bool operator==(const LayoutRequest&) const = default;
};

/// Its lists match those of the request.
struct Layout {
  struct Route {
    /// A start, then two control points and an end for each cubic piece.
    std::vector<LayoutPoint> curve;
    /// The tips of the arrows that go on from the ends of the curve.
    std::optional<LayoutPoint> tail;
    std::optional<LayoutPoint> head;
    /// The centre of its label.
    std::optional<LayoutPoint> label;
  };
  struct Box {
    LayoutPoint top_left;
    LayoutPoint bottom_right;
  };

  LayoutPoint size;
  std::vector<LayoutPoint> centres;
  std::vector<Route> routes;
  std::vector<Box> groups;
};

/// Runs `dot` in a child process, because Graphviz has global state and cannot be interrupted.
class Graphviz {
 public:
  Graphviz();

  /// Safe on any thread. It ends soon after it is cancelled, and throws if `dot` crashes or takes too long.
  Layout lay_out(const LayoutRequest& request, const Cancellation& cancellation);

 private:
  ForkedWorker worker_;
};

}  // namespace stepwell
