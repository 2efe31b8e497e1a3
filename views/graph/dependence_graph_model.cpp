#include <algorithm>
#include <map>
#include <tuple>

#include "core/support/text.h"
#include "views/graph/polyhedral_graphs_model.h"
#include "views/graph/schedule_text_model.h"

namespace stepwell {
namespace {

constexpr NodeLook statement_look = {"statement", NodeLook::Shape::Rounded, 2};
constexpr NodeLook dead_look = {"never runs, or is never used", NodeLook::Shape::Rounded, -1, true};
constexpr size_t longest_statement = 30;
constexpr size_t longest_label = 28;
constexpr size_t longest_relation = 400;
constexpr size_t most_described = 4;
constexpr size_t most_distances = 2;
constexpr size_t most_parts = 9;

std::vector<PolyhedralDependence> dependences_of(const Polyhedral& model, bool flow_only) {
  std::vector<PolyhedralDependence> all = model.dependences().value_or(std::vector<PolyhedralDependence>());
  std::erase_if(all, [&](const PolyhedralDependence& each) { return flow_only && each.kind != DependenceKind::Flow; });
  return all;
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

/// "a (0, 1) (1, 0)".
std::string distances_text(const PolyhedralDependence& dependence) {
  std::vector<std::string> words = {dependence.array};
  for (const PolyhedralDependence::Part& part : dependence.parts) {
    if (!part.distance.empty() && std::ranges::count(words, part.distance) == 0) words.push_back(part.distance);
  }
  // Half a distance would mislead.
  const size_t shown = 1 + most_distances;
  if (words.size() <= shown) return join(words, " ");
  return fmt::format("{} {} and {} more", words[0], words[1], words.size() - 2);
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
  std::vector<std::string> parts;
  std::vector<std::string> arrays;
  std::string details;
  for (const PolyhedralDependence* each : same) {
    arrays.push_back(each->array);
    parts.push_back(distances_text(*each));
    if (parts.size() <= most_described) details += details_of(*each);
  }
  const std::string whole = join(parts, ", ");
  const std::string_view article = same[0]->kind == DependenceKind::Flow ? "A" : "An";
  GraphRow label{
      .note = whole.size() <= longest_label || same.size() == 1 ? whole : shortened(join(arrays, ", "), longest_label),
      .origins = {source.origin},
      .tooltip = fmt::format("{} {} dependence from {} to {}, on {}{}", article, name_of(same[0]->kind), source.name,
                             sink.name, list_of(arrays), details)};
  if (&sink != &source) label.origins.push_back(sink.origin);
  return label;
}

}  // namespace

Graph dependence_graph(const Polyhedral& model, bool flow_only) {
  Graph graph;
  const std::vector<PolyhedralStatement> statements = model.statements();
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
  const std::vector<PolyhedralDependence> dependences = dependences_of(model, flow_only);
  std::map<std::tuple<int, int, DependenceKind>, std::vector<const PolyhedralDependence*>> bundles;
  for (const PolyhedralDependence& each : dependences) bundles[{each.source, each.sink, each.kind}].push_back(&each);
  for (const auto& [key, same] : bundles) {
    graph.edges.push_back({same[0]->source, same[0]->sink, false, look_of(same[0]->kind), label_of(same, statements)});
  }
  return graph;
}

std::string dependences_text(const Polyhedral& model, bool flow_only) {
  std::string text;
  for (const PolyhedralDependence& each : dependences_of(model, flow_only)) {
    text += fmt::format("\n# {} on {}\n", name_of(each.kind), each.array);
    for (const PolyhedralDependence::Part& part : each.parts) text += part.relation + "\n";
  }
  return text.empty() ? "# no dependences\n" : "# Each holds where both instances exist.\n" + text;
}

}  // namespace stepwell
