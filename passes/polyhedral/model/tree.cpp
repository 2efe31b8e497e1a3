#include "passes/polyhedral/model/tree.h"

#include "core/analysis/simplify.h"

namespace stepwell::poly {
namespace {

Tree sequence_of(std::vector<Tree> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  Tree sequence{parts[0].instances};
  for (Tree& part : parts) {
    sequence.instances = sequence.instances.unite(part.instances);
    if (part.is_band() || part.children.empty()) part = {.children = {std::move(part)}};
    std::ranges::move(part.children, std::back_inserter(sequence.children));
  }
  return sequence;
}

/// All the items have their first `depth` loops in common.
Tree order_from(const Scop& scop, std::span<const Placed> items, size_t depth) {
  const auto loop_of = [&](const Placed& item) {
    const std::vector<int>& loops = scop.statements[item.statement].loops;
    return depth < loops.size() ? loops[depth] : -1;
  };
  std::vector<Tree> parts;
  while (!items.empty()) {
    const int index = loop_of(items[0]);
    size_t count = 1;
    while (index >= 0 && count < items.size() && loop_of(items[count]) == index) ++count;
    const std::span<const Placed> inside = items.first(count);
    items = items.subspan(count);
    if (index < 0) {
      parts.push_back({inside[0].instances});
      continue;
    }
    const Loop& loop = scop.loops[index];
    Member member{.name = loop.is_descending ? loop.name + ".neg" : loop.iterator.name(), .origin = loop.origin};
    for (const Placed& item : inside) {
      const isl::pw_aff value =
          coordinate(item.instances.space(), static_cast<int>(depth)).scale(loop.is_descending ? -1 : 1);
      member.value = member.value.is_null() ? value : member.value.union_add(value);
    }
    Tree body = order_from(scop, inside, depth + 1);
    Tree& band = parts.emplace_back(body.is_band() ? std::move(body) : Tree{body.instances, {}, {body}});
    band.members.insert(band.members.begin(), std::move(member));
  }
  return sequence_of(std::move(parts));
}

std::optional<Tree> from_node(const isl::schedule_node& node) {
  const isl::union_set instances = isl::manage(isl_schedule_node_get_domain(node.get()));
  std::vector<Tree> parts;
  switch (isl_schedule_node_get_type(node.get())) {
    case isl_schedule_node_leaf: {
      std::map<int, isl::set> by_statement;
      instances.foreach_set([&](const isl::set& set) { by_statement[Scop::index_of(name_of(set))] = set; });
      for (const auto& [index, set] : by_statement) parts.push_back({set});
      break;
    }
    case isl_schedule_node_band:
    case isl_schedule_node_domain:
    case isl_schedule_node_filter:
    case isl_schedule_node_mark:
    case isl_schedule_node_sequence:
    case isl_schedule_node_set:
      for (int i = 0; std::cmp_less(i, node.n_children()); ++i) {
        const std::optional<Tree> child = from_node(node.child(i));
        if (!child) return std::nullopt;
        if (!child->instances.is_empty()) parts.push_back(*child);
      }
      break;
    default: return std::nullopt;
  }
  if (parts.empty()) return Tree{isl::union_set::empty(node.ctx())};
  Tree below = sequence_of(std::move(parts));
  if (!node.isa<isl::schedule_node_band>()) return below;
  const isl::multi_union_pw_aff values = node.as<isl::schedule_node_band>().partial_schedule();
  Tree band{below.instances, {}, {below}};
  for (int i = 0; std::cmp_less(i, values.size()); ++i) band.members.push_back({values.at(i)});
  return band.is_band() ? band : below;
}

isl::multi_union_pw_aff as_band(const Member& member) {
  return isl::manage(isl_multi_union_pw_aff_from_union_pw_aff(member.value.copy()));
}

}  // namespace

bool Tree::has_parallel_member() const {
  return std::ranges::any_of(members, [](const Member& member) { return member.role != LoopRole::Sequential; });
}

bool Tree::any(FunctionRef<bool(const Tree&)> test) const {
  return test(*this) || std::ranges::any_of(children, [&](const Tree& child) { return child.any(test); });
}

bool Tree::has_kernel() const {
  return any([](const Tree& node) { return node.kernel >= 0; });
}

std::vector<int> Tree::statements() const {
  std::vector<int> indices;
  instances.foreach_set([&](const isl::set& set) { indices.push_back(Scop::index_of(name_of(set))); });
  std::ranges::sort(indices);
  return indices;
}

Tree written_order(const Scop& scop, std::span<const Placed> items) {
  return order_from(scop, items, 0);
}

Tree written_order(const Scop& scop) {
  std::vector<Placed> items;
  for (int i = 0; i < std::ssize(scop.statements); ++i) {
    if (!scop.statements[i].domain.is_empty()) items.push_back({i, scop.statements[i].domain});
  }
  return items.empty() ? Tree{isl::union_set::empty(scop.statements.at(0).domain.ctx())} : written_order(scop, items);
}

isl::schedule to_isl(const Tree& tree, const isl::union_set& instances) {
  if (tree.children.empty()) return isl::schedule::from_domain(tree.instances.intersect(instances));
  isl::schedule schedule = to_isl(tree.children[0], instances);
  for (const Tree& child : std::span(tree.children).subspan(1)) {
    schedule = isl::manage(isl_schedule_sequence(schedule.release(), to_isl(child, instances).release()));
  }
  if (!tree.is_band()) return schedule;
  isl::multi_union_pw_aff values = as_band(tree.members[0]);
  for (const Member& member : std::span(tree.members).subspan(1)) values = values.flat_range_product(as_band(member));
  auto band = schedule.root().child(0).insert_partial_schedule(values).as<isl::schedule_node_band>();
  for (int i = 0; i < std::ssize(tree.members); ++i) {
    band = band.member_set_coincident(i, tree.members[i].role == LoopRole::Sequential ? 0 : 1);
  }
  return band.set_permutable(tree.is_permutable ? 1 : 0).schedule();
}

std::optional<Tree> from_isl(const isl::schedule& schedule) {
  return from_node(schedule.root().child(0));
}

std::vector<const Member*> members_around(const Tree& tree, const Statement& statement) {
  std::vector<const Member*> members;
  for (const Tree* node = &tree; node != nullptr;) {
    for (const Member& member : node->members) members.push_back(&member);
    const auto child = std::ranges::find_if(node->children, [&](const Tree& candidate) {
      return node->is_band() || !candidate.instances.extract_set(statement.domain.space()).is_empty();
    });
    node = child == node->children.end() ? nullptr : &*child;
  }
  return members;
}

isl::pw_aff value_in(const Member& member, const Statement& statement) {
  const isl::space space = statement.domain.space().add_unnamed_tuple(1);
  return isl::manage(isl_union_pw_aff_extract_pw_aff(member.value.get(), space.copy()));
}

Expr expr_in(const Scop& scop, const Member& member, const Statement& statement) {
  Parameters names = scop.parameters;
  isl::id_list ids(statement.domain.ctx(), 0);
  for (const Var& iterator : scop.iterators_of(statement)) {
    const std::string name = fmt::format("_{}", ids.size());
    names.bind(name, iterator);
    ids = ids.add(name);
  }
  const isl::pw_aff value = value_in(member, statement).bind_domain(isl::multi_id(statement.domain.space(), ids));
  return value.domain().is_empty() ? 0 : names.to_expr(value.gist(value.domain()), all_params(value.ctx()));
}

const Statement& deepest_statement(const Scop& scop, const Tree& tree) {
  const auto weight = [&](int index) { return std::pair(scop.statements[index].loops.size(), index); };
  return scop.statements[std::ranges::max(tree.statements(), {}, weight)];
}

isl::union_map equal_on(const isl::union_map& pairs, const Member& member) {
  return pairs.eq_at(as_band(member));
}

isl::union_map rising_on(const isl::union_map& pairs, const Member& member) {
  return isl::manage(isl_union_map_lex_lt_at_multi_union_pw_aff(pairs.copy(), as_band(member).release()));
}

isl::union_map falling_on(const isl::union_map& pairs, const Member& member) {
  return isl::manage(isl_union_map_lex_gt_at_multi_union_pw_aff(pairs.copy(), as_band(member).release()));
}

}  // namespace stepwell::poly
