#pragma once

// Walking and rewriting. Every rewriter returns the node it was given when nothing in it changed.

#include <unordered_map>

#include "core/ir/stmt.h"
#include "core/support/function_ref.h"

namespace stepwell {

using ExprRewriter = FunctionRef<Expr(const Expr&)>;
using BlockRewriter = FunctionRef<Block(const Block&)>;

/// Every node, parents first.
void for_each_node(const Expr& expr, FunctionRef<void(const Expr&)> action);
void for_each_load(const Expr& expr, FunctionRef<void(const Expr&)> action);
bool any_var(const Expr& expr, FunctionRef<bool(const Var&)> test);
bool uses(const Expr& expr, const Var& var);

/// The statement's own expressions, not those of its bodies.
void for_each_expr(const Stmt& stmt, FunctionRef<void(const Expr&)> action);
/// The statement's own bodies, not those nested in them.
void for_each_body(const Stmt& stmt, FunctionRef<void(const Block&)> action);
/// Every statement at any depth, in the order of the text.
void for_each_stmt(const Block& block, FunctionRef<void(const Stmt&)> action);
bool any_stmt(const Block& block, FunctionRef<bool(const Stmt&)> test);
/// The variables that the statement itself declares.
void for_each_declared_var(const Stmt& stmt, FunctionRef<void(const Var&)> action);
/// Every load and store at any depth, with the statement that makes it. An atomic store is a read and a write.
void for_each_access(const Block& block, FunctionRef<void(const Stmt&, const Buffer&, bool is_write)> action);
/// Statements and expression nodes at any depth.
int64_t count_nodes(const Block& block);

/// Rewrites the operands only.
Expr map_args(const Expr& expr, ExprRewriter rewrite);
/// Rewrites every node, operands first.
Expr map_nodes(const Expr& expr, ExprRewriter rewrite);
/// Rewrites the statement's own expressions, then its own bodies.
Stmt map_parts(const Stmt& stmt, ExprRewriter rewrite_expr, BlockRewriter rewrite_body);
Stmt map_exprs(const Stmt& stmt, ExprRewriter rewrite);
Stmt map_bodies(const Stmt& stmt, BlockRewriter rewrite);
/// Rewrites every statement at any depth, bodies first. `rewrite` appends the replacement, if any, to `out`.
Block map_stmts(const Block& block, FunctionRef<void(const Stmt&, Block& out)> rewrite);
/// Rewrites each whole expression of every statement at any depth.
Block map_all_exprs(const Block& block, ExprRewriter rewrite);

/// Rewrites the offset of every flat load and store at any depth.
Block map_indices(const Block& block, FunctionRef<Expr(const Buffer&, const Expr& index)> rewrite);

using Substitution = std::unordered_map<Var, Expr>;
Expr substitute(const Expr& expr, const Substitution& values);
Block substitute(const Block& block, const Substitution& values);

/// A copy in which everything declared has a new identity, so that it can stand beside the original.
/// `values` replaces variables declared outside.
Block clone(const Block& block, Substitution values = {});

/// The most loops that stand one inside another.
int loop_depth(const Block& block);

void append(Block& block, const Block& more);

}  // namespace stepwell
