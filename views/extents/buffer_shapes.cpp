#include "views/extents/buffer_shapes.h"

#include <algorithm>

#include "core/ir/evaluate.h"
#include "core/support/function_ref.h"

namespace stepwell {
namespace {

void for_each_outermost(const Block& block, FunctionRef<void(const Stmt&)> action) {
  for (const Stmt& stmt : block) {
    action(stmt);
    if (const auto* produce = stmt.as<Produce>()) for_each_outermost(produce->body, action);
  }
}

}  // namespace

std::unordered_map<Buffer, ElementBox> buffer_shapes(const Trace& trace) {
  // Buffers keep their identity, so the snapshot before flatten-storage speaks for the later ones.
  const auto flattened = std::ranges::find(trace.snapshots, "flatten-storage", &Snapshot::name);
  const Program& program = flattened == trace.snapshots.end() ? trace.snapshots.front().program : flattened[-1].program;
  Bindings values = param_bindings(program);
  std::unordered_map<Buffer, ElementBox> shapes;
  const auto add = [&](const Buffer& buffer, const std::vector<Range>& ranges) {
    ElementBox shape;
    for (const Range& range : ranges) {
      const std::optional<int64_t> begin = evaluate_integer(range.begin, values);
      const std::optional<int64_t> end = evaluate_integer(range.end, values);
      if (!begin || !end || *end <= *begin) return;
      shape.push_back({*begin, *end});
    }
    shapes.emplace(buffer, std::move(shape));
  };
  for (const Argument& argument : program.arguments) {
    std::vector<Range> ranges;
    ranges.reserve(argument.extents.size());
    for (const Expr& extent : argument.extents) ranges.push_back({0, extent});
    add(argument.buffer, ranges);
  }
  for_each_outermost(program.body, [&](const Stmt& stmt) {
    const auto* allocation = stmt.as<Allocate>();
    if (allocation != nullptr && allocation->layout.empty()) add(allocation->buffer, allocation->shape);
    if (const auto* let = stmt.as<Let>()) {
      if (const std::optional<Scalar> value = evaluate(let->value, values)) values.emplace(let->var, *value);
    }
  });
  return shapes;
}

}  // namespace stepwell
