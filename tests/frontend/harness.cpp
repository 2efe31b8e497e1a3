#include "tests/frontend/harness.h"

#include "core/exec/check.h"
#include "core/exec/inputs.h"
#include "core/exec/simulator.h"
#include "core/support/text.h"

namespace stepwell {

Trace lower(const std::string& text, const CompileOptions& options) {
  return compile(SourceFile::from_text("test.pipe", text), options);
}

std::string values_of(const std::string& definitions, const CompileOptions& options) {
  const Trace trace = lower("input in: u8[4];\noutput out[4];\n" + definitions, options);
  if (trace.failure) return render(trace.failure->diagnostic, trace.source);
  Inputs inputs = complete_inputs(trace.snapshots[0].program);
  for (int i = 0; i < 4; ++i) inputs.arrays["in"].set(i, Scalar::from_integer(types::u8, 10 * (i + 1)));
  EXPECT_EQ(check(trace, inputs).verdict, Verdict::Ok) << definitions;
  const Array out = simulate(trace.result().program, inputs).outputs.at(0).array;
  std::vector<std::string> values;
  values.reserve(4);
  for (int i = 0; i < 4; ++i) values.push_back(to_string(out.at(i)));
  return to_string(out.type) + ": " + join(values, " ");
}

void expect_refusal(const std::string& text, const std::string& place, const std::vector<std::string>& words) {
  const Trace trace = lower("input in: f32[64, 64]; output out[8, 8]; param n: i32 = 3; rdom r(0, 4, 0, 4);\n" + text);
  ASSERT_TRUE(trace.failure) << text;
  const std::string message = render(trace.failure->diagnostic, {"", ""});
  EXPECT_EQ(trace.failure->kind, ErrorKind::Refused) << message;
  EXPECT_TRUE(message.starts_with("stepwell:" + place + ":")) << text << "\n" << message;
  for (const std::string& word : words)
    EXPECT_NE(message.find(word), std::string::npos) << word << " is not in " << message;
}

std::string outputs_of(const std::string& text) {
  const Trace trace = lower(text);
  if (trace.failure) return render(trace.failure->diagnostic, trace.source);
  const Inputs inputs = complete_inputs(trace.snapshots[0].program);
  EXPECT_EQ(check(trace, inputs).verdict, Verdict::Ok) << text;
  std::vector<std::string> words;
  for (const auto& output : simulate(trace.result().program, inputs).outputs) {
    words.push_back(output.name + ":");
    for (int64_t i = 0; i < output.array.size(); ++i) words.push_back(to_string(output.array.at(i)));
  }
  return join(words, " ");
}

Trace expect_same_result(const std::string& algorithm, const std::string& schedule, const CompileOptions& options) {
  SCOPED_TRACE(schedule);
  Trace trace = lower(algorithm + schedule, options);
  if (trace.failure) {
    ADD_FAILURE() << render(trace.failure->diagnostic, trace.source);
    return trace;
  }
  const Inputs inputs = complete_inputs(trace.snapshots[0].program);
  const CheckResult checked = check(trace, inputs);
  EXPECT_EQ(checked.verdict, Verdict::Ok) << checked.first_bad_pass;
  const RunResult right = simulate(lower(algorithm, options).after("source").program, inputs);
  const RunResult got = simulate(trace.result().program, inputs);
  for (size_t i = 0; i < right.outputs.size(); ++i)
    EXPECT_TRUE(got.outputs.at(i).array == right.outputs[i].array) << right.outputs[i].name;
  return trace;
}

void expect_lines(const Trace& trace, const std::string& pass, const std::vector<std::string>& parts) {
  const std::string& text = trace.after(pass).listing().text;
  size_t position = 0;
  for (const std::string& part : parts) {
    position = text.find(part, position);
    ASSERT_NE(position, std::string::npos) << part << " is not in its place in\n" << text;
  }
}

}  // namespace stepwell
