#include "core/analysis/tasks.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <unordered_set>

#include "core/ir/traverse.h"
#include "core/support/error.h"

namespace stepwell {
namespace {

using Statements = std::span<const Stmt>;

int bytes_of(const Expr& scalar) {
  return scalar->type.element().bytes() * scalar->type.lanes;
}

/// The buffers and semaphores that a statement names outside its expressions.
std::vector<Buffer> named_by(const Stmt& stmt) {
  using List = std::vector<Buffer>;
  return stmt.visit(Overloaded{
      [](const Store& store) { return List{store.buffer}; },
      [](const Copy& copy) { return List{copy.from, copy.to}; },
      [](const Launch& launch) { return launch.buffers; },
      [](const PrefetchRequest& request) { return request.names ? List() : List{request.buffer}; },
      [](const Release& release) { return List{release.semaphore}; },
      [](const Produce& produce) {
        List all = produce.siblings;
        all.push_back(produce.buffer);
        return all;
      },
      [&](const auto&) { return awaited_by(stmt); },
  });
}

/// The widest scalars come first, so that none needs padding.
Closure closure_of(const Task& task) {
  Closure closure{.min_threads = threads_needed(task.body)};
  std::unordered_set<const void*> known = {task.var.identity()};
  const auto capture = [&](const Buffer& buffer) {
    if (known.insert(buffer.identity()).second) closure.buffers.push_back(buffer);
  };
  for_each_stmt(task.body, [&](const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) {
        if (node->op == Op::Load) capture(node->buffer);
        if (node->op != Op::Var || !known.insert(node->var.identity()).second) return;
        closure.scalars.insert(std::ranges::upper_bound(closure.scalars, bytes_of(node), std::greater(), bytes_of),
                               node);
      });
    });
    for (const Buffer& buffer : named_by(stmt)) capture(buffer);
    for_each_declared_var(stmt, [&](const Var& var) { known.insert(var.identity()); });
    if (const auto* allocate = stmt.as<Allocate>()) known.insert(allocate->buffer.identity());
    if (const auto* semaphore = stmt.as<Semaphore>()) known.insert(semaphore->name.identity());
  });
  return closure;
}

/// For the buffer that it writes last.
std::string name_for(const Block& body, const std::string& suffix) {
  std::string name = "task";
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) name = store->buffer.name();
  });
  name += suffix;
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.'; }, '_');
  return name;
}

bool is_plain_let(const Stmt& stmt) {
  return stmt.as<Let>() != nullptr && !stmt.as<Let>()->value->has_load;
}

/// Takes the acquires that a body starts with, if no count depends on `index` or on the lets among them. All of them
/// must pass, for one that is left would have to wait inside the task.
std::vector<Acquire> take_gates(Block& body, const Var& index) {
  std::vector<Acquire> gates;
  std::unordered_set<Var> varying = {index};
  Block rest;
  auto stmt = body.begin();
  for (; stmt != body.end() && (is_plain_let(*stmt) || stmt->as<Acquire>() != nullptr); ++stmt) {
    if (const auto* let = stmt->as<Let>()) {
      varying.insert(let->var);
      rest.push_back(*stmt);
      continue;
    }
    const Acquire& gate = *stmt->as<Acquire>();
    if (gate.count->has_load || any_var(gate.count, [&](const Var& var) { return varying.contains(var); })) return {};
    gates.push_back(gate);
  }
  rest.insert(rest.end(), stmt, body.end());
  body = std::move(rest);
  return gates;
}

std::optional<Task> as_serial_task(const Stmt& stmt) {
  const auto* loop = stmt.as<For>();
  if (loop == nullptr || loop->kind != LoopKind::Serial) return std::nullopt;
  Task task{.body = loop->body, .var = loop->var, .range = loop->range, .is_serial = true};
  task.gates = take_gates(task.body, loop->var);
  if (task.gates.empty()) return std::nullopt;
  task.name = name_for(task.body, "." + loop->var.name());
  return task;
}

Block lower(const Block& block, bool has_parent);

Stmt closed(const Stmt& from, Task task) {
  task.body = lower(task.body, true);
  task.closure = closure_of(task);
  return from.rewritten(std::move(task));
}

Stmt as_list(const Stmt& task) {
  return task.rewritten(Fork{{task}});
}

/// A side that is one gated loop is that serial task. Its first lets go in front of the fork, to let it be one.
Stmt lower_side(const Stmt& side, Block& in_front) {
  Task task = *side.as<Task>();
  const auto work = std::ranges::find_if_not(task.body, is_plain_let);
  in_front.insert(in_front.end(), task.body.begin(), work);
  task.body.erase(task.body.begin(), work);
  std::optional<Task> serial = task.body.size() == 1 ? as_serial_task(task.body[0]) : std::nullopt;
  if (serial && !serial->range.begin->has_load && !serial->range.end->has_load) {
    serial->name = task.name;
    return closed(side, std::move(*serial));
  }
  task.gates = take_gates(task.body, {});
  return closed(side, std::move(task));
}

/// The task runs up to the next acquire, or to the end of the block if it declares something. Returns what is left.
Statements lower_acquires(Statements statements, Block& out) {
  const auto is_acquire = [](const Stmt& stmt) { return stmt.as<Acquire>() != nullptr; };
  const auto declares = [](const Stmt& stmt) {
    return stmt.as<Let>() != nullptr || stmt.as<Allocate>() != nullptr || stmt.as<Semaphore>() != nullptr;
  };
  Task task;
  auto first = statements.begin();
  for (; first != statements.end() && is_acquire(*first); ++first) {
    if (!task.gates.empty() && first->as<Acquire>()->count->has_load) break;
    task.gates.push_back(*first->as<Acquire>());
  }
  auto end = std::find_if(first, statements.end(), is_acquire);
  if (std::any_of(first, end, declares)) end = statements.end();
  task.body = {first, end};
  task.name = name_for(task.body, ".step");
  out.push_back(as_list(closed(statements.front(), std::move(task))));
  return {end, statements.end()};
}

Block lower(const Block& block, bool has_parent) {
  Block out;
  for (Statements rest = block; !rest.empty();) {
    const Stmt& stmt = rest.front();
    if (stmt.as<Acquire>() != nullptr) {
      rest = lower_acquires(rest, out);
      continue;
    }
    rest = rest.subspan(1);
    const auto* loop = stmt.as<For>();
    const auto* fork = stmt.as<Fork>();
    if (loop != nullptr && loop->kind == LoopKind::Cores) {
      const Stmt task =
          closed(stmt, {name_for(loop->body, "." + loop->var.name()), loop->body, {}, loop->var, loop->range});
      out.push_back(has_parent || task.as<Task>()->closure->min_threads > 0 ? as_list(task) : task);
    } else if (std::optional<Task> serial = as_serial_task(stmt)) {
      out.push_back(as_list(closed(stmt, std::move(*serial))));
    } else if (fork != nullptr && !fork->tasks.empty() && !fork->tasks[0].as<Task>()->closure) {
      Fork list;
      for (const Stmt& side : fork->tasks) list.tasks.push_back(lower_side(side, out));
      out.push_back(stmt.rewritten(std::move(list)));
    } else {
      out.push_back(
          map_bodies(stmt, [&](const Block& body) { return lower(body, has_parent || stmt.as<Task>() != nullptr); }));
    }
  }
  return out;
}

}  // namespace

bool has_tasks(const Block& block) {
  return any_stmt(block, [](const Stmt& stmt) {
    return stmt.as<Task>() != nullptr || stmt.as<Acquire>() != nullptr ||
           (stmt.as<For>() != nullptr && stmt.as<For>()->kind == LoopKind::Cores);
  });
}

std::vector<Buffer> awaited_by(const Stmt& stmt) {
  std::vector<Buffer> semaphores;
  if (const auto* acquire = stmt.as<Acquire>()) semaphores.push_back(acquire->semaphore);
  if (const auto* task = stmt.as<Task>()) {
    for (const Acquire& gate : task->gates) semaphores.push_back(gate.semaphore);
  }
  return semaphores;
}

Block as_closures(const Block& block) {
  return has_tasks(block) ? lower(block, false) : block;
}

int threads_needed(const Block& block) {
  int most = 0;
  for (const Stmt& stmt : block) {
    const auto* fork = stmt.as<Fork>();
    if (fork == nullptr) {
      for_each_body(stmt, [&](const Block& body) { most = std::max(most, threads_needed(body)); });
      continue;
    }
    int sum = 0;
    bool has_gates = false;
    for (const Stmt& side : fork->tasks) {
      sum += threads_needed(side.as<Task>()->body);
      has_gates |= !side.as<Task>()->gates.empty();
    }
    // The one more is the thread that waits for the list.
    if (has_gates || sum > 0) most = std::max(most, sum + 1);
  }
  return most;
}

int packed_bytes(const Closure& closure) {
  int bytes = 8 * static_cast<int>(closure.buffers.size());
  for (const Expr& scalar : closure.scalars) bytes += bytes_of(scalar);
  return bytes;
}

Block in_sequence(const Block& block) {
  std::unordered_set<Buffer> acquired;
  for_each_stmt(block, [&](const Stmt& stmt) {
    for (const Buffer& semaphore : awaited_by(stmt)) acquired.insert(semaphore);
    if (const auto* release = stmt.as<Release>(); release != nullptr && acquired.contains(release->semaphore)) {
      throw refusal(stmt.where(), "tasks take turns through {}, and this format's host code has one thread",
                    release->semaphore.name())
          .help("add --skip fork-async, which changes no result");
    }
  });
  return map_stmts(block, [](const Stmt& stmt, Block& out) {
    stmt.visit(Overloaded{
        [&](const Fork& fork) { append(out, fork.tasks); },
        [&](const Task& task) {
          task.var ? out.push_back(stmt.rewritten(For{task.var, task.range, LoopKind::Serial, 0, task.body}))
                   : append(out, task.body);
        },
        [](const Semaphore&) {},
        [](const Acquire&) {},
        [](const Release&) {},
        [](const Prefetch&) {},
        [](const PrefetchRequest&) {},
        [&](const auto&) { out.push_back(stmt); },
    });
  });
}

}  // namespace stepwell
