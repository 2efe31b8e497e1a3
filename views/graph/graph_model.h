#pragma once

// A graph to draw. It says nothing of what its nodes stand for, so one picture serves every kind of graph.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "views/canvas/arrow_look.h"
#include "views/session/selection.h"

namespace stepwell {

/// How a kind of node is drawn. Kinds differ in shape or outline, and never in colour alone.
struct NodeLook {
  enum class Shape { Box, Rounded, Cylinder, Notched, Hexagon, Pile };

  /// For the legend.
  std::string_view meaning;
  Shape shape = Shape::Box;
  /// One of the theme's series, or -1 for none.
  int colour = -1;
  bool dashed = false;

  bool operator==(const NodeLook&) const = default;
};

/// Something to read, point at and pin: a part of a node, or the title of a group.
struct GraphRow {
  enum class Ink { Name, Plain, Gpu };

  std::string text;
  /// Quieter, after the text.
  std::string note;
  /// Quieter, beneath the text, which is then centred.
  std::string caption;
  Ink ink = Ink::Name;
  int indent = 0;
  std::vector<Origin> origins;
  /// Plain text, whose first line is a heading.
  std::string tooltip;
};

struct GraphNode {
  NodeLook look;
  /// At least one.
  std::vector<GraphRow> rows;
  /// An index into Graph::groups, or -1.
  int group = -1;
  /// If it stands for several folded nodes: the one to unfold the graph around. Else -1.
  int unfolds_to = -1;
};

struct GraphEdge {
  int from = 0;
  int to = 0;
  bool both_ways = false;
  ArrowLook look;
  /// Its note is written. An edge from a node to itself is a row of that node, and has room for a caption too.
  std::optional<GraphRow> label;
  /// It points against the order in which the nodes are to stand.
  bool backward = false;
};

/// A frame around some nodes.
struct GraphGroup {
  GraphRow title;
  /// The kernel that it stands for, if any.
  std::string kernel;
};

struct Graph {
  /// Each node but the first then has one edge, from a node before it, and comes before its later siblings.
  bool tree = false;
  /// A tree that grows to the right, with siblings one under another.
  bool sideways = false;
  /// In the order of the program, so that neighbours in this list belong together.
  std::vector<GraphNode> nodes;
  std::vector<GraphEdge> edges;
  std::vector<GraphGroup> groups;
  /// The node to look at first.
  int focus = 0;

  int add(GraphNode node);
};

/// At most `letters` letters, of which the last is then an ellipsis.
std::string shortened(std::string_view text, size_t letters);

/// The first node that the selection relates to, else a pile that it relates to, else -1.
int find_node(const Graph& graph, const Selection& selection);

/// The nodes that stay as they are in a folded graph.
constexpr int most_unfolded_nodes = 64;

/// A graph small enough to read and to lay out at once: the nodes around `focus`, and piles that stand for the others
/// and grow with their distance from it. A tree also keeps the way from its root. A small graph comes back as it is.
Graph folded(Graph graph, int focus);

}  // namespace stepwell
