#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "core/support/text.h"
#include "views/graph/polyhedral_graphs_model.h"
#include "views/graph/schedule_text_model.h"

namespace stepwell {
namespace {

constexpr NodeLook statement_look = {"statement", NodeLook::Shape::Rounded};
constexpr NodeLook dead_look = {"never runs, or is never used", NodeLook::Shape::Rounded, -1, true};
constexpr size_t longest_statement = 32;
constexpr size_t longest_label = 28;
/// Two such lines hold the distances of a nine-point stencil.
constexpr size_t longest_line = 62;
constexpr size_t most_with_long_labels = 3;
constexpr size_t longest_relation = 400;
constexpr size_t most_described = 4;
constexpr size_t most_parts = 9;
constexpr int most_untangled = 16;

std::vector<PolyhedralDependence> dependences_of(const Polyhedral& model) {
  return model.dependences().value_or(std::vector<PolyhedralDependence>());
}

GraphRow row_of(const PolyhedralStatement& statement) {
  std::string tooltip = fmt::format("{}: {}\nRuns for {}", statement.name, shortened(statement.text, longest_relation),
                                    shortened(statement.domain, longest_relation));
  for (const auto& [verb, relation] : statement.accesses) {
    tooltip += fmt::format("\n{} {}", verb, shortened(relation, longest_relation));
  }
  return {.text = instance_text(statement),
          .caption = shortened(statement.text, longest_statement),
          .origins = {statement.origin},
          .tooltip = std::move(tooltip)};
}

/// "a (0, 1)", "(1, 0)", "b (0, 0)": each array stands before its first distance.
std::vector<std::string> distances_of(const std::vector<const PolyhedralDependence*>& same) {
  std::vector<std::string> words;
  for (const PolyhedralDependence* each : same) {
    std::set<std::string> distances;
    for (const PolyhedralDependence::Part& part : each->parts) distances.insert(part.distance);
    const size_t first = words.size();
    words.insert(words.end(), distances.begin(), distances.end());
    words[first] = shortened(each->array, longest_label) + (words[first].empty() ? "" : " " + words[first]);
  }
  return words;
}

/// Removes the words that fit in a line, and at least one, because half a distance would mislead.
std::string take_line(std::span<const std::string>& words, size_t letters) {
  std::string line;
  for (; !words.empty() && (line.empty() || line.size() + words[0].size() < letters); words = words.subspan(1)) {
    line += (line.empty() ? "" : words[0].starts_with('(') ? " " : ", ") + words[0];
  }
  return line;
}

std::string details_of(const PolyhedralDependence& dependence) {
  std::string text = "\n" + dependence.witness;
  for (size_t index = 0; index < dependence.parts.size(); ++index) {
    if (index == most_parts) return text + fmt::format("\nand {} more", dependence.parts.size() - index);
    const PolyhedralDependence::Part& part = dependence.parts[index];
    text += "\n" + part.references + (part.distance.empty() ? "" : ", at a distance of " + part.distance);
  }
  return text;
}

/// All of them join the same two statements, and are of one kind.
GraphRow label_of(const std::vector<const PolyhedralDependence*>& same,
                  const std::vector<PolyhedralStatement>& statements) {
  const PolyhedralStatement& source = statements[same[0]->source];
  const PolyhedralStatement& sink = statements[same[0]->sink];
  std::vector<std::string> arrays;
  std::string details;
  for (const PolyhedralDependence* each : same) {
    arrays.push_back(each->array);
    if (arrays.size() <= most_described) details += details_of(*each);
  }
  const std::string_view article = same[0]->kind == DependenceKind::Flow ? "A" : "An";
  GraphRow label{.origins = {source.origin},
                 .tooltip = fmt::format("{} {} dependence from {} to {}, on {}{}", article, name_of(same[0]->kind),
                                        source.name, sink.name, list_of(arrays), details)};
  const bool is_loop = &sink == &source;
  if (!is_loop) label.origins.push_back(sink.origin);
  const std::vector<std::string> distances = distances_of(same);
  std::span rest(distances);
  label.note = take_line(rest, is_loop || statements.size() <= most_with_long_labels ? longest_line : longest_label);
  if (is_loop) label.caption = take_line(rest, longest_line);
  if (!rest.empty()) (is_loop ? label.caption : label.note) += fmt::format(" and {} more", rest.size());
  return label;
}

void list_leaves(const ScheduleNode& node, std::vector<int>& out) {
  if (node.children.empty()) out.insert(out.end(), node.statements.begin(), node.statements.end());
  for (const ScheduleNode& child : node.children) list_leaves(child, out);
}

}  // namespace

Graph dependence_graph(const Polyhedral& model, const SourceFile& source) {
  Graph graph;
  const std::vector<PolyhedralStatement> statements = statements_as_written(model, source);
  const ScheduleNode tree = model.tree().value_or(ScheduleNode());
  for (int index = 0; index < std::ssize(statements); ++index) {
    const std::vector<const ScheduleNode*> path = path_to(tree, index);
    GraphNode node{path.empty() ? dead_look : statement_look, {row_of(statements[index])}};
    if (const std::string kernel = kernel_on(path); !kernel.empty()) {
      node.group =
          static_cast<int>(std::ranges::find(graph.groups, kernel, &GraphGroup::kernel) - graph.groups.begin());
      if (node.group == std::ssize(graph.groups)) {
        graph.groups.push_back(
            {{.text = kernel, .ink = GraphRow::Ink::Gpu, .tooltip = "These statements run in " + kernel}, kernel});
      }
    }
    graph.add(std::move(node));
  }
  const std::vector<PolyhedralDependence> dependences = dependences_of(model);
  std::map<std::tuple<int, int, DependenceKind>, std::vector<const PolyhedralDependence*>> bundles;
  for (const PolyhedralDependence& each : dependences) bundles[{each.source, each.sink, each.kind}].push_back(&each);
  std::vector<int> order;
  list_leaves(tree, order);
  for (const auto& [key, same] : bundles) {
    const auto [from, to, kind] = key;
    const bool backward = std::ranges::find(order, to) < std::ranges::find(order, from);
    graph.edges.push_back({from, to, false, look_of(kind), label_of(same, statements), backward});
  }
  return graph;
}

bool is_tangled(const Graph& dependences) {
  return std::ranges::count_if(dependences.edges, [](const GraphEdge& edge) { return edge.from != edge.to; }) >
         most_untangled;
}

Graph only_flow(Graph dependences) {
  std::erase_if(dependences.edges, [](const GraphEdge& edge) { return edge.look != look_of(DependenceKind::Flow); });
  return dependences;
}

std::string dependences_text(const Polyhedral& model, bool flow_only) {
  std::string text;
  for (const PolyhedralDependence& each : dependences_of(model)) {
    if (flow_only && each.kind != DependenceKind::Flow) continue;
    text += fmt::format("\n# {} on {}\n", name_of(each.kind), each.array);
    for (const PolyhedralDependence::Part& part : each.parts) text += part.relation + "\n";
  }
  return text.empty() ? "# no dependences\n" : "# Each holds where both instances exist.\n" + text;
}

}  // namespace stepwell
