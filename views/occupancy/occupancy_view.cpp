#include "views/occupancy/occupancy_view.h"

#include "views/canvas/quantities.h"
#include "views/occupancy/occupancy_picture.h"

namespace stepwell {

OccupancyView::OccupancyView(Session& session, Theme& theme, QWidget* parent)
    : DrawnView("occupancy", session, theme, parent) {
  connect(&session, &Session::opened, this, [this] {
    canvas().redraw();
    job_.cancel();
    kernel_ = nullptr;
    profile_.reset();
    trace_.reset();
  });
}

void OccupancyView::rebuild() {
  const std::shared_ptr<const Trace>& trace = session().trace();
  kernel_ = nullptr;
  if (!trace) return show_empty().explain_no_trace(session());
  if (trace->failure) return show_empty().explain("No occupancy: lowering stopped early", trace->failure->what());
  if (trace->result().facts->kernels.empty()) return show_empty().explain_no_kernel(session());
  const std::string& name = choose_kernel(*trace->result().facts).name;
  if (trace != trace_ || name != assembled_kernel_) start(name);
  if (profile_) {
    const auto found = std::ranges::find(profile_->kernels, name, &KernelProfile::name);
    kernel_ = found == profile_->kernels.end() ? nullptr : &*found;
  }
  if (kernel_ == nullptr) return busy() ? show_empty().explain("Assembling…", {}) : void();
  if (!kernel_->needs()) {
    kernel_ = nullptr;
    return show_empty().explain("This kernel's block varies from launch to launch",
                                "Run it, and Compare shows the occupancy of its largest.");
  }
  curves_ = occupancy_curves(*profile_->architecture, *kernel_->needs());
  if (busy()) set_notice("Assembling…");
  if (!busy() && !profile_->notes.empty()) set_notice(to_qt(profile_->notes.front()));
  show_content();
}

void OccupancyView::start(const std::string& kernel) {
  assembled_kernel_ = kernel;
  trace_ = session().trace();
  const auto work = [this, trace = trace_, kernel](const Job::Context& context) {
    return [this, profile = std::make_shared<const Profile>(profile_statically(*trace, context.cancellation, kernel))] {
      canvas().redraw();
      kernel_ = nullptr;
      profile_ = profile;
      invalidate();
    };
  };
  job_.start("Assembling", work, [this](const Error& error) {
    canvas().redraw();
    kernel_ = nullptr;
    profile_.reset();
    show_empty().explain_failure("No occupancy", error, [this] {
      trace_.reset();
      invalidate();
    });
  });
}

std::string OccupancyView::subject() const {
  return kernel_ != nullptr
             ? fmt::format("the occupancy of {} on {}", kernel_title(kernel_->name), profile_->architecture->name)
             : "";
}

void OccupancyView::draw(Frame& frame) {
  if (kernel_ != nullptr) draw_occupancy(frame, *profile_, *kernel_, curves_, viewports_);
}

}  // namespace stepwell
