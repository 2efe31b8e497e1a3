#pragma once

#include <gtest/gtest.h>

#include <string>

#include "passes/compile.h"

namespace stepwell {

/// Words separated by single spaces.
std::string squeezed(const std::string& text);

::testing::AssertionResult says(const std::string& text, const std::string& part);

// One pass alone, on `.loop` statements that may use `w` = 20, `in: f32[w + 2]` and `out: f32[w]`.

Trace resume(const std::string& pass, const std::string& body, const CompileOptions& options = {});
/// The code of a snapshot, without its declarations.
std::string code_of(const Trace& trace, size_t index);
void expect_pass(const std::string& pass, const std::string& before, const std::string& after);
void expect_refusal(const std::string& pass, const std::string& body, const std::string& words);
/// Those of one pass, a line each, with their severities.
std::string remarks_in(const Trace& trace, std::string_view pass);
/// The same for the first pass that ran.
std::string remarks_of(const Trace& trace);
/// A region of one block.
std::string in_block(const std::string& attributes, const std::string& body);

// Whole routes, on `.pipe` text.

Trace lower(const std::string& text, const CompileOptions& options = {});
/// Empty if it compiled.
std::string failure_of(const Trace& trace);
/// Empty if every snapshot is right.
std::string faults_of(const Trace& trace);
/// Expects it to have compiled, and every snapshot to be right.
void expect_right(const Trace& trace);
void expect_round_trips(const Trace& trace);
/// Lowers a pipeline, and expects every snapshot to be right and to parse back.
Trace checked(const std::string& text, const CompileOptions& options = {});
/// Those of one pass, a line each; or the failure.
std::string remarks_after(const Trace& trace, std::string_view pass);
/// A whole snapshot, squeezed.
std::string code_after(const Trace& trace, std::string_view pass);

}  // namespace stepwell
