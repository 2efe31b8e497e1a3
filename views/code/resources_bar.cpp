#include "views/code/resources_bar.h"

#include <QBoxLayout>

#include "views/canvas/quantities.h"
#include "views/common/controls.h"
#include "views/occupancy/occupancy_model.h"

namespace stepwell {
namespace {

constexpr int pause_milliseconds = 300;

std::string describe(const Profile& profile, const std::string& name) {
  const KernelProfile& kernel = *std::ranges::find(profile.kernels, name, &KernelProfile::name);
  std::string text = kernel.resources ? describe_resources(*kernel.resources) : "Registers are unknown without ptxas";
  if (kernel.shared_bytes) text += fmt::format("  ·  {} shared", format_bytes(*kernel.shared_bytes));
  const std::optional<Occupancy> occupancy = profile.occupancy_of(kernel);
  if (!occupancy) return text + "  ·  occupancy varies from launch to launch";
  return fmt::format("{}  ·  {}{} occupancy: {}", text, kernel.resources ? "" : "at most ",
                     format_share(occupancy->share, 1), describe_warps(*occupancy, *profile.architecture));
}

}  // namespace

ResourcesBar::ResourcesBar() : label_(new ElidedLabel("")) {
  setProperty("role", "footer");
  label_->setObjectName("resources");
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(10, 3, 10, 3);
  row->addWidget(label_);
  pause_.setSingleShot(true);
  pause_.setInterval(pause_milliseconds);
  connect(&pause_, &QTimer::timeout, this, &ResourcesBar::assemble);
}

void ResourcesBar::show_kernel(const std::shared_ptr<const Trace>& trace, const std::string& kernel) {
  if (trace == trace_ && kernel == kernel_) return;
  const bool is_edit = kernel == kernel_;
  job_.cancel();
  trace_ = trace;
  kernel_ = kernel;
  // Greyed, the old figures stay until the new ones come.
  label_->setEnabled(false);
  if (is_edit) return pause_.start();
  label_->setText("Assembling…");
  assemble();
}

void ResourcesBar::clear() {
  pause_.stop();
  job_.cancel();
  trace_.reset();
  kernel_.clear();
}

void ResourcesBar::assemble() {
  pause_.stop();
  const auto work = [this, trace = trace_, kernel = kernel_](const Job::Context& context) {
    return [this, text = describe(profile_statically(*trace, context.cancellation, kernel), kernel)] { say(text); };
  };
  job_.start("Assembling", work, [this](const Error& error) { say("No figures: " + error.diagnostic.message); });
}

void ResourcesBar::say(const std::string& text) {
  label_->setText(to_qt(text));
  label_->setEnabled(true);
}

}  // namespace stepwell
