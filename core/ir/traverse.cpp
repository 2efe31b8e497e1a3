#include "core/ir/traverse.h"

#include <algorithm>
#include <span>

namespace stepwell {
namespace {

template <class Node, class... Kinds>
constexpr bool is_one_of = (std::is_same_v<std::remove_const_t<Node>, Kinds> || ...);

/// The one list of each node's expressions. Node may be const; an expression may be null.
template <class Node, class Action>
void each_expr_field(Node& node, Action action) {
  const auto each = [&](auto& exprs) {
    for (auto& expr : exprs) action(expr);
  };
  if constexpr (is_one_of<Node, Allocate>) {
    for (auto& range : node.shape) {
      action(range.begin);
      action(range.end);
    }
    action(node.offset);
  }
  if constexpr (is_one_of<Node, For, Task>) {
    action(node.range.begin);
    action(node.range.end);
  }
  if constexpr (is_one_of<Node, Produce>) {
    for (auto& range : node.holds) {
      action(range.begin);
      action(range.end);
    }
    each(node.slides_along);
  }
  if constexpr (is_one_of<Node, Store>) each(node.indices);
  if constexpr (is_one_of<Node, Let, Store>) action(node.value);
  if constexpr (is_one_of<Node, If, Require, Assume>) action(node.condition);
  if constexpr (is_one_of<Node, Require>) each(node.values);
  if constexpr (is_one_of<Node, ThreadBody>) each(node.extents);
  if constexpr (is_one_of<Node, Launch>) {
    each(node.scalars);
    each(node.grid);
  }
  if constexpr (is_one_of<Node, GpuRegion, Launch>) {
    each(node.block);
    action(node.shared_bytes);
    action(node.pool_bytes);
  }
  if constexpr (is_one_of<Node, PrefetchRequest>) {
    action(node.from);
    action(node.offset);
  }
  if constexpr (is_one_of<Node, Prefetch>) {
    action(node.first);
    each(node.extents);
    each(node.strides);
    action(node.after);
  }
  if constexpr (is_one_of<Node, Semaphore>) action(node.initial);
  if constexpr (is_one_of<Node, Acquire, Release>) action(node.count);
  if constexpr (is_one_of<Node, Task>) {
    for (auto& gate : node.gates) action(gate.count);
    if (node.closure) each(node.closure->scalars);
  }
}

template <class Node, class Action>
void each_body_field(Node& node, Action action) {
  if constexpr (is_one_of<Node, For, Produce, GpuRegion, ThreadBody, Task>) action(node.body);
  if constexpr (is_one_of<Node, Fork>) action(node.tasks);
  if constexpr (is_one_of<Node, If>) {
    action(node.then_body);
    action(node.else_body);
  }
}

template <class Node, class Action>
void each_declared_field(Node& node, const Action& action) {
  if constexpr (is_one_of<Node, Let, For>) action(node.var);
  if constexpr (is_one_of<Node, Task>) {
    if (node.var) action(node.var);
  }
  if constexpr (is_one_of<Node, Produce>) {
    for (auto& range : node.pending) {
      action(range.begin);
      action(range.end);
    }
  }
  if constexpr (is_one_of<Node, ThreadBody>) {
    for (auto& var : node.vars) {
      if (var) action(var);
    }
  }
}

/// Rewrites a node's fields, and copies it only once one of them changes: a copy touches every child's count.
template <class Node>
class Edit {
 public:
  explicit Edit(const Node& node) : node_(node) {}

  void exprs(ExprRewriter rewrite) {
    size_t position = 0;
    each_expr_field(node_, [&](const Expr& expr) {
      Expr result = expr ? rewrite(expr) : Expr();
      if (!equal(result, expr)) each_expr_field(copy(), setter(position, result));
      ++position;
    });
  }

  void bodies(BlockRewriter rewrite) {
    size_t position = 0;
    each_body_field(node_, [&](const Block& body) {
      Block result = rewrite(body);
      if (result != body) each_body_field(copy(), setter(position, result));
      ++position;
    });
  }

  Stmt result(const Stmt& original) { return copy_ ? original.rewritten(std::move(*copy_)) : original; }

 private:
  Node& copy() { return copy_ ? *copy_ : copy_.emplace(node_); }

  /// Of the fields that it is called with, sets the one at `position`.
  template <class Value>
  static auto setter(size_t position, Value& value) {
    return [position, &value, seen = size_t{0}](auto& field) mutable {
      if (seen++ == position) field = std::move(value);
    };
  }

  const Node& node_;
  std::optional<Node> copy_;
};

class Cloner {
 public:
  explicit Cloner(Substitution values) : values_(std::move(values)) {}

  Block clone(const Block& block) {
    const size_t mark = hidden_.size();
    Block copy;
    copy.reserve(block.size());
    for (const Stmt& stmt : block) copy.push_back(stmt.visit([&](auto node) { return stmt.rewritten(renew(node)); }));
    for (; hidden_.size() > mark; hidden_.pop_back()) buffers_[hidden_.back().first] = hidden_.back().second;
    return copy;
  }

 private:
  template <class Node>
  Node renew(Node& node) {
    each_expr_field(node, [&](Expr& expr) { expr = expr ? renew_uses(expr) : expr; });
    each_declared_field(node, [&](Var& var) {
      const Var twin = var.twin();
      values_[var] = twin;
      var = twin;
    });
    if constexpr (is_one_of<Node, Allocate>) declare_twin(node.buffer);
    if constexpr (is_one_of<Node, Semaphore>) {
      declare_twin(node.name);
      node.name = current(node.name);
    }
    if constexpr (is_one_of<Node, Acquire, Release>) node.semaphore = current(node.semaphore);
    if constexpr (is_one_of<Node, Task>) {
      for (Acquire& gate : node.gates) gate.semaphore = current(gate.semaphore);
      for (Buffer& buffer : node.closure ? std::span(node.closure->buffers) : std::span<Buffer>())
        buffer = current(buffer);
    }
    if constexpr (is_one_of<Node, Allocate, Store, Produce, PrefetchRequest>) node.buffer = current(node.buffer);
    if constexpr (is_one_of<Node, Produce>) {
      for (Buffer& buffer : node.siblings) buffer = current(buffer);
    }
    if constexpr (is_one_of<Node, Copy>) node = {current(node.from), current(node.to)};
    if constexpr (is_one_of<Node, Launch>) {
      for (Buffer& buffer : node.buffers) buffer = current(buffer);
    }
    each_body_field(node, [&](Block& body) { body = clone(body); });
    return std::move(node);
  }

  void declare_twin(const Buffer& buffer) {
    hidden_.emplace_back(buffer, current(buffer));
    buffers_[buffer] = buffer.twin();
  }

  Expr renew_uses(const Expr& expr) const {
    return map_nodes(expr, [&](const Expr& node) {
      if (node->op == Op::Load && buffers_.contains(node->buffer)) return load(current(node->buffer), node->args);
      return node->op == Op::Var ? substitute(node, values_) : node;
    });
  }

  Buffer current(const Buffer& buffer) const {
    const auto found = buffers_.find(buffer);
    return found == buffers_.end() ? buffer : found->second;
  }

  Substitution values_;
  std::unordered_map<Buffer, Buffer> buffers_;
  /// What each buffer stood for before an allocation in an open block, which may hide one further out.
  std::vector<std::pair<Buffer, Buffer>> hidden_;
};

}  // namespace

void for_each_node(const Expr& expr, FunctionRef<void(const Expr&)> action) {
  action(expr);
  for (const Expr& arg : expr->args) for_each_node(arg, action);
}

void for_each_load(const Expr& expr, FunctionRef<void(const Expr&)> action) {
  if (!expr->has_load) return;
  if (expr->op == Op::Load) action(expr);
  for (const Expr& arg : expr->args) for_each_load(arg, action);
}

bool any_var(const Expr& expr, FunctionRef<bool(const Var&)> test) {
  if (expr->op == Op::Var) return test(expr->var);
  return std::ranges::any_of(expr->args, [&](const Expr& arg) { return any_var(arg, test); });
}

bool uses(const Expr& expr, const Var& var) {
  return any_var(expr, [&](const Var& other) { return other == var; });
}

void for_each_expr(const Stmt& stmt, FunctionRef<void(const Expr&)> action) {
  const auto unless_null = [&](const Expr& expr) {
    if (expr) action(expr);
  };
  stmt.visit([&](const auto& node) { each_expr_field(node, unless_null); });
}

void for_each_body(const Stmt& stmt, FunctionRef<void(const Block&)> action) {
  stmt.visit([&](const auto& node) { each_body_field(node, action); });
}

void for_each_stmt(const Block& block, FunctionRef<void(const Stmt&)> action) {
  for (const Stmt& stmt : block) {
    action(stmt);
    for_each_body(stmt, [&](const Block& body) { for_each_stmt(body, action); });
  }
}

bool any_stmt(const Block& block, FunctionRef<bool(const Stmt&)> test) {
  return std::ranges::any_of(block, [&](const Stmt& stmt) {
    bool found = test(stmt);
    for_each_body(stmt, [&](const Block& body) { found = found || any_stmt(body, test); });
    return found;
  });
}

void for_each_declared_var(const Stmt& stmt, FunctionRef<void(const Var&)> action) {
  stmt.visit([&](const auto& node) { each_declared_field(node, action); });
}

void for_each_access(const Block& block, FunctionRef<void(const Stmt&, const Buffer&, bool)> action) {
  for_each_stmt(block, [&](const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_load(expr, [&](const Expr& read) { action(stmt, read->buffer, false); });
    });
    const auto* store = stmt.as<Store>();
    if (store != nullptr && store->atomic) action(stmt, store->buffer, false);
    if (store != nullptr) action(stmt, store->buffer, true);
  });
}

int64_t count_nodes(const Block& block) {
  int64_t count = 0;
  for_each_stmt(block, [&](const Stmt& stmt) {
    ++count;
    for_each_expr(stmt, [&](const Expr& expr) { count += expr->size; });
  });
  return count;
}

Expr map_args(const Expr& expr, ExprRewriter rewrite) {
  std::array<Expr, 3> few;
  std::vector<Expr> many(expr->args.size() > few.size() ? expr->args.size() : 0);
  Expr* args = many.empty() ? few.data() : many.data();
  std::ranges::transform(expr->args, args, rewrite);
  return with_args(expr, Exprs(args, expr->args.size()));
}

Expr map_nodes(const Expr& expr, ExprRewriter rewrite) {
  return rewrite(map_args(expr, [&](const Expr& arg) { return map_nodes(arg, rewrite); }));
}

Stmt map_parts(const Stmt& stmt, ExprRewriter rewrite_expr, BlockRewriter rewrite_body) {
  return stmt.visit([&](const auto& node) {
    Edit edit(node);
    edit.exprs(rewrite_expr);
    edit.bodies(rewrite_body);
    return edit.result(stmt);
  });
}

Stmt map_exprs(const Stmt& stmt, ExprRewriter rewrite) {
  return stmt.visit([&](const auto& node) {
    Edit edit(node);
    edit.exprs(rewrite);
    return edit.result(stmt);
  });
}

Stmt map_bodies(const Stmt& stmt, BlockRewriter rewrite) {
  return stmt.visit([&](const auto& node) {
    Edit edit(node);
    edit.bodies(rewrite);
    return edit.result(stmt);
  });
}

Block map_stmts(const Block& block, FunctionRef<void(const Stmt&, Block&)> rewrite) {
  Block out;
  out.reserve(block.size());
  for (const Stmt& stmt : block) {
    rewrite(map_bodies(stmt, [&](const Block& body) { return map_stmts(body, rewrite); }), out);
  }
  return out;
}

Block map_indices(const Block& block, FunctionRef<Expr(const Buffer&, const Expr&)> rewrite) {
  const auto in_loads = [&](const Expr& expr) {
    if (!expr->has_load) return expr;
    return map_nodes(expr, [&](const Expr& node) {
      return node->op == Op::Load && node->args.size() == 1 ? with_args(node, {rewrite(node->buffer, node->args[0])})
                                                            : node;
    });
  };
  return map_stmts(block, [&](const Stmt& stmt, Block& out) {
    out.push_back(map_exprs(stmt, in_loads));
    const auto* store = out.back().as<Store>();
    if (store == nullptr || store->indices.size() != 1) return;
    const Expr index = rewrite(store->buffer, store->indices[0]);
    if (!equal(index, store->indices[0])) out.back() = stmt.rewritten(store->at({index}));
  });
}

Block map_all_exprs(const Block& block, ExprRewriter rewrite) {
  Block out;
  out.reserve(block.size());
  for (const Stmt& stmt : block) {
    out.push_back(map_parts(stmt, rewrite, [&](const Block& body) { return map_all_exprs(body, rewrite); }));
  }
  return out;
}

Expr substitute(const Expr& expr, const Substitution& values) {
  if (expr->op != Op::Var) return map_args(expr, [&](const Expr& arg) { return substitute(arg, values); });
  const auto found = values.find(expr->var);
  return found == values.end() ? expr : found->second;
}

Block substitute(const Block& block, const Substitution& values) {
  return map_all_exprs(block, [&](const Expr& expr) { return substitute(expr, values); });
}

Block clone(const Block& block, Substitution values) {
  return Cloner(std::move(values)).clone(block);
}

int loop_depth(const Block& block) {
  int deepest = 0;
  for (const Stmt& stmt : block) {
    const int own = stmt.as<For>() != nullptr ? 1 : 0;
    for_each_body(stmt, [&](const Block& body) { deepest = std::max(deepest, own + loop_depth(body)); });
  }
  return deepest;
}

void append(Block& block, const Block& more) {
  block.insert(block.end(), more.begin(), more.end());
}

}  // namespace stepwell
