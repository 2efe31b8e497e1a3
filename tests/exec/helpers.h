#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/exec/simulator.h"
#include "core/ir/parser.h"

namespace stepwell::testing {

using Numbers = std::vector<double>;

/// The text follows the format line, so its first line is line 2 if it starts with a newline.
inline Program loop_program(const std::string& text) {
  return parse_loop(SourceFile::from_text("test.loop", "stepwell-loop 1" + text));
}

inline Array array_of(Type type, Extents extents, const Numbers& values) {
  Array array = Array::zeros(type, std::move(extents));
  for (size_t i = 0; i < values.size(); ++i) array.set(static_cast<int64_t>(i), Scalar::from_real(type, values[i]));
  return array;
}

inline Numbers numbers(const Array& array) {
  Numbers values(array.size());
  for (int64_t i = 0; i < array.size(); ++i) values[i] = array.at(i).real();
  return values;
}

/// `value(0)` to `value(count - 1)`.
template <class Value>
Numbers tabulate(int count, Value value) {
  Numbers values(count);
  for (int i = 0; i < count; ++i) values[i] = value(i);
  return values;
}

inline RunResult run_loop(const std::string& text, const RunOptions& options = {}, Inputs given = {}) {
  const Program program = loop_program(text);
  return simulate(program, complete_inputs(program, std::move(given)), options);
}

/// One line for each finding: "line 5: race ×3: …", with "note" before the kind of one that is no fault.
inline std::string listed(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("line {}: {}{} ×{}: {}\n", finding.where().line, finding.is_fault() ? "" : "note ",
                        to_string(finding.kind), finding.count, finding.message);
  }
  return text;
}

inline std::string checked(const std::string& text) {
  return listed(run_loop(text, {.checks = true}).findings);
}

/// The first output of a program, which must be the same, and without findings, in a plain run and a checked one.
inline Numbers output_of(const std::string& text, const Inputs& given = {}) {
  const RunResult plain = run_loop(text, {.checks = false, .workers = 3}, given);
  const RunResult careful = run_loop(text, {.checks = true}, given);
  EXPECT_EQ(listed(plain.findings) + listed(careful.findings), "");
  EXPECT_EQ(plain.outputs[0].array, careful.outputs[0].array);
  return numbers(plain.outputs[0].array);
}

/// The error that `action` throws.
template <class Action>
Error error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  ADD_FAILURE() << "nothing was thrown";
  return {ErrorKind::Internal, {}, ""};
}

/// The message, notes and help of the refusal that `action` throws.
template <class Action>
std::string refusal_of(Action action) {
  const Error error = error_of(action);
  EXPECT_EQ(error.kind, ErrorKind::Refused) << error.what();
  std::string text = error.diagnostic.message;
  for (const std::string& note : error.diagnostic.notes) text += " | " + note;
  return text + " | " + error.diagnostic.help;
}

inline ::testing::AssertionResult mentions(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "'" << text << "' lacks '" << part << "'";
}

}  // namespace stepwell::testing
