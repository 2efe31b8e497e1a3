#include "passes/schedule/given_sizes.h"

#include <algorithm>

#include "core/analysis/overflow.h"
#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/requirements.h"
#include "passes/schedule/cover.h"
#include "passes/wording.h"

namespace stepwell {

GivenSizes::GivenSizes(const Program& program) : program_(program) {
  for (const Argument& argument : program.arguments) {
    Sized& sized = sized_.emplace_back(Sized{argument.buffer, {}, argument.origin, true});
    for (const Expr& extent : argument.extents) sized.shape.push_back({0, extent});
  }
  const Bindings params = param_bindings(program);
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    const auto is_given = [&](const Range& range) {
      return evaluate(range.begin, params) && evaluate(range.end, params);
    };
    if (allocate == nullptr || std::ranges::none_of(allocate->shape, is_given)) return;
    Sized& sized = sized_.emplace_back(Sized{allocate->buffer, {}, stmt.origin()});
    for (const Range& range : allocate->shape) sized.shape.push_back(is_given(range) ? range : Range());
  });
}

void GivenSizes::watch_in(Footprints& footprints) const {
  for (const Sized& sized : sized_) footprints.watch(sized.buffer);
}

void GivenSizes::require(const Footprints& footprints, const Prover& prover, bool is_idle, PassContext& context,
                         HeldNotes& notes, Block& out) const {
  const Bindings bindings = host_bindings(program_, out);
  for (const Sized& sized : sized_) {
    const std::vector<Access>& accesses = footprints.of(sized.buffer);
    // Accesses that are already flat no longer say which dimension they stray in; the simulator checks those.
    if (accesses.empty() || accesses[0].box.size() != sized.shape.size()) continue;
    bool all_proven = true;
    for (size_t i = 0; i < sized.shape.size(); ++i) {
      if (!sized.shape[i].end) continue;
      for (const Access& access : accesses) {
        const Interval& reach = bounded(access, i);
        if (overflows(reach.low, bindings) || overflows(reach.high + 1, bindings)) {
          throw refusal(access.origin->source, "at these sizes, the coordinate {} of {} does not fit in 32 bits",
                        brief(access.element->args[i]), sized.buffer.name());
        }
        if (!is_idle)
          refuse_if_broken(fits(sized, i, {reach.low, reach.high + 1}), bindings, access.origin->source,
                           remedy(sized, access));
      }
      Require require = fits(sized, i, cover(accesses, i, true, prover));
      require.condition = simplify(require.condition, prover);
      for (Expr& value : require.values) value = simplify(value, prover);
      if (is_constant(require.condition, 1)) continue;
      all_proven = false;
      out.emplace_back(context.derive(sized.origin), std::move(require));
    }
    if (!sized.is_argument || program_.find_argument(sized.buffer)->direction == Direction::Output) continue;
    notes.emplace_back(
        sized.origin,
        sized.buffer.name() + (all_proven ? " holds every element that is read of it, at any size"
                                          : " may be too small for some parameters, so each run checks its size"));
  }
}

Require GivenSizes::fits(const Sized& sized, size_t dimension, const Range& used) {
  const Range& given = sized.shape[dimension];
  const std::string place = sized.shape.size() == 1 ? "" : fmt::format(" in dimension {}", dimension);
  // A range that is empty may start anywhere.
  const Expr starts_inside = binary(Op::Or, less_equal(given.begin, used.begin), less_equal(used.end, used.begin));
  return {both(starts_inside, less_equal(used.end, given.end)),
          fmt::format("{} is needed from {{}} to {{}}{}, but {} from {{}} to {{}}", sized.buffer.name(), place,
                      sized.is_argument ? "has elements only" : "its bound is"),
          {used.begin, used.end - 1, given.begin, given.end - 1}};
}

std::string GivenSizes::remedy(const Sized& sized, const Access& access) const {
  if (!sized.is_argument) return "widen the bound, or remove it";
  if (access.is_write && std::ranges::all_of(access.element->args, [](const Expr& index) { return !!index->var; }))
    return "make it larger; or, if a split has a tail strategy, leave that out so that the tail is guarded";
  if (access.is_write || program_.find_argument(sized.buffer)->direction != Direction::Input) {
    return "make it larger, or clamp the coordinate";
  }
  return fmt::format("make {0} larger or the output smaller, or read it through edge = repeat_edge({0});",
                     sized.buffer.name());
}

}  // namespace stepwell
