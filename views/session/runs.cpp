#include "views/session/runs.h"

#include <QFileInfo>
#include <algorithm>
#include <atomic>

#include "core/exec/compile_for_inputs.h"
#include "core/support/text.h"
#include "views/session/run_store.h"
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

void execute_into(RunRecord& run, const Snapshot& snapshot, const InputRequest& request, const Runs::Executor& executor,
                  const ExecuteOptions& options) {
  const Trace& trace = *run.trace;
  run.inputs = std::make_shared<const Inputs>(load_inputs(snapshot.program, request));
  run.execution = executor(trace, snapshot, *run.inputs, options);
  run.time = QDateTime::currentDateTime();
  run.source = trace.source;
  run.ir = snapshot.listing().text;
  const bool is_lowered = !trace.failure && &snapshot == &trace.result();
  run.profile = is_lowered ? profile_run(trace, *run.inputs, run.execution, options.run)
                           : Profile{.architecture = trace.architecture,
                                     .ran_on = run.execution.ran_on,
                                     .device = run.execution.device,
                                     .cpu_milliseconds = run.execution.cpu_milliseconds};
}

/// What tells one run of a file from the next: the options or, without any, the consts that have choices.
std::string describe_settings(const Session& session) {
  std::vector<std::string> parts = session.overrides();
  if (!parts.empty() || !session.trace()) return join(parts, ", ");
  for (const Constant& fixed : session.trace()->snapshots.front().program.constants) {
    if (!fixed.choices.empty()) parts.push_back(fixed.name + " = " + to_string(fixed.value));
  }
  return join(parts, ", ");
}

}  // namespace

Runs::Runs(Session& session) : session_(session), executor_(execute) {
  connect(&session, &Session::opened, this, &Runs::forget);
  connect(&session, &Session::trace_changed, this, &Runs::compilation_ended);
}

void Runs::run() {
  when_compiled([this] { start_run({}, options_.target); });
}

void Runs::simulate() {
  when_compiled([this] { start_run({}, Target::Sim); });
}

void Runs::run_current_pass() {
  when_compiled([this] { start_run(session_.snapshot()->name, options_.target); });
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
  StoredRuns stored;
  storage_failure_.reset();
  try {
    stored = RunStore(folder_, session_.source().path).load();
  } catch (const Error& error) {
    storage_failure_ = error;
  }
  history_ = std::move(stored.runs);
  baseline_ = stored.baseline;
  latest_.reset();
  check_.reset();
  failure_.reset();
  has_device_fault_ = false;
  cancel();
  Q_EMIT forgot();
}

/// A file that could not be read is left as it is.
void Runs::save() {
  try {
    if (!storage_failure_) RunStore(folder_, session_.source().path).save({history_, baseline_});
  } catch (const Error& error) {
    storage_failure_ = error;
  }
}

void Runs::start_run(const std::string& pass, Target target) {
  const RunRecord blank{.trace = session_.trace(),
                        .settings = describe_settings(session_),
                        .options = session_.options(),
                        .input_files = session_.input_files()};
  ExecuteOptions wanted = options_;
  wanted.target = target;
  has_device_fault_ = false;
  const auto is_on_a_gpu = std::make_shared<std::atomic<bool>>(false);
  const auto work = [this, pass, blank, wanted, is_on_a_gpu, executor = executor_,
                     request = session_.input_request()](const Job::Context& context) {
    auto run = std::make_shared<RunRecord>(blank);
    const Snapshot& snapshot = pass.empty() ? run->trace->result() : run->trace->after(pass);
    ExecuteOptions options = wanted;
    options.run = options_for(context, "Running");
    options.run.keep_intermediates = true;
    try {
      execute_into(*run, snapshot, request, executor, options);
    } catch (const Error& error) {
      *is_on_a_gpu =
          error.kind == ErrorKind::Fault && settle_target(*run->trace, snapshot.program, options) == Target::Cuda;
      throw;
    }
    return [this, run] { record(std::move(*run), true); };
  };
  job_.start("Running", work, [this, is_on_a_gpu](const Error& error) {
    has_device_fault_ = *is_on_a_gpu;
    fail(error);
  });
}

void Runs::run_another_file(const std::string& path) {
  waiting_ = nullptr;
  const auto work = [this, path, wanted = options_, compile = session_.compiler(),
                     architecture = session_.options().architecture,
                     executor = executor_](const Job::Context& context) {
    auto run = std::make_shared<RunRecord>(RunRecord{.settings = QFileInfo(to_qt(path)).fileName().toStdString(),
                                                     .options = {.architecture = architecture}});
    const InputRequest request{.source_path = path};
    ExecuteOptions options = wanted;
    options.run = options_for(context, "Running");
    try {
      CompileOptions compiling{.architecture = architecture, .cancellation = context.cancellation};
      run->trace =
          std::make_shared<const Trace>(compile_for_inputs(compile, SourceFile::read(path), compiling, request));
      execute_into(*run, run->trace->result(), request, executor, options);
      run->execution.result.throw_if_faulty();
    } catch (Error& error) {
      // Its lines are not those of the open file.
      const int line = std::exchange(error.diagnostic.where, {}).line;
      error.diagnostic.message =
          fmt::format("{}{}: {}", run->settings, line > 0 ? fmt::format(":{}", line) : "", error.diagnostic.message);
      throw;
    }
    return [this, run] { record(std::move(*run), false); };
  };
  job_.start("Running", work, [this](const Error& error) { fail(error); });
  Q_EMIT changed();
}

void Runs::start_check() {
  has_device_fault_ = false;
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

void Runs::record(RunRecord run, bool is_latest) {
  run.number = history_.empty() ? 1 : history_.back()->number + 1;
  std::shared_ptr<const RunRecord> lean = without_arrays(run);
  if (history_.size() >= history_length) history_.erase(history_.begin() + (history_.front()->number == baseline_));
  if (is_latest) {
    std::ranges::replace(history_, latest_, std::exchange(latest_without_arrays_, lean));
    has_device_fault_ = run.execution.ran_on == Target::Cuda && first_fault(run.execution.result.findings) != nullptr;
    latest_ = std::make_shared<const RunRecord>(std::move(run));
  }
  history_.push_back(is_latest ? latest_ : lean);
  save();
  Q_EMIT changed();
  if (is_latest) Q_EMIT ran();
}

void Runs::restore(const RunRecord& run) {
  session_.rewrite(run.source.text, run.options, run.input_files);
}

void Runs::fail(const Error& error) {
  if (error.kind == ErrorKind::Cancelled) return cancel();
  failure_ = error;
  Q_EMIT changed();
  Q_EMIT failed();
}

std::shared_ptr<const RunRecord> Runs::latest() const {
  return latest_;
}

std::shared_ptr<const RunRecord> Runs::baseline() const {
  const auto found = std::ranges::find(history_, baseline_, &RunRecord::number);
  return found == history_.end() ? nullptr : *found;
}

void Runs::pin_baseline(int number) {
  baseline_ = number;
  save();
  Q_EMIT changed();
}

const CheckRecord* Runs::current_check() const {
  return check_ && check_->trace == session_.trace() && !session_.stale() ? check_.get() : nullptr;
}

}  // namespace stepwell
