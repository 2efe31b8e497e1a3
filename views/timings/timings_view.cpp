#include "views/timings/timings_view.h"

#include <QPushButton>

#include "core/support/source.h"
#include "views/common/mode_buttons.h"
#include "views/timings/lanes_picture.h"
#include "views/timings/roofline_picture.h"

namespace stepwell {

TimingsView::TimingsView(Session& session, Theme& theme, QWidget* parent)
    : DrawnView("timings", session, theme, parent),
      modes_(new ModeButtons({{"steps", "Steps", "Each kernel, copy or task"},
                              {"roofline", "Roofline", "Each kernel's rates, against what the GPU can do"}},
                             [this] { invalidate(); })),
      pin_(new QPushButton(theme.icon("pin"), "Pin as baseline")),
      restore_(new QPushButton("Restore")),
      save_timeline_(new QPushButton("Save for Perfetto…")) {
  add_control(modes_);
  pin_->setObjectName("pin");
  pin_->setCheckable(true);
  pin_->setToolTip("Compare other runs with this one");
  add_control(pin_);
  restore_->setObjectName("restore");
  restore_->setToolTip("Go back to this run's source and options; Undo brings back the present text");
  add_control(restore_);
  connect(restore_, &QPushButton::clicked, this, [this, &session] { session.runs().restore(*run_); });
  save_timeline_->setObjectName("save timeline");
  save_timeline_->setToolTip("Save the workers' lanes as Chrome trace JSON");
  add_control(save_timeline_);
  connect(save_timeline_, &QPushButton::clicked, this, &TimingsView::ask_where_to_save_timeline);
  Runs& runs = session.runs();
  connect(pin_, &QPushButton::clicked, this,
          [this, &runs](bool pinned) { runs.pin_baseline(pinned ? history_.shown : 0); });
  connect(&runs, &Runs::changed, this, &TimingsView::invalidate);
  for (const auto reset : {&Runs::ran, &Runs::forgot}) {
    connect(&runs, reset, this, [this] {
      history_.shown = 0;
      invalidate();
    });
  }
}

void TimingsView::rebuild() {
  Runs& runs = session().runs();
  history_.entries.clear();
  if (runs.history().empty()) {
    sheet_ = {};
    lanes_ = {};
    if (!session().trace()) return show_empty().explain_no_trace(session());
    if (runs.busy()) return show_empty().explain("Running…", {});
    return show_empty().explain(runs.failure() ? "The program did not run" : "Nothing has run yet",
                                runs.failure() ? runs.failure()->what()
                                               : "A GPU gives the time of each kernel and copy. Without one, the "
                                                 "simulator counts threads, bank conflicts and memory sectors.",
                                "Run (F5)", [&runs] { runs.run(); });
  }
  const auto clicked = std::ranges::find(runs.history(), history_.shown, &RunRecord::number);
  const std::shared_ptr<const RunRecord> run = clicked != runs.history().end() ? *clicked
                                               : runs.latest()                 ? runs.latest()
                                                                               : runs.history().back();
  const std::shared_ptr<const RunRecord> baseline = runs.baseline();
  sheet_ = TimingSheet(*run, baseline.get());
  run_ = run;
  lanes_ = WorkerLanes(run->execution.timeline);
  save_timeline_->setVisible(!lanes_.lanes.empty());
  restore_->setVisible(run->source.path == session().source().path && !is_current(*run));
  history_.shown = run->number;
  history_.baseline = baseline ? baseline->number : 0;
  for (const auto& each : runs.history()) history_.entries.emplace_back(*each);
  std::ranges::reverse(history_.entries);
  pin_->setChecked(run == baseline);
  pin_->setText(run == baseline ? "Pinned as baseline" : "Pin as baseline");
  if (run == runs.latest()) {
    set_run_notice(*run);
  } else {
    set_notice(QString(run->trace ? "This is run %1, not the latest" : "Run %1 is from %2")
                   .arg(run->number)
                   .replace("%2", run->time.toString("yyyy-MM-dd hh:mm")));
  }
  if (runs.storage_failure() && notice().isEmpty())
    set_notice(QString("Runs are not being kept: ") + runs.storage_failure()->what());
  show_content();
}

void TimingsView::save_timeline(const QString& path) const {
  write_file(path.toStdString(), run_->execution.timeline.as_chrome_trace());
}

void TimingsView::ask_where_to_save_timeline() {
  ask_and_save("timeline", "timeline", {"Chrome trace (*.json)"}, [this](const QString& path) { save_timeline(path); });
}

std::string TimingsView::subject() const {
  return fmt::format("run {}", history_.shown);
}

void TimingsView::draw(Frame& frame) {
  QRectF area = frame.bounds.adjusted(12, 4, -8, -3);
  const QRectF runs = take_right(area, std::min(270.0, 0.24 * area.width()));
  frame.vertical(take_right(area, 24).center().x() + 2, area.top() + 2, area.bottom() - 2, frame.colours.grid);
  if (modes_->current() == 1) {
    draw_roofline(frame, area, run_->profile, roofline_viewport_);
  } else if (lanes_.lanes.empty()) {
    draw_sheet(frame, area, sheet_, sheet_viewport_);
  } else {
    draw_lanes(frame, area, sheet_, lanes_, sheet_viewport_);
  }
  draw_history(frame, runs, history_, history_viewport_, [this](int number) {
    history_.shown = number;
    invalidate();
  });
}

}  // namespace stepwell
