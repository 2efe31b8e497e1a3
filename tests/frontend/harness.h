#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "passes/compile.h"

namespace stepwell {

Trace lower(const std::string& text, const CompileOptions& options = {});

/// The type and values of out[0..4], which must be the same at every snapshot. `in` holds 10, 20, 30, 40.
std::string values_of(const std::string& definitions, const CompileOptions& options = {});

/// The name and values of each output of a whole program, likewise.
std::string outputs_of(const std::string& text);

/// After a line that declares `in[64, 64]`, `out[8, 8]`, `n` and `r(0, 4, 0, 4)`, the text is refused at `place`,
/// given as "line:column", with all these words.
void expect_refusal(const std::string& text, const std::string& place, const std::vector<std::string>& words);

/// Every snapshot passes the checker, and the last gives exactly what the algorithm means without its schedule.
Trace expect_same_result(const std::string& algorithm, const std::string& schedule, const CompileOptions& options = {});

/// The listing after this pass has these parts, in this order.
void expect_lines(const Trace& trace, const std::string& pass, const std::vector<std::string>& parts);

}  // namespace stepwell
