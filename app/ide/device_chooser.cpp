#include "app/ide/device_chooser.h"

#include <QAbstractItemView>
#include <QInputDialog>

#include "views/common/controls.h"

namespace stepwell {

DeviceChooser::DeviceChooser(Session& session) : session_(session) {
  setObjectName("device");
  setAccessibleName("Where Run runs");
  setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  setMinimumContentsLength(18);
  setFocusPolicy(Qt::TabFocus);
  connect(this, &QComboBox::activated, this, [this](int index) {
    // A copy, because the list is made anew.
    const std::function<void()> action = actions_[index];
    action();
    list();
  });
  connect(&session, &Session::trace_changed, this, [this] {
    if (!view()->isVisible()) list();
  });
  list();
}

void DeviceChooser::start(const QStringList& saved, bool keep_architecture) {
  saved_ = saved;
  keeps_architecture_ = keep_architecture;
  look_behind(session_.runs().execute_options().launcher);
}

void DeviceChooser::add_launcher(const QString& launcher) {
  if (launcher.isEmpty()) return;
  if (!saved_.contains(launcher)) saved_ << launcher;
  Q_EMIT saved_changed();
  choose({Target::Cuda, launcher.toStdString()});
}

void DeviceChooser::choose(const Choice& choice) {
  Runs& runs = session_.runs();
  runs.set_target(choice.target);
  runs.set_launcher(choice.launcher);
  runs.set_gpu(choice.gpu);
  if (choice.target == Target::Sim || choice.target == Target::Cpu) return;
  // Code for another architecture might not run there.
  keeps_architecture_ = false;
  surveys_.contains(choice.launcher) && !surveys_[choice.launcher].gpus.empty() ? take_architecture()
                                                                                : look_behind(choice.launcher);
}

void DeviceChooser::look_behind(const std::string& launcher) {
  const auto adopt = [this, launcher](const GpuSurvey& survey) {
    surveys_[launcher] = survey;
    take_architecture();
    list();
  };
  const auto work = [adopt, launcher](const Job::Context& context) {
    return [adopt, survey = survey_gpus(launcher, context.cancellation)] { adopt(survey); };
  };
  survey_.start("Looking for GPUs", work, [adopt](const Error& error) { adopt({.why_not = error.what()}); });
  list();
}

void DeviceChooser::take_architecture() {
  const ExecuteOptions& options = session_.runs().execute_options();
  const auto survey = surveys_.find(options.launcher);
  if (keeps_architecture_ || survey == surveys_.end() || survey->second.gpus.empty()) return;
  const Architecture& own = default_architecture(survey->second, options.gpu);
  if (&own != session_.options().architecture) session_.set_architecture(own);
}

void DeviceChooser::add(const QString& name, const QString& tip, const Choice& choice) {
  addItem("on " + name);
  setItemData(count() - 1, tooltip_markup(("On " + name + "\n" + tip).toStdString()), Qt::ToolTipRole);
  actions_.emplace_back([this, choice] { choose(choice); });
  const ExecuteOptions& now = session_.runs().execute_options();
  const bool is_on_a_gpu =
      now.target == Target::Cuda || (now.target == Target::Auto && (!now.launcher.empty() || now.gpu > 0));
  if (is_on_a_gpu ? choice.target == Target::Cuda && choice.launcher == now.launcher && choice.gpu == now.gpu
                  : choice.target == now.target)
    setCurrentIndex(count() - 1);
}

void DeviceChooser::list_gpus(const std::string& launcher) {
  const auto found = surveys_.find(launcher);
  const QString place = launcher.empty() ? "CUDA" : to_qt(launcher);
  if (found == surveys_.end()) return add(place, "Measures each kernel's time", {Target::Cuda, launcher});
  const GpuSurvey& survey = found->second;
  if (survey.gpus.empty())
    return add(place + " (no GPU found)", to_qt(survey.why_not + "\n" + survey.help).trimmed(),
               {Target::Cuda, launcher});
  for (int index = 0; index < std::ssize(survey.gpus); ++index) {
    const QString number = survey.gpus.size() > 1 ? QString("GPU %1, ").arg(index) : "";
    add(number + to_qt(survey.gpus[index].name) + (launcher.empty() ? "" : " (" + place + ")"),
        "Measures each kernel's time", {Target::Cuda, launcher, index});
  }
}

void DeviceChooser::list() {
  clear();
  actions_.clear();
  const Trace* trace = session_.trace().get();
  const bool is_host_code = trace != nullptr && !trace->failure && !has_gpu_code(trace->result().program);
  const bool has_gpu = surveys_.contains("") && !surveys_[""].gpus.empty();
  add((is_host_code ? "the CPU"
       : has_gpu    ? to_qt(surveys_[""].gpus[0].name)
                    : "the simulator") +
          " (auto)",
      "A GPU if there is one, else the simulator; the CPU for a program without kernels", {});
  list_gpus("");
  add("the simulator", "Checks every access, and gives no GPU times", {Target::Sim});
  add("the CPU", "Native code, with GPU loops as plain loops", {Target::Cpu});
  const QString current = to_qt(session_.runs().execute_options().launcher);
  for (const QString& launcher : current.isEmpty() || saved_.contains(current) ? saved_ : saved_ + QStringList(current))
    list_gpus(launcher.toStdString());
  insertSeparator(count());
  actions_.emplace_back([] {});
  addItem("Add a GPU elsewhere…");
  actions_.emplace_back([this] { ask_for_launcher(); });
  if (saved_.contains(current)) {
    addItem("Forget " + current);
    actions_.emplace_back([this] { forget_launcher(); });
  }
  setToolTip(itemData(currentIndex(), Qt::ToolTipRole).toString());
  view()->setMinimumWidth(view()->sizeHintForColumn(0) + 24);
}

void DeviceChooser::ask_for_launcher() {
  auto* dialog = new QInputDialog(window());
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle("Add a GPU elsewhere");
  dialog->setLabelText(
      "The command that reaches it, such as  ssh host  or  srun --gres=gpu:1\nIt must need no password. Over ssh, "
      "Stepwell copies its runner across.");
  dialog->setTextValue("ssh ");
  connect(dialog, &QInputDialog::textValueSelected, this,
          [this](const QString& text) { add_launcher(text.trimmed()); });
  dialog->open();
}

void DeviceChooser::forget_launcher() {
  saved_.removeAll(to_qt(session_.runs().execute_options().launcher));
  Q_EMIT saved_changed();
  choose({});
}

}  // namespace stepwell
