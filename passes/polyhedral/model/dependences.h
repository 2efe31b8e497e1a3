#pragma once

#include "passes/polyhedral/model/tree.h"

namespace stepwell::poly {

/// Between two references to one array.
struct Dependence {
  DependenceKind kind = DependenceKind::Flow;
  int source = 0;
  int sink = 0;
  /// From instances of the source's statement to later ones of the sink's.
  isl::map pairs;
};

struct Flow {
  /// From each write to the reads that may see its value, within one instance too.
  std::vector<Dependence> values;
  /// For each reference: the instances at which it may read a value from before the region, and those at which it must.
  std::vector<isl::set> may_be_live_in;
  std::vector<isl::set> must_be_live_in;
};

struct Dependences {
  Flow flow;
  /// What a schedule must respect.
  std::vector<Dependence> all;
  Late<isl::union_map> order;
};

Flow find_flow(const Scop& scop);
/// From each read or write to the next writes of its element.
std::vector<Dependence> find_false_dependences(const Scop& scop);

/// "total[3] is written at i=3 and read at i=4", for the first of these pairs at the present sizes.
std::string witness(const Scop& scop, const Dependence& dependence, const isl::map& pairs);
/// The same for the first dependence, flow before the others, that has some of these pairs; empty if none has.
std::string witness(const Scop& scop, const Dependences& dependences, const isl::union_map& pairs);

/// "i=3, j=0".
std::string instance_text(const Scop& scop, const Statement& statement, std::span<const int64_t> coordinates);
/// "a[3][4]".
std::string element_text(const Array& array, std::span<const int64_t> coordinates);
/// The first point at the present sizes, or else at any.
std::vector<int64_t> first_point(const Scop& scop, const isl::set& set);

}  // namespace stepwell::poly
