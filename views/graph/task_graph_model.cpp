#include <algorithm>
#include <unordered_map>

#include "core/analysis/tasks.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "views/graph/program_graphs_model.h"
#include "views/graph/statement_text_model.h"

namespace stepwell {
namespace {

using Ink = GraphRow::Ink;
using Shape = NodeLook::Shape;

constexpr NodeLook caller_look = {"the caller", Shape::Box, -1, true};
constexpr NodeLook parallel_look = {"iterations in parallel", Shape::Rounded, 0};
constexpr NodeLook serial_look = {"once, or iterations in order", Shape::Box, 2};
constexpr NodeLook semaphore_look = {"semaphore", Shape::Hexagon, 1};
constexpr ArrowLook starts_look = {"starts and joins", -1, ArrowLook::Line::Dashed, true};
constexpr ArrowLook count_look = {"releases, or is acquired by", 1};

constexpr size_t longest_name = 24;
constexpr size_t longest_list = 44;

class TaskGrapher {
 public:
  explicit TaskGrapher(const Snapshot& snapshot) : snapshot_(snapshot), texts_(snapshot) {}

  Graph run() {
    const Block& body = snapshot_.program.body;
    walk(body, graph_.add({caller_look, {{.text = "program", .ink = Ink::Plain}, threads_row(threads_needed(body))}}));
    // A semaphore stands after the task that feeds it, so only the way back to a producer points upwards.
    for (const Use& use : uses_) {
      const int semaphore = semaphores_.at(use.semaphore);
      GraphEdge edge{use.is_release ? use.task : semaphore, use.is_release ? semaphore : use.task, false, count_look,
                     GraphRow{.note = fmt::format("{}{}", use.is_release ? "+" : "−", shortened(use.count, 12)),
                              .origins = {use.origin},
                              .tooltip = use.text}};
      edge.backward = is_full_at_first_.at(use.semaphore);
      graph_.edges.push_back(std::move(edge));
    }
    return std::move(graph_);
  }

 private:
  struct Use {
    int task = 0;
    Buffer semaphore;
    bool is_release = false;
    std::string count;
    Origin origin;
    std::string text;
  };

  static GraphRow threads_row(int threads) {
    return {.text = "min threads",
            .note = std::to_string(threads),
            .ink = Ink::Plain,
            .tooltip = threads == 0 ? "It never waits for a semaphore\nSo any thread can run it to its end."
                                    : fmt::format("It needs {} to be sure of progress\nThat is the sum over a list's "
                                                  "tasks, and one more for the thread that waits for the list.",
                                                  count_of(threads, "thread"))};
  }

  void walk(const Block& block, int owner) {
    for (const Stmt& stmt : block) {
      if (const auto* semaphore = stmt.as<Semaphore>()) add_semaphore(stmt, *semaphore);
      if (const auto* release = stmt.as<Release>())
        uses_.push_back({owner, release->semaphore, true, to_string(release->count), stmt.origin(), texts_[stmt]});
      const auto* task = stmt.as<Task>();
      const int inner = task != nullptr ? add_task(stmt, *task, owner) : owner;
      for_each_body(stmt, [&](const Block& body) { walk(body, inner); });
    }
  }

  void add_semaphore(const Stmt& stmt, const Semaphore& semaphore) {
    is_full_at_first_[semaphore.name] = !is_constant(semaphore.initial, 0);
    semaphores_[semaphore.name] = graph_.add({semaphore_look,
                                              {{.text = shortened(semaphore.name.name(), longest_name),
                                                .caption = "starts at " + shortened(to_string(semaphore.initial), 12),
                                                .origins = {stmt.origin()},
                                                .tooltip = texts_[stmt]}}});
  }

  int add_task(const Stmt& stmt, const Task& task, int owner) {
    GraphRow title{.text = shortened(task.name, longest_name), .origins = {stmt.origin()}, .tooltip = texts_[stmt]};
    if (task.var) {
      const std::string range = to_string(task.range.begin) + ".." + to_string(task.range.end);
      title.note = task.var.name() + (range.size() <= longest_name ? " in " + range : "");
    }
    const Closure& closure = *task.closure;
    std::vector<std::string> captures;
    captures.reserve(closure.buffers.size() + closure.scalars.size());
    for (const Buffer& buffer : closure.buffers) captures.push_back(buffer.name());
    for (const Expr& scalar : closure.scalars) captures.push_back(to_string(scalar));
    const std::string list = captures.empty() ? "nothing" : join(captures, ", ");
    const GraphRow packed{
        .text = "captures",
        .note = shortened(list, longest_list),
        .ink = Ink::Plain,
        .tooltip = fmt::format("Its closure has {}\n{}", count_of(packed_bytes(closure), "byte"), list)};
    const int node = graph_.add(
        {task.var && !task.is_serial ? parallel_look : serial_look, {title, packed, threads_row(closure.min_threads)}});
    graph_.edges.push_back({owner, node, false, starts_look});
    for (const Acquire& gate : task.gates) {
      const std::string count = to_string(gate.count);
      uses_.push_back({node, gate.semaphore, false, count, stmt.origin(),
                       fmt::format("{} of {} starts once it can take {} of {}", task.var ? "Each iteration" : "The run",
                                   task.name, count, gate.semaphore.name())});
    }
    return node;
  }

  const Snapshot& snapshot_;
  StatementTexts texts_;
  Graph graph_;
  std::unordered_map<Buffer, int> semaphores_;
  std::unordered_map<Buffer, bool> is_full_at_first_;
  std::vector<Use> uses_;
};

}  // namespace

Graph task_graph(const Snapshot& snapshot) {
  return TaskGrapher(snapshot).run();
}

}  // namespace stepwell
