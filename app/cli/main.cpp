#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/json.h"
#include "app/cli/log_commands.h"

namespace stepwell::cli {
namespace {

int dispatch(Options options, Console& console) {
  if (const std::optional<int> status = options.file.empty() ? std::nullopt : try_as_log(options, console))
    return *status;

  switch (options.command) {
    case Command::Passes: return list_passes(options, console);
    case Command::Show: return show_snapshot(options, console);
    case Command::Diff: return show_diff(options, console);
    case Command::Report: return show_report(options, console);
    case Command::Run: return run_program(options, console);
    case Command::Check: return check_program(options, console);
    case Command::Emit: return emit_code(options, console);
    case Command::Compare: return compare_variants(options, console);
    case Command::Tune: return tune_program(options, console);
    case Command::Devices: return list_devices(options, console);
    case Command::Capture: return capture_command(options, console);
    case Command::Grade: return grade_solutions(options, console);
    case Command::Export: return export_trace(options, console);
    case Command::Ide: open_window(options);
    case Command::Find:
    case Command::Help: break;
  }
  console.print(options.message);
  return 0;
}

int fail(Error error, bool json, Console& console) {
  if (error.kind == ErrorKind::Budget) error.diagnostic.notes.emplace_back(budget_flags);
  console.diagnose(error.diagnostic);
  try {
    if (json) console.print(error_json(error, console.source()));
  } catch (const Error& unwritable) {
    if (unwritable.diagnostic.message != error.diagnostic.message) console.diagnose(unwritable.diagnostic);
  }
  return static_cast<int>(error.kind);
}

int run_command_line(const std::vector<std::string>& arguments) {
  // Looked for here, so that arguments which cannot be parsed are answered in JSON too.
  const bool json = std::ranges::find(arguments, "--json") < std::ranges::find(arguments, "--") ||
                    (std::ranges::count(arguments, "--json") > 0 && arguments[0] != "capture");
  Console console;
  try {
    const Options options = parse_options(arguments);
    console = Console(options.colour);
    return dispatch(options, console);
  } catch (const Error& error) {
    return fail(error, json, console);
  } catch (const std::bad_alloc&) {
    return fail(Error(ErrorKind::Budget, {}, "the machine ran out of memory").help("use smaller sizes"), json, console);
  } catch (const std::exception& error) {
    return fail(internal_error("a bug in Stepwell: {}", error.what()), json, console);
  }
}

}  // namespace
}  // namespace stepwell::cli

int main(int argc, char** argv) {
  return stepwell::cli::run_command_line({argv + std::min(argc, 1), argv + argc});
}
