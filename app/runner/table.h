#pragma once

// What stepwell-run prints for people. Every function returns whole lines.

#include <string>

#include "core/device/discovery.h"
#include "core/exec/run.h"

namespace stepwell::runner {

std::string describe_gpus(const GpuSurvey& survey);

std::string table_heading();
/// The line of one bundle.
std::string verdict_row(std::string_view name, std::string_view verdict, std::string_view detail);
/// Under it: a line for each kernel, and one for the copies in each direction.
std::string time_rows(const RunResult& result);
/// The line of a bundle that could not run, and the error's notes and help.
std::string error_rows(std::string_view name, std::string_view verdict, const Error& error);

}  // namespace stepwell::runner
