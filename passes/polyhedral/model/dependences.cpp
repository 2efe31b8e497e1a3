#include "passes/polyhedral/model/dependences.h"

#include "core/support/text.h"
#include "passes/wording.h"

namespace stepwell::poly {
namespace {

/// The references to one array. Each is a statement of its own here, so that those of one instance have an order too.
class Accesses {
 public:
  Accesses(const Scop& scop, int array) : scop_(scop) {
    std::vector<Placed> items;
    reads = writes = certain_writes = isl::union_map::empty(scop.statements[0].domain.ctx());
    for (const int index : scop.references_to(array)) {
      const Reference& reference = scop.references[index];
      if (reference.access.is_empty()) continue;
      const isl::map access = reference.access.set_domain_tuple(fmt::format("R{}", index));
      items.push_back({reference.statement, access.domain()});
      isl::union_map& kind = reference.is_write ? writes : reads;
      kind = kind.unite(access);
      if (reference.is_certain) certain_writes = certain_writes.unite(access);
    }
    if (writes.is_empty()) return;
    const Tree order = written_order(scop, items);
    schedule_ = to_isl(order, order.instances);
  }

  /// For each sink, the sources that touch its element after the last certain write before it, and that write.
  [[nodiscard]] isl::union_flow find(const isl::union_map& sources, const isl::union_map& sinks) const {
    return isl::union_access_info(sinks)
        .set_must_source(certain_writes)
        .set_may_source(sources)
        .set_schedule(schedule_)
        .compute_flow();
  }

  void append(const isl::union_flow& flow, std::vector<Dependence>& out) const {
    std::map<std::pair<int, int>, isl::map> sorted;
    flow.may_dependence().foreach_map([&](const isl::map& pairs) {
      sorted[{Scop::index_of(pairs.domain_tuple_id().name()), Scop::index_of(pairs.range_tuple_id().name())}] = pairs;
    });
    for (const auto& [ends, pairs] : sorted) {
      const Reference& source = scop_.references[ends.first];
      const Reference& sink = scop_.references[ends.second];
      const DependenceKind kind = !sink.is_write    ? DependenceKind::Flow
                                  : source.is_write ? DependenceKind::Output
                                                    : DependenceKind::Anti;
      out.push_back({kind, ends.first, ends.second,
                     coalesced(pairs.set_domain_tuple(scop_.statements[source.statement].name)
                                   .set_range_tuple(scop_.statements[sink.statement].name))});
    }
  }

  isl::union_map reads;
  isl::union_map writes;
  isl::union_map certain_writes;

 private:
  const Scop& scop_;
  isl::schedule schedule_;
};

void note_live_in(const Scop& scop, const isl::union_map& reads, std::vector<isl::set>& out) {
  reads.domain().foreach_set([&](const isl::set& instances) {
    const int index = Scop::index_of(name_of(instances));
    const std::string& name = scop.statements[scop.references[index].statement].name;
    out[index] = isl::manage(isl_set_set_tuple_name(instances.copy(), name.c_str()));
  });
}

}  // namespace

Flow find_flow(const Scop& scop) {
  Flow flow;
  for (const Reference& reference : scop.references) {
    flow.may_be_live_in.push_back(isl::set::empty(scop.statements[reference.statement].domain.space()));
  }
  flow.must_be_live_in = flow.may_be_live_in;
  for (int array = 0; array < std::ssize(scop.arrays); ++array) {
    const Accesses accesses(scop, array);
    isl::union_map may = accesses.reads;
    isl::union_map must = accesses.reads;
    if (!accesses.writes.is_empty() && !accesses.reads.is_empty()) {
      const isl::union_flow found = accesses.find(accesses.writes, accesses.reads);
      accesses.append(found, flow.values);
      may = found.may_no_source();
      must = found.must_no_source();
    }
    note_live_in(scop, may, flow.may_be_live_in);
    note_live_in(scop, must, flow.must_be_live_in);
  }
  return flow;
}

std::vector<Dependence> find_false_dependences(const Scop& scop) {
  std::vector<Dependence> found;
  for (int array = 0; array < std::ssize(scop.arrays); ++array) {
    const Accesses accesses(scop, array);
    if (!accesses.writes.is_empty())
      accesses.append(accesses.find(accesses.reads.unite(accesses.writes), accesses.writes), found);
  }
  return found;
}

std::vector<int64_t> first_point(const Scop& scop, const isl::set& set) {
  isl::set points = set.intersect_params(scop.present_sizes(set.ctx()));
  if (points.is_empty()) points = set;
  points = points.intersect_params(isl::set(points.params().sample_point()));
  return coordinates_of((truth(isl_set_is_bounded(points.get())) ? points.lexmin() : points).sample_point());
}

std::string instance_text(const Scop& scop, const Statement& statement, std::span<const int64_t> coordinates) {
  Bindings values = scop.values;
  std::vector<std::string> parts;
  for (size_t i = 0; i < statement.loops.size(); ++i) {
    const Loop& loop = scop.loops[statement.loops[i]];
    values[loop.iterator] = Scalar::from_integer(types::i32, coordinates[i]);
    const std::optional<int64_t> shown = evaluate_integer(loop.shown, values);
    parts.push_back(fmt::format("{}={}", shown ? loop.name : loop.iterator.name(), shown.value_or(coordinates[i])));
  }
  return join(parts, ", ");
}

std::string element_text(const Array& array, std::span<const int64_t> coordinates) {
  coordinates = coordinates.subspan(array.private_loops.size());
  std::vector<std::string> parts;
  for (size_t i = 0; i < coordinates.size(); ++i) {
    const bool has_stride = i + 1 < array.strides.size();
    const std::string stride = !has_stride ? "" : brief(array.strides[i]);
    parts.push_back(std::to_string(coordinates[i]) + (!has_stride                             ? ""
                                                      : stride.find(' ') == std::string::npos ? "*" + stride
                                                                                              : "*(" + stride + ")"));
  }
  return parts.empty() ? array.name() : array.name() + "[" + join(parts, array.strides.empty() ? "][" : " + ") + "]";
}

std::string witness(const Scop& scop, const Dependence& dependence, const isl::map& pairs) {
  const Reference& source = scop.references[dependence.source];
  const Reference& sink = scop.references[dependence.sink];
  const Statement& earlier = scop.statements[source.statement];
  const Statement& later = scop.statements[sink.statement];
  const bool is_exact = source.is_exact() && sink.is_exact();
  // The two instances, then the element.
  const isl::set cases =
      is_exact ? isl::manage(isl_map_domain_map(pairs.copy())).apply_range(source.access).wrap() : pairs.wrap();
  const std::vector<int64_t> point = first_point(scop, cases.flatten());
  const std::span<const int64_t> rest = std::span(point).subspan(earlier.loops.size());
  const auto place = [&](const Reference& reference, const Statement& statement, std::span<const int64_t> coordinates) {
    std::string text = statement.loops.empty() ? "" : " at " + instance_text(scop, statement, coordinates);
    if (source.origin->source.line != sink.origin->source.line || text.empty())
      text += fmt::format(" on line {}", reference.origin->source.line);
    return text;
  };
  const Array& array = scop.arrays[source.array];
  return fmt::format(
      "{} {} {}{} and {}{}{}",
      is_exact ? element_text(array, rest.subspan(later.loops.size())) : "one element of " + array.name(),
      is_exact && !source.is_conditional && !sink.is_conditional ? "is" : "may be",
      source.is_write ? "written" : "read", place(source, earlier, point),
      !sink.is_write    ? "read"
      : source.is_write ? "written again"
                        : "overwritten",
      place(sink, later, rest),
      is_exact ? "" : fmt::format(", for there is no telling which {} is", (source.is_exact() ? sink : source).text));
}

std::string witness(const Scop& scop, const Dependences& dependences, const isl::union_map& pairs) {
  for (const Dependence& dependence : dependences.all) {
    const isl::map shared = pairs.extract_map(dependence.pairs.space()).intersect(dependence.pairs);
    if (!shared.is_empty()) return witness(scop, dependence, shared);
  }
  return "";
}

}  // namespace stepwell::poly
