#include <algorithm>

#include <unordered_map>
#include <utility>

#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "views/graph/program_graphs_model.h"
#include "views/graph/statement_text_model.h"

namespace stepwell {
namespace {

using Ink = GraphRow::Ink;
using Shape = NodeLook::Shape;

/// Where a statement runs, from the outside in.
enum class Level { Host, Block, Thread };
constexpr NodeLook looks[] = {{"on the host", Shape::Box, -1, true},
                              {"once for each block", Shape::Box, 0},
                              {"in each thread", Shape::Rounded, 2}};

constexpr size_t longest_name = 24;
constexpr size_t longest_note = 16;
constexpr size_t most_rows_in_a_run = 4;
/// A deeper nest goes on in another node.
constexpr int most_rows_in_a_nest = 12;

/// A statement worth showing, with those in it.
struct Branch {
  GraphRow row;
  /// Of the statements in it.
  Level level = Level::Host;
  std::vector<Branch> children;
  /// Of a store.
  Buffer stored;
};

std::string named(std::string_view keyword, const std::string& name) {
  return fmt::format("{} {}", keyword, shortened(name, longest_name));
}

/// Nothing rather than a part, which would say little: the tooltip has all of it.
std::string if_brief(const Expr& expr) {
  const std::string text = std::cmp_less(expr->size, longest_note) ? to_string(expr) : "";
  return text.size() <= longest_note ? text : "";
}

std::string note_of(const For& loop) {
  const std::string begin = if_brief(loop.range.begin);
  const std::string end = if_brief(loop.range.end);
  std::vector<std::string> parts;
  if (!begin.empty() && !end.empty() && begin.size() + end.size() <= 6) parts.push_back(begin + ".." + end);
  if (loop.kind == LoopKind::Unrolled) parts.emplace_back("unrolled");
  if (loop.kind == LoopKind::Vectorized) parts.emplace_back("vectorized");
  if (loop.kind == LoopKind::Cores) parts.emplace_back("cores");
  if (loop.on_lanes) {
    parts.emplace_back("lanes");
  } else if (loop.on_gpu()) {
    parts.push_back(fmt::format("{}.{}", loop.kind == LoopKind::GpuBlock ? "block" : "thread", axis_names[loop.axis]));
  }
  return join(parts, " · ");
}

/// No text for lets, assumptions and requirements, which are left out.
GraphRow row_of(const Stmt& stmt) {
  if (const auto* loop = stmt.as<For>()) {
    return {named("for", loop->var.name()), note_of(*loop), {}, loop->on_gpu() ? Ink::Gpu : Ink::Plain};
  }
  if (const auto* store = stmt.as<Store>()) {
    const Type type = store->value->type;
    return {(store->atomic ? "atomic " : "") + shortened(store->buffer.name(), longest_name) + "[…]",
            type.is_vector() ? to_string(type) : ""};
  }
  if (const auto* allocate = stmt.as<Allocate>()) {
    return {named(keyword_of(allocate->memory), allocate->buffer.name()), {}, {}, Ink::Plain};
  }
  if (const auto* branch = stmt.as<If>()) {
    const std::string condition = if_brief(branch->condition);
    return {"if", condition.empty() ? "…" : condition, {}, Ink::Plain};
  }
  if (const auto* produce = stmt.as<Produce>()) return {named("produce", produce->buffer.name()), {}, {}, Ink::Plain};
  if (const auto* region = stmt.as<GpuRegion>()) return {named("gpu", region->name), {}, {}, Ink::Gpu};
  if (const auto* launch = stmt.as<Launch>()) return {named("launch", launch->kernel), {}, {}, Ink::Gpu};
  if (const auto* copy = stmt.as<Copy>()) return {named("copy", copy->from.name()), {}, {}, Ink::Plain};
  if (const auto* task = stmt.as<Task>())
    return {named("task", task->name), task->var ? task->var.name() : "", {}, Ink::Plain};
  if (const auto* acquire = stmt.as<Acquire>())
    return {named("acquire", acquire->semaphore.name()), {}, {}, Ink::Plain};
  if (const auto* release = stmt.as<Release>())
    return {named("release", release->semaphore.name()), {}, {}, Ink::Plain};
  if (const auto* prefetch = stmt.as<Prefetch>())
    return {named("prefetch", prefetch->first->buffer.name()), {}, {}, Ink::Plain};
  if (stmt.as<Fork>() != nullptr) return {"fork", {}, {}, Ink::Plain};
  if (stmt.as<ThreadBody>() != nullptr) return {"threads", {}, {}, Ink::Gpu};
  if (stmt.as<Barrier>() != nullptr) return {"barrier", {}, {}, Ink::Gpu};
  return {};
}

Level level_inside(const Stmt& stmt, Level outside) {
  const auto* loop = stmt.as<For>();
  if (stmt.as<ThreadBody>() || stmt.as<Launch>() || (loop && loop->kind == LoopKind::GpuThread)) return Level::Thread;
  return loop && loop->kind == LoopKind::GpuBlock ? Level::Block : outside;
}

class TreeBuilder {
 public:
  explicit TreeBuilder(const Snapshot& snapshot) : program_(snapshot.program), texts_(snapshot) {
    for (const Kernel& kernel : program_.kernels) unshown_kernels_[kernel.name] = &kernel;
  }

  Graph run() {
    Branch root{{.text = "program", .ink = Ink::Plain}, Level::Host, branches_of(program_.body, Level::Host)};
    if (!root.children.empty()) add_nest(root.children.size() == 1 ? root.children[0] : root, -1);
    return std::move(graph_);
  }

 private:
  std::vector<Branch> branches_of(const Block& block, Level level) {
    std::vector<Branch> branches;
    for (const Stmt& stmt : block) {
      Branch branch{row_of(stmt), level_inside(stmt, level)};
      if (branch.row.text.empty()) continue;
      branch.row.origins = {stmt.origin()};
      branch.row.tooltip = texts_[stmt];
      const auto* condition = stmt.as<If>();
      if (condition != nullptr) {
        branch.children = branches_of(condition->then_body, level);
      } else if (const auto* launch = stmt.as<Launch>()) {
        const Kernel* kernel = std::exchange(unshown_kernels_[launch->kernel], nullptr);
        if (kernel != nullptr) branch.children = branches_of(kernel->body, branch.level);
      } else if (const auto* store = stmt.as<Store>()) {
        branch.stored = store->buffer;
      } else {
        for_each_body(stmt, [&](const Block& body) { branch.children = branches_of(body, branch.level); });
      }
      add_branch(branches, std::move(branch));
      if (condition == nullptr || condition->else_body.empty()) continue;
      branches.push_back(
          {{.text = "else", .ink = Ink::Plain, .origins = {stmt.origin()}, .tooltip = "else of " + texts_[stmt]},
           level,
           branches_of(condition->else_body, level)});
    }
    return branches;
  }

  /// Stores to one buffer that follow one another, as unrolling leaves them, share a row.
  static void add_branch(std::vector<Branch>& branches, Branch branch) {
    if (!branch.stored || branches.empty() || branches.back().stored != branch.stored) {
      return branches.push_back(std::move(branch));
    }
    GraphRow& row = branches.back().row;
    row.origins.push_back(branch.row.origins[0]);
    row.note = fmt::format("{}{}×{}", branch.row.note, branch.row.note.empty() ? "" : " ", row.origins.size());
  }

  int add_node(Level level, int parent) {
    const int node = graph_.add({looks[static_cast<int>(level)]});
    if (parent >= 0) graph_.edges.push_back({parent, node});
    return node;
  }

  static bool is_leaf(const Branch& branch) { return branch.children.empty(); }

  void add_nest(Branch& outermost, int parent) {
    Branch* innermost = &outermost;
    std::vector<GraphRow> rows = {std::move(outermost.row)};
    const auto add_row = [&](Branch& branch, int indent) {
      branch.row.indent = indent;
      rows.push_back(std::move(branch.row));
    };
    while (innermost->children.size() == 1 && rows.size() < most_rows_in_a_nest) {
      innermost = innermost->children.data();
      add_row(*innermost, static_cast<int>(rows.size()));
    }
    std::vector<Branch>& children = innermost->children;
    if (children.size() <= most_rows_in_a_run && std::ranges::all_of(children, is_leaf)) {
      const int indent = static_cast<int>(rows.size());
      for (Branch& leaf : std::exchange(children, {})) add_row(leaf, indent);
    }
    const int node = add_node(innermost->level, parent);
    graph_.nodes[node].rows = std::move(rows);
    add_children(*innermost, node);
  }

  /// Plain statements that follow one another share a node.
  void add_children(Branch& branch, int node) {
    int run = -1;
    for (Branch& child : branch.children) {
      if (!is_leaf(child)) {
        add_nest(child, node);
        run = -1;
        continue;
      }
      if (run < 0 || graph_.nodes[run].rows.size() == most_rows_in_a_run) run = add_node(branch.level, node);
      graph_.nodes[run].rows.push_back(std::move(child.row));
    }
  }

  const Program& program_;
  StatementTexts texts_;
  /// A kernel that is launched twice is shown under its first launch.
  std::unordered_map<std::string, const Kernel*> unshown_kernels_;
  Graph graph_{.tree = true};
};

}  // namespace

Graph loop_tree(const Snapshot& snapshot) {
  return TreeBuilder(snapshot).run();
}

}  // namespace stepwell
