#pragma once

#include "views/canvas/drawn_view.h"
#include "views/iterations/iterations_model.h"

namespace stepwell {

class SliceBar;

/// One statement's instances, with what the polyhedral passes up to the cursor have made of them.
class IterationsView : public DrawnView {
 public:
  IterationsView(Session& session, Theme& theme, QWidget* parent = nullptr);

  /// Null until there is one. It may be of an earlier snapshot while the view is busy.
  [[nodiscard]] const Iterations* model() const { return model_.get(); }
  [[nodiscard]] bool busy() const { return job_.busy(); }

 protected:
  void showEvent(QShowEvent* event) override;
  void hideEvent(QHideEvent* event) override;
  bool eventFilter(QObject* canvas, QEvent* event) override;

 private:
  /// What the user has asked for; -1 and missing values leave the choice to the model.
  struct Choice {
    int statement = -1;
    int down = -1;
    int across = -1;
    std::map<int, int64_t> values;
    int side = 0;

    bool operator==(const Choice&) const = default;
  };
  /// What a model is made from.
  struct Wish {
    std::shared_ptr<const Trace> trace;
    const Snapshot* snapshot = nullptr;
    Choice choice;

    bool operator==(const Wish&) const = default;
  };

  void rebuild() override;
  void draw(Frame& frame) override;
  [[nodiscard]] std::string subject() const override { return subject_; }
  void add_controls();
  [[nodiscard]] int side() const;
  /// Turns to the statement that was pinned, or to the kernel that was chosen, since the last time.
  void follow_cursor();
  void choose_statement(int statement);
  void start(const Wish& wish);
  void offer_smaller_tiles();
  void start_afresh();

  SliceBar* bar_;
  QComboBox* sides_;
  Choice choice_;
  bool seeks_selection_ = true;
  /// The session's, when last seen; empty at first.
  std::string kernel_;

  /// The last that was asked for, and the one that the model is of.
  Wish wish_;
  Wish shown_;
  SliceRequest placed_;
  std::shared_ptr<const Iterations> model_;
  std::string subject_;
  Viewport viewport_;
  Job job_{this};
};

}  // namespace stepwell
