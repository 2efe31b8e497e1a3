#include "views/log/flow_view.h"

#include "views/log/flow_graph_model.h"

namespace stepwell {

FlowView::FlowView(LogCursor& cursor, Session& session, Theme& theme)
    : DrawnView("flow", session, theme, nullptr), cursor_(cursor) {
  add_control(make_label("Control flow", "title"));
  connect(&cursor, &LogCursor::read, this, &FlowView::invalidate);
}

void FlowView::rebuild() {
  if (std::exchange(shown_, cursor_.shown()) == shown_ && shown_) return;
  if (shown_) return lay_out(0);
  job_.cancel();
  show_empty().explain("No dump", {});
}

void FlowView::lay_out(int focus) {
  const auto work = [this, shown = shown_, focus, earlier = scene_,
                     fonts = Frame::fonts_of(theme())](const Job::Context& context) {
    const auto scene = std::make_shared<const GraphScene>(
        make_scene(folded(control_flow_graph(shown->difference), focus), text_widths(fonts), earlier.get(), graphviz_,
                   context.cancellation));
    return [this, scene] {
      canvas().redraw();
      if (!scene_ || scene_->request != scene->request) camera_.scene_changed();
      scene_ = scene;
      if (scene->nodes.empty()) return show_empty().explain("This dump has no basic blocks", {});
      camera_.reveal(scene->nodes[scene->graph.focus].box);
      show_content();
    };
  };
  job_.start("Laying out the graph", work, [this](const Error& error) {
    show_empty().explain("No graph: " + to_qt(error.diagnostic.message), to_qt(error.diagnostic.help));
  });
}

std::string FlowView::subject() const {
  return shown_ ? "Control flow after " + cursor_.history()->log().name_of(shown_->dump) : "";
}

void FlowView::draw(Frame& frame) {
  if (scene_ && !scene_->nodes.empty()) draw_graph(frame, {*scene_, "", [this](int node) { lay_out(node); }}, camera_);
}

}  // namespace stepwell
