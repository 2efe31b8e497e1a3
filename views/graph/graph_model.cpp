#include "views/graph/graph_model.h"

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

constexpr NodeLook pile_look = {"folded: click to open", NodeLook::Shape::Pile};
constexpr int fewest_unfolded_nodes = 8;
constexpr unsigned smallest_pile = 16;
/// `dot` adds a hidden node wherever an edge passes a rank, and its time goes by those.
constexpr int64_t most_passed_nodes = 4000;

int64_t passed_nodes(const Graph& graph) {
  int64_t passed = 0;
  for (const GraphEdge& edge : graph.edges) passed += graph.tree ? 1 : std::abs(edge.to - edge.from);
  return passed;
}

class Folder {
 public:
  Folder(const Graph& graph, int focus, int width)
      : graph_(graph),
        focus_(focus),
        count_(static_cast<int>(graph.nodes.size())),
        begin_(std::clamp(focus - width / 2, 0, std::max(0, count_ - width))),
        end_(std::min(count_, begin_ + width)),
        parents_(count_, -1),
        kept_(count_),
        places_(count_) {
    if (graph.tree) {
      for (const GraphEdge& edge : graph.edges) parents_[edge.to] = edge.from;
    }
    for (int node = begin_; node < end_; ++node) {
      for (int way = node; way >= 0 && !kept_[way]; way = parents_[way]) kept_[way] = true;
    }
  }

  Graph run() {
    Graph result{.tree = graph_.tree, .sideways = graph_.sideways};
    std::map<int, int> groups;
    for (const std::vector<int>& members : gather()) {
      GraphNode node = members.size() == 1 ? graph_.nodes[members[0]] : pile_of(members);
      if (node.group >= 0) {
        const auto [entry, fresh] = groups.emplace(node.group, result.groups.size());
        if (fresh) result.groups.push_back(graph_.groups[node.group]);
        node.group = entry->second;
      }
      result.add(std::move(node));
    }
    std::map<std::tuple<int, int, std::string_view>, GraphEdge> edges;
    for (GraphEdge edge : graph_.edges) {
      edge.from = places_[edge.from];
      edge.to = places_[edge.to];
      const bool touches_pile = result.nodes[edge.from].unfolds_to >= 0 || result.nodes[edge.to].unfolds_to >= 0;
      if (touches_pile) edge.label.reset();
      if (edge.from != edge.to || !touches_pile) edges.emplace(std::tuple(edge.from, edge.to, edge.look.meaning), edge);
    }
    for (const auto& [ends, edge] : edges) result.edges.push_back(edge);
    result.focus = places_[focus_];
    return result;
  }

 private:
  /// The members of each node of the result.
  std::vector<std::vector<int>> gather() {
    std::vector<std::vector<int>> members;
    std::map<std::tuple<int, bool, int>, int> piles;
    for (int node = 0; node < count_; ++node) {
      const int parent = parents_[node];
      int place = static_cast<int>(members.size());
      if (parent >= 0 && !kept_[parent]) {
        place = places_[parent];
      } else if (!kept_[node]) {
        const unsigned distance = node < begin_ ? begin_ - 1 - node : node - end_;
        const int ring = static_cast<int>(std::bit_width(distance / smallest_pile));
        place = piles.try_emplace({parent, node < begin_, ring}, place).first->second;
      }
      if (place == std::ssize(members)) members.emplace_back();
      members[places_[node] = place].push_back(node);
    }
    return members;
  }

  [[nodiscard]] GraphNode pile_of(const std::vector<int>& members) const {
    const auto name = [&](int node) {
      return graph_.nodes[node].rows[graph_.tree ? graph_.nodes[node].rows.size() - 1 : 0].text;
    };
    const std::string size = grouped_count(std::ssize(members), "node");
    GraphRow row{.text = shortened(name(members.front()), 16) + " to " + shortened(name(members.back()), 16),
                 .caption = size,
                 .ink = GraphRow::Ink::Plain,
                 .tooltip = size + ", folded because the graph is large\nClick to open them."};
    int group = graph_.nodes[members.front()].group;
    for (const int member : members) {
      if (graph_.nodes[member].group != group) group = -1;
      for (const GraphRow& part : graph_.nodes[member].rows) {
        row.origins.insert(row.origins.end(), part.origins.begin(), part.origins.end());
      }
    }
    return {pile_look, {std::move(row)}, group, members[members.size() / 2]};
  }

  const Graph& graph_;
  int focus_;
  int count_;
  /// The nodes around the focus.
  int begin_;
  int end_;
  /// -1 for a root, and in a graph that is no tree.
  std::vector<int> parents_;
  std::vector<bool> kept_;
  /// Each node's index in the result.
  std::vector<int> places_;
};

}  // namespace

int Graph::add(GraphNode node) {
  nodes.push_back(std::move(node));
  return static_cast<int>(nodes.size()) - 1;
}

std::string shortened(std::string_view text, size_t letters) {
  size_t cut = 0;
  for (size_t at = 0, count = 0; at < text.size(); ++at) {
    const bool continues_a_letter = (static_cast<unsigned char>(text[at]) & 0xc0) == 0x80;
    if (continues_a_letter) continue;
    if (++count > letters) return std::string(text.substr(0, cut)) + "…";
    cut = at;
  }
  return std::string(text);
}

int find_node(const Graph& graph, const Selection& selection) {
  int pile = -1;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const GraphNode& node = graph.nodes[index];
    const auto related = [&](const Origin& origin) { return selection.relates_to(origin); };
    if (std::ranges::none_of(node.rows, [&](const GraphRow& row) { return std::ranges::any_of(row.origins, related); }))
      continue;
    if (node.unfolds_to < 0) return index;
    pile = index;
  }
  return pile;
}

Graph folded(Graph graph, int focus) {
  graph.focus = std::max(0, std::min(focus, static_cast<int>(graph.nodes.size()) - 1));
  // Folding a few nodes away would cost the reader more than it saves.
  if (graph.nodes.size() <= most_unfolded_nodes + smallest_pile && passed_nodes(graph) <= most_passed_nodes) {
    return graph;
  }
  for (int width = most_unfolded_nodes;; width /= 2) {
    Graph result = Folder(graph, graph.focus, width).run();
    if (width <= fewest_unfolded_nodes || passed_nodes(result) <= most_passed_nodes) return result;
  }
}

}  // namespace stepwell
