#pragma once

#include <QObject>
#include <memory>

#include "core/exec/check.h"
#include "core/exec/input_files.h"
#include "core/run/execute.h"
#include "views/session/job.h"

namespace stepwell {

class Session;

struct RunRecord {
  /// Counts from 1 for each program.
  int number = 0;
  /// What ran, and what its origins belong to. The session may have a newer one.
  std::shared_ptr<const Trace> trace;
  /// What differed from the source: "rows = 4, without insert-barriers". May be empty.
  std::string settings;
  /// Only the latest run keeps its inputs, outputs and intermediates.
  std::shared_ptr<const Inputs> inputs;
  Execution execution;
};

struct CheckRecord {
  std::shared_ptr<const Trace> trace;
  CheckResult result;
};

/// The runs and checks of the session's program. One goes on at a time, in the background.
class Runs : public QObject {
  Q_OBJECT

 public:
  using Executor = std::function<Execution(const Trace&, const Snapshot&, const Inputs&, const ExecuteOptions&)>;
  static constexpr size_t history_length = 20;

  explicit Runs(Session& session);

  /// These wait for a pending compilation. run() takes the fully lowered program.
  void run();
  void run_current_pass();
  /// Whatever the target, for the sake of the counters.
  void simulate();
  void check();
  void cancel();
  [[nodiscard]] bool busy() const { return job_.busy() || waiting_ != nullptr; }
  [[nodiscard]] Job& job() { return job_; }

  [[nodiscard]] Target target() const { return target_; }
  void set_target(Target target) { target_ = target; }
  void set_launcher(std::string launcher) { launcher_ = std::move(launcher); }
  /// In place of execute().
  void set_executor(Executor executor) { executor_ = std::move(executor); }

  /// Null before the first run.
  [[nodiscard]] std::shared_ptr<const RunRecord> latest() const;
  /// Oldest first. The baseline is never dropped from it.
  [[nodiscard]] const std::vector<std::shared_ptr<const RunRecord>>& history() const { return history_; }
  /// Null if none is pinned.
  [[nodiscard]] std::shared_ptr<const RunRecord> baseline() const;
  /// A run's number, or 0 for none.
  void pin_baseline(int number);

  /// Null unless it is of the session's current trace.
  [[nodiscard]] const CheckRecord* current_check() const;
  /// Why the last run or check gave no result; forgotten at the next compilation.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

 Q_SIGNALS:
  /// Anything above may differ.
  void changed();
  /// These follow `changed`.
  void ran();
  void checked();
  void failed();

 private:
  void when_compiled(std::function<void()> start);
  void compilation_ended();
  void forget();
  void start_run(const std::string& pass, Target target);
  void start_check();
  void record(RunRecord run);
  void fail(const Error& error);

  Session& session_;
  Target target_ = Target::Auto;
  std::string launcher_;
  Executor executor_;
  std::function<void()> waiting_;
  std::vector<std::shared_ptr<const RunRecord>> history_;
  /// Takes the latest run's place in the history when another ends.
  std::shared_ptr<const RunRecord> latest_without_arrays_;
  int baseline_ = 0;
  std::shared_ptr<const CheckRecord> check_;
  std::optional<Error> failure_;
  Job job_;
};

}  // namespace stepwell
