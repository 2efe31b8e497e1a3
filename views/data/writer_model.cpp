#include "views/data/writer_model.h"

#include "core/exec/simulator.h"

namespace stepwell {

Writer find_writer(const RunRecord& run, const DataItem& item, int64_t offset, RunOptions options) {
  std::vector<int64_t> coordinates;
  for (int64_t rest = offset; coordinates.size() < item.extents.size(); rest /= item.extents[coordinates.size() - 1]) {
    coordinates.push_back(item.begin(coordinates.size()) + rest % item.extents[coordinates.size()]);
  }
  const std::string element = subscripted(item.name, coordinates);
  if (item.role == DataItem::Role::Input) return {element + " is an input"};
  const Program& program = run.trace->after(run.execution.snapshot).program;
  if (item.role == DataItem::Role::Reference || program.pipeline)
    return {element + " comes straight from its definition"};

  options.architecture = run.trace->architecture;
  options.checks = false;
  options.keep_intermediates = item.role == DataItem::Role::Intermediate;
  options.watched_element = offset;
  const RunResult result = simulate(program, *run.inputs, options);
  const std::vector<NamedArray>& arrays = options.keep_intermediates ? result.intermediates : result.outputs;
  const auto array = std::ranges::find(arrays, item.name, &NamedArray::name);
  if (array == arrays.end() || !array->writer) return {"Nothing wrote " + element};
  const Actor& actor = *array->writer;
  return {fmt::format("{} was written by {}{}{}", element, to_string(actor), on_line(actor.statement),
                      run.execution.ran_on == Target::Sim ? "" : ", in the simulator"),
          actor};
}

}  // namespace stepwell
