#pragma once

// Each command returns its exit code, or throws an Error whose kind is the exit code.

#include "app/cli/console.h"
#include "app/cli/options.h"
#include "core/exec/check.h"

namespace stepwell::cli {

constexpr std::string_view budget_flags = "the budgets of a run are set by --max-seconds and --max-memory";

int list_passes(const Options& options, Console& console);
int show_snapshot(const Options& options, Console& console);
int show_diff(const Options& options, Console& console);
int show_report(const Options& options, Console& console);
int run_program(const Options& given, Console& console);
int check_program(const Options& options, Console& console);
int emit_code(const Options& options, Console& console);
int compare_variants(const Options& options, Console& console);
int tune_program(const Options& options, Console& console);
int grade_solutions(const Options& options, Console& console);
int export_trace(const Options& options, Console& console);
int list_devices(const Options& options, Console& console);

int print_check(const CheckResult& result, const Options& options, Console& console);

/// Replaces this process by `stepwell-ide`.
[[noreturn]] void open_window(const Options& options);

}  // namespace stepwell::cli
