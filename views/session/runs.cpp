#include "views/session/runs.h"

#include <algorithm>

#include "core/support/text.h"
#include "views/session/session.h"

namespace stepwell {
namespace {

RunOptions options_for(const Job::Context& context, const std::string& verb) {
  RunOptions options;
  options.cancellation = context.cancellation;
  options.progress = [report = context.report, verb](const Progress& progress) {
    report(verb + " " + progress.activity, progress.fraction);
  };
  return options;
}

/// Arrays are most of a run's memory, and only the latest run's are shown.
/// They are set aside while the rest is copied, because copying a photograph would stall the window.
std::shared_ptr<const RunRecord> without_arrays(RunRecord& run) {
  RunResult& result = run.execution.result;
  std::vector<NamedArray> outputs = std::exchange(result.outputs, {});
  std::vector<NamedArray> intermediates = std::exchange(result.intermediates, {});
  auto lean = std::make_shared<RunRecord>(run);
  lean->inputs = std::make_shared<const Inputs>(Inputs{.params = run.inputs->params});
  result.outputs = std::move(outputs);
  result.intermediates = std::move(intermediates);
  return lean;
}

}  // namespace

Runs::Runs(Session& session) : session_(session), executor_(execute) {
  connect(&session, &Session::opened, this, &Runs::forget);
  connect(&session, &Session::trace_changed, this, &Runs::compilation_ended);
}

void Runs::run() {
  when_compiled([this] { start_run({}, target_); });
}

void Runs::simulate() {
  when_compiled([this] { start_run({}, Target::Sim); });
}

void Runs::run_current_pass() {
  when_compiled([this] { start_run(session_.snapshot()->name, target_); });
}

void Runs::check() {
  when_compiled([this] { start_check(); });
}

void Runs::cancel() {
  waiting_ = nullptr;
  job_.cancel();
  Q_EMIT changed();
}

void Runs::when_compiled(std::function<void()> start) {
  job_.cancel();
  waiting_ = std::move(start);
  compilation_ended();
}

void Runs::compilation_ended() {
  failure_.reset();
  if (waiting_ && !session_.compiling()) {
    const std::function<void()> start = std::exchange(waiting_, nullptr);
    // A stale trace is not the program on the screen, and its results would mislead.
    if (!session_.trace() || session_.stale())
      return fail(session_.failure().value_or(refusal({}, "no program is open")));
    start();
  }
  Q_EMIT changed();
}

void Runs::forget() {
  history_.clear();
  baseline_ = 0;
  check_.reset();
  failure_.reset();
  cancel();
}

void Runs::start_run(const std::string& pass, Target target) {
  const RunRecord blank{.trace = session_.trace(), .settings = join(session_.overrides(), ", ")};
  const auto work = [this, pass, blank, executor = executor_, request = session_.input_request(), target,
                     launcher = launcher_](const Job::Context& context) {
    auto run = std::make_shared<RunRecord>(blank);
    const Snapshot& snapshot = pass.empty() ? run->trace->result() : run->trace->after(pass);
    ExecuteOptions options{target, launcher, options_for(context, "Running")};
    options.run.keep_intermediates = true;
    run->inputs = std::make_shared<const Inputs>(load_inputs(snapshot.program, request));
    run->execution = executor(*run->trace, snapshot, *run->inputs, options);
    return [this, run] { record(std::move(*run)); };
  };
  job_.start("Running", work, [this](const Error& error) { fail(error); });
}

void Runs::start_check() {
  const auto work = [this, trace = session_.trace(), request = session_.input_request()](const Job::Context& context) {
    const Inputs inputs = load_inputs(trace->snapshots.front().program, request);
    auto done = std::make_shared<const CheckRecord>(
        CheckRecord{trace, stepwell::check(*trace, inputs, options_for(context, "Checking"))});
    return [this, done] {
      check_ = done;
      Q_EMIT changed();
      Q_EMIT checked();
    };
  };
  job_.start("Checking", work, [this](const Error& error) { fail(error); });
}

void Runs::record(RunRecord run) {
  run.number = history_.empty() ? 1 : history_.back()->number + 1;
  if (!history_.empty()) history_.back() = latest_without_arrays_;
  latest_without_arrays_ = without_arrays(run);
  if (history_.size() == history_length) history_.erase(history_.begin() + (history_.front()->number == baseline_));
  history_.push_back(std::make_shared<const RunRecord>(std::move(run)));
  Q_EMIT changed();
  Q_EMIT ran();
}

void Runs::fail(const Error& error) {
  if (error.kind == ErrorKind::Cancelled) return cancel();
  failure_ = error;
  Q_EMIT changed();
  Q_EMIT failed();
}

std::shared_ptr<const RunRecord> Runs::latest() const {
  return history_.empty() ? nullptr : history_.back();
}

std::shared_ptr<const RunRecord> Runs::baseline() const {
  const auto found = std::ranges::find(history_, baseline_, &RunRecord::number);
  return found == history_.end() ? nullptr : *found;
}

void Runs::pin_baseline(int number) {
  baseline_ = number;
  Q_EMIT changed();
}

const CheckRecord* Runs::current_check() const {
  return check_ && check_->trace == session_.trace() && !session_.stale() ? check_.get() : nullptr;
}

}  // namespace stepwell
