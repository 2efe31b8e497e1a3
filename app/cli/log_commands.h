#pragma once

// The commands, for another compiler's log.

#include "app/cli/console.h"
#include "core/log/dump_changes.h"
#include "core/log/review.h"

namespace stepwell::cli {

ReviewOptions review_options(const Options& options, Console& console);

int list_dumps(const History& history, const Options& options, Console& console);
int show_dump(const History& history, const Options& options, Console& console);
int diff_dump(const History& history, const Options& options, Console& console);
int find_in_log(const History& history, const Options& options, Console& console);
int report_log(const History& history, const Options& options, Console& console);
int check_log(const History& history, const Options& options, Console& console);

/// Does what the options ask if their file is a log. If it is not, or one of its dumps is to be the program, there is
/// no exit code; `options.source` then has the text, where the file could not be read again.
std::optional<int> try_as_log(Options& options, Console& console);

int capture_command(const Options& options, Console& console);

}  // namespace stepwell::cli
