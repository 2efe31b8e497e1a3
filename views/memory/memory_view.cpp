#include "views/memory/memory_view.h"

#include <QComboBox>
#include <QKeyEvent>

#include "views/canvas/quantities.h"
#include "views/common/controls.h"
#include "views/common/mode_buttons.h"
#include "views/memory/memory_picture.h"
#include "views/memory/packing_picture.h"
#include "views/memory/replay_bar.h"

namespace stepwell {
namespace {

constexpr const char* packing_pass = "pack-shared";
constexpr const char* strategy_option = "pack-shared.strategy";
/// More steps than there can be barriers or decisions.
constexpr int to_the_end = 1 << 24;

}  // namespace

MemoryView::MemoryView(Session& session, Theme& theme, QWidget* parent)
    : DrawnView("memory", session, theme, parent),
      modes_(new ModeButtons({{"timeline", "Timeline", "Buffers and barriers, stage by stage"},
                              {"strategies", "Strategies", "What each strategy of pack-shared makes of these buffers"},
                              {"replay", "Replay", "The packing, one decision at a time"}},
                             [this] {
                               viewport_.fit();
                               invalidate();
                               setFocus();
                             })),
      replay_bar_(new ReplayBar(theme, [this] { show_decision(); })),
      strategies_(new QComboBox) {
  add_control(modes_);
  strategies_->setObjectName("strategy");
  strategy_control_ = add_control(strategies_, "Packing");
  add_control(replay_bar_);
  connect(strategies_, &QComboBox::currentTextChanged, this,
          [&session](const QString& choice) { session.set_pass_option(strategy_option, choice.toStdString()); });
  connect(&session, &Session::opened, this, [this] { replay_bar_->set_count(0); });
}

MemoryView::Mode MemoryView::mode() const {
  return static_cast<Mode>(modes_->current());
}

const PackingDecision* MemoryView::decision() const {
  return replay_.decisions.empty() ? nullptr : &replay_.decisions[replay_bar_->position()];
}

std::string MemoryView::subject() const {
  if (decision() == nullptr) return subject_;
  return fmt::format("{}, decision {} of {}", subject_, replay_bar_->position() + 1, replay_.decisions.size());
}

void MemoryView::rebuild() {
  const Trace* trace = session().trace().get();
  const MemorySource source =
      trace ? find_memory_source(*trace, session().pass_index(), mode() != Mode::Timeline) : MemorySource{};
  outcomes_.clear();
  replay_ = {};
  if (source.snapshot < 0) {
    timeline_ = {};
    explain_no_kernels("place-allocations");
    return;
  }
  const Snapshot& snapshot = trace->snapshots[source.snapshot];
  const KernelFacts& kernel = choose_kernel(*snapshot.facts);
  const Snapshot* hoisting = trace->find("hoist-registers");
  timeline_ = MemoryTimeline(kernel, *trace->architecture, !hoisting || (hoisting <= &snapshot && !hoisting->skipped));
  if (mode() == Mode::Strategies) outcomes_ = compare_strategies(timeline_, kernel);
  if (mode() == Mode::Replay) replay_ = PackingReplay(timeline_, kernel);
  if (!replay_.decisions.empty()) replay_bar_->set_count(static_cast<int>(replay_.decisions.size()));
  replay_bar_->setVisible(!replay_.decisions.empty());
  subject_ = fmt::format("memory of {} after {}", kernel_title(kernel.name), snapshot.name);
  show_strategy_choices(*trace);
  explain_state(*trace, source, kernel);
  show_content();
}

void MemoryView::explain_state(const Trace& trace, const MemorySource& source, const KernelFacts& kernel) {
  const Snapshot& snapshot = trace.snapshots[source.snapshot];
  const bool has_arena = !timeline_.shared.empty() || !timeline_.pool.empty();
  const auto go_to = [this](const char* pass) { return [this, pass] { session().go_to_pass(pass); }; };
  const Snapshot* barriers = trace.find("insert-barriers");
  const auto with_shared = std::ranges::find_if(snapshot.facts->kernels, [](const KernelFacts& each) {
    return std::ranges::count(each.allocations, Memory::Shared, &AllocationFacts::memory) > 0;
  });
  if (kernel.allocations.empty() && with_shared != snapshot.facts->kernels.end()) {
    set_notice(to_qt("Kernel " + with_shared->name + " does use shared memory"), "Show it",
               [this, name = with_shared->name] { session().go_to_kernel(name); });
  } else if (mode() != Mode::Timeline && outcomes_.empty() && replay_.decisions.empty()) {
    set_notice(has_arena ? "pack-shared has not run on this program, so it has made no decisions"
                         : "This kernel has nothing to pack");
  } else if (!source.awaited.empty()) {
    set_preview_notice(source.awaited);
  } else if (!timeline_.shared.packed && has_arena) {
    set_notice("No offsets yet, so the buffers are stacked", trace.find(packing_pass) ? "Go to pack-shared" : "",
               go_to(packing_pass));
  } else if (!timeline_.shared.to_scale || !timeline_.pool.to_scale) {
    set_notice("Not to scale: a size varies from launch to launch");
  } else if (mode() != Mode::Timeline) {
    return;
  } else if (barriers && barriers->skipped && barriers <= &snapshot) {
    set_notice("No barriers: insert-barriers is skipped");
  } else if (barriers && barriers > &snapshot && barriers->changed) {
    set_notice("No barriers yet", "Go to insert-barriers", go_to("insert-barriers"));
  }
}

void MemoryView::show_strategy_choices(const Trace& trace) {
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

void MemoryView::centre_on(double stage) {
  viewport_.centre_on({stage / timeline_.stage_count(), viewport_.centre().y()});
  canvas().redraw();
}

void MemoryView::show_decision() {
  if (decision() != nullptr) centre_on(decision()->buffer.facts.live.first + 0.5);
}

void MemoryView::walk(int steps) {
  if (decision() != nullptr) return replay_bar_->go_to(replay_bar_->position() + steps);
  const std::vector<BarrierFacts>& barriers = timeline_.barriers;
  if (barriers.empty() || !outcomes_.empty()) return;
  const int count = static_cast<int>(barriers.size());
  const auto pinned = std::ranges::find(barriers, session().selection(), selection_of);
  const int from = pinned != barriers.end() ? static_cast<int>(pinned - barriers.begin()) : steps > 0 ? -1 : count;
  const BarrierFacts& barrier = barriers[std::clamp(from + steps, 0, count - 1)];
  centre_on(barrier.after_stage + 1);
  session().hover({});
  session().select(selection_of(barrier));
}

void MemoryView::keyPressEvent(QKeyEvent* event) {
  switch (event->key()) {
    case Qt::Key_PageDown: walk(1); break;
    case Qt::Key_PageUp: walk(-1); break;
    case Qt::Key_End: walk(to_the_end); break;
    case Qt::Key_Home: walk(-to_the_end); break;
    default: DrawnView::keyPressEvent(event);
  }
}

void MemoryView::draw(Frame& frame) {
  if (!outcomes_.empty()) {
    draw_strategies(frame, timeline_, outcomes_, viewport_,
                    [this](const std::string& name) { strategies_->setCurrentText(to_qt(name)); });
  } else if (decision() != nullptr) {
    draw_memory(frame, timeline_, viewport_, ReplayPosition{replay_, replay_bar_->position()});
  } else if (timeline_.stage_count() > 0) {
    draw_memory(frame, timeline_, viewport_);
  }
}

}  // namespace stepwell
