#pragma once

#include <QDateTime>
#include <QObject>
#include <memory>

#include "core/exec/check.h"
#include "core/exec/input_files.h"
#include "core/run/profile.h"
#include "core/trace/driver.h"
#include "views/session/job.h"

namespace stepwell {

class Session;

struct RunRecord {
  /// Counts from 1 for each program.
  int number = 0;
  /// What ran, and what its origins belong to. The session may have a newer one. Null for a run that was read from
  /// disk.
  std::shared_ptr<const Trace> trace;
  /// What differed from the source: "rows = 4, without insert-barriers". May be empty.
  std::string settings;
  /// Only the latest run keeps its inputs, outputs and intermediates.
  std::shared_ptr<const Inputs> inputs;
  Execution execution;

  // All that it takes to restore it, and to compare it. These outlast the window.
  QDateTime time;
  SourceFile source;
  CompileOptions options;
  std::map<std::string, std::string> input_files;
  std::string ir;
  Profile profile;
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
  /// With the session's architecture, for comparing. It joins the history, but does not become the latest.
  void run_another_file(const std::string& path);
  void check();
  void cancel();
  [[nodiscard]] bool busy() const { return job_.busy() || waiting_ != nullptr; }
  [[nodiscard]] Job& job() { return job_; }

  [[nodiscard]] const ExecuteOptions& execute_options() const { return options_; }
  [[nodiscard]] Target target() const { return options_.target; }
  void set_target(Target target) { options_.target = target; }
  void set_launcher(std::string launcher) { options_.launcher = std::move(launcher); }
  void set_gpu(int gpu) { options_.gpu = gpu; }
  void set_flushes_l2(bool flushes) { options_.timing.flushes_l2 = flushes; }
  /// Each program's runs are kept there from its next opening on.
  void set_folder(std::string folder) { folder_ = std::move(folder); }
  /// In place of execute().
  void set_executor(Executor executor) { executor_ = std::move(executor); }

  /// Null before the first run since the program was opened.
  [[nodiscard]] std::shared_ptr<const RunRecord> latest() const;
  /// Oldest first. The baseline is never dropped from it.
  [[nodiscard]] const std::vector<std::shared_ptr<const RunRecord>>& history() const { return history_; }
  /// Null if none is pinned.
  [[nodiscard]] std::shared_ptr<const RunRecord> baseline() const;
  /// A run's number, or 0 for none.
  void pin_baseline(int number);
  /// Gives the session the text, the options and the input files of a run of this program.
  void restore(const RunRecord& run);
  /// Whether the last run on a GPU faulted or was wrong, which the simulator may be able to explain.
  [[nodiscard]] bool has_device_fault() const { return has_device_fault_; }
  /// Why the history is not kept on disk, if it should be.
  [[nodiscard]] const std::optional<Error>& storage_failure() const { return storage_failure_; }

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
  /// The history is that of another program.
  void forgot();

 private:
  void when_compiled(std::function<void()> start);
  void compilation_ended();
  void forget();
  void start_run(const std::string& pass, Target target);
  void start_check();
  void record(RunRecord run, bool is_latest);
  void save();
  void fail(const Error& error);

  Session& session_;
  ExecuteOptions options_;
  std::string folder_;
  std::optional<Error> storage_failure_;
  bool has_device_fault_ = false;
  std::shared_ptr<const RunRecord> latest_;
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
