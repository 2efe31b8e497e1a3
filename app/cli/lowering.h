#pragma once

// The steps that every command on a file shares.

#include "app/cli/console.h"
#include "core/exec/input_files.h"
#include "core/run/execute.h"
#include "core/trace/driver.h"
#include "core/trace/trace.h"

namespace stepwell::cli {

/// Reads and lowers the file, with the parameter values that its data files imply. Throws if there is not even a
/// `source` snapshot; a later failure is left in the trace.
Trace lower(const Options& options, Console& console);
/// Also gives what it was lowered with.
Trace lower(const Options& options, Console& console, CompileOptions& compiling);

CompileOptions compile_options(const Options& options);
InputRequest input_request(const Options& options);
ExecuteOptions execute_options(const Trace& trace, const Options& options, Console& console);

/// The snapshot after `pass`, or the last if that is empty. Prints the warnings of the passes up to it, and says so if
/// a later pass fails.
const Snapshot& choose_snapshot(const Trace& trace, const std::string& pass, Console& console);

void print_warnings(std::span<const Snapshot> snapshots, Console& console);

/// The data for a run of this program, from `--input`, default files or the seed.
Inputs read_inputs(const Program& program, const Options& options, Console& console);

/// The budget, and progress on the console.
RunOptions run_options(const Trace& trace, const Options& options, Console& console);

/// Refuses a path that cannot be written or is the source file's, so that no work is spent and no source is lost.
void check_destination(const std::string& path, const Options& options);

}  // namespace stepwell::cli
