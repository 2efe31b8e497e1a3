#include "views/memory/memory_view.h"

#include <QComboBox>

#include "views/memory/memory_picture.h"

namespace stepwell {
namespace {

constexpr const char* packing_pass = "pack-shared";
constexpr const char* strategy_option = "pack-shared.strategy";

}  // namespace

MemoryView::MemoryView(Session& session, Theme& theme, QWidget* parent)
    : DrawnView("memory", session, theme, parent), strategies_(new QComboBox) {
  strategies_->setObjectName("strategy");
  strategy_control_ = add_control(strategies_, "Packing");
  connect(strategies_, &QComboBox::currentTextChanged, this,
          [&session](const QString& choice) { session.set_pass_option(strategy_option, choice.toStdString()); });
}

void MemoryView::rebuild() {
  const Trace* trace = session().trace().get();
  const MemorySource source = trace ? find_memory_source(*trace, session().pass_index()) : MemorySource{};
  if (source.snapshot < 0) {
    timeline_ = {};
    explain_no_kernels("place-allocations");
    return;
  }
  const Snapshot& snapshot = trace->snapshots[source.snapshot];
  const KernelFacts& kernel = choose_kernel(*snapshot.facts);
  timeline_ = MemoryTimeline(kernel, *trace->architecture);
  subject_ = fmt::format("memory of kernel {} after {}", kernel.name, snapshot.name);
  show_strategies(*trace);

  const auto go_to = [this](const char* pass) { return [this, pass] { session().go_to_pass(pass); }; };
  const Snapshot* barriers = trace->find("insert-barriers");
  const auto with_shared = std::ranges::find_if(snapshot.facts->kernels, [](const KernelFacts& each) {
    return std::ranges::count(each.allocations, Memory::Shared, &AllocationFacts::memory) > 0;
  });
  if (kernel.allocations.empty() && with_shared != snapshot.facts->kernels.end()) {
    set_notice(to_qt("Kernel " + with_shared->name + " does use shared memory"), "Show it",
               [this, name = with_shared->name] { session().go_to_kernel(name); });
  } else if (!source.awaited.empty()) {
    set_preview_notice(source.awaited);
  } else if (!timeline_.packed && !timeline_.shared.empty()) {
    set_notice("No offsets yet, so the buffers are stacked", trace->find(packing_pass) ? "Go to pack-shared" : "",
               go_to(packing_pass));
  } else if (!timeline_.to_scale) {
    set_notice("Not to scale: a size varies from launch to launch");
  } else if (barriers && barriers->skipped && barriers <= &snapshot) {
    set_notice("No barriers: insert-barriers is skipped");
  } else if (barriers && barriers > &snapshot && barriers->changed) {
    set_notice("No barriers yet", "Go to insert-barriers", go_to("insert-barriers"));
  }
  show_content();
}

void MemoryView::show_strategies(const Trace& trace) {
  QStringList choices;
  const auto pass = std::ranges::find(trace.route, packing_pass, &Pass::name);
  if (pass != trace.route.end()) {
    if (const auto option = std::ranges::find(pass->options, "strategy", &PassOption::key);
        option != pass->options.end()) {
      for (const std::string& choice : option->choices) choices.append(to_qt(choice));
      const auto& chosen = session().options().pass_options;
      const auto current = chosen.find(strategy_option);
      set_choices(*strategies_, choices,
                  choices.indexOf(to_qt(current == chosen.end() ? option->default_choice : current->second)));
      strategies_->setToolTip(tooltip_markup(std::string(strategy_option) + "\n" + option->summary));
    }
  }
  strategy_control_->setVisible(!choices.isEmpty());
}

void MemoryView::draw(Frame& frame) {
  if (timeline_.stage_count() > 0) draw_memory(frame, timeline_, viewport_);
}

}  // namespace stepwell
