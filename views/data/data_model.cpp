#include "views/data/data_model.h"

#include <QFileInfo>
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/exec/check/reassociation.h"
#include "core/exec/simulator.h"
#include "core/ir/traverse.h"
#include "views/extents/buffer_shapes.h"
#include "views/session/qt_text.h"

namespace stepwell {
namespace {

using Role = DataItem::Role;

/// `owner` keeps the array alive, so that it need not be copied.
DataItem item_of(Role role, const std::string& name, const std::shared_ptr<const void>& owner, const Array& array,
                 std::string source) {
  return {.role = role,
          .name = name,
          .type = array.type,
          .extents = array.extents,
          .array = {owner, &array},
          .source = std::move(source),
          .range = find_range(array)};
}

Extents declared_extents(const Argument& argument, const Bindings& params) {
  Extents extents;
  for (const Expr& extent : argument.extents) extents.push_back(evaluate_integer(extent, params).value_or(0));
  return extents;
}

std::string file_of(const Argument& argument, const InputRequest& request) {
  const auto chosen = request.files.find(argument.buffer.name());
  return chosen == request.files.end() ? argument.file : chosen->second;
}

/// The device's buffers that only repeat an input or an output.
std::set<std::string> copies_of_arguments(const Program& program) {
  std::set<std::string> names;
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    const auto* copy = stmt.as<Copy>();
    if (copy && program.find_argument(copy->from)) names.insert(copy->to.name());
    if (copy && program.find_argument(copy->to)) names.insert(copy->from.name());
  });
  return names;
}

/// Gives a flat intermediate its dimensions back, if one buffer of the source has its name, type and size.
void restore_shape(DataItem& item, const std::unordered_map<Buffer, ElementBox>& shapes) {
  const ElementBox* found = nullptr;
  for (const auto& [buffer, shape] : shapes) {
    double size = 1;
    for (const ElementSpan& span : shape) size *= static_cast<double>(span.end - span.begin);
    if (buffer.name() != item.name || buffer.type() != item.type || size != item.array->size()) continue;
    if (found) return;
    found = &shape;
  }
  if (!found) return;
  item.extents.clear();
  item.begins.clear();
  for (const ElementSpan& span : *found) {
    item.extents.push_back(span.end - span.begin);
    item.begins.push_back(span.begin);
  }
}

ArrayDifference find_difference(const Array& got, std::shared_ptr<const Array> right,
                                const std::optional<Tolerance>& tolerance) {
  ArrayDifference difference{std::move(right), std::vector<uint8_t>(got.size())};
  difference.tolerant = tolerance && got.type.is_float();
  if (got.bytes == difference.right->bytes) return difference;
  const double typical = typical_magnitude(*difference.right);
  for (int64_t offset = 0; offset < got.size(); ++offset) {
    if (agrees(got.at(offset), difference.right->at(offset), tolerance.value_or(simulated_tolerance), typical)) {
      continue;
    }
    difference.wrong[offset] = 1;
    if (difference.count++ == 0) difference.first = offset;
  }
  return difference;
}

/// Nothing if the output must be exact.
std::optional<Tolerance> tolerance_of(const std::string& output, const std::map<std::string, Tolerance>& reassociated,
                                      Target ran_on) {
  const auto loose = reassociated.find(output);
  if (loose == reassociated.end()) return ran_on == Target::Sim ? std::nullopt : std::optional(native_tolerance);
  return loosest(loose->second, ran_on == Target::Sim ? simulated_tolerance : native_tolerance);
}

}  // namespace

ValueRange find_range(const Array& array) {
  return with_native_type(array.type, [&]<class T>(T) {
    using Number = std::conditional_t<std::is_same_v<T, Half>, float, T>;
    Number low = std::numeric_limits<Number>::max();
    Number high = std::numeric_limits<Number>::lowest();
    int64_t not_finite = 0;
    for (const Number value : array.elements<T>()) {
      if constexpr (is_real<T>) {
        if (!std::isfinite(value)) {
          ++not_finite;
          continue;
        }
      }
      low = std::min(low, value);
      high = std::max(high, value);
    }
    if (not_finite == array.size()) return ValueRange{0, 0, not_finite};
    return ValueRange{static_cast<double>(low), static_cast<double>(high), not_finite};
  });
}

std::string DataItem::label() const {
  constexpr const char* roles[] = {"input", "output", "intermediate", "reference"};
  return fmt::format("{} ({})", name, roles[static_cast<int>(role)]);
}

std::vector<DataItem> input_items(const Program& program, const std::shared_ptr<const Inputs>& inputs,
                                  const InputRequest& request) {
  std::vector<DataItem> items;
  for (const Argument& argument : program.arguments) {
    const auto given = inputs->arrays.find(argument.buffer.name());
    if (given == inputs->arrays.end()) continue;
    const std::string file = QFileInfo(to_qt(file_of(argument, request))).fileName().toStdString();
    items.push_back(item_of(Role::Input, given->first, inputs, given->second,
                            inputs->random.contains(given->first) ? "seeded random data" : file));
  }
  return items;
}

std::vector<DataItem> awaited_items(const Program& program) {
  std::vector<DataItem> items;
  for (const Argument& argument : program.arguments) {
    if (argument.direction == Direction::Input) continue;
    items.push_back({Role::Output, argument.buffer.name(), argument.buffer.type(),
                     declared_extents(argument, param_bindings(program))});
  }
  return items;
}

std::vector<DataItem> result_items(const std::shared_ptr<const RunRecord>& run) {
  const std::string source = fmt::format("run {}, on {}", run->number, run->execution.device);
  std::vector<DataItem> items;
  for (const NamedArray& output : run->execution.result.outputs) {
    items.push_back(item_of(Role::Output, output.name, run, output.array, source));
  }
  const std::unordered_map<Buffer, ElementBox> shapes = buffer_shapes(*run->trace);
  const std::set<std::string> repeats = copies_of_arguments(run->trace->snapshots.back().program);
  for (const NamedArray& buffer : run->execution.result.intermediates) {
    if (repeats.contains(buffer.name)) continue;
    DataItem& item = items.emplace_back(item_of(Role::Intermediate, buffer.name, run, buffer.array, source));
    item.begins = buffer.begins;
    if (item.extents.size() == 1) restore_shape(item, shapes);
  }
  return items;
}

std::vector<DataItem> compare_with_reference(const RunRecord& run, std::vector<DataItem> results,
                                             const RunOptions& options) {
  const auto runnable = std::ranges::find_if(run.trace->snapshots, [](const Snapshot& snapshot) {
    return snapshot.program.pipeline || !has_pending_bounds(snapshot.program);
  });
  if (runnable == run.trace->snapshots.end()) throw internal_error("a run's trace has no snapshot that can run");
  const auto reference = std::make_shared<const RunResult>(simulate(runnable->program, *run.inputs, options));
  reference->throw_if_faulty();
  const std::map<std::string, Tolerance> reassociated =
      exec::reassociated_outputs(runnable->program, param_bindings(runnable->program, *run.inputs));
  for (const NamedArray& right : reference->outputs) {
    const auto got = std::ranges::find_if(
        results, [&](const DataItem& item) { return item.role == Role::Output && item.name == right.name; });
    if (got == results.end() || got->type != right.array.type || got->extents != right.array.extents) {
      throw internal_error("the run and the reference disagree on the type or shape of '{}'", right.name);
    }
    got->difference = std::make_shared<const ArrayDifference>(find_difference(
        *got->array, {reference, &right.array}, tolerance_of(right.name, reassociated, run.execution.ran_on)));
    results.push_back(item_of(Role::Reference, right.name, reference, right.array, "by the source's definition"));
  }
  return results;
}

std::string inputs_signature(const Program& program, const InputRequest& request) {
  std::string signature = request.source_path;
  for (const Argument& argument : program.arguments) {
    if (argument.direction == Direction::Output) continue;
    signature += fmt::format("\n{} {} {}", argument.buffer.name(),
                             describe(argument.buffer.type(), declared_extents(argument, param_bindings(program))),
                             file_of(argument, request));
  }
  return signature;
}

double argument_elements(const Program& program) {
  double total = 0;
  for (const Argument& argument : program.arguments) {
    double size = 1;
    for (const int64_t extent : declared_extents(argument, param_bindings(program))) size *= std::fabs(extent);
    total += size;
  }
  return total;
}

}  // namespace stepwell
