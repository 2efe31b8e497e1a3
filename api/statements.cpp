#include "api/access.h"
#include "core/ir/traverse.h"

namespace stepwell::api {
namespace {

template <class Node>
const Node& fields(const Stmt& stmt) {
  // Assigning through a reference to Stmt can put any statement in a Loop.
  if (const Node* node = inner(stmt).as<Node>()) return *node;
  throw misuse("the statement of line {} is of another kind than its handle", stmt.line());
}

const std::vector<Range>& shape_of(const Allocation& allocation) {
  const std::vector<Range>& shape = fields<Allocate>(allocation).shape;
  for (const Range& range : shape) {
    if (!range.begin) throw misuse("{} has no shape before infer-bounds", allocation.buffer().name());
  }
  return shape;
}

}  // namespace

int Stmt::line() const {
  return inner(*this).where().line;
}

std::vector<Expr> Stmt::expressions() const {
  std::vector<Expr> all;
  for_each_expr(inner(*this), [&](const stepwell::Expr& expr) { all.push_back(outer(expr)); });
  return all;
}

std::vector<Block> Stmt::bodies() const {
  std::vector<Block> all;
  for_each_body(inner(*this), [&](const stepwell::Block& body) { all.push_back(outer(body)); });
  return all;
}

Stmt Stmt::with_bodies(const std::vector<Block>& bodies) const {
  size_t count = 0;
  for_each_body(inner(*this), [&](const stepwell::Block&) { ++count; });
  if (count != bodies.size())
    throw misuse("the statement of line {} has {} bodies, not {}", line(), count, bodies.size());
  auto next = bodies.begin();
  return outer(map_bodies(inner(*this), [&](const stepwell::Block&) { return inner(*next++); }));
}

bool Loop::matches(const Stmt& stmt) {
  return inner(stmt).as<For>() != nullptr;
}
Var Loop::var() const {
  return outer(fields<For>(*this).var);
}
Expr Loop::begin() const {
  return outer(fields<For>(*this).range.begin);
}
Expr Loop::end() const {
  return outer(fields<For>(*this).range.end);
}
Block Loop::body() const {
  return outer(fields<For>(*this).body);
}

std::string Loop::kind() const {
  const For& loop = fields<For>(*this);
  switch (loop.kind) {
    case LoopKind::Serial: return "serial";
    case LoopKind::Unrolled: return "unrolled";
    case LoopKind::Vectorized: return "vectorized";
    case LoopKind::Parallel: return "parallel";
    case LoopKind::Cores: return "cores";
    case LoopKind::GpuBlock:
    case LoopKind::GpuThread: break;
  }
  return to_string(Processor{loop.kind, loop.axis});
}

Loop Loop::over(const Expr& begin, const Expr& end, const Block& body) const {
  return Loop(outer(inner(*this).rewritten(fields<For>(*this).over({inner(begin), inner(end)}, inner(body)))));
}

bool Branch::matches(const Stmt& stmt) {
  return inner(stmt).as<If>() != nullptr;
}
Expr Branch::condition() const {
  return outer(fields<If>(*this).condition);
}
Block Branch::then_body() const {
  return outer(fields<If>(*this).then_body);
}
Block Branch::else_body() const {
  return outer(fields<If>(*this).else_body);
}

bool Let::matches(const Stmt& stmt) {
  return inner(stmt).as<stepwell::Let>() != nullptr;
}
Var Let::var() const {
  return outer(fields<stepwell::Let>(*this).var);
}
Expr Let::value() const {
  return outer(fields<stepwell::Let>(*this).value);
}

bool Store::matches(const Stmt& stmt) {
  return inner(stmt).as<stepwell::Store>() != nullptr;
}
Buffer Store::buffer() const {
  return outer(fields<stepwell::Store>(*this).buffer);
}
std::vector<Expr> Store::indices() const {
  return outer(fields<stepwell::Store>(*this).indices);
}
Expr Store::value() const {
  return outer(fields<stepwell::Store>(*this).value);
}

std::string Store::atomic_operation() const {
  const std::optional<Op>& op = fields<stepwell::Store>(*this).atomic;
  return op ? std::string(op_info(*op).spelling) : "";
}

Store Store::with(const Buffer& buffer, const std::vector<Expr>& indices, const Expr& value) const {
  const std::optional<Op>& atomic = fields<stepwell::Store>(*this).atomic;
  return Store(outer(inner(*this).rewritten(stepwell::Store{inner(buffer), inner(indices), inner(value), atomic})));
}

bool Allocation::matches(const Stmt& stmt) {
  return inner(stmt).as<Allocate>() != nullptr;
}
Buffer Allocation::buffer() const {
  return outer(fields<Allocate>(*this).buffer);
}

std::vector<Expr> Allocation::begins() const {
  std::vector<Expr> all;
  for (const Range& range : shape_of(*this)) all.push_back(outer(range.begin));
  return all;
}

std::vector<Expr> Allocation::extents() const {
  std::vector<Expr> all;
  for (const Range& range : shape_of(*this)) all.push_back(simplify(outer(range.end - range.begin)));
  return all;
}

std::string Allocation::memory() const {
  return keyword_of(fields<Allocate>(*this).memory);
}

bool Barrier::matches(const Stmt& stmt) {
  return inner(stmt).as<stepwell::Barrier>() != nullptr;
}

void for_each_statement(const Block& block, const std::function<void(const Stmt&)>& visit) {
  for_each_stmt(inner(block), [&](const stepwell::Stmt& stmt) { visit(outer(stmt)); });
}

void for_each_access(const Block& block, const std::function<void(const Stmt&, const Buffer&, bool)>& visit) {
  for_each_stmt(inner(block), [&](const stepwell::Stmt& stmt) {
    const auto touch = [&](const stepwell::Buffer& buffer, bool reads, bool writes) {
      if (reads) visit(outer(stmt), outer(buffer), false);
      if (writes) visit(outer(stmt), outer(buffer), true);
    };
    for_each_expr(stmt, [&](const stepwell::Expr& expr) {
      for_each_load(expr, [&](const stepwell::Expr& read) { touch(read->buffer, true, false); });
    });
    if (const auto* store = stmt.as<stepwell::Store>()) touch(store->buffer, store->atomic.has_value(), true);
    if (const auto* copy = stmt.as<Copy>()) {
      touch(copy->from, true, false);
      touch(copy->to, false, true);
    }
    if (const auto* launch = stmt.as<Launch>()) {
      for (const stepwell::Buffer& buffer : launch->buffers) touch(buffer, true, true);
    }
  });
}

Block rewrite_statements(const Block& block, const std::function<Block(const Stmt&)>& rewrite) {
  return outer(map_stmts(inner(block), [&](const stepwell::Stmt& stmt, stepwell::Block& out) {
    append(out, inner(rewrite(outer(stmt))));
  }));
}

Block rewrite_expressions(const Block& block, const std::function<Expr(const Expr&)>& rewrite) {
  const auto rewrite_node = [&](const stepwell::Expr& node) -> stepwell::Expr {
    const Expr before = outer(node);
    const Expr after = rewrite(before);
    if (inner(after)->type == node->type) return inner(after);
    throw misuse("{} is {}, and cannot replace {}, which is {}", after.text(), after.type(), before.text(),
                 before.type());
  };
  return outer(map_all_exprs(inner(block), [&](const stepwell::Expr& expr) { return map_nodes(expr, rewrite_node); }));
}

Block clone(const Block& block) {
  return outer(stepwell::clone(inner(block)));
}

Block substitute(const Block& block, const Var& var, const Expr& value) {
  return rewrite_expressions(block, [&](const Expr& node) { return node.as_var() == var ? value : node; });
}

}  // namespace stepwell::api
