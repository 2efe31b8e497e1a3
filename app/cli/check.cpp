#include "app/cli/commands.h"
#include "app/cli/json.h"
#include "app/cli/lowering.h"
#include "core/support/table.h"

namespace stepwell::cli {
namespace {

/// A budget that runs out while the inputs are made is a verdict like any other.
CheckResult check_within_budget(const Trace& trace, const Options& options, Console& console) {
  try {
    const Inputs inputs = read_inputs(trace.snapshots.front().program, options, console);
    return check(trace, inputs, run_options(trace, options, console));
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Budget) throw;
    return {.verdict = Verdict::Unknown, .reason = error.diagnostic.message};
  }
}

std::string snapshots_text(const CheckResult& result) {
  Table table("<<<");
  for (const SnapshotCheck& snapshot : result.snapshots) {
    table.add_row({snapshot.name, std::string(to_string(snapshot.verdict)),
                   snapshot.reused && snapshot.reason.empty() ? "the same program as before" : snapshot.reason});
  }
  Table trials("<<<");
  for (const SizeTrial& trial : result.trials) {
    trials.add_row({describe_sizes(trial.sizes), std::string(to_string(trial.verdict)), trial.reason});
  }
  return table.text("  ") +
         (result.trials.empty() ? "" : "\nOther sizes, which --set would pin:\n" + trials.text("  "));
}

std::string verdict_text(const CheckResult& result, const Console& console) {
  switch (result.verdict) {
    case Verdict::Ok:
      return console.styled(style::good, "ok") +
             ": in the simulator, every snapshot that can run gives the same results\n" +
             (result.excused_bad_access() ? console.styled(style::bad, "but") +
                                                " the source makes a bad access with sizes or data that check made up: "
                                                "see the notes. With --set or --input it is a fault\n"
                                          : "");
    case Verdict::Fault: return console.styled(style::bad, "fault") + ": first seen at " + result.first_bad_pass + "\n";
    default:
      return "unknown: " + result.reason + "\n" +
             (result.reason.find("budget") == std::string::npos ? "" : fmt::format("  note: {}\n", budget_flags));
  }
}

}  // namespace

int print_check(const CheckResult& result, const Options& options, Console& console) {
  if (!options.json) console.print(snapshots_text(result));
  for (const Finding& finding : result.findings) console.diagnose(finding.diagnostic());
  console.print(options.json ? check_json(result) : verdict_text(result, console));
  if (result.verdict == Verdict::Ok) return 0;
  return static_cast<int>(result.verdict == Verdict::Fault ? ErrorKind::Fault : ErrorKind::Budget);
}

int check_program(const Options& options, Console& console) {
  const Trace trace = lower(options, console);
  // After a bug in a pass the check goes on, for it may find an earlier pass to blame.
  if (trace.failure && trace.failure->kind != ErrorKind::Internal) throw Error(*trace.failure);
  print_warnings(trace.snapshots, console);
  const CheckResult result = check_within_budget(trace, options, console);
  if (trace.failure && result.verdict != Verdict::Fault) throw Error(*trace.failure);

  return print_check(result, options, console);
}

}  // namespace stepwell::cli
