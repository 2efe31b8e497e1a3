#include "passes/polyhedral/loops/statement_writer.h"

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"

namespace stepwell::poly {
namespace {

constexpr std::string_view iterator_prefix = "_c";

int statement_of(const isl::ast_expr_op& call) {
  return Scop::index_of(call.arg(0).as<isl::ast_expr_id>().id().name());
}

int first_statement(const isl::ast_node& node) {
  if (node.isa<isl::ast_node_user>()) return statement_of(node.as<isl::ast_node_user>().expr().as<isl::ast_expr_op>());
  if (node.isa<isl::ast_node_for>()) return first_statement(node.as<isl::ast_node_for>().body());
  if (node.isa<isl::ast_node_if>()) return first_statement(node.as<isl::ast_node_if>().then_node());
  return first_statement(node.as<isl::ast_node_block>().children().at(0));
}

size_t depth_of(const Tree& tree) {
  size_t below = 0;
  for (const Tree& child : tree.children) below = std::max(below, depth_of(child));
  return tree.members.size() + below;
}

}  // namespace

StatementWriter::StatementWriter(const State& state)
    : names(state.scop->parameters), scop_(*state.scop), storage_(plan_private_storage(state)) {
  for (int i = 0; i < std::ssize(scop_.references); ++i) references_[scop_.references[i].placeholder] = i;
}

Block StatementWriter::write(const Tree& tree, const isl::union_set& instances, const isl::set& context) {
  if (instances.is_empty()) return {};
  // isl may add a loop for a dimension that it cannot see the schedule to fix.
  size_t depth = 0;
  for (const Statement& statement : scop_.statements) depth = std::max(depth, statement.loops.size());
  depth += depth_of(tree);
  isl::id_list iterators(context.ctx(), 0);
  while (iterators.size() < depth) iterators = iterators.add(fmt::format("{}{}", iterator_prefix, iterators.size()));
  const isl::ast_build build =
      isl::manage(isl_ast_build_set_iterators(isl::ast_build::from_context(context).release(), iterators.release()));
  Block out;
  write_node(build.node_from(to_isl(tree, coalesced(instances))), tree, out);
  return out;
}

void StatementWriter::write_node(const isl::ast_node& node, const Tree& tree, Block& out) {
  if (node.isa<isl::ast_node_user>())
    return write_statement(node.as<isl::ast_node_user>().expr().as<isl::ast_expr_op>(), out);
  if (node.isa<isl::ast_node_for>()) return write_loop(node.as<isl::ast_node_for>(), tree, out);
  if (node.isa<isl::ast_node_block>()) {
    return node.as<isl::ast_node_block>().children().foreach (
        [&](const isl::ast_node& child) { write_node(child, tree, out); });
  }
  const auto branch = node.as<isl::ast_node_if>();
  If result{names.to_condition(branch.cond())};
  write_node(branch.then_node(), tree, result.then_body);
  if (branch.has_else_node()) write_node(branch.else_node(), tree, result.else_body);
  out.emplace_back(made_for(scop_.statements[first_statement(node)].origin, "schedule"), std::move(result));
}

void StatementWriter::write_loop(const isl::ast_node_for& loop, const Tree& tree, Block& out) {
  const std::string id = loop.iterator().as<isl::ast_expr_id>().id().name();
  const Statement& statement = scop_.statements[first_statement(loop)];
  const std::vector<const Member*> members = members_around(tree, statement);
  const size_t depth = std::stoul(id.substr(iterator_prefix.size()));
  const Origin origin = depth < members.size() ? members[depth]->origin : made_for(statement.origin, "schedule");
  const Var var(depth < members.size() ? members[depth]->name : "rest");
  const Expr begin = simplify(names.to_expr(loop.init()));
  names.bind(id, var);
  if (loop.is_degenerate()) {
    out.emplace_back(origin, Let{var, begin});
    return write_node(loop.body(), tree, out);
  }
  const Expr test = names.to_expr(loop.cond());
  if ((test->op != Op::Le && test->op != Op::Lt) || !equal(test->args[0], var))
    throw internal_error("isl made a loop with no plain bound");
  For result{var, {begin, simplify_bound(test->args[1] + (test->op == Op::Le ? 1 : 0))}};
  if (const int step = static_cast<int>(*as_integer(names.to_expr(loop.inc()))); step > 1) {
    result = {Var(var.name() + ".trip"), {0, simplify((result.range.end - begin + (step - 1)) / step)}};
    result.body.emplace_back(made_for(origin, "schedule"), Let{var, simplify(begin + result.var * step)});
  }
  write_node(loop.body(), tree, result.body);
  out.emplace_back(origin, std::move(result));
}

void StatementWriter::write_statement(const isl::ast_expr_op& call, Block& out) {
  const Statement& statement = scop_.statements[statement_of(call)];
  Substitution iterators;
  for (int i = 0; i < std::ssize(statement.loops); ++i) {
    iterators[scop_.loops[statement.loops[i]].iterator] = simplify(names.to_expr(call.arg(i + 1)));
  }
  const auto with_elements = [&](const Expr& expr) {
    return map_nodes(expr, [&](const Expr& node) {
      if (node->op != Op::Load) return node;
      if (is_never_made(node->buffer)) return constant(node->type, 0);
      const Element element = element_for(node->buffer, node->args);
      return load(element.buffer, element.indices);
    });
  };
  const Block placed = map_stmts(map_all_exprs(statement.body, with_elements), [&](const Stmt& stmt, Block& rewritten) {
    const auto* store = stmt.as<Store>();
    if (store == nullptr) return rewritten.push_back(stmt);
    if (is_never_made(store->buffer)) return;
    const Element element = element_for(store->buffer, store->indices);
    rewritten.push_back(stmt.rewritten(Store{element.buffer, element.indices, store->value}));
  });
  append(out, clone(placed, std::move(iterators)));
}

bool StatementWriter::is_never_made(const Buffer& placeholder) const {
  const auto found = references_.find(placeholder);
  return found != references_.end() && scop_.references[found->second].access.is_empty();
}

bool StatementWriter::has_all_copies(int array) const {
  return !scop_.arrays[array].private_loops.empty() && !storage_[array].is_reused;
}

Element StatementWriter::element_for(const Buffer& placeholder, std::vector<Expr> indices) const {
  const auto found = references_.find(placeholder);
  if (found == references_.end()) return {placeholder, std::move(indices)};
  const Reference& reference = scop_.references[found->second];
  if (const auto moved = promoted.find(found->second); moved != promoted.end())
    return moved->second(reference.subscripts);
  const Array& array = scop_.arrays[reference.array];
  for (size_t i = has_all_copies(reference.array) ? array.private_loops.size() : 0; i-- > 0;) {
    indices.push_back(reference.subscripts[i]);
  }
  return {array.buffer, std::move(indices)};
}

Element StatementWriter::home_of(int array, const std::vector<Expr>& coordinates) const {
  const Array& own = scop_.arrays[array];
  const auto copies = std::ssize(own.private_loops);
  std::vector<Expr> indices(coordinates.rbegin(), coordinates.rend() - copies);
  if (!own.strides.empty()) {
    Expr offset = 0;
    for (size_t i = 0; i < own.strides.size(); ++i) offset = offset + coordinates[copies + i] * own.strides[i];
    indices = {simplify(offset)};
  }
  if (has_all_copies(array)) indices.insert(indices.end(), coordinates.rend() - copies, coordinates.rend());
  return {own.buffer, std::move(indices)};
}

Block StatementWriter::allocations_for(const Block& body, int kernel) const {
  std::unordered_set<Buffer> used;
  for_each_access(body, [&](const Stmt&, const Buffer& buffer, bool) { used.insert(buffer); });
  Block out;
  for (int i = 0; i < std::ssize(scop_.arrays); ++i) {
    const Array& array = scop_.arrays[i];
    if (!array.is_local || storage_[i].kernel != kernel || !(used.contains(array.buffer) || array.is_live_out))
      continue;
    Allocate allocate{array.buffer};
    for (size_t d = array.extents.size(); d-- > 0;) allocate.shape.push_back({0, array.extents[d]});
    for (int d = has_all_copies(i) ? static_cast<int>(array.private_loops.size()) : 0; d-- > 0;) {
      isl::set values = isl::set::empty(tuple_space(array.elements.ctx(), "", {""}));
      for (const int reference : scop_.references_to(i)) {
        const isl::set elements = scop_.references[reference].access.range();
        values = values.unite(values_of(elements, d));
      }
      isl::set context = all_params(values.ctx());
      const Range range = names.range_around(values, "_copy", context);
      allocate.shape.push_back({range.begin, simplify(max(range.begin, range.end))});
    }
    out.emplace_back(array.origin, std::move(allocate));
  }
  return out;
}

}  // namespace stepwell::poly
