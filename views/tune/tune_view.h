#pragma once

#include "views/canvas/drawn_view.h"
#include "views/tune/heat_map_model.h"

namespace stepwell {

class SweepTable;

/// Sweeps the program's tunable values, on the device that Run uses. A sweep goes on while the view is hidden.
class TuneView : public DrawnView {
 public:
  TuneView(Session& session, Theme& theme, QWidget* parent = nullptr);

  void start();
  /// Null before the first point.
  [[nodiscard]] const Sweep* sweep() const { return sweep_.get(); }
  [[nodiscard]] bool busy() const { return job_.busy(); }
  /// Refuses if it cannot.
  void save_csv(const QString& path) const;

 private:
  void rebuild() override;
  void draw(Frame& frame) override;
  [[nodiscard]] std::string subject() const override { return "a sweep"; }
  void add_controls();
  void explain_no_sweep();
  void adopt(std::shared_ptr<const Sweep> sweep);
  /// What the user has clicked, or else the best; -1 if there is neither.
  [[nodiscard]] int chosen() const;
  void apply();
  void ask_where_to_save_csv();

  QPushButton* start_;
  QPushButton* apply_;
  SweepTable* table_;
  std::shared_ptr<const Sweep> sweep_;
  /// The text that was swept, or that Apply has made of it.
  std::string source_;
  std::optional<Error> failure_;
  HeatMap map_;
  int clicked_ = -1;
  Viewport viewport_;
  Job job_{this};
};

}  // namespace stepwell
