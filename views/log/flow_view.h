#pragma once

#include "views/canvas/drawn_view.h"
#include "views/graph/graph_picture.h"
#include "views/log/log_cursor_model.h"

namespace stepwell {

/// The control-flow graph of the current dump of LLVM's. The session only carries the pinned line.
class FlowView : public DrawnView {
 public:
  FlowView(LogCursor& cursor, Session& session, Theme& theme);

  /// Null until there is one.
  [[nodiscard]] const GraphScene* scene() const { return scene_.get(); }

 private:
  void rebuild() override;
  void draw(Frame& frame) override;
  [[nodiscard]] std::string subject() const override;
  void lay_out(int focus);

  LogCursor& cursor_;
  std::shared_ptr<const LogCursor::Shown> shown_;
  std::shared_ptr<const GraphScene> scene_;
  GraphCamera camera_;
  /// Declared before the job, which uses it until it has ended.
  Graphviz graphviz_;
  Job job_{this};
};

}  // namespace stepwell
