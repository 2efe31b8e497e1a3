#pragma once

#include "views/canvas/drawn_view.h"
#include "views/timings/lanes_model.h"
#include "views/timings/timings_picture.h"

namespace stepwell {

class ModeButtons;

/// What a run cost, beside the history of runs. It shows the latest, or one that was clicked since.
class TimingsView : public DrawnView {
 public:
  TimingsView(Session& session, Theme& theme, QWidget* parent = nullptr);

  [[nodiscard]] const TimingSheet& sheet() const { return sheet_; }
  [[nodiscard]] const WorkerLanes& lanes() const { return lanes_; }
  /// Writes the lanes as Chrome trace JSON. Refuses if it cannot.
  void save_timeline(const QString& path) const;

 private:
  void rebuild() override;
  void draw(Frame& frame) override;
  [[nodiscard]] std::string subject() const override;
  void ask_where_to_save_timeline();

  /// The lanes point into it.
  std::shared_ptr<const RunRecord> run_;
  TimingSheet sheet_;
  WorkerLanes lanes_;
  RunHistory history_;
  Viewport sheet_viewport_;
  Viewport history_viewport_;
  Viewport roofline_viewport_;
  ModeButtons* modes_;
  QPushButton* pin_;
  QPushButton* restore_;
  QPushButton* save_timeline_;
};

}  // namespace stepwell
