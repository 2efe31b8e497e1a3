#pragma once

// The outcomes of many seeds.

#include <map>
#include <span>

#include "tests/random/trial.h"

namespace stepwell::random_programs {

using Survey = std::map<uint32_t, Outcome>;

/// Tries the seeds, `jobs` batches at a time.
Survey survey(std::span<const uint32_t> seeds, const TrialOptions& options = {}, int jobs = 1);

/// The seeds with this status, by kind.
std::map<std::string, std::vector<uint32_t>> seeds_by_kind(const Survey& outcomes, Outcome::Status status);

/// Tables of the outcomes, of what the right programs reached, and of the reasons for refusal and the faults.
std::string summarize(const Survey& outcomes);

/// A log has a line for each trial, and the last one for a seed counts. A file that does not exist is an empty log.
Survey read_log(const std::string& path);
void append_to_log(const std::string& path, const Survey& outcomes);

}  // namespace stepwell::random_programs
