#include <algorithm>

#include "core/support/text.h"
#include "views/graph/polyhedral_graphs_model.h"
#include "views/graph/schedule_text_model.h"

namespace stepwell {
namespace {

using Ink = GraphRow::Ink;
using Shape = NodeLook::Shape;

constexpr NodeLook sequential_look = {"band of sequential loops", Shape::Box, -1, true};
constexpr NodeLook parallel_look = {"band with a parallel loop", Shape::Box, 0};
constexpr NodeLook sequence_look = {"sequence, from the top", Shape::Hexagon};
constexpr NodeLook kernel_look = {"kernel", Shape::Notched, 3};
constexpr NodeLook statement_look = {"statement", Shape::Rounded, 2};
constexpr size_t longest_text = 30;
constexpr size_t most_marks = 6;

std::string meaning_of(const ScheduleLoop& loop) {
  switch (loop.role) {
    case LoopRole::Sequential: return "Its iterations run one after another.";
    case LoopRole::Parallel: return "No dependence joins two of its iterations, so they may run at once.";
    case LoopRole::Block: return "Its iterations are dealt out to the blocks of the grid.";
    case LoopRole::Thread: break;
  }
  return "Its iterations are dealt out to the threads of a block.";
}

class TreeBuilder {
 public:
  TreeBuilder(const Polyhedral& model, const SourceFile& source)
      : statements_(statements_as_written(model, source)), sizes_(model.kernel_sizes()) {}

  void add(const ScheduleNode& node, int parent) {
    if (node.statements.empty()) return;
    if (!node.kernel.empty()) parent = hang(kernel_of(node), parent);
    parent = hang(node.kind == ScheduleNode::Kind::Band       ? band_of(node)
                  : node.kind == ScheduleNode::Kind::Sequence ? sequence_of(node)
                                                              : leaf_of(statements_[node.statements[0]]),
                  parent);
    for (const ScheduleNode& child : node.children) add(child, parent);
  }

  Graph graph{.tree = true, .sideways = true};

 private:
  int hang(GraphNode node, int parent) {
    const int index = graph.add(std::move(node));
    if (parent >= 0) graph.edges.push_back({parent, index});
    return index;
  }

  [[nodiscard]] GraphNode kernel_of(const ScheduleNode& node) const {
    GraphRow title{.text = node.kernel, .note = "one thread", .ink = Ink::Gpu};
    title.tooltip =
        node.kernel + "\nIt has no parallel loop. One thread runs it, so that its data can stay on the device.";
    if (const auto sizes = std::ranges::find(sizes_, node.kernel, &KernelSizes::kernel); sizes != sizes_.end()) {
      title.origins = {sizes->origin};
      title.note = "tile " + sizes->tile + (sizes->block.empty() ? "" : " · block " + sizes->block);
      title.tooltip = node.kernel + "\nTile: " + sizes->tile;
      if (!sizes->block.empty()) title.tooltip += "\nThreads: " + sizes->block + "\nBlocks: " + sizes->grid;
    }
    GraphNode kernel{kernel_look, {title}};
    for (size_t index = 0; index < std::min(node.marks.size(), most_marks); ++index) {
      const std::string& mark = node.marks[index];
      GraphRow row{.ink = Ink::Plain, .origins = title.origins, .tooltip = "What a tile touches\n" + mark};
      // A stencil has many references, and it is the end that tells what became of them.
      const size_t colon = std::min(mark.rfind(':'), mark.size());
      const size_t first = std::min({mark.find("], "), mark.find("] and "), colon - 1}) + 1;
      row.note = shortened(mark.substr(0, first), longest_text) + (first < colon ? ", …" : "") + mark.substr(colon);
      if (index + 1 == most_marks && node.marks.size() > most_marks) {
        row.note = fmt::format("and {} more", node.marks.size() - index);
        for (const std::string& more : std::span(node.marks).subspan(most_marks)) row.tooltip += "\n" + more;
      }
      kernel.rows.push_back(std::move(row));
    }
    return kernel;
  }

  /// Its value in the statement in the most loops, unless that is its name.
  [[nodiscard]] std::string value_of(const ScheduleLoop& loop, const ScheduleNode& band) const {
    const int deepest = std::ranges::max(band.statements, {},
                                         [&](int index) { return std::pair(statements_[index].loops.size(), index); });
    const std::string value = value_in(loop, statements_[deepest].name);
    return value == loop.name ? "" : "= " + shortened(value, longest_text) + " · ";
  }

  [[nodiscard]] GraphNode band_of(const ScheduleNode& node) const {
    const bool is_sequential =
        std::ranges::count(node.loops, LoopRole::Sequential, &ScheduleLoop::role) == std::ssize(node.loops);
    GraphNode band{is_sequential ? sequential_look : parallel_look};
    for (const ScheduleLoop& loop : node.loops) {
      const bool is_mapped = loop.role == LoopRole::Block || loop.role == LoopRole::Thread;
      std::string tooltip =
          fmt::format("The loop over {}, {}\n{}\n", loop.name, role_text(loop), join(loop.values, "\n"));
      tooltip += is_classified(node) ? meaning_of(loop)
                                     : "This is the written order. The schedule pass finds what is parallel.";
      if (node.permutable && node.loops.size() > 1)
        tooltip += "\nIts band is permutable: the loops may be interchanged, and so tiled.";
      band.rows.push_back({.text = loop.name,
                           .note = value_of(loop, node) + (is_classified(node) ? role_text(loop) : "as written"),
                           .ink = is_mapped ? Ink::Gpu : Ink::Name,
                           .origins = {loop.origin},
                           .tooltip = std::move(tooltip)});
    }
    return band;
  }

  /// The schedule pass cuts every band into permutable ones.
  static bool is_classified(const ScheduleNode& band) { return band.permutable; }

  static GraphNode sequence_of(const ScheduleNode& node) {
    const std::string tooltip = fmt::format("A sequence of {}\nEach ends before the one below it begins.",
                                            count_of(std::ssize(node.children), "part"));
    return {sequence_look, {{.text = "sequence", .ink = Ink::Plain, .tooltip = tooltip}}};
  }

  static GraphNode leaf_of(const PolyhedralStatement& statement) {
    return {statement_look,
            {{.text = statement.name,
              .note = shortened(statement.text, longest_text),
              .origins = {statement.origin},
              .tooltip = fmt::format("{}: {}\nRuns for {}", statement.name, statement.text, statement.domain)}}};
  }

  std::vector<PolyhedralStatement> statements_;
  std::vector<KernelSizes> sizes_;
};

}  // namespace

Graph schedule_tree(const Polyhedral& model, const SourceFile& source) {
  TreeBuilder builder(model, source);
  builder.add(model.tree().value_or(ScheduleNode()), -1);
  return std::move(builder.graph);
}

}  // namespace stepwell
