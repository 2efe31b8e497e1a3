#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/diff_text.h"
#include "app/cli/figures_text.h"
#include "app/cli/json.h"
#include "app/cli/lowering.h"
#include "core/exec/compare.h"
#include "core/support/text.h"

namespace stepwell::cli {
namespace {

struct Variant {
  std::string label;
  Trace trace;
  Inputs inputs;
  std::vector<NamedArray> outputs;
  Profile profile;
  bool is_sound = true;
};

Options with_side(Options options, int index) {
  SideOptions side = options.sides[index];
  if (index == 1 && !options.second_file.empty()) options.file = options.second_file;
  if (index == 1 && !options.second_file.empty()) options.source.reset();
  side.values.merge(options.values);
  side.pass_options.merge(options.pass_options);
  options.values = std::move(side.values);
  options.pass_options = std::move(side.pass_options);
  options.skip.merge(side.skip);
  return options;
}

std::string label_of(const std::string& file, const SideOptions& side) {
  std::vector<std::string> parts = {file};
  for (const auto* settings : {&side.values, &side.pass_options}) {
    for (const auto& [name, value] : *settings) parts.push_back(fmt::format("{} = {}", name, value));
  }
  for (const std::string& pass : side.skip) parts.push_back("without " + pass);
  return join(parts, ", ");
}

Variant run_side(const Options& both, int index, Console& console) {
  const Options options = with_side(both, index);
  Variant variant{label_of(options.file, both.sides[index]), lower(options, console)};
  const Trace& trace = variant.trace;
  const Snapshot& snapshot = choose_snapshot(trace, "", console);
  const Inputs& inputs = variant.inputs = read_inputs(snapshot.program, options, console);
  const ExecuteOptions executing = execute_options(trace, options, console);
  Execution execution = settle_target(trace, snapshot.program, executing) == Target::Sim
                            ? simulate_for_counts(trace, inputs, executing.run)
                            : execute(trace, snapshot, inputs, executing);
  variant.profile = profile_run(trace, inputs, execution, executing.run);
  for (const auto* notes : {&execution.notes, &variant.profile.notes}) {
    for (const std::string& note : *notes) console.note(note);
  }
  for (const Finding& finding : execution.result.findings) console.diagnose(finding.diagnostic());
  variant.is_sound = first_fault(execution.result.findings) == nullptr;
  variant.outputs = std::move(execution.result.outputs);
  return variant;
}

/// "same", "different" or "not compared".
std::string compare_results(const Variant& first, const Variant& second, Console& console) {
  if (first.outputs.empty() || second.outputs.empty()) return "not compared";
  const auto has_rival = [&](const auto& input) {
    const auto other = second.inputs.arrays.find(input.first);
    return other != second.inputs.arrays.end() && other->second == input.second;
  };
  // Random data depends on the array's name.
  if (!std::ranges::all_of(first.inputs.arrays, has_rival)) {
    console.note("the two sides have other inputs, so their outputs are not compared");
    return "not compared";
  }
  const auto by_name = [](const Variant& variant) {
    std::map<std::string, const Array*> arrays;
    for (const NamedArray& output : variant.outputs) arrays[output.name] = &output.array;
    return arrays;
  };
  // A lone output may have been renamed.
  const auto agree = [&](const auto& a, const auto& b) {
    return (a.first == b.first || first.outputs.size() == 1) && a.second->type == b.second->type &&
           a.second->extents == b.second->extents && !compare_arrays(a.first, *a.second, *b.second, native_tolerance);
  };
  return std::ranges::equal(by_name(first), by_name(second), agree) ? "same" : "different";
}

}  // namespace

int compare_variants(const Options& options, Console& console) {
  const auto is_plain = [](const SideOptions& side) {
    return side.values.empty() && side.pass_options.empty() && side.skip.empty();
  };
  if (options.second_file.empty() && std::ranges::all_of(options.sides, is_plain))
    throw refusal({}, "compare needs a second file, or options for one side")
        .help("add a FILE, or --set-b, --option-b or --skip-b");
  parse_target(options.target);
  const Variant first = run_side(options, 0, console);
  const Variant second = run_side(options, 1, console);
  const Listing& before = first.trace.result().listing();
  const Listing& after = second.trace.result().listing();
  const Diff difference = diff(before, after);
  const std::string outputs = compare_results(first, second, console);
  if (options.json) {
    console.print(compare_json({first.profile, second.profile}, {first.label, second.label}, difference, outputs));
  } else {
    std::string text;
    for (const auto& [letter, variant] : {std::pair('A', &first), {'B', &second}})
      text += console.styled(style::heading,
                             fmt::format("{}: {}, on {}", letter, variant->label, variant->profile.device)) +
              "\n" + method_text(variant->profile);
    text += "\n" + console.styled(style::heading, "The lowered IR, from A to B") + "\n";
    text += difference.empty() ? "  is the same\n" : diff_text(before, after, difference, options.context, console);
    text += "\n" + comparison_text(first.profile, second.profile, console);
    console.print(text + fmt::format("\nThe outputs are {}{}. {}\n", outputs == "same" ? "the " : "", outputs,
                                     verdict_on(first.profile, second.profile)));
  }
  return first.is_sound && second.is_sound ? 0 : static_cast<int>(ErrorKind::Fault);
}

}  // namespace stepwell::cli
