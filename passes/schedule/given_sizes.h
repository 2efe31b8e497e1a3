#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/trace/pass.h"
#include "passes/schedule/footprint.h"

namespace stepwell {

/// Remarks that are held back until bounds inference knows that this round is its last.
using HeldNotes = std::vector<std::pair<Origin, std::string>>;

/// The buffers whose size the user gave, in some dimensions at least: the arguments, and functions with a `bound`.
class GivenSizes {
 public:
  explicit GivenSizes(const Program& program);

  void watch_in(Footprints& footprints) const;
  /// Refuses one that is too small at the parameters' current values, unless the program `is_idle` at those, and
  /// appends a Require for each that may be too small at others. `out` has the host's lets so far.
  void require(const Footprints& footprints, const Prover& prover, bool is_idle, PassContext& context, HeldNotes& notes,
               Block& out) const;

 private:
  struct Sized {
    Buffer buffer;
    /// Nulls where no size was given.
    std::vector<Range> shape;
    Origin origin;
    bool is_argument = false;
  };

  static Require fits(const Sized& sized, size_t dimension, const Range& used);
  [[nodiscard]] std::string remedy(const Sized& sized, const Access& access) const;

  const Program& program_;
  std::vector<Sized> sized_;
};

}  // namespace stepwell
