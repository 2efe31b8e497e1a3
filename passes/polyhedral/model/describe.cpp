// The model as plain data and text.

#include <set>

#include "core/support/text.h"
#include "passes/polyhedral/footprints.h"
#include "passes/polyhedral/sizes_option.h"
#include "passes/wording.h"

namespace stepwell::poly {
namespace {

std::string distance_of(const Scop& scop, const Dependence& dependence) {
  const std::vector<int>& from = scop.statements[scop.references[dependence.source].statement].loops;
  const std::vector<int>& to = scop.statements[scop.references[dependence.sink].statement].loops;
  const auto shared = static_cast<int>(std::ranges::mismatch(from, to).in1 - from.begin());
  const isl::set both = dependence.pairs.wrap().flatten();
  std::vector<std::string> parts;
  for (int d = 0; d < std::min(std::ssize(from), std::ssize(to)); ++d) {
    const isl::pw_aff step =
        coordinate(both.space(), static_cast<int>(from.size()) + d).sub(coordinate(both.space(), d));
    const isl::set steps = both.apply(step.as_map());
    const isl::val least = steps.dim_min_val(0);
    const isl::val most = steps.dim_max_val(0);
    // Two sweeps of a stencil have loops of their own, but the distance between namesakes still tells the neighbour.
    const bool are_namesakes = scop.loops[from[d]].iterator.name() == scop.loops[to[d]].iterator.name();
    if (d >= shared && !(are_namesakes && least.eq(most))) break;
    parts.push_back(least.eq(most)    ? text_of(least)
                    : least.is_pos()  ? "+"
                    : least.is_zero() ? "0+"
                    : most.is_neg()   ? "-"
                    : most.is_zero()  ? "0-"
                                      : "*");
  }
  return parts.empty() ? "" : "(" + join(parts, ", ") + ")";
}

/// Without the params that it does not use.
std::string brief_text(const isl::map& map) {
  return text_of(isl::manage(isl_map_drop_unused_params(map.copy())));
}

/// As in `S0[i, j] -> S0[1 + i, j]`, without the bounds that follow from the two domains.
std::string relation_text(const Scop& scop, const Dependence& dependence) {
  const auto domain_of = [&](int reference) { return scop.statements[scop.references[reference].statement].domain; };
  const isl::map both_exist = isl::manage(
      isl_map_from_domain_and_range(domain_of(dependence.source).release(), domain_of(dependence.sink).release()));
  isl::map pairs = dependence.pairs.gist(both_exist);
  // A coordinate with a name is written i' = 1 + i. One that is free needs its name, and would be o0 without.
  for (int d = 0; d < static_cast<int>(pairs.range_tuple_dim()); ++d) {
    const isl::map unnamed = isl::manage(isl_map_set_dim_name(pairs.copy(), isl_dim_out, d, nullptr));
    if (text_of(unnamed).find(fmt::format("o{}", d)) == std::string::npos) pairs = unnamed;
  }
  return brief_text(pairs);
}

/// One for each distinct relation. Their union would be shorter, but isl makes inequalities of a stencil's neighbours.
std::vector<std::pair<const Dependence*, std::string>> relations_of(const Scop& scop,
                                                                    const std::vector<const Dependence*>& merged) {
  std::vector<std::pair<const Dependence*, std::string>> relations;
  std::set<std::string> seen;
  for (const Dependence* dependence : merged) {
    std::string text = relation_text(scop, *dependence);
    if (seen.insert(text).second) relations.emplace_back(dependence, std::move(text));
  }
  return relations;
}

class TreeDescriber {
 public:
  explicit TreeDescriber(const State& state) : state_(state), scop_(*state.scop) {}

  [[nodiscard]] ScheduleNode describe(const Tree& tree) const {
    using Kind = ScheduleNode::Kind;
    ScheduleNode node{tree.is_band() ? Kind::Band : tree.children.empty() ? Kind::Leaf : Kind::Sequence};
    node.permutable = tree.is_permutable;
    node.statements = tree.statements();
    for (const Member& member : tree.members) {
      ScheduleLoop& loop = node.loops.emplace_back(ScheduleLoop{member.name, member.origin, member.role, member.axis});
      for (const int index : node.statements) {
        loop.values.push_back(scop_.statements[index].name + ": " +
                              brief(expr_in(scop_, member, scop_.statements[index])));
      }
    }
    for (const Tree& child : tree.children) node.children.push_back(describe(child));
    if (tree.kernel < 0) return node;
    const KernelPlan& kernel = state_.kernels[tree.kernel];
    node.kernel = kernel.name;
    for (const Group& group : kernel.groups) {
      node.marks.push_back(fmt::format("{}: {}{}", text_of_references(scop_, group.references),
                                       group.box ? shape_of(*group.box) : "no box",
                                       group.memory == Memory::Shared     ? " in shared memory"
                                       : group.memory == Memory::Register ? " per point, in registers"
                                                                          : ""));
    }
    return node;
  }

 private:
  const State& state_;
  const Scop& scop_;
};

void comment_on(const ScheduleNode& node, const State& state, std::string indent,
                std::vector<Polyhedral::Comment>& out) {
  const auto add = [&](const Origin& origin, const std::string& text) { out.push_back({origin, indent + text}); };
  if (node.statements.empty()) return;
  const Statement& first = state.scop->statements[node.statements[0]];
  if (!node.kernel.empty()) {
    const Origin& origin = std::ranges::find(state.kernels, node.kernel, &KernelPlan::name)->origin;
    add(origin, node.kernel);
    indent += "  ";
    for (const std::string& mark : node.marks) add(origin, "uses " + mark);
  }
  if (node.kind == ScheduleNode::Kind::Leaf) return add(first.origin, first.name);
  add(node.loops.empty() ? first.origin : node.loops[0].origin, node.loops.empty() ? "sequence"
                                                                : node.permutable && node.loops.size() > 1
                                                                    ? "permutable band"
                                                                    : "band");
  for (const ScheduleLoop& loop : node.loops) {
    const std::string role =
        loop.role == LoopRole::Sequential ? ""
        : loop.role == LoopRole::Parallel
            ? ", parallel"
            : fmt::format(", on {}.{}", loop.role == LoopRole::Block ? "block" : "thread", axis_names[loop.axis]);
    add(loop.origin, fmt::format("| {} = {{ {} }}{}", loop.name, join(loop.values, "; "), role));
  }
  for (const ScheduleNode& child : node.children) comment_on(child, state, indent + "  ", out);
}

}  // namespace

std::vector<std::vector<const Dependence*>> merged_dependences(const State& state) {
  std::map<std::tuple<int, int, DependenceKind, int>, std::vector<const Dependence*>> by_key;
  for (const Dependence& dependence : state.dependences->all) {
    const Reference& source = state.scop->references[dependence.source];
    by_key[{source.statement, state.scop->references[dependence.sink].statement, dependence.kind, source.array}]
        .push_back(&dependence);
  }
  std::vector<std::vector<const Dependence*>> merged;
  merged.reserve(by_key.size());
  for (auto& [key, same] : by_key) merged.push_back(std::move(same));
  return merged;
}

KernelSizes sizes_of(const KernelPlan& kernel) {
  std::vector<int> threads;
  std::vector<int> blocks;
  for (const Axis& axis : kernel.axes) {
    threads.push_back(axis.threads);
    blocks.push_back(axis.blocks);
  }
  return {kernel.name, kernel.origin, sizes_text(kernel.tile), sizes_text(threads), sizes_text(blocks)};
}

std::vector<PolyhedralStatement> Model::statements() const {
  const auto held = isl_->lock();
  std::vector<PolyhedralStatement> all;
  if (!state_->scop) return all;
  const Scop& scop = *state_->scop;
  for (const Statement& statement : scop.statements) {
    PolyhedralStatement& described =
        all.emplace_back(PolyhedralStatement{statement.name, statement.origin, statement.text});
    for (const int loop : statement.loops) described.loops.push_back(scop.loops[loop].iterator.name());
    described.domain = text_of(isl::manage(isl_set_drop_unused_params(statement.domain.copy())));
    for (const int index : statement.references) {
      const Reference& reference = scop.references[index];
      const bool is_sure =
          reference.is_write ? reference.is_certain : reference.is_exact() && !reference.is_conditional;
      const std::pair<std::string, std::string> access(
          reference.is_write ? (is_sure ? "writes" : "may write") : (is_sure ? "reads" : "may read"),
          brief_text(reference.access.gist_domain(statement.domain)));
      if (std::ranges::count(described.accesses, access) == 0) described.accesses.push_back(access);
    }
  }
  return all;
}

std::optional<std::vector<PolyhedralDependence>> Model::dependences() const {
  const auto held = isl_->lock();
  if (!state_->dependences) return std::nullopt;
  const Scop& scop = *state_->scop;
  std::vector<PolyhedralDependence> all;
  for (const std::vector<const Dependence*>& merged : merged_dependences(*state_)) {
    const Dependence& first = *merged[0];
    const Reference& source = scop.references[first.source];
    std::vector<PolyhedralDependence::Part> parts;
    for (const auto& [part, relation] : relations_of(scop, merged)) {
      parts.push_back({scop.references[part->source].text + " → " + scop.references[part->sink].text, relation,
                       distance_of(scop, *part)});
    }
    all.push_back({source.statement, scop.references[first.sink].statement, first.kind,
                   scop.arrays[source.array].name(), std::move(parts), witness(scop, first, first.pairs)});
  }
  return all;
}

std::optional<ScheduleNode> Model::tree() const {
  const auto held = isl_->lock();
  return state_->scop ? std::optional(TreeDescriber(*state_).describe(state_->tree)) : std::nullopt;
}

std::string Model::tree_text() const {
  const auto held = isl_->lock();
  if (!state_->scop) return "";
  isl_printer* printer = isl_printer_set_yaml_style(isl_printer_to_str(isl_->context().get()), ISL_YAML_STYLE_BLOCK);
  printer = isl_printer_print_schedule(printer, to_isl(state_->tree, state_->tree.instances).get());
  const std::unique_ptr<char, decltype(&std::free)> text(isl_printer_get_str(printer), std::free);
  isl_printer_free(printer);
  return std::string(schedule_header) + text.get();
}

std::vector<KernelSizes> Model::kernel_sizes() const {
  std::vector<KernelSizes> all;
  for (const KernelPlan& kernel : state_->kernels) {
    if (!kernel.tile.empty()) all.push_back(sizes_of(kernel));
  }
  return all;
}

std::vector<Polyhedral::Comment> Model::comments() const {
  const auto held = isl_->lock();
  if (!state_->scop) return {};
  const Scop& scop = *state_->scop;
  std::vector<Comment> out = {{nullptr, "Statements"}};
  for (const PolyhedralStatement& statement : statements()) {
    out.push_back({statement.origin, statement.domain});
    for (const auto& [verb, relation] : statement.accesses)
      out.push_back({statement.origin, fmt::format("  {} {}", verb, relation)});
  }
  if (state_->dependences && !state_->dependences->all.empty()) {
    out.push_back({nullptr, "Dependences, where both instances exist"});
    for (const std::vector<const Dependence*>& merged : merged_dependences(*state_)) {
      for (const auto& [part, relation] : relations_of(scop, merged)) {
        const Reference& sink = scop.references[part->sink];
        out.push_back(
            {sink.origin, fmt::format("{} on {}: {}", name_of(part->kind), scop.arrays[sink.array].name(), relation)});
      }
    }
  }
  out.push_back({nullptr, "Schedule tree"});
  comment_on(*tree(), *state_, "", out);
  return out;
}

}  // namespace stepwell::poly
