#pragma once

// How an update combines new terms with what its function holds, which decides whether its order may change.

#include <optional>
#include <vector>

#include "core/ir/pipeline.h"

namespace stepwell::pipe_frontend {

/// An update that is associative: it may be run on pieces of its domain, and then on their results.
struct Combiner {
  /// As argmin does: keeps the best of one component, and with it the others that came at the same point.
  struct Search {
    size_t key = 0;
    /// Op::Min or Op::Max.
    Op op = Op::Min;
    bool last_tie_wins = false;

    bool operator==(const Search&) const = default;
  };

  /// One for each component. In a search only the operands count.
  std::vector<Accumulation> steps;
  std::optional<Search> search;
  /// Whether floats could come out differently in another order: by rounding, or where a comparison meets a NaN.
  bool is_inexact = false;
};

/// Nothing if the update has none of these forms, or calls its function anywhere else.
std::optional<Combiner> find_combiner(const Definition& update, const Function& function);

/// The value that `op` leaves any other unchanged by.
Expr neutral_element(Op op, Type type);

}  // namespace stepwell::pipe_frontend
