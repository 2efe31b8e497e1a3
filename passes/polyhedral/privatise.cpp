#include "passes/polyhedral/privatise.h"

#include <numeric>

#include "core/support/text.h"

namespace stepwell::poly {
namespace {

/// The references to a local that pass values to each other. One name may serve several webs, as `sum` does when each
/// loop starts it afresh.
using Web = std::vector<int>;

std::vector<Web> webs_of(const Scop& scop, const Flow& flow, int array) {
  std::vector<int> leader(scop.references.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](int reference) {
    while (leader[reference] != reference) reference = leader[reference] = leader[leader[reference]];
    return reference;
  };
  const std::vector<int> references = scop.references_to(array);
  for (const Dependence& value : flow.values) leader[find(value.source)] = find(value.sink);
  for (size_t i = 1; i < references.size(); ++i) {
    if (scop.references[references[i]].statement == scop.references[references[i - 1]].statement) {
      leader[find(references[i])] = find(references[i - 1]);
    }
  }
  std::map<int, Web> by_leader;
  for (const int reference : references) by_leader[find(reference)].push_back(reference);
  std::vector<Web> webs;
  webs.reserve(by_leader.size());
  for (auto& [first, web] : by_leader) webs.push_back(std::move(web));
  return webs;
}

/// The outer loops that all its values stay within one iteration of.
std::vector<int> loops_that_hold(const Scop& scop, const Flow& flow, const Web& web) {
  const auto loops_of = [&](int reference) { return scop.statements[scop.references[reference].statement].loops; };
  std::vector<int> loops = loops_of(web[0]);
  for (const int reference : web) {
    const std::vector<int> own = loops_of(reference);
    loops.erase(std::ranges::mismatch(loops, own).in1, loops.end());
  }
  for (const Dependence& value : flow.values) {
    if (std::ranges::count(web, value.sink) == 0) continue;
    for (int depth = 0; depth < std::ssize(loops); ++depth) {
      const isl::map same = isl::manage(isl_map_equate(value.pairs.copy(), isl_dim_in, depth, isl_dim_out, depth));
      if (!value.pairs.is_subset(same)) loops.resize(depth);
    }
  }
  return loops;
}

void split_off(Scop& scop, int array, const Web& web, const std::vector<int>& loops) {
  Array own = scop.arrays[array];
  const auto old_depth = std::ssize(own.private_loops);
  own.buffer = own.buffer.twin();
  own.id = scop.parameters.fresh_name(own.name());
  own.origin = made_for(own.origin, "compute-dependences");
  own.private_loops = loops;
  own.is_local = true;
  own.is_live_in = false;
  scop.set_elements(own, own.elements.ctx());
  scop.arrays.push_back(std::move(own));
  const std::vector<Var> copies = scop.iterators_of({.loops = loops});
  for (const int index : web) {
    Reference& reference = scop.references[index];
    reference.array = static_cast<int>(scop.arrays.size()) - 1;
    reference.subscripts.insert(reference.subscripts.begin() + old_depth, copies.begin() + old_depth, copies.end());
    scop.set_access(reference, reference.access.domain());
  }
}

}  // namespace

bool privatise(Scop& scop, const Flow& flow, PassContext& context) {
  const auto count = static_cast<int>(scop.arrays.size());
  for (int array = 0; array < count; ++array) {
    if (scop.arrays[array].is_live_out) continue;
    for (const Web& web : webs_of(scop, flow, array)) {
      const auto reads_from_before = [&](int reference) { return !flow.may_be_live_in[reference].is_empty(); };
      if (scop.arrays[array].is_live_in && std::ranges::any_of(web, reads_from_before)) continue;
      const std::vector<int> loops = loops_that_hold(scop, flow, web);
      if (loops.size() <= scop.arrays[array].private_loops.size()) continue;
      split_off(scop, array, web, loops);
      std::vector<std::string> names;
      names.reserve(loops.size());
      for (const int loop : loops) names.push_back(scop.loops[loop].name);
      context.note(
          {scop.references[web[0]].origin},
          fmt::format("{} can be private here: each iteration of {} writes it before reading it, so each gets a "
                      "copy, and reusing the name orders nothing",
                      scop.arrays[array].name(), list_of(names)));
    }
  }
  return std::ssize(scop.arrays) > count;
}

}  // namespace stepwell::poly
