#include "app/ide/status_bar.h"

#include <QProgressBar>
#include <QToolButton>

#include "core/run/figures.h"
#include "core/support/text.h"
#include "views/common/controls.h"
#include "views/problems/message_list.h"
#include "views/session/runs.h"

namespace stepwell {
namespace {

/// Shorter work is over before progress could be read.
constexpr int patience_milliseconds = 200;
constexpr int progress_steps = 1000;

QString located(const Diagnostic& diagnostic) {
  return (diagnostic.where.known() ? QString("line %1: ").arg(diagnostic.where.line) : QString()) +
         to_qt(diagnostic.message);
}

/// The baseline, or else the last run with times on the same GPU.
std::string against_an_earlier_run(const RunRecord& run, const Runs& runs) {
  const auto is_comparable = [&](const std::shared_ptr<const RunRecord>& other) {
    return other && other->number != run.number && other->profile.kernel_time() &&
           other->profile.device == run.profile.device && other->profile.flushed_l2 == run.profile.flushed_l2;
  };
  const auto last = std::find_if(runs.history().rbegin(), runs.history().rend(), is_comparable);
  if (last == runs.history().rend()) return "";
  const RunRecord& other = is_comparable(runs.baseline()) ? *runs.baseline() : **last;
  const Timing before = *other.profile.kernel_time();
  const Timing now = *run.profile.kernel_time();
  return is_noise(before, now) ? fmt::format("; the difference from run {} is noise", other.number)
                               : fmt::format(", {} than run {}", judge_change(before, now), other.number);
}

}  // namespace

StatusBar::StatusBar(Session& session, const Theme& theme, std::vector<Job*> jobs)
    : session_(session),
      theme_(theme),
      jobs_(std::move(jobs)),
      icon_(make_tool_button({}, "Show the problems")),
      outcome_(new ElidedLabel),
      activity_(make_label({}, "muted")),
      progress_(new QProgressBar),
      cancel_(make_tool_button({}, "Stop this work (Ctrl+.)")) {
  setSizeGripEnabled(false);
  setFixedHeight(25);
  icon_->setIconSize({14, 14});
  progress_->setTextVisible(false);
  progress_->setFixedWidth(140);
  cancel_->setText("Cancel");
  connect(&session, &Session::wrote, this,
          [this](const QString& path) { say(icon_of(Severity::Note, theme_), "Wrote " + path); });
  addWidget(icon_);
  addWidget(outcome_, 1);
  QToolButton* search =
      make_tool_button({}, "Check the program on the simulator, which names the statement and the thread (F6)");
  search->setObjectName("find in simulator");
  search->setText("Find it in the simulator");
  addPermanentWidget(search);
  search->hide();
  connect(search, &QToolButton::clicked, &session.runs(), &Runs::check);
  connect(&session.runs(), &Runs::changed, search,
          [search, &session] { search->setVisible(session.runs().has_device_fault()); });
  for (QWidget* part : std::initializer_list<QWidget*>{activity_, progress_, cancel_}) addPermanentWidget(part);
  show_progress();

  patience_.setSingleShot(true);
  patience_.setInterval(patience_milliseconds);
  connect(&patience_, &QTimer::timeout, this, &StatusBar::show_progress);
  for (Job* job : jobs_) {
    connect(job, &Job::progressed, this, [this] {
      if (busy_job() == nullptr || cancel_->isVisible()) return show_progress();
      if (!patience_.isActive()) patience_.start();
    });
  }
  connect(icon_, &QToolButton::clicked, this, &StatusBar::problems_requested);
  connect(cancel_, &QToolButton::clicked, this, &StatusBar::cancel_jobs);
  connect(&session, &Session::trace_changed, this, &StatusBar::show_compilation);
  connect(&session.runs(), &Runs::ran, this, &StatusBar::show_run);
  connect(&session.runs(), &Runs::checked, this, &StatusBar::show_check);
  connect(&session.runs(), &Runs::failed, this, [this] {
    say(icon_of(Severity::Error, theme_), "No result: " + located(session_.runs().failure()->diagnostic));
  });
}

QString StatusBar::outcome() const {
  return outcome_->text();
}

void StatusBar::cancel_jobs() {
  if (busy_job() == nullptr) return;
  say(icon_of(Severity::Note, theme_), "Cancelled");
  session_.runs().cancel();
  for (Job* job : jobs_) job->abort();
}

Job* StatusBar::busy_job() const {
  const auto found = std::ranges::find_if(jobs_, &Job::busy);
  return found == jobs_.end() ? nullptr : *found;
}

void StatusBar::say(const QIcon& icon, const QString& text) {
  icon_->setIcon(icon);
  outcome_->setText(text);
}

void StatusBar::show_compilation() {
  const Trace* trace = session_.trace().get();
  if (const std::optional<Error>& failure = session_.failure() ? session_.failure() : session_.input_failure()) {
    const QString lead = session_.stale() ? "The views show the last version that compiled. " : "";
    return say(icon_of(Severity::Error, theme_), lead + located(failure->diagnostic));
  }
  if (trace == nullptr) return say({}, {});
  double milliseconds = 0;
  int64_t warnings = 0;
  for (const Snapshot& snapshot : trace->snapshots) {
    milliseconds += snapshot.milliseconds;
    warnings += std::ranges::count(snapshot.remarks, Severity::Warning, &Remark::severity);
  }
  const int64_t kernels = std::ssize(trace->result().program.kernels);
  const std::string result = kernels == 0
                                 ? "host code alone"
                                 : fmt::format("{} for {}", count_of(kernels, "kernel"), trace->architecture->name);
  const std::string text = fmt::format("Lowered to {} in {:.1f} ms", result, milliseconds);
  if (warnings > 0)
    return say(icon_of(Severity::Warning, theme_), to_qt(text + ", with " + count_of(warnings, "warning")));
  say(theme_.icon("check", &Colours::success), to_qt(text));
}

void StatusBar::show_run() {
  const RunRecord& run = *session_.runs().latest();
  const Execution& execution = run.execution;
  const QString text = QString("Run %1 on %2").arg(run.number).arg(to_qt(execution.device));
  if (const Finding* fault = first_fault(execution.result.findings)) {
    return say(icon_of(Severity::Error, theme_), text + " has a fault: " + located(fault->diagnostic()));
  }
  QString figure = execution.ran_on == Target::Cuda ? "not timed" : "simulated, so there are no GPU times";
  if (const std::optional<Timing> time = run.profile.kernel_time())
    figure = to_qt(to_string(*time) + " in kernels" + against_an_earlier_run(run, session_.runs()));
  if (execution.ran_on == Target::Cpu)
    figure = to_qt(fmt::format("{:.2f} ms on {}", execution.cpu_milliseconds.value_or(0), execution.timeline.crew()));
  say(theme_.icon("check", &Colours::success), text + ": " + figure);
}

void StatusBar::show_check() {
  const CheckRecord* check = session_.runs().current_check();
  if (check == nullptr)
    return say(icon_of(Severity::Note, theme_), "The program changed during the check. Press F6 to check it again.");
  const CheckResult& result = check->result;
  if (result.verdict == Verdict::Ok && result.excused_bad_access()) {
    say(icon_of(Severity::Warning, theme_),
        "The passes agree, but the source makes a bad access with sizes or data that the check made up");
  } else if (result.verdict == Verdict::Ok) {
    say(theme_.icon("check", &Colours::success),
        "Check passed: every pass that can run gives the same results on the simulator");
  } else if (result.verdict == Verdict::Fault) {
    say(icon_of(Severity::Error, theme_),
        result.first_bad_pass == "source" ? "Check failed: the source itself has a fault"
                                          : "Check failed: the first fault is after " + to_qt(result.first_bad_pass));
  } else {
    say(icon_of(Severity::Warning, theme_), "The check could not tell: " + to_qt(result.reason));
  }
}

void StatusBar::show_progress() {
  const Job* job = busy_job();
  for (QWidget* part : std::initializer_list<QWidget*>{activity_, progress_, cancel_}) part->setVisible(job != nullptr);
  if (job == nullptr) return patience_.stop();
  activity_->setText(job->activity() + "…");
  progress_->setRange(0, job->fraction() < 0 ? 0 : progress_steps);
  progress_->setValue(qRound(job->fraction() * progress_steps));
}

}  // namespace stepwell
