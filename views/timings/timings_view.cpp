#include "views/timings/timings_view.h"

#include <QFileInfo>
#include <QPushButton>

#include "core/support/source.h"
#include "views/timings/lanes_picture.h"

namespace stepwell {

TimingsView::TimingsView(Session& session, Theme& theme, QWidget* parent)
    : DrawnView("timings", session, theme, parent),
      pin_(new QPushButton(theme.icon("pin"), "Pin as baseline")),
      save_timeline_(new QPushButton("Save for Perfetto…")) {
  pin_->setObjectName("pin");
  pin_->setCheckable(true);
  pin_->setToolTip("Compare other runs with this one");
  add_control(pin_);
  save_timeline_->setObjectName("save timeline");
  save_timeline_->setToolTip("Save the workers' lanes as Chrome trace JSON");
  add_control(save_timeline_);
  connect(save_timeline_, &QPushButton::clicked, this, &TimingsView::ask_where_to_save_timeline);
  Runs& runs = session.runs();
  connect(pin_, &QPushButton::clicked, this,
          [this, &runs](bool pinned) { runs.pin_baseline(pinned ? history_.shown : 0); });
  connect(&runs, &Runs::changed, this, &TimingsView::invalidate);
  connect(&runs, &Runs::ran, this, [this] {
    history_.shown = 0;
    invalidate();
  });
}

void TimingsView::rebuild() {
  Runs& runs = session().runs();
  history_.entries.clear();
  if (!runs.latest()) {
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
  const std::shared_ptr<const RunRecord> run = clicked == runs.history().end() ? runs.latest() : *clicked;
  const std::shared_ptr<const RunRecord> baseline = runs.baseline();
  sheet_ = TimingSheet(*run, baseline.get());
  run_ = run;
  lanes_ = WorkerLanes(run->execution.timeline);
  save_timeline_->setVisible(!lanes_.lanes.empty());
  history_.shown = run->number;
  history_.baseline = baseline ? baseline->number : 0;
  for (const auto& each : runs.history()) history_.entries.emplace_back(*each);
  std::ranges::reverse(history_.entries);
  pin_->setChecked(run == baseline);
  pin_->setText(run == baseline ? "Pinned as baseline" : "Pin as baseline");
  if (run == runs.latest()) {
    set_run_notice(*run);
  } else {
    set_notice(QString("This is run %1, not the latest").arg(run->number));
  }
  show_content();
}

void TimingsView::save_timeline(const QString& path) const {
  write_file(path.toStdString(), run_->execution.timeline.as_chrome_trace());
}

void TimingsView::ask_where_to_save_timeline() {
  const QString name = QFileInfo(to_qt(session().source().path)).completeBaseName() + "-timeline";
  const QString path = ask_for_file_to_write("Save the timeline", name, {"Chrome trace (*.json)"});
  try {
    if (!path.isEmpty()) save_timeline(path);
  } catch (const Error& error) {
    show_error(this, "The timeline was not saved", error);
  }
}

std::string TimingsView::subject() const {
  return fmt::format("run {}", history_.shown);
}

void TimingsView::draw(Frame& frame) {
  QRectF area = frame.bounds.adjusted(12, 4, -8, -3);
  const QRectF runs = take_right(area, std::min(270.0, 0.24 * area.width()));
  frame.vertical(take_right(area, 24).center().x() + 2, area.top() + 2, area.bottom() - 2, frame.colours.grid);
  lanes_.lanes.empty() ? draw_sheet(frame, area, sheet_, sheet_viewport_)
                       : draw_lanes(frame, area, sheet_, lanes_, sheet_viewport_);
  draw_history(frame, runs, history_, history_viewport_, [this](int number) {
    history_.shown = number;
    invalidate();
  });
}

}  // namespace stepwell
