#include "views/log/flow_graph_model.h"

#include <algorithm>

#include "core/log/control_flow.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

constexpr NodeLook same_block = {"unchanged block", NodeLook::Shape::Box};
constexpr NodeLook changed_block = {"changed block", NodeLook::Shape::Notched, 0};

constexpr ArrowLook branch = {"branch"};
constexpr ArrowLook back_edge = {"back edge of a loop", 5, ArrowLook::Line::Dashed};

GraphRow row_of(const BasicBlock& block) {
  constexpr size_t quoted_instructions = 12;
  const std::string label = block.label.empty() ? "entry" : std::string(block.label);
  GraphRow row{.text = shortened(label, 28),
               .caption = count_of(std::ssize(block.instructions), "instruction"),
               .origins = {source_origin({block.first_line + 1, 1, block.end_line, 1})},
               .tooltip = label};
  for (size_t i = 0; i < std::min(block.instructions.size(), quoted_instructions); ++i)
    row.tooltip += "\n" + shortened(block.instructions[i], 90);
  if (block.instructions.size() > quoted_instructions) row.tooltip += "\n…";
  return row;
}

/// The edges by which a walk from the entry comes back to a block that it is still in.
void mark_back_edges(Graph& graph) {
  enum class State { Unseen, Open, Done };
  std::vector<State> states(graph.nodes.size());
  const auto first_edge = [&](int node) { return std::ranges::lower_bound(graph.edges, node, {}, &GraphEdge::from); };
  for (int root = 0; root < std::ssize(states); ++root) {
    if (states[root] != State::Unseen) continue;
    states[root] = State::Open;
    std::vector path = {std::pair(root, first_edge(root))};
    while (!path.empty()) {
      auto& [node, edge] = path.back();
      if (edge == graph.edges.end() || edge->from != node) {
        states[node] = State::Done;
        path.pop_back();
        continue;
      }
      GraphEdge& taken = *edge++;
      taken.backward = states[taken.to] == State::Open;
      if (states[taken.to] != State::Unseen) continue;
      states[taken.to] = State::Open;
      path.emplace_back(taken.to, first_edge(taken.to));
    }
  }
}

}  // namespace

Graph control_flow_graph(const TextDiff& difference) {
  // A removed line counts for the line before it.
  std::vector<bool> differs(difference.after.lines.size() + 1);
  int line = 0;
  for (const DiffRow& row : difference.diff.rows) {
    line = std::max(line, row.after);
    differs[line] = differs[line] || row.kind != DiffRow::Kind::Same;
  }
  const std::vector<BasicBlock> blocks = basic_blocks(difference.after.text);
  const bool has_several_functions = !blocks.empty() && blocks.front().function != blocks.back().function;
  Graph graph;
  for (int index = 0; const BasicBlock& block : blocks) {
    if (has_several_functions && (index == 0 || blocks[index - 1].function != block.function))
      graph.groups.push_back({{.text = shortened(block.function, 28), .tooltip = std::string(block.function)}});
    const bool is_changed = std::find(differs.begin() + block.first_line, differs.begin() + block.end_line, true) !=
                            differs.begin() + block.end_line;
    graph.add({is_changed ? changed_block : same_block, {row_of(block)}, static_cast<int>(graph.groups.size()) - 1});
    for (const int successor : block.successors) graph.edges.push_back({index, successor});
    ++index;
  }
  mark_back_edges(graph);
  for (GraphEdge& edge : graph.edges) {
    edge.look = edge.backward ? back_edge : branch;
    if (edge.from == edge.to) edge.label = GraphRow{.note = "repeats"};
  }
  return graph;
}

}  // namespace stepwell
