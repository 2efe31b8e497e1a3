#include "tests/random/trial.h"

#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "core/analysis/tasks.h"
#include "core/codegen/ptx.h"
#include "core/device/process.h"
#include "core/exec/check.h"
#include "core/exec/compare.h"
#include "core/exec/simulator.h"
#include "core/frontend/pipe/pipe.h"
#include "core/ir/parser.h"
#include "core/run/execute.h"
#include "core/support/files.h"
#include "passes/compile.h"
#include "tests/random/assembler.h"
#include "tests/random/features.h"
#include "tests/random/generator.h"

namespace stepwell::random_programs {
namespace {

using Status = Outcome::Status;

/// Of processor time, for one program. Past it, the program counts as a hang.
constexpr int most_seconds = 60;
constexpr Budget simulation_budget = {.memory_bytes = size_t{1} << 30, .seconds = 20};
constexpr std::string_view in_ptx = "PTX";
constexpr std::string_view on_cpu = "run on the CPU";

CompileOptions options_in(const std::string& text) {
  CompileOptions options;
  size_t start = text.find(options_marker);
  if (start == std::string::npos) return options;
  start += options_marker.size();
  const std::vector<std::string> words = split(text.substr(start, text.find('\n', start) - start), ' ');
  for (size_t i = 0; i + 1 < words.size(); i += 2) {
    const std::string& word = words[i + 1];
    const size_t equals = word.find('=');
    if (words[i] == "--skip") {
      if (std::ranges::count(pipe_route(), word, &Pass::name) > 0) options.skip.insert(word);
    } else {
      (words[i] == "--set" ? options.values : options.pass_options)[word.substr(0, equals)] = word.substr(equals + 1);
    }
  }
  return options;
}

/// One program's checks, up to the making of its PTX.
class Trial {
 public:
  explicit Trial(const std::string& text)
      : text_(text),
        options_(options_in(text)),
        trace_(compile(SourceFile::from_text("random.pipe", text), options_)) {}

  Outcome run(const TrialOptions& options) {
    if (trace_.failure) {
      step_ = trace_.snapshots.empty() ? "source" : trace_.route[trace_.snapshots.size() - 1].name;
      return outcome_of(*trace_.failure);
    }
    try {
      drop_the_schedule_from_the_reference();
      Outcome outcome = check_every_snapshot();
      if (outcome.status == Status::Right) outcome = check_other_sizes();
      if (outcome.status == Status::Right) outcome = check_text();
      if (outcome.status == Status::Right) outcome = check_on_cpu();
      if (outcome.status != Status::Right) return outcome;
      step_ = in_ptx;
      const Program& lowered = trace_.result().program;
      if (options.with_ptx && !lowered.kernels.empty())
        ptx_ = generate_kernel_code(lowered, *trace_.architecture).ptx.text;
      return {.features = features_of(trace_)};
    } catch (const Error& error) {
      return outcome_of(error);
    }
  }

  [[nodiscard]] const std::string& ptx() const { return ptx_; }

 private:
  [[nodiscard]] Outcome outcome_of(const Error& error) const {
    const bool may_refuse = step_ != in_ptx && step_ != "text" && step_ != "reference" && step_ != on_cpu;
    const bool is_refusal = may_refuse && error.kind == ErrorKind::Refused && error.diagnostic.where.known();
    const std::string message = error.diagnostic.message.substr(0, error.diagnostic.message.find('\n'));
    return {is_refusal ? Status::Refused : Status::Fault, fmt::format("{}: {}", step_, generalize(message, text_)),
            fmt::format("line {}: {}", error.diagnostic.where.line, error.what())};
  }

  [[nodiscard]] Outcome outcome_of(const CheckResult& result) const {
    if (result.verdict == Verdict::Ok) return {};
    if (result.verdict != Verdict::Fault) return {Status::Undecided, "the simulator's budget ran out", result.reason};
    const Finding& finding = result.findings.front();
    return {Status::Fault, fmt::format("{}: {} after {}", step_, to_string(finding.kind), result.first_bad_pass),
            finding.message};
  }

  /// `in` and `rfactor` rewrite definitions as the file is read, so even `source` has something of the schedule.
  void drop_the_schedule_from_the_reference() {
    step_ = "reference";
    const SourceFile algorithm = SourceFile::from_text("random.pipe", text_.substr(0, text_.find(schedule_marker)));
    trace_.snapshots.front().program = parse_pipe(algorithm, options_.values);
  }

  Outcome check_every_snapshot() {
    step_ = "run";
    const Inputs inputs = complete_inputs(trace_.snapshots.front().program);
    return outcome_of(check(trace_, inputs, {.budget = simulation_budget, .workers = 1}));
  }

  /// The passes know the params' values, and must not rely on them.
  Outcome check_other_sizes() {
    step_ = "run with other params";
    Inputs given;
    for (const Param& param : trace_.snapshots.front().program.params) {
      if (param.var.type() != types::i32) continue;
      const int64_t value = param.value.integer();
      const int64_t other = value > 9 ? value / 2 + value % 3 : value == 3 ? 1 : value + 2;
      given.params[param.var.name()] = Scalar::from_integer(types::i32, other);
    }
    if (given.params.empty()) return {};
    const Trace ends{.source = trace_.source,
                     .architecture = trace_.architecture,
                     .snapshots = {trace_.snapshots.front(), trace_.result()}};
    try {
      const Inputs inputs = complete_inputs(ends.snapshots.front().program, given);
      return outcome_of(check(ends, inputs, {.budget = simulation_budget, .workers = 1}));
    } catch (const Error& error) {
      if (outcome_of(error).status == Status::Refused) return {};
      throw;
    }
  }

  /// Only the thread pool can show that it makes progress.
  Outcome check_on_cpu() {
    step_ = on_cpu;
    const Snapshot& lowered = trace_.result();
    if (!has_tasks(lowered.program.body)) return {};
    const Inputs inputs = complete_inputs(trace_.snapshots.front().program);
    const RunOptions options{
        .budget = simulation_budget, .workers = 1 + static_cast<int>(text_.size() % 4), .repeats = 5};
    const std::vector<Finding> wrong = compare_outputs(
        lowered.program, execute(trace_, lowered, inputs, {.target = Target::Cpu, .run = options}).result.outputs,
        simulate(lowered.program, inputs, options).outputs, native_tolerance);
    return wrong.empty() ? Outcome() : Outcome{Status::Fault, step_ + ": mismatch", wrong.front().message};
  }

  /// Two snapshots of each program are enough to cover every pass over a run of many.
  Outcome check_text() {
    step_ = "text";
    const size_t chosen = std::ranges::count(text_, '(') % trace_.snapshots.size();
    for (const Snapshot* snapshot : {&std::as_const(trace_).snapshots[chosen], &trace_.result()}) {
      if (snapshot->program.pipeline) continue;
      const std::string& text = snapshot->listing().text;
      if (print(parse_loop(SourceFile::from_text("random.loop", text))).text != text)
        return {Status::Fault, "text: it reads back differently", "after " + snapshot->name};
    }
    return {};
  }

  const std::string& text_;
  CompileOptions options_;
  Trace trace_;
  /// What is being done, for the kind of a failure.
  std::string step_;
  std::string ptx_;
};

std::vector<Outcome> try_in_this_process(std::span<const std::string> texts, const TrialOptions& options) {
  std::vector<Outcome> outcomes;
  std::vector<std::string> modules;
  for (const std::string& text : texts) {
    const itimerval limit{.it_value = {.tv_sec = most_seconds}};
    setitimer(ITIMER_PROF, &limit, nullptr);
    Trial trial(text);
    outcomes.push_back(trial.run(options));
    modules.push_back(trial.ptx());
  }
  const std::vector<std::string> complaints = complaints_of_ptxas(modules);
  for (size_t i = 0; i < texts.size(); ++i) {
    if (complaints[i].empty()) continue;
    outcomes[i] = {Status::Fault, fmt::format("{}: {}", in_ptx, generalize(complaints[i], texts[i])), complaints[i]};
  }
  return outcomes;
}

}  // namespace

std::vector<Outcome> try_programs(std::span<const std::string> texts, const TrialOptions& options) {
  const auto work = [&] {
    for (const Outcome& outcome : try_in_this_process(texts, options))
      write_all(STDOUT_FILENO, to_line(outcome) + '\n');
  };
  const ChildOutcome child = run_forked(work, [](size_t) {});
  std::vector<Outcome> outcomes;
  if (child.status == 0 && child.signal == 0) {
    for (const std::string& line : split(child.output, '\n')) outcomes.push_back(outcome_from_line(line));
  } else if (texts.size() == 1) {
    outcomes.push_back(
        {Status::Fault, child.signal == SIGPROF ? "a hang" : "a crash: it " + child.ending(), child.errors});
  } else {
    for (const std::string& text : texts) outcomes.push_back(try_program(text, options));
  }
  return outcomes;
}

Outcome try_program(const std::string& text, const TrialOptions& options) {
  return try_programs(std::span(&text, 1), options).at(0);
}

bool needs_ptx(const Outcome& outcome) {
  return outcome.kind.starts_with(in_ptx) || outcome.kind.starts_with("a crash") || outcome.kind == "a hang";
}

}  // namespace stepwell::random_programs
