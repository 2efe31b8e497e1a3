#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/figures_text.h"
#include "app/cli/json.h"
#include "app/cli/lowering.h"
#include "core/exec/array_file.h"
#include "core/support/files.h"
#include "core/support/table.h"
#include "core/support/text.h"

namespace stepwell::cli {
namespace {

/// C does not declare which arrays are outputs, so outside `.pipe` one that is only read may be saved too.
const Argument& find_output(const Program& program, const std::string& name, const Options& options) {
  std::vector<std::string> names;
  for (const Argument& argument : program.arguments) {
    if (argument.direction == Direction::Input && extension_of(options.file) == ".pipe") continue;
    if (argument.buffer.name() == name) return argument;
    names.push_back(argument.buffer.name());
  }
  const std::string suggestion = did_you_mean(name, names);
  const std::string choices = names.empty() ? "it has no outputs" : "it writes " + list_of(names);
  throw refusal({}, "the program has no output named '{}'", name).help(suggestion.empty() ? choices : suggestion);
}

void check_outputs(const Program& program, const Inputs& inputs, const Options& options) {
  std::map<std::string, std::string> name_by_path;
  for (const auto& [name, path] : options.outputs) {
    const Argument& output = find_output(program, name, options);
    check_writable(path, output.buffer.type(), argument_extents(output, param_bindings(program, inputs)));
    check_destination(path, options);
    if (const auto [other, fresh] = name_by_path.emplace(path, name); !fresh) {
      throw refusal({}, "{} and {} would both be written to '{}'", other->second, name, path);
    }
  }
}

std::string kernels_text(const Execution& execution) {
  Table table("<>>>>");
  table.add_row({"kernel", "launches", "threads", "bank conflicts", "global sectors"});
  for (const KernelRun& kernel : execution.result.kernels) {
    table.add_row({kernel.name, with_commas(kernel.launches), with_commas(kernel.threads),
                   with_commas(kernel.bank_conflicts.value_or(0)) + (kernel.conflicts_estimated ? " (estimate)" : ""),
                   with_commas(kernel.global_sectors.value_or(0))});
  }
  return table.text("  ");
}

/// A row for each line of the source.
std::string counters_text(const KernelRun& kernel, const SourceFile& source) {
  constexpr size_t longest_text = 28;
  Table table("<>>>>>>>>>");
  table.add_row({"kernel " + kernel.name, "active lanes", "float ops", "integer ops", "shared bytes", "conflicts",
                 "global bytes", "sectors", "ideal", "barriers"});
  const auto add_row = [&](const std::string& label, const Counters& counters) {
    std::vector<std::string> row = {label, fmt::format("{:.0f}%", 100 * counters.active_share())};
    for (const int64_t count :
         {counters.float_operations, counters.integer_operations, counters.shared_bytes, counters.bank_conflicts,
          counters.global_bytes, counters.global_sectors, counters.ideal_sectors, counters.barriers}) {
      row.push_back(count == 0 ? "-" : with_commas(count));
    }
    table.add_row(std::move(row));
  };
  for (const auto& [line, counters] : by_source_line(kernel.statements)) {
    std::string_view text = source.line(line);
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    const size_t cut = text.size() <= longest_text ? text.size() : std::min(text.rfind(' ', longest_text), text.size());
    add_row(fmt::format("{:>3} {}{}", line, text.substr(0, cut), cut < text.size() ? " …" : ""), counters);
  }
  add_row("all", total_of(kernel.statements));
  return table.text("  ");
}

std::string arrays_text(const RunResult& result, const Inputs& inputs, const Options& options, bool written) {
  Table table("<<<");
  for (const auto& [name, array] : inputs.arrays) {
    const auto file = options.inputs.find(name);
    const std::string from = inputs.random.contains(name)   ? fmt::format("random data, seed {}", options.seed)
                             : file != options.inputs.end() ? "from " + file->second
                                                            : "from its default file";
    table.add_row({"input", name + ": " + describe(array.type, array.extents), from});
  }
  for (const NamedArray& output : result.outputs) {
    const auto file = options.outputs.find(output.name);
    const std::string to = !written ? "not saved, because of the fault"
                           : file != options.outputs.end()
                               ? "saved as " + file->second
                               : fmt::format("not saved; use --output {}=FILE", output.name);
    table.add_row({"output", output.name + ": " + describe(output.array.type, output.array.extents), to});
  }
  return table.text("  ");
}

std::string headline(const Execution& execution, const Options& options) {
  std::string text = "Ran on " + execution.device;
  if (!options.pass.empty()) text += ", as it is after " + execution.snapshot;
  if (execution.cpu_milliseconds) text += fmt::format(", in {:.3f} ms", *execution.cpu_milliseconds);
  if (execution.timeline.lanes > 0) text += " on " + execution.timeline.crew();
  if (execution.cpu_milliseconds && options.repeats > 1)
    text += fmt::format(", the median of {} runs", options.repeats);
  return text + (execution.ran_on == Target::Sim ? ": counts are simulated, and there are no GPU times." : ".");
}

}  // namespace

int run_program(const Options& given, Console& console) {
  parse_target(given.target);
  const Trace trace = lower(given, console);
  const Snapshot& snapshot = choose_snapshot(trace, given.pass, console);
  Options options = given;
  options.inputs = by_own_names(snapshot.program, given.inputs);
  options.outputs = by_own_names(snapshot.program, given.outputs);
  const Inputs inputs = read_inputs(snapshot.program, options, console);
  check_outputs(snapshot.program, inputs, options);
  if (!options.timeline_path.empty()) check_destination(options.timeline_path, options);

  const Execution execution = execute(trace, snapshot, inputs, execute_options(trace, options, console));
  std::optional<Profile> profile;
  if (execution.ran_on == Target::Cuda)
    profile = profile_run(trace, inputs, execution, run_options(trace, options, console));
  for (const std::string& note : profile ? profile->notes : std::vector<std::string>()) console.note(note);
  const RunResult& result = execution.result;
  for (const std::string& note : execution.notes) console.note(note);
  if (options.repeats > 1 && execution.ran_on != Target::Cpu)
    console.note("--repeat is for --on cpu, and did nothing here");
  if (options.interleaving > 0 && execution.ran_on != Target::Sim)
    console.note("--interleaving is for --on sim, and did nothing here");
  if (options.flushes_l2 && execution.ran_on != Target::Cuda)
    console.note("--flush-l2 is for a GPU, and did nothing here");
  for (const Finding& finding : result.findings) console.diagnose(finding.diagnostic());
  for (const Remark& remark : execution.advice) console.diagnose({remark.severity, remark.where, remark.message});

  if (execution.differing_runs > 0)
    console.diagnose(
        {Severity::Warning,
         {},
         fmt::format("{} of the runs gave other bits than the first, as a race or an atomic sum of floats may",
                     execution.differing_runs)});
  if (!options.timeline_path.empty()) {
    if (execution.timeline.lanes == 0)
      throw refusal({}, "there is no timeline, because no task ran on the CPU")
          .help("add --on cpu, for a program with parallel or async");
    write_file(options.timeline_path, execution.timeline.as_chrome_trace());
  }

  // After a fault the outputs mean nothing, and must not replace good files.
  const bool sound = first_fault(result.findings) == nullptr;
  const auto written = sound ? options.outputs : decltype(options.outputs)();
  for (const auto& [name, path] : written) {
    const Array* output = result.find_output(name);
    const std::string conversion = write_array_file(path, output != nullptr ? *output : inputs.arrays.at(name));
    if (!conversion.empty()) console.note(conversion);
  }

  if (options.json) {
    console.print(run_json(execution, snapshot, written, profile));
  } else {
    std::string text = console.styled(style::heading, headline(execution, options)) + "\n";
    text += arrays_text(result, inputs, options, sound);
    if (!result.kernels.empty()) text += "\n" + (profile ? profile_text(*profile, console) : kernels_text(execution));
    for (const KernelRun& kernel : result.kernels) {
      if (options.counters && !kernel.statements.empty()) text += "\n" + counters_text(kernel, trace.source);
    }
    if (result.copies > 0) {
      text += fmt::format("\n  {} between host and device, {} bytes in all\n", count_of(result.copies, "transfer"),
                          with_commas(result.copied_bytes));
    }
    console.print(text);
  }
  return sound ? 0 : static_cast<int>(ErrorKind::Fault);
}

}  // namespace stepwell::cli
