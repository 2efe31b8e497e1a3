#pragma once

#include <span>

#include "tests/random/outcome.h"

namespace stepwell::random_programs {

struct TrialOptions {
  /// Whether to generate PTX, and have ptxas assemble it if there is one. That is most of a trial's cost.
  bool with_ptx = true;
};

/// Lowers a `.pipe` program, with the options that its text names, and checks all that should hold of it:
/// - every snapshot gives the results of the algorithm without its schedule, with no race or bad access;
/// - so does the last one for other values of the params;
/// - and on the CPU's thread pool, if it has tasks;
/// - snapshots print as text that reads back the same;
/// - ptxas accepts the PTX.
/// It all happens in child processes, so a crash or a hang is a fault of the one program that causes it.
std::vector<Outcome> try_programs(std::span<const std::string> texts, const TrialOptions& options = {});
Outcome try_program(const std::string& text, const TrialOptions& options = {});

/// Whether a fault of this kind shows only with TrialOptions::with_ptx.
bool needs_ptx(const Outcome& outcome);

}  // namespace stepwell::random_programs
