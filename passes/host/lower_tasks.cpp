#include "core/analysis/tasks.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/host/host_passes.h"

namespace stepwell {
namespace {

std::string role_of(const Task& task, bool is_listed) {
  std::vector<std::string> gates;
  gates.reserve(task.gates.size());
  for (const Acquire& gate : task.gates) gates.push_back(gate.semaphore.name());
  if (!is_listed) return "is a plain parallel-for, since it has no semaphore, no minimum and no parent task";
  if (task.is_serial)
    return fmt::format(
        "is one serial task: the pool starts each iteration once it can take {}, so no thread waits inside it",
        list_of(gates));
  if (task.var)
    return task.closure->min_threads > 0 ? "goes in a task list, because its iterations wait for semaphores"
                                         : "goes in a task list, because it is inside another task";
  return gates.empty() ? "is a task that runs once"
                       : fmt::format("is a task that starts once it can take {}", list_of(gates));
}

void explain(const Block& block, bool is_listed, PassContext& context) {
  for (const Stmt& stmt : block) {
    if (const auto* task = stmt.as<Task>()) {
      const Closure& closure = *task->closure;
      const std::string threads = closure.min_threads == 0 ? ""
                                                           : fmt::format(", and it needs {} to be sure of progress",
                                                                         count_of(closure.min_threads, "thread"));
      context.note({stmt.origin()},
                   fmt::format("{} {}; its closure packs {} into {}{}", task->name, role_of(*task, is_listed),
                               count_of(std::ssize(closure.buffers) + std::ssize(closure.scalars), "capture"),
                               count_of(packed_bytes(closure), "byte"), threads));
    }
    for_each_body(stmt, [&](const Block& body) { explain(body, stmt.as<Fork>() != nullptr, context); });
  }
}

}  // namespace

Program lower_tasks(const Program& program, PassContext& context) {
  const Block body = as_closures(program.body);
  if (body == program.body) return program;
  explain(body, false, context);
  return program.with_body(body);
}

}  // namespace stepwell
