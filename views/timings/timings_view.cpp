#include "views/timings/timings_view.h"

#include <QPushButton>

namespace stepwell {

TimingsView::TimingsView(Session& session, Theme& theme, QWidget* parent)
    : DrawnView("timings", session, theme, parent), pin_(new QPushButton(theme.icon("pin"), "Pin as baseline")) {
  pin_->setObjectName("pin");
  pin_->setCheckable(true);
  pin_->setToolTip("Compare other runs with this one");
  add_control(pin_);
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

std::string TimingsView::subject() const {
  return fmt::format("run {}", history_.shown);
}

void TimingsView::draw(Frame& frame) {
  QRectF area = frame.bounds.adjusted(12, 4, -8, -3);
  const QRectF runs = take_right(area, std::min(270.0, 0.24 * area.width()));
  frame.vertical(take_right(area, 24).center().x() + 2, area.top() + 2, area.bottom() - 2, frame.colours.grid);
  draw_sheet(frame, area, sheet_, sheet_viewport_);
  draw_history(frame, runs, history_, history_viewport_, [this](int number) {
    history_.shown = number;
    invalidate();
  });
}

}  // namespace stepwell
