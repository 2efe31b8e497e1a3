#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "core/ir/calls.h"
#include "core/support/text.h"
#include "views/canvas/quantities.h"
#include "views/graph/program_graphs_model.h"
#include "views/graph/statement_text_model.h"

namespace stepwell {
namespace {

using Shape = NodeLook::Shape;

constexpr NodeLook function_look = {"computed and stored", Shape::Rounded};
constexpr NodeLook inlined_look = {"inlined", Shape::Rounded, -1, true};
constexpr NodeLook argument_look = {"input or output", Shape::Cylinder, 6};
constexpr NodeLook stage_look = {"stage", Shape::Rounded};
constexpr NodeLook copy_look = {"copy", Shape::Rounded, -1, true};
constexpr NodeLook main_memory_look = {"main memory", Shape::Cylinder, 6};
constexpr NodeLook device_look = {"device memory", Shape::Hexagon, 0};
constexpr NodeLook pool_look = {"global pool", Shape::Hexagon, 5, true};
constexpr NodeLook shared_look = {"shared memory", Shape::Box, 2};
constexpr NodeLook register_look = {"registers", Shape::Notched, 3};
constexpr NodeLook unplaced_look = {"not yet placed", Shape::Box, -1, true};

constexpr size_t longest_name = 28;

NodeLook look_of(Memory memory, bool in_kernel) {
  switch (memory) {
    case Memory::Shared: return shared_look;
    case Memory::Register: return register_look;
    case Memory::Pool: return pool_look;
    case Memory::Device: return device_look;
    case Memory::Auto: break;
  }
  return in_kernel ? unplaced_look : main_memory_look;
}

GraphRow row_of(const Argument& argument) {
  std::vector<std::string> extents;
  extents.reserve(argument.extents.size());
  for (const Expr& extent : argument.extents) extents.push_back(to_string(extent));
  const std::string_view keyword = keyword_of(argument.direction);
  return {.text = shortened(argument.buffer.name(), longest_name),
          .caption = fmt::format("{} {}", keyword, brief_shape(argument)),
          .origins = {argument.origin},
          .tooltip = fmt::format("{} {}: {}[{}]", keyword, argument.buffer.name(), to_string(argument.buffer.type()),
                                 join(extents, ", "))};
}

/// What `promote` makes for a group of references descends from a statement, and is no copy of that statement.
bool is_staging(const OriginNode& node) {
  return node.pass == "promote";
}

/// Copies of a statement, such as unrolling makes, go back to the same line of the source.
const OriginNode* root_of(const Origin& origin) {
  const OriginNode* node = origin.get();
  while (node->parent && (!is_staging(*node) || is_staging(*node->parent))) node = node->parent.get();
  return node;
}

/// Adds to each node's tooltip the names of its neighbours. `words` gives the verbs for edges into a node and out of
/// it.
void list_neighbours(Graph& graph, FunctionRef<std::array<const char*, 2>(const GraphNode&)> words) {
  std::vector<std::array<std::vector<std::string>, 2>> names(graph.nodes.size());
  const auto link = [&](int from, int to) {
    names[to][0].push_back(graph.nodes[from].rows[0].text);
    names[from][1].push_back(graph.nodes[to].rows[0].text);
  };
  for (const GraphEdge& edge : graph.edges) {
    link(edge.from, edge.to);
    if (edge.both_ways) link(edge.to, edge.from);
  }
  for (size_t node = 0; node < names.size(); ++node) {
    for (const int side : {0, 1}) {
      if (names[node][side].empty()) continue;
      graph.nodes[node].rows[0].tooltip +=
          fmt::format("\n{} {}", words(graph.nodes[node])[side], list_of(names[node][side]));
    }
  }
}

GraphNode node_of(const Function& function, const Argument* output) {
  const size_t updates = function.definitions.size() - 1;
  const LoopLevel& level = function.compute;
  GraphNode node{function_look, {{.text = shortened(function.name, longest_name)}}};
  GraphRow& row = node.rows[0];
  std::string place;
  if (output != nullptr) {
    node = {argument_look, {row_of(*output)}};
  } else if (level.kind == LoopLevel::Kind::At && level.loop == LoopLevel::outermost) {
    row.caption = shortened("at " + level.function.name(), longest_name);
    place = fmt::format("is computed just outside the loops of {}", level.function.name());
  } else if (level.kind == LoopLevel::Kind::At) {
    row.caption = shortened(fmt::format("at {}.{}", level.function.name(), level.loop), longest_name);
    place = fmt::format("is computed in each iteration of {}'s loop over {}", level.function.name(), level.loop);
  } else if (level.kind == LoopLevel::Kind::Root) {
    row.caption = "at root";
    place = "is computed whole, before its consumers";
  } else if (updates > 0) {
    row.caption = "innermost";
    place = "has updates and no schedule, so it is computed where it is read";
  } else {
    node.look = inlined_look;
    row.caption = "inlined";
    place = "is inlined: its definition takes the place of each call";
  }
  GraphRow& shown = node.rows[0];
  if (!place.empty()) shown.tooltip = function.name + " " + place;
  if (!function.siblings.empty()) {
    shown.text = shortened(function.name, longest_name);
    shown.note = fmt::format("tuple of {}", function.siblings.size() + 1);
  }
  if (updates > 0) shown.caption += " · " + count_of(static_cast<int64_t>(updates), "update");
  for (const Definition& definition : function.definitions) shown.origins.push_back(definition.origin);
  return node;
}

class StageGrapher {
 public:
  explicit StageGrapher(const Snapshot& snapshot) : snapshot_(snapshot), texts_(snapshot) {
    for (const Argument& argument : snapshot.program.arguments) {
      declared_[argument.buffer] = {main_memory_look, {row_of(argument)}};
    }
    for (const Kernel& kernel : snapshot.program.kernels) kernels_[kernel.name] = &kernel;
    for (const KernelFacts& kernel : snapshot.facts->kernels) {
      facts_[kernel.name] = &kernel;
      for (const StageFacts& stage : kernel.stages) {
        if (stage.origin) threads_.emplace(root_of(stage.origin), stage.threads);
      }
    }
  }

  Graph run() {
    walk(snapshot_.program.body);
    drop_empty_groups();
    name_tuple_stages();
    list_neighbours(graph_, [](const GraphNode& node) {
      return node.look.shape == Shape::Rounded ? std::array{"Reads", "Writes"} : std::array{"Written by", "Read by"};
    });
    return std::move(graph_);
  }

 private:
  void walk(const Block& block) {
    for (const Stmt& stmt : block) {
      const size_t outer_reads = reads_.size();
      for_each_expr(stmt, [&](const Expr& expr) { add_reads(expr); });
      if (const auto* let = stmt.as<Let>(); let != nullptr && reads_.size() > outer_reads) {
        loaded_[let->var] = {reads_.begin() + outer_reads, reads_.end()};
      }
      visit(stmt);
      reads_.resize(outer_reads);
    }
  }

  void add_reads(const Expr& expr) {
    if (!expr->has_load && loaded_.empty()) return;
    const size_t first = reads_.size();
    const auto add = [&](const Buffer& buffer) {
      if (std::find(reads_.begin() + first, reads_.end(), buffer) == reads_.end()) reads_.push_back(buffer);
    };
    for_each_node(expr, [&](const Expr& node) {
      if (node->op == Op::Load) add(node->buffer);
      if (const auto let = loaded_.find(node->var); let != loaded_.end()) std::ranges::for_each(let->second, add);
    });
  }

  void visit(const Stmt& stmt) {
    if (const auto* allocate = stmt.as<Allocate>()) return declare(stmt, *allocate);
    if (const auto* store = stmt.as<Store>()) return add_store(stmt, *store);
    if (const auto* copy = stmt.as<Copy>()) return add_copy(stmt, *copy);
    if (const auto* launch = stmt.as<Launch>()) return add_launch(stmt, *launch);
    const int outer_group = group_;
    const auto* loop = stmt.as<For>();
    if (const auto* region = stmt.as<GpuRegion>()) {
      enter_kernel(stmt, region->name);
    } else if (loop != nullptr && loop->on_gpu() && group_ < 0) {
      enter_kernel(stmt, "");
    }
    if (loop != nullptr) neighbour_ = {};
    for_each_body(stmt, [&](const Block& body) { walk(body); });
    if (loop != nullptr) neighbour_ = {};
    group_ = outer_group;
  }

  /// Until validate-gpu-nest a kernel is only a nest of GPU loops, and has no name.
  void enter_kernel(const Stmt& stmt, const std::string& name) {
    group_ = static_cast<int>(graph_.groups.size());
    if (!name.empty()) group_ = groups_.emplace(name, group_).first->second;
    if (group_ < std::ssize(graph_.groups)) return;
    GraphRow title{.text = name.empty() ? "GPU loops" : kernel_title(shortened(name, longest_name)),
                   .origins = {stmt.origin()},
                   .tooltip = texts_[stmt]};
    if (const auto facts = facts_.find(name); facts != facts_.end()) {
      title.note = format_launch(facts->second->grid, facts->second->block);
    }
    graph_.groups.push_back({std::move(title), name});
  }

  void declare(const Stmt& stmt, const Allocate& allocate) {
    const auto key = std::tuple(root_of(stmt.origin()), allocate.buffer.name(), group_);
    const auto [first, fresh] = first_copies_.emplace(key, allocate.buffer);
    if (!fresh) {
      aliases_[allocate.buffer] = first->second;
      return;
    }
    GraphRow row{.text = shortened(allocate.buffer.name(), longest_name),
                 .caption = fmt::format("{} {}", keyword_of(allocate.memory), brief_shape(allocate)),
                 .origins = {stmt.origin()},
                 .tooltip = texts_[stmt]};
    declared_[allocate.buffer] = {look_of(allocate.memory, group_ >= 0), {std::move(row)}, group_};
  }

  /// A buffer joins the graph where it is first used, which keeps it beside its stages in the list of nodes.
  int node_of(const Buffer& used) {
    const auto alias = aliases_.find(used);
    const Buffer& buffer = alias == aliases_.end() ? used : alias->second;
    const auto [entry, fresh] = buffers_.emplace(buffer, graph_.nodes.size());
    if (fresh) graph_.add(declared_.at(buffer));
    return entry->second;
  }

  void connect(int from, int to) {
    if (const auto back = edges_.find({to, from}); back != edges_.end()) {
      graph_.edges[back->second].both_ways = true;
    } else if (edges_.emplace(std::pair(from, to), graph_.edges.size()).second) {
      graph_.edges.push_back({from, to});
    }
  }

  /// A stage is all that one definition stores. In `.loop` text it is also a run of stores to one buffer.
  void add_store(const Stmt& stmt, const Store& store) {
    for (const Buffer& buffer : reads_) node_of(buffer);
    const OriginNode* root = root_of(stmt.origin());
    const bool stages = is_staging(*root);
    const int beside = !stages && neighbour_.first == store.buffer ? neighbour_.second : -1;
    // A group's copies in and out have one root.
    const auto [entry, fresh] = stages_.emplace(std::tuple(root, group_, stages && is_on_chip(store.buffer)), beside);
    if (entry->second < 0) entry->second = add_stage(stmt, store);
    const int stage = entry->second;
    if (fresh) graph_.nodes[stage].rows[0].origins.push_back(stmt.origin());
    neighbour_ = {stages ? Buffer() : store.buffer, stage};
    written_.insert(store.buffer.identity());
    // The write first, so that a buffer that is updated stands after its stage.
    connect(stage, node_of(store.buffer));
    for (const Buffer& buffer : reads_) connect(node_of(buffer), stage);
    if (store.atomic) connect(node_of(store.buffer), stage);
  }

  [[nodiscard]] bool is_on_chip(const Buffer& buffer) const {
    const auto alias = aliases_.find(buffer);
    return declared_.at(alias == aliases_.end() ? buffer : alias->second).group >= 0;
  }

  int add_stage(const Stmt& stmt, const Store& store) {
    const bool updates = written_.contains(store.buffer.identity());
    GraphRow row{.text = shortened(store.buffer.name(), longest_name),
                 .caption = store.atomic ? "atomic update"
                            : updates    ? "update"
                                         : "compute",
                 .tooltip = fmt::format("Stage that {} {}\n{}", updates ? "updates" : "computes", store.buffer.name(),
                                        texts_[stmt])};
    if (is_staging(*root_of(stmt.origin()))) {
      row.caption = is_on_chip(store.buffer) ? "copy in" : "copy out";
      row.tooltip = fmt::format("Stage that copies a tile to {}\n{}", store.buffer.name(), texts_[stmt]);
    }
    if (const auto threads = threads_.find(root_of(stmt.origin())); threads != threads_.end() && group_ >= 0) {
      row.tooltip += "\nThreads: " + format_shape(threads->second);
    }
    return graph_.add({stage_look, {std::move(row)}, group_});
  }

  void add_copy(const Stmt& stmt, const Copy& copy) {
    const int from = node_of(copy.from);
    GraphRow row{.text = "copy", .ink = GraphRow::Ink::Plain, .origins = {stmt.origin()}, .tooltip = texts_[stmt]};
    for (const Remark& remark : snapshot_.remarks) {
      if (std::ranges::count(remark.subjects, stmt.origin()) > 0) row.tooltip += "\n" + remark.message;
    }
    const int node = graph_.add({copy_look, {std::move(row)}});
    connect(from, node);
    connect(node, node_of(copy.to));
  }

  void add_launch(const Stmt& stmt, const Launch& launch) {
    const Kernel& kernel = *kernels_.at(launch.kernel);
    std::vector<const void*> arguments = {&kernel};
    for (const Buffer& buffer : launch.buffers) arguments.push_back(buffer.identity());
    if (!launched_.insert(std::move(arguments)).second) return;
    std::vector<Buffer> passed = launch.buffers;
    for (Buffer& buffer : passed) buffer = aliases_.contains(buffer) ? aliases_[buffer] : buffer;
    // A parameter may be the very symbol that the host uses, so its alias ends with the kernel.
    std::vector<Buffer> hidden;
    for (size_t i = 0; i < passed.size(); ++i) {
      const Buffer& parameter = kernel.buffers[i].buffer;
      hidden.push_back(std::exchange(aliases_.try_emplace(parameter, parameter).first->second, passed[i]));
    }
    enter_kernel(stmt, kernel.name);
    walk(kernel.body);
    group_ = -1;
    neighbour_ = {};
    for (size_t i = 0; i < hidden.size(); ++i) aliases_[kernel.buffers[i].buffer] = hidden[i];
  }

  /// A stage is named after all that it writes.
  void name_tuple_stages() {
    std::map<int, std::vector<std::string>> written;
    for (const GraphEdge& edge : graph_.edges) {
      if (graph_.nodes[edge.from].look == stage_look) written[edge.from].push_back(graph_.nodes[edge.to].rows[0].text);
    }
    for (const auto& [stage, names] : written) {
      if (names.size() > 1) graph_.nodes[stage].rows[0].text = shortened(join(names, ", "), longest_name);
    }
  }

  /// A kernel that stores nothing has no nodes to frame.
  void drop_empty_groups() {
    std::vector<GraphGroup> all = std::exchange(graph_.groups, {});
    std::vector<int> places(all.size(), -1);
    for (GraphNode& node : graph_.nodes) {
      if (node.group < 0) continue;
      if (places[node.group] < 0) {
        places[node.group] = static_cast<int>(graph_.groups.size());
        graph_.groups.push_back(std::move(all[node.group]));
      }
      node.group = places[node.group];
    }
  }

  const Snapshot& snapshot_;
  StatementTexts texts_;
  std::unordered_map<std::string, const Kernel*> kernels_;
  std::unordered_map<std::string, const KernelFacts*> facts_;
  std::unordered_map<const OriginNode*, Size3> threads_;

  Graph graph_;
  std::unordered_map<Buffer, GraphNode> declared_;
  /// A kernel's parameters stand for the buffers passed, and copies of an allocation for the first.
  std::unordered_map<Buffer, Buffer> aliases_;
  std::map<std::tuple<const OriginNode*, std::string, int>, Buffer> first_copies_;
  std::unordered_map<Buffer, int> buffers_;
  std::map<std::tuple<const OriginNode*, int, bool>, int> stages_;
  std::map<std::pair<int, int>, size_t> edges_;
  std::unordered_map<std::string, int> groups_;
  std::set<std::vector<const void*>> launched_;
  std::set<const void*> written_;

  int group_ = -1;
  /// What the statement at hand and the loops and conditions around it read, and what each let has read.
  std::vector<Buffer> reads_;
  std::unordered_map<Var, std::vector<Buffer>> loaded_;
  /// The last store's buffer and stage, until a loop begins or ends.
  std::pair<Buffer, int> neighbour_;
};

}  // namespace

Graph function_graph(const Program& program) {
  Graph graph;
  std::unordered_map<Buffer, int> nodes;
  for (const Function& function : program.pipeline->functions) {
    std::set<int> callees;
    for (const Definition& definition : function.definitions) {
      for_each_call(definition, [&](const Expr& call) {
        const Argument* input = nodes.contains(call->buffer) ? nullptr : program.find_argument(call->buffer);
        if (input != nullptr && input->direction == Direction::Input) {
          nodes[call->buffer] = graph.add({argument_look, {row_of(*input)}});
        }
        if (const auto callee = nodes.find(call->buffer); callee != nodes.end()) callees.insert(callee->second);
      });
    }
    const int node = graph.add(node_of(function, program.find_argument(function.buffer)));
    for (const Buffer& component : function.components()) nodes[component] = node;
    for (const int callee : callees) {
      const ArrowLook::Line line = graph.nodes[callee].look.dashed ? ArrowLook::Line::Dashed : ArrowLook::Line::Solid;
      graph.edges.push_back({callee, node, false, {.line = line}});
    }
  }
  list_neighbours(graph, [](const GraphNode&) { return std::array{"Calls", "Called by"}; });
  return graph;
}

Graph stage_graph(const Snapshot& snapshot) {
  return StageGrapher(snapshot).run();
}

}  // namespace stepwell
