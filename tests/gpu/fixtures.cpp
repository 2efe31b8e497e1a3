#include "tests/gpu/fixtures.h"

#include <cstdlib>
#include <filesystem>

#include "core/exec/compare.h"
#include "core/exec/simulator.h"
#include "core/ir/parser.h"
#include "core/ir/verifier.h"
#include "passes/compile.h"
#include "tests/random/generator.h"

namespace stepwell::test {

Trace trace_of(Program program, std::string_view architecture) {
  verify(program);
  Trace trace{.source = {.path = "test.loop"}, .architecture = &find_architecture(architecture)};
  Snapshot& snapshot = trace.snapshots.emplace_back();
  snapshot.name = "source";
  snapshot.program = std::move(program);
  return trace;
}

Trace trace_of(const std::string& text, std::string_view architecture) {
  return trace_of(parse_loop(SourceFile::from_text("test.loop", "stepwell-loop 1" + text)), architecture);
}

std::vector<Trace> random_traces(size_t count) {
  if (const char* asked = std::getenv("STEPWELL_RANDOM_PROGRAMS")) count = std::stoul(asked);
  std::vector<Trace> traces;
  for (uint32_t seed = 0; traces.size() < count; ++seed) {
    Trace trace = compile(SourceFile::from_text(fmt::format("seed{}.pipe", seed), random_programs::generate(seed)), {});
    if (trace.failure) continue;
    try {
      simulate(trace.result().program, complete_inputs(trace.result().program)).throw_if_faulty();
      traces.push_back(std::move(trace));
    } catch (const Error&) {
      // Sizes may be refused at run time. Faults of the passes are for tests/random to report.
      continue;
    }
  }
  return traces;
}

Execution run(const Trace& trace, const ExecuteOptions& options) {
  return execute(trace, trace.result(), complete_inputs(trace.result().program), options);
}

void expect_simulators_outputs(const Trace& trace, const Execution& execution) {
  const Program& program = trace.result().program;
  const RunResult right = simulate(program, complete_inputs(program), {.architecture = trace.architecture});
  right.throw_if_faulty();
  ASSERT_FALSE(right.outputs.empty());
  for (const Finding& finding : compare_outputs(program, execution.result.outputs, right.outputs, native_tolerance)) {
    ADD_FAILURE() << finding.message;
  }
}

Diagnostic diagnostic_of(ErrorKind kind, FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(static_cast<int>(error.kind), static_cast<int>(kind)) << error.what();
    return error.diagnostic;
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

TemporaryFolder::TemporaryFolder() : path_(testing::TempDir() + "stepwell gpu XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw internal_error("cannot make {}", path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::filesystem::remove_all(path_);
}

Setting::Setting(std::string name, const std::string& value) : name_(std::move(name)) {
  if (const char* previous = std::getenv(name_.c_str())) previous_ = previous;
  setenv(name_.c_str(), value.c_str(), 1);
}

Setting::~Setting() {
  if (previous_) {
    setenv(name_.c_str(), previous_->c_str(), 1);
  } else {
    unsetenv(name_.c_str());
  }
}

const char* const two_stages = R"(
param w: i32 = 70
input in: f32[w + 1]
output out: f32[w]
kernel out(w: i32, in: const f32[], out: f32[]) block(33, 1, 1) {
  shared twice: f32[33] at 0
  let x = block.x*32 + thread.x
  if x < w + 1 {
    twice[thread.x] = in[x]*2.5f + 1.0f
  }
  barrier shared
  if thread.x < 32 && x < w { out[x] = twice[thread.x] - twice[thread.x + 1] }
}
device in.dev: f32[w + 1]
device out.dev: f32[w]
copy in -> in.dev
launch out(w, in.dev, out.dev) grid((w + 31)/32, 1, 1) block(33, 1, 1) shared(132)
copy out.dev -> out
)";

std::string reverse_through_shared(int count, bool at_run_time) {
  return fmt::format(R"(
param n: i32 = {0}
input in: f32[n]
output out: f32[n]
kernel reverse(n: i32, in: const f32[], out: f32[]) block(100, 1, 1) {{
  shared all: f32[{1}] at 0
  for i in 0..n/100 {{ all[i*100 + thread.x] = in[i*100 + thread.x] }}
  barrier shared
  for i in 0..n/100 {{ out[i*100 + thread.x] = all[n - 1 - i*100 - thread.x] }}
}}
device in.dev: f32[n]
device out.dev: f32[n]
copy in -> in.dev
launch reverse(n, in.dev, out.dev) grid(1, 1, 1) block(100, 1, 1) shared({1}*4)
copy out.dev -> out
)",
                     count, at_run_time ? "n" : std::to_string(count));
}

std::string kernel_program(const std::string& body, const std::string& input_type, const std::string& output_type) {
  return fmt::format(R"(
input in: {1}[64]
output out: {2}[64]
kernel k(in: const {1}[], out: {2}[]) block(64, 1, 1) {{
{0}
}}
device in.dev: {1}[64]
device out.dev: {2}[64]
copy in -> in.dev
launch k(in.dev, out.dev) grid(1, 1, 1) block(64, 1, 1) shared(0)
copy out.dev -> out
)",
                     body, input_type, output_type);
}

}  // namespace stepwell::test
