#pragma once

#include "core/run/profile.h"
#include "views/canvas/drawn_view.h"
#include "views/occupancy/occupancy_model.h"

namespace stepwell {

/// The current kernel's registers and occupancy, and how the occupancy would change. It needs no run.
class OccupancyView : public DrawnView {
 public:
  OccupancyView(Session& session, Theme& theme, QWidget* parent = nullptr);

  /// Null until there is one. It may be of an earlier trace while the view is busy.
  [[nodiscard]] const KernelProfile* kernel() const { return kernel_; }
  [[nodiscard]] bool busy() const { return job_.busy(); }

 private:
  void rebuild() override;
  void draw(Frame& frame) override;
  [[nodiscard]] std::string subject() const override;
  void start(const std::string& kernel);

  /// The last that was asked for.
  std::shared_ptr<const Trace> trace_;
  std::string assembled_kernel_;
  std::shared_ptr<const Profile> profile_;
  const KernelProfile* kernel_ = nullptr;
  std::array<OccupancyCurve, 3> curves_;
  std::array<Viewport, 3> viewports_;
  Job job_{this};
};

}  // namespace stepwell
