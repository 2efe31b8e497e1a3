#include "core/support/text.h"
#include "passes/polyhedral/model/model.h"
#include "passes/polyhedral/polyhedral_passes.h"
#include "passes/polyhedral/privatise.h"

namespace stepwell {
namespace poly {
namespace {

void warn_of_unwritten_reads(const Scop& scop, const Flow& flow, PassContext& context) {
  std::set<int> warned;
  for (size_t i = 0; i < scop.references.size(); ++i) {
    const Reference& reference = scop.references[i];
    const isl::set& unwritten = flow.must_be_live_in[i];
    if (scop.arrays[reference.array].is_live_in || !reference.is_exact() || reference.is_conditional) continue;
    if (unwritten.intersect_params(scop.present_sizes(unwritten.ctx())).is_empty() ||
        !warned.insert(reference.array).second)
      continue;
    const std::string instance =
        instance_text(scop, scop.statements[reference.statement], first_point(scop, unwritten));
    context.warn({reference.origin},
                 fmt::format("the local {} is read before anything has written it{}; give it a first value",
                             reference.text, instance.empty() ? "" : ", at " + instance));
  }
}

/// For each statement, the instances that write something that is still there, and visible, when the region ends.
std::vector<isl::set> find_live_out(const Scop& scop, const std::vector<Dependence>& false_dependences) {
  std::vector<isl::set> live;
  live.reserve(scop.statements.size());
  for (const Statement& statement : scop.statements) live.push_back(isl::set::empty(statement.domain.space()));
  for (int i = 0; i < std::ssize(scop.references); ++i) {
    const Reference& write = scop.references[i];
    if (!write.is_write || !scop.arrays[write.array].is_live_out) continue;
    isl::set last = write.access.domain();
    for (const Dependence& later : false_dependences) {
      if (later.source == i && write.is_exact() && scop.references[later.sink].is_certain)
        last = last.subtract(later.pairs.domain());
    }
    live[write.statement] = live[write.statement].unite(last);
  }
  return live;
}

/// Whether any value of the statement can reach a result.
std::vector<bool> find_useful(const Scop& scop, const Flow& flow, const std::vector<isl::set>& live_out) {
  std::vector<bool> useful;
  useful.reserve(live_out.size());
  for (const isl::set& instances : live_out) useful.push_back(!instances.is_empty());
  for (bool grew = true; std::exchange(grew, false);) {
    for (const Dependence& value : flow.values) {
      const int source = scop.references[value.source].statement;
      if (!useful[source] && useful[scop.references[value.sink].statement]) grew = useful[source] = true;
    }
  }
  return useful;
}

bool remove_dead_instances(Scop& scop, const Flow& flow, const std::vector<Dependence>& false_dependences,
                           PassContext& context) {
  std::vector<isl::set> live = find_live_out(scop, false_dependences);
  const std::vector<bool> useful = find_useful(scop, flow, live);
  for (const Dependence& value : flow.values) {
    const int source = scop.references[value.source].statement;
    if (useful[scop.references[value.sink].statement]) live[source] = live[source].unite(value.pairs.domain());
  }
  bool removed = false;
  for (size_t i = 0; i < live.size(); ++i) {
    Statement& statement = scop.statements[i];
    if (statement.domain.is_subset(live[i])) continue;
    // A ragged domain would cost more in guards than its dead instances do.
    const isl::set kept = live[i].is_empty() ? live[i] : coalesced(statement.domain.intersect(simple_hull(live[i])));
    if (statement.domain.is_subset(kept)) continue;
    context.note({statement.origin},
                 kept.is_empty() ? fmt::format("{} is removed, because nothing uses what it writes", statement.name)
                                 : fmt::format("{} loses the instances whose values nothing uses: {}", statement.name,
                                               text_of(coalesced(statement.domain.subtract(kept)))));
    statement.domain = kept;
    for (const int reference : statement.references) {
      scop.references[reference].access = scop.references[reference].access.intersect_domain(kept);
    }
    removed = true;
  }
  return removed;
}

/// The pairs that lie in different iterations of the loop at this depth, and in one iteration of those around it.
isl::map carried_by(isl::map pairs, int depth) {
  for (int outer = 0; outer < depth; ++outer)
    pairs = isl::manage(isl_map_equate(pairs.release(), isl_dim_in, outer, isl_dim_out, outer));
  return pairs.subtract(isl::manage(isl_map_equate(pairs.copy(), isl_dim_in, depth, isl_dim_out, depth)));
}

void trust_independent_loop(const Scop& scop, int index, std::vector<Dependence>& all, PassContext& context) {
  const Loop& loop = scop.loops[index];
  std::set<std::string> dropped;
  std::string contradiction;
  for (Dependence& dependence : all) {
    const Reference& source = scop.references[dependence.source];
    const Reference& sink = scop.references[dependence.sink];
    const Array& array = scop.arrays[source.array];
    const std::vector<int>& loops = scop.statements[source.statement].loops;
    const auto place = std::ranges::find(loops, index);
    if (place == loops.end() || std::ranges::count(scop.statements[sink.statement].loops, index) == 0) continue;
    // The user counts on a copy of these for each thread, and they could not be given one. They are found by name,
    // since privatise gives the arrays that it splits new buffers.
    const auto is_it = [&](const Buffer& named) { return named.name() == array.name(); };
    if (array.extents.empty() || std::ranges::any_of(loop.independent->excepted, is_it)) continue;
    const isl::map carried = carried_by(dependence.pairs, static_cast<int>(place - loops.begin()));
    if (carried.is_empty()) continue;
    const bool is_sure = source.is_exact() && sink.is_exact() && !source.is_conditional && !sink.is_conditional &&
                         !carried.intersect_params(scop.present_sizes(carried.ctx())).is_empty();
    if (is_sure && contradiction.empty()) contradiction = witness(scop, dependence, carried);
    dependence.pairs = dependence.pairs.subtract(carried);
    dropped.insert(array.name());
  }
  context.note({loop.origin},
               dropped.empty()
                   ? fmt::format("{} on {} removes no dependence", loop.independent->pragma, loop.name)
                   : fmt::format("{} is taken at its word: the dependences on {} between iterations of {} are dropped",
                                 loop.independent->pragma, list_of({dropped.begin(), dropped.end()}), loop.name));
  if (!contradiction.empty()) {
    context.warn({loop.origin}, fmt::format("{} is wrong about {}, and so may the results be: {}",
                                            loop.independent->pragma, loop.name, contradiction));
  }
}

/// Without the pairs within one instance, which no schedule can part.
std::vector<Dependence> between_instances(const Scop& scop, std::vector<Dependence> all) {
  for (Dependence& dependence : all) {
    const int statement = scop.references[dependence.source].statement;
    if (statement != scop.references[dependence.sink].statement) continue;
    dependence.pairs = coalesced(dependence.pairs.subtract(scop.statements[statement].domain.identity()));
  }
  return all;
}

/// Not coalesced: a stencil's seven shifts would become one octahedron, on which Farkas' lemma takes seconds.
isl::union_map order_of(const std::vector<Dependence>& all, isl::ctx context) {
  isl::union_map order = isl::union_map::empty(context);
  for (const Dependence& dependence : all) {
    if (!isl::union_map(dependence.pairs).is_subset(order)) order = order.unite(dependence.pairs);
  }
  return order;
}

void explain_arguments(const Scop& scop, const Flow& flow, State& state, PassContext& context) {
  const bool runs_alone = std::ranges::count(state.source.body, state.region.front(), &Stmt::origin) > 0;
  for (int i = 0; i < std::ssize(scop.arrays); ++i) {
    const Array& array = scop.arrays[i];
    const auto argument = std::ranges::find(state.source.arguments, array.buffer, &Argument::buffer);
    if (argument == state.source.arguments.end() || argument->direction != Direction::InOut) continue;
    isl::set untouched = array.elements;
    bool is_read_first = false;
    for (const int reference : scop.references_to(i)) {
      is_read_first |= !flow.may_be_live_in[reference].is_empty();
      if (scop.references[reference].is_certain)
        untouched = untouched.subtract(scop.references[reference].access.range());
    }
    argument->overwritten = runs_alone && !is_read_first && untouched.is_empty();
    context.note({array.origin},
                 fmt::format("{} is live-out, and {}", array.name(),
                             is_read_first ? "live-in too, because some elements are read before they are written"
                             : argument->overwritten
                                 ? "is wholly written before it is read, so its old values need not go to the device"
                                 : "may be only partly overwritten, so its old values must go to the device too"));
  }
}

void summarise(const State& state, PassContext& context) {
  std::set<int> arrays;
  std::vector<std::string> names;
  for (const Dependence& dependence : state.dependences->all) {
    const int array = state.scop->references[dependence.source].array;
    if (arrays.insert(array).second) names.push_back(state.scop->arrays[array].name());
  }
  context.note({}, names.empty() ? "no instance depends on another, so they may run in any order"
                                 : fmt::format("instances depend on each other through {}; any order that keeps those "
                                               "dependences gives the same results",
                                               list_of(names)));
}

}  // namespace
}  // namespace poly

Program compute_dependences(const Program& program, PassContext& context) {
  using namespace poly;
  return transform(program, context, [&](State& state) {
    const auto scop = std::make_shared<Scop>(*state.scop);
    const auto found = std::make_shared<Dependences>(Dependences{find_flow(*scop)});
    warn_of_unwritten_reads(*scop, found->flow, context);
    if (privatise(*scop, found->flow, context)) found->flow = find_flow(*scop);
    std::vector<Dependence> false_dependences = find_false_dependences(*scop);
    const bool has_dead_code = remove_dead_instances(*scop, found->flow, false_dependences, context);
    if (has_dead_code) {
      found->flow = find_flow(*scop);
      false_dependences = find_false_dependences(*scop);
    }
    false_dependences.insert(false_dependences.begin(), found->flow.values.begin(), found->flow.values.end());
    found->all = between_instances(*scop, std::move(false_dependences));
    for (int loop = 0; loop < std::ssize(scop->loops); ++loop) {
      if (scop->loops[loop].independent) trust_independent_loop(*scop, loop, found->all, context);
    }
    std::erase_if(found->all, [](const Dependence& dependence) { return dependence.pairs.is_empty(); });
    found->order = order_of(found->all, state.tree.instances.ctx());

    state.scop = scop;
    state.dependences = found;
    state.tree = written_order(*scop);
    summarise(state, context);
    explain_arguments(*scop, found->flow, state, context);
    return has_dead_code ? Change::Loops : Change::Model;
  });
}

}  // namespace stepwell
