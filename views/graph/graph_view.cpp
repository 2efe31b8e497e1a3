#include "views/graph/graph_view.h"

#include <QPlainTextEdit>
#include <QToolButton>

#include "core/analysis/tasks.h"
#include "views/common/mode_buttons.h"
#include "views/graph/polyhedral_graphs_model.h"
#include "views/graph/program_graphs_model.h"
#include "views/session/polyhedral_snapshots.h"

namespace stepwell {
namespace {

struct GraphKind {
  const char* name;
  const char* title;
  const char* tip;
  Graph (*make)(const Snapshot&, const SourceFile&);
  /// It has nothing to show of a pipeline's definitions.
  bool needs_loops = false;
  /// For a graph of the polyhedral model: the first pass that has it, and the same in isl's notation.
  const char* model_from = nullptr;
  std::string (*text)(const Polyhedral&, bool flow_only) = nullptr;
};

Graph dependences(const Snapshot& snapshot, const SourceFile& source) {
  return dependence_graph(*snapshot.program.polyhedral, source);
}

Graph schedule(const Snapshot& snapshot, const SourceFile& source) {
  return schedule_tree(*snapshot.program.polyhedral, source);
}

Graph tasks(const Snapshot& snapshot, const SourceFile& /*source*/) {
  return task_graph(snapshot);
}

Graph functions_or_stages(const Snapshot& snapshot, const SourceFile& /*source*/) {
  return snapshot.program.pipeline ? function_graph(snapshot.program) : stage_graph(snapshot);
}

/// A new graph needs only a row here.
constexpr GraphKind kinds[] = {
    {"stages", "Stages and buffers", "Which stage reads and writes which buffer", functions_or_stages},
    {"loops", "Loop tree", "How the loops of this pass's result nest",
     [](const Snapshot& snapshot, const SourceFile&) { return loop_tree(snapshot); }, true},
    {"tasks", "Tasks", "The host's tasks, with their closures and semaphores", tasks},
    {"dependences", "Dependences", "For C: which statements must run before which, and why", dependences, true,
     "compute-dependences", dependences_text},
    {"schedule", "Schedule tree", "For C: the order that the polyhedral passes give the statements", schedule, true,
     "extract-scop", [](const Polyhedral& model, bool) { return model.tree_text(); }},
};

std::vector<ModeButtons::Mode> modes() {
  std::vector<ModeButtons::Mode> all;
  for (const GraphKind& kind : kinds) all.push_back({kind.name, kind.title, kind.tip});
  return all;
}

QToolButton* make_switch(const char* name, const QString& title, const QString& tip) {
  QToolButton* button = make_toggle(title, tip);
  button->setObjectName(name);
  button->setProperty("role", "switch");
  return button;
}

}  // namespace

GraphView::GraphView(Session& session, Theme& theme, QWidget* parent)
    : DrawnView("graph", session, theme, parent),
      kinds_(new ModeButtons(modes(),
                             [this] {
                               start_afresh();
                               invalidate();
                             })),
      flow_only_(make_switch("flow", "Flow only",
                             "Leave out the anti and output dependences, which come from reusing memory")),
      with_text_(make_switch("isl", "isl text", "Show the same in isl's notation")),
      text_(new QPlainTextEdit) {
  add_control(kinds_);
  add_control(flow_only_);
  add_control(with_text_);
  connect(flow_only_, &QToolButton::clicked, this, [this](bool checked) {
    wants_flow_only_ = checked;
    invalidate();
  });
  connect(with_text_, &QToolButton::toggled, this, &GraphView::invalidate);
  text_->setObjectName("isl text");
  text_->setAccessibleName("isl text");
  text_->setReadOnly(true);
  text_->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
  add_beside(text_);
  connect(&session, &Session::opened, this, [this] {
    wants_flow_only_.reset();
    start_afresh();
  });
  connect(&session, &Session::selected, this, [this] {
    seeks_selection_ = true;
    if (isVisible() && !busy()) follow_selection();
  });
}

void GraphView::start_afresh() {
  canvas().redraw();
  job_.cancel();
  scene_.reset();
  text_->clear();
  wish_ = {};
  camera_ = {};
  focus_ = 0;
  seeks_focus_ = seeks_selection_ = true;
}

void GraphView::showEvent(QShowEvent* event) {
  DrawnView::showEvent(event);
  if (!wish_.snapshot) invalidate();
  if (seeks_selection_ && !busy()) follow_selection();
}

void GraphView::hideEvent(QHideEvent* /*event*/) {
  if (busy()) wish_ = {};
  job_.cancel();
}

const Snapshot* GraphView::choose_snapshot() {
  const GraphKind& kind = kinds[kinds_->current()];
  const Trace* trace = session().trace().get();
  const Snapshot* snapshot = session().snapshot();
  const auto go_back = [this] { kinds_->choose(0); };
  if (trace == nullptr) {
    show_empty().explain_no_trace(session());
  } else if (kind.model_from != nullptr) {
    snapshot = model_to_show(*trace, *snapshot, kind.model_from);
    if (snapshot != nullptr) set_model_notice(*snapshot);
    if (snapshot == nullptr) show_empty().explain_no_model(session(), "Show the stages", go_back);
  } else if (kind.make == tasks) {
    snapshot = choose_snapshot_with_tasks(*trace);
  } else if (snapshot->program.pipeline && kind.needs_loops) {
    const auto has_loops = [](const Snapshot& each) { return !each.program.pipeline; };
    const auto first = std::ranges::find_if(trace->snapshots, has_loops);
    if (first == trace->snapshots.end()) {
      show_empty().explain("There are no loops: lowering stopped early", trace->failure ? trace->failure->what() : "",
                           "Show the functions", go_back);
      return nullptr;
    }
    snapshot = &*first;
    set_preview_notice({static_cast<int>(first - trace->snapshots.begin())});
  }
  return snapshot;
}

const Snapshot* GraphView::choose_snapshot_with_tasks(const Trace& trace) {
  const auto lowered = std::ranges::find(trace.snapshots, "lower-tasks", &Snapshot::name);
  const Snapshot* snapshot = lowered != trace.snapshots.end() ? &*lowered : &trace.snapshots.back();
  if (trace.failure && lowered == trace.snapshots.end()) {
    show_empty().explain("There are no tasks: lowering stopped early", trace.failure->what());
  } else if (!has_tasks(snapshot->program.body)) {
    show_empty().explain(
        "This program has no tasks",
        "In a pipeline, parallel(y) makes a loop's iterations tasks, and async() makes a producer one.",
        "Show the stages", [this] { kinds_->choose(0); });
  } else {
    if (snapshot != session().snapshot()) set_preview_notice({static_cast<int>(snapshot - trace.snapshots.data())});
    return snapshot;
  }
  return nullptr;
}

void GraphView::rebuild() {
  const GraphKind& kind = kinds[kinds_->current()];
  const bool with_text = kind.text != nullptr && with_text_->isChecked();
  flow_only_->setVisible(kind.make == dependences);
  with_text_->setVisible(kind.text != nullptr);
  text_->setFont(theme().code_font());
  text_->setVisible(with_text);
  const Snapshot* snapshot = choose_snapshot();
  if (snapshot == nullptr) return start_afresh();
  subject_ = fmt::format("{} {} {}", kind.title, snapshot->pass ? "after" : "of the", snapshot->name);
  const Wish wish = {session().trace(), snapshot, kinds_->current(), focus_, wants_flow_only_, with_text};
  if (wish != wish_) start(wish);
}

/// The last scene stays until the new one is ready, so that stepping and typing do not make the view flicker.
void GraphView::start(const Wish& wish) {
  wish_ = wish;
  if (!scene_) show_content();
  const Selection sought = seeks_selection_ ? session().selection() : Selection{};
  const auto work = [this, wish, sought, earlier = scene_,
                     fonts = Frame::fonts_of(theme())](const Job::Context& context) {
    const GraphKind& kind = kinds[wish.kind];
    Graph graph = kind.make(*wish.snapshot, wish.trace->source);
    const bool flow_only = kind.make == dependences && wish.flow_only.value_or(is_tangled(graph));
    if (flow_only) graph = only_flow(std::move(graph));
    const QString text = wish.with_text ? to_qt(kind.text(*wish.snapshot->program.polyhedral, flow_only)) : "";
    const int found = sought.empty() ? -1 : find_node(graph, sought);
    const int focus = found < 0 ? wish.focus : found;
    context.cancellation.check();
    auto scene = std::make_shared<const GraphScene>(make_scene(folded(std::move(graph), focus), text_widths(fonts),
                                                               earlier.get(), graphviz_, context.cancellation));
    return [this, scene, focus, text, flow_only] {
      flow_only_->setChecked(flow_only);
      if (text != text_->toPlainText()) text_->setPlainText(text);
      adopt(scene, focus);
    };
  };
  job_.start("Laying out the graph", work, [this](const Error& error) {
    canvas().redraw();
    scene_.reset();
    show_empty().explain_failure("No graph", error, [this] {
      wish_ = {};
      invalidate();
    });
  });
}

void GraphView::adopt(std::shared_ptr<const GraphScene> scene, int focus) {
  canvas().redraw();
  if (!scene_ || scene_->request != scene->request) camera_.scene_changed();
  scene_ = std::move(scene);
  wish_.focus = focus_ = focus;
  if (scene_->nodes.empty()) {
    return show_empty().explain("This program computes nothing",
                                "Its stages and loops appear here once it stores to a buffer.");
  }
  show_content();
  if (std::exchange(seeks_focus_, false)) camera_.reveal(scene_->nodes[scene_->graph.focus].box);
  if (seeks_selection_) follow_selection();
}

void GraphView::follow_selection() {
  const int node = scene_ ? find_node(scene_->graph, session().selection()) : -1;
  if (node >= 0 && scene_->graph.nodes[node].unfolds_to >= 0) {
    wish_ = {};
    return invalidate();
  }
  seeks_selection_ = false;
  // What was clicked here is in view, and must not move from under the pointer.
  if (node >= 0 && !canvas().hasFocus()) camera_.reveal(scene_->nodes[node].box);
  canvas().update();
}

void GraphView::draw(Frame& frame) {
  if (!scene_ || scene_->nodes.empty()) return;
  const auto unfold = [this](int node) {
    focus_ = node;
    seeks_focus_ = true;
    invalidate();
  };
  draw_graph(frame, {*scene_, session().kernel_name(), unfold}, camera_);
}

}  // namespace stepwell
