#include "core/analysis/overflow.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/polyhedral/model/model.h"
#include "passes/polyhedral/polyhedral_passes.h"

namespace stepwell {
namespace poly {
namespace {

Block region_of(const State& state) {
  const std::set<Origin> origins(state.region.begin(), state.region.end());
  Block region;
  for_each_stmt(state.source.body, [&](const Stmt& stmt) {
    if (origins.contains(stmt.origin())) region.push_back(stmt);
  });
  return region;
}

void explain(const Scop& scop, const Statement& statement, PassContext& context) {
  std::vector<std::string> loops;
  loops.reserve(statement.loops.size());
  for (const int loop : statement.loops) loops.push_back(scop.loops[loop].name);
  context.note({statement.origin}, fmt::format("{}, {}, {}", statement.name, statement.text,
                                               loops.empty() ? "runs once"
                                                             : fmt::format("has an instance for each {}: {}",
                                                                           list_of(loops), text_of(statement.domain))));
  for (const int index : statement.references) {
    const Reference& reference = scop.references[index];
    const std::string& name = scop.arrays[reference.array].name();
    if (!reference.is_exact()) {
      context.note({reference.origin},
                   fmt::format("a subscript of {} is not affine, so it is taken to {} any element of {} there",
                               reference.text, reference.is_write ? "write" : "read", name));
    } else if (reference.is_write && reference.is_conditional) {
      context.note(
          {reference.origin},
          fmt::format("{} is written under a condition on data, so it may keep its old value", reference.text));
    }
  }
}

/// The model takes different subscripts for different elements, which holds only within the extents.
void check_bounds(const Scop& scop, const Reference& reference, PassContext& context) {
  if (!reference.is_exact() || reference.is_conditional) return;
  const Array& array = scop.arrays[reference.array];
  const isl::map inside = reference.access.intersect_range(array.elements);
  const isl::map strays = reference.access.intersect_params(scop.present_sizes(inside.ctx())).subtract(inside);
  // With a param whose value is not known, there would be strays at some value of it.
  if (strays.is_empty() || !scop.present_sizes(inside.ctx()).is_subset(strays.wrap().params())) return;
  const Statement& statement = scop.statements[reference.statement];
  const std::vector<int64_t> point = first_point(scop, strays.wrap().flatten());
  context.warn({reference.origin},
               fmt::format("{} is outside the array: at these sizes it is {}{}{}", reference.text,
                           element_text(array, std::span(point).subspan(statement.loops.size())),
                           statement.loops.empty() ? "" : " when ", instance_text(scop, statement, point)));
}

}  // namespace
}  // namespace poly

Program extract_scop(const Program& program, PassContext& context) {
  using namespace poly;
  check_loop_bounds(program);
  const auto* marked = static_cast<const Model*>(program.polyhedral.get());
  const std::shared_ptr<Isl> isl = marked != nullptr ? marked->isl() : std::make_shared<Isl>();
  State start = marked != nullptr ? marked->state() : State{program};
  for (const Stmt& stmt : marked != nullptr ? Block() : program.body) start.region.push_back(stmt.origin());
  const auto is_plain = [](const Stmt& stmt) {
    return (stmt.as<For>() != nullptr && stmt.as<For>()->kind == LoopKind::Serial) || stmt.as<If>() != nullptr ||
           stmt.as<Let>() != nullptr || stmt.as<Allocate>() != nullptr || stmt.as<Store>() != nullptr ||
           stmt.as<Require>() != nullptr;
  };
  const Block region = region_of(start);
  if (any_stmt(region, std::not_fn(is_plain))) return start.source;

  return within_budget(*isl, start, context, [&] {
    Program result = start.source;
    std::vector<Remark> remarks;
    State state = start;
    state.scop = std::make_shared<const Scop>(build_scop(*isl, state.source, region, state.independent, remarks));
    const Scop& scop = *state.scop;
    if (scop.statements.empty()) {
      context.note({}, "the region writes nothing, so there is nothing to schedule");
      return result;
    }
    for (const Statement& statement : scop.statements) explain(scop, statement, context);
    for (Remark& remark : remarks) context.note(std::move(remark.subjects), std::move(remark.message));
    for (const Reference& reference : scop.references) check_bounds(scop, reference, context);
    state.tree = written_order(scop);
    result.polyhedral = std::make_shared<const Model>(isl, std::move(state));
    return result;
  });
}

}  // namespace stepwell
