#include "tests/passes/helpers.h"

#include <gtest/gtest.h>

#include <sstream>

#include "core/exec/check.h"
#include "core/exec/inputs.h"
#include "core/ir/parser.h"

namespace stepwell {

constexpr std::string_view declarations = "param w: i32 = 20\ninput in: f32[w + 2]\noutput out: f32[w]\n";

std::string squeezed(const std::string& text) {
  std::istringstream words(text);
  std::string result;
  for (std::string word; words >> word;) result += (result.empty() ? "" : " ") + word;
  return result;
}

::testing::AssertionResult says(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "'" << text << "' lacks '" << part << "'";
}

Trace resume(const std::string& pass, const std::string& body, const CompileOptions& options) {
  return compile(
      SourceFile::from_text("test.loop", fmt::format("stepwell-loop 1 next {}\n{}{}", pass, declarations, body)),
      options);
}

std::string code_of(const Trace& trace, size_t index) {
  if (trace.snapshots.size() <= index) return render(trace.failure.value().diagnostic, trace.source);
  const std::string& text = trace.snapshots[index].listing().text;
  return squeezed(text.substr(text.find("\n\n", text.find("\noutput "))));
}

void expect_pass(const std::string& pass, const std::string& before, const std::string& after) {
  EXPECT_EQ(code_of(resume(pass, before), 1), squeezed(after));
}

void expect_refusal(const std::string& pass, const std::string& body, const std::string& words) {
  const Trace trace = resume(pass, body);
  ASSERT_TRUE(trace.failure) << body;
  EXPECT_EQ(trace.failure->kind, ErrorKind::Refused);
  EXPECT_TRUE(trace.failure->diagnostic.where.known());
  EXPECT_NE(code_of(trace, 99).find(words), std::string::npos) << code_of(trace, 99);
}

std::string remarks_in(const Trace& trace, std::string_view pass) {
  std::string text;
  for (const Remark& remark : trace.after(pass).remarks)
    text += fmt::format("{}: {}\n", to_string(remark.severity), remark.message);
  return text;
}

std::string remarks_of(const Trace& trace) {
  return remarks_in(trace, trace.snapshots.at(1).name);
}

std::string in_block(const std::string& attributes, const std::string& body) {
  return fmt::format("gpu k {} {{ for b in 0..1 on block.x {{\n{}\n}} }}", attributes, body);
}

Trace lower(const std::string& text, const CompileOptions& options) {
  return compile(SourceFile::from_text("test.pipe", text), options);
}

std::string failure_of(const Trace& trace) {
  return trace.failure ? render(trace.failure->diagnostic, trace.source) : "";
}

std::string faults_of(const Trace& trace) {
  const CheckResult result = check(trace, complete_inputs(trace.snapshots[0].program));
  if (result.verdict == Verdict::Ok) return {};
  return result.first_bad_pass + ": " + (result.findings.empty() ? result.reason : result.findings[0].message);
}

void expect_right(const Trace& trace) {
  ASSERT_EQ(failure_of(trace), "") << trace.source.text;
  EXPECT_EQ(faults_of(trace), "") << trace.source.text;
}

void expect_round_trips(const Trace& trace) {
  for (const Snapshot& snapshot : trace.snapshots) {
    if (snapshot.program.pipeline || !snapshot.program.mlir.empty() || !snapshot.changed) continue;
    // A schedule tree is printed as comments.
    const std::string loops = print(snapshot.program.with_body(snapshot.program.body)).text;
    EXPECT_EQ(print(parse_loop(SourceFile::from_text("test.loop", snapshot.listing().text))).text, loops)
        << snapshot.name;
  }
}

Trace checked(const std::string& text, const CompileOptions& options) {
  const Trace trace = lower(text, options);
  expect_right(trace);
  if (!trace.failure) expect_round_trips(trace);
  return trace;
}

std::string remarks_after(const Trace& trace, std::string_view pass) {
  std::string text = failure_of(trace);
  if (trace.failure) return text;
  for (const Remark& remark : trace.find(pass)->remarks) text += remark.message + "\n";
  return text;
}

std::string code_after(const Trace& trace, std::string_view pass) {
  const Snapshot* snapshot = trace.find(pass);
  return snapshot != nullptr ? squeezed(snapshot->listing().text) : failure_of(trace);
}

}  // namespace stepwell
