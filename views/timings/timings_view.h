#pragma once

#include "views/canvas/drawn_view.h"
#include "views/timings/timings_picture.h"

namespace stepwell {

/// What a run cost, beside the history of runs. It shows the latest, or one that was clicked since.
class TimingsView : public DrawnView {
 public:
  TimingsView(Session& session, Theme& theme, QWidget* parent = nullptr);

  [[nodiscard]] const TimingSheet& sheet() const { return sheet_; }

 private:
  void rebuild() override;
  void draw(Frame& frame) override;
  [[nodiscard]] std::string subject() const override;

  TimingSheet sheet_;
  RunHistory history_;
  Viewport sheet_viewport_;
  Viewport history_viewport_;
  QPushButton* pin_;
};

}  // namespace stepwell
