#pragma once

#include "views/canvas/drawn_view.h"
#include "views/graph/graph_picture.h"

class QPlainTextEdit;
class QToolButton;

namespace stepwell {

class ModeButtons;

/// Graphs of the current snapshot. They are made and laid out in the background, and only while the view is shown.
class GraphView : public DrawnView {
 public:
  GraphView(Session& session, Theme& theme, QWidget* parent = nullptr);

  /// Null until there is one. It may be of an earlier snapshot while the view is busy.
  [[nodiscard]] const GraphScene* scene() const { return scene_.get(); }
  [[nodiscard]] bool busy() const { return job_.busy(); }

 protected:
  void showEvent(QShowEvent* event) override;
  void hideEvent(QHideEvent* event) override;

 private:
  /// What a scene is made from.
  struct Wish {
    std::shared_ptr<const Trace> trace;
    const Snapshot* snapshot = nullptr;
    int kind = 0;
    /// The node that a large graph is unfolded around.
    int focus = 0;
    std::optional<bool> flow_only;
    bool with_text = false;

    bool operator==(const Wish&) const = default;
  };

  void rebuild() override;
  void draw(Frame& frame) override;
  [[nodiscard]] std::string subject() const override { return subject_; }
  /// Null if there is none to show, and then it has said why.
  const Snapshot* choose_snapshot();
  const Snapshot* choose_snapshot_with_tasks(const Trace& trace);
  void start(const Wish& wish);
  void adopt(std::shared_ptr<const GraphScene> scene, int focus);
  void start_afresh();
  /// Pans to the selection, or unfolds the graph around it.
  void follow_selection();

  ModeButtons* kinds_;
  QToolButton* flow_only_;
  /// Nothing until the user has chosen.
  std::optional<bool> wants_flow_only_;
  QToolButton* with_text_;
  /// What the graph is in isl's notation.
  QPlainTextEdit* text_;
  /// The last that was asked for.
  Wish wish_;
  int focus_ = 0;
  /// The next scene is to be centred on the focus, or on the selection.
  bool seeks_focus_ = true;
  bool seeks_selection_ = true;
  std::shared_ptr<const GraphScene> scene_;
  std::string subject_;
  GraphCamera camera_;
  /// Declared before the job, which uses it until it has ended.
  Graphviz graphviz_;
  Job job_{this};
};

}  // namespace stepwell
