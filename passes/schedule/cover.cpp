#include "passes/schedule/cover.h"

#include "core/analysis/simplify.h"
#include "passes/schedule/bound_form.h"
#include "passes/wording.h"

namespace stepwell {

const Interval& bounded(const Access& access, size_t dimension) {
  const std::string& name = access.element->buffer.name();
  if (dimension >= access.box.size()) {
    throw refusal(access.origin->source, "{} has bounds to infer, so it needs coordinates and not an offset", name);
  }
  if (access.box[dimension].bounded()) return access.box[dimension];
  throw Unbounded(
      refusal(access.origin->source, "there is no bound on the coordinate at which this {} {}",
              access.is_write ? "writes" : "reads", name)
          .note(fmt::format("{} could be anything that 32 bits hold", brief(access.element->args[dimension])))
          .help(fmt::format("limit it, as in {}(clamp(i, 0, n - 1))", name)));
}

Range cover(const std::vector<Access>& accesses, size_t dimension, bool with_writes, const Prover& prover) {
  std::optional<Interval> all;
  for (const Access& access : accesses) {
    if (access.is_write && !with_writes) continue;
    all = all ? hull(*all, bounded(access, dimension), prover) : bounded(access, dimension);
  }
  const auto tidy = [&](const Expr& bound) { return flatten_bound(simplify_bound(bound, prover), prover); };
  return all ? Range{tidy(all->low), tidy(all->high + 1)} : Range{0, 0};
}

}  // namespace stepwell
