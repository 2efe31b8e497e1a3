#pragma once

// What `--json` prints: one object on one line. docs/command-line.md lists the fields.

#include <map>
#include <string>
#include <vector>

#include "app/cli/log_commands.h"
#include "core/device/discovery.h"
#include "core/device/toolkit.h"
#include "core/exec/check.h"
#include "core/log/text_diff.h"
#include "core/run/sweep.h"
#include "core/trace/diff.h"

namespace stepwell::cli {

/// Goes up when a field is removed or changes its meaning, not when one is added.
constexpr int json_format_version = 1;

std::string error_json(const Error& error, const SourceFile& source);
/// `diffs` has one entry for each snapshot.
std::string passes_json(const Trace& trace, const std::vector<Diff>& diffs);
std::string show_json(const std::string& pass, const std::string& text);
/// `passes` are those whose work the diff shows.
std::string diff_json(const Snapshot& before, const Snapshot& after, const Diff& diff,
                      std::span<const Snapshot> passes);
std::string report_json(const Trace& trace, const Snapshot& snapshot, const std::optional<Profile>& profile);
std::string run_json(const Execution& execution, const Snapshot& snapshot,
                     const std::map<std::string, std::string>& written, const std::optional<Profile>& profile);
std::string compare_json(const std::array<Profile, 2>& profiles, const std::array<std::string, 2>& labels,
                         const Diff& diff, const std::string& outputs);
std::string tune_json(const Sweep& sweep, bool applied);
std::string check_json(const CheckResult& result);
/// Holds the code itself if `path` is empty.
std::string emit_json(const std::string& format, const Trace& trace, const std::string& path, const std::string& code);
std::string devices_json(const GpuSurvey& survey, const Toolkit& toolkit);

// For logs.
std::string dumps_json(const History& history, const std::vector<DumpChange>& changes);
std::string dump_diff_json(const std::string& from, const std::string& pass, const TextDiff& diff,
                           const std::string& note);
std::string sightings_json(const Log& log, const std::vector<History::Sighting>& sightings);
/// There is a check for each review.
std::string log_report_json(const History& history, const std::vector<DumpChange>& changes,
                            const std::vector<HalideReview>& reviews, const std::vector<CheckResult>& checks);

}  // namespace stepwell::cli
