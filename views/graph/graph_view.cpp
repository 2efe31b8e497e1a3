#include "views/graph/graph_view.h"

#include <QFontMetricsF>

#include "views/common/mode_buttons.h"
#include "views/graph/program_graphs_model.h"

namespace stepwell {
namespace {

struct GraphKind {
  const char* name;
  const char* title;
  const char* tip;
  Graph (*make)(const Snapshot&);
  /// It has nothing to show of a pipeline's definitions.
  bool needs_loops;
};

Graph functions_or_stages(const Snapshot& snapshot) {
  return snapshot.program.pipeline ? function_graph(snapshot.program) : stage_graph(snapshot);
}

/// A new graph needs only a row here.
constexpr GraphKind kinds[] = {
    {"stages", "Stages and buffers", "Which stage reads and writes which buffer", functions_or_stages, false},
    {"loops", "Loop tree", "How the loops of this pass's result nest", loop_tree, true},
};

std::vector<ModeButtons::Mode> modes() {
  std::vector<ModeButtons::Mode> all;
  for (const GraphKind& kind : kinds) all.push_back({kind.name, kind.title, kind.tip});
  return all;
}

}  // namespace

GraphView::GraphView(Session& session, Theme& theme, QWidget* parent)
    : DrawnView("graph", session, theme, parent), kinds_(new ModeButtons(modes(), [this] {
        start_afresh();
        invalidate();
      })) {
  add_control(kinds_);
  connect(&session, &Session::opened, this, &GraphView::start_afresh);
  connect(&session, &Session::selected, this, [this] {
    seeks_selection_ = true;
    if (isVisible() && !busy()) follow_selection();
  });
}

void GraphView::start_afresh() {
  canvas().redraw();
  job_.cancel();
  scene_.reset();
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

void GraphView::rebuild() {
  const GraphKind& kind = kinds[kinds_->current()];
  const std::shared_ptr<const Trace>& trace = session().trace();
  const Snapshot* snapshot = session().snapshot();
  if (snapshot != nullptr && snapshot->program.pipeline && kind.needs_loops) {
    const auto has_loops = [](const Snapshot& each) { return !each.program.pipeline; };
    const auto first = std::ranges::find_if(trace->snapshots, has_loops);
    snapshot = first == trace->snapshots.end() ? nullptr : &*first;
    if (snapshot != nullptr) set_preview_notice({static_cast<int>(first - trace->snapshots.begin())});
  }
  if (snapshot == nullptr) {
    start_afresh();
    if (!trace) return show_empty().explain_no_trace(session());
    return show_empty().explain("There are no loops: lowering stopped early",
                                trace->failure ? trace->failure->what() : "", "Show the functions",
                                [this] { kinds_->choose(0); });
  }
  subject_ = fmt::format("{} {} {}", kind.title, snapshot->pass ? "after" : "of the", snapshot->name);
  if (const Wish wish = {trace, snapshot, kinds_->current(), focus_}; wish != wish_) start(wish);
}

/// The last scene stays until the new one is ready, so that stepping and typing do not make the view flicker.
void GraphView::start(const Wish& wish) {
  wish_ = wish;
  if (!scene_) show_content();
  const Selection sought = seeks_selection_ ? session().selection() : Selection{};
  const auto work = [this, wish, sought, earlier = scene_,
                     fonts = Frame::fonts_of(theme())](const Job::Context& context) {
    Graph graph = kinds[wish.kind].make(*wish.snapshot);
    const int found = sought.empty() ? -1 : find_node(graph, sought);
    const int focus = found < 0 ? wish.focus : found;
    context.cancellation.check();
    const auto width_of = [&](const std::string& words, const GraphRow& row, bool quiet) {
      return QFontMetricsF(fonts[static_cast<int>(face_of(row, quiet))]).horizontalAdvance(to_qt(words));
    };
    auto scene = std::make_shared<const GraphScene>(
        make_scene(folded(std::move(graph), focus), width_of, earlier.get(), graphviz_, context.cancellation));
    return [this, scene, focus] { adopt(scene, focus); };
  };
  job_.start("Laying out the graph", work, [this](const Error& error) {
    canvas().redraw();
    scene_.reset();
    show_empty().explain("No graph: " + to_qt(error.diagnostic.message), to_qt(error.diagnostic.help), "Try again",
                         [this] {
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
