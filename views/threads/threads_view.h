#pragma once

#include "views/canvas/drawn_view.h"
#include "views/threads/threads_pictures.h"

class QSpinBox;

namespace stepwell {

class ModeButtons;

/// The debugger: one block of the current kernel, recorded in the background and walked in either direction.
class ThreadsView : public DrawnView {
 public:
  enum class Stride { Statement, Barrier, Breakpoint };

  ThreadsView(Session& session, Theme& theme, QWidget* parent = nullptr);

  /// `direction` is 1 or -1. It pins the statement that it arrives at.
  void advance(Stride stride, int direction);

  /// Null until there is a recording. It may be of an earlier snapshot while the view is busy.
  [[nodiscard]] const Walk* walk() const { return walk_.get(); }
  [[nodiscard]] int chosen_thread() const { return thread_; }
  [[nodiscard]] const std::vector<Suspect>& suspects() const { return suspects_; }

 protected:
  void hideEvent(QHideEvent* event) override;
  void showEvent(QShowEvent* event) override;

 private:
  /// What a recording is made from.
  struct Wish {
    std::shared_ptr<const Trace> trace;
    const Snapshot* snapshot = nullptr;
    BlockChoice choice;
    std::map<std::string, Scalar> sizes;

    bool operator==(const Wish&) const = default;
  };
  struct Chooser {
    QSpinBox* number = nullptr;
    QWidget* whole = nullptr;
  };

  void rebuild() override;
  void draw(Frame& frame) override;
  [[nodiscard]] std::string subject() const override;

  void add_controls();
  void forget();
  void follow_focus();
  void follow_selection();
  void start(const Wish& wish);
  void adopt(std::shared_ptr<Walk> walk);
  /// Goes to what is being looked for in a new recording, or else to where the old one was.
  void find_place(const Walk* before);
  void choose(int step, int thread);
  void show_place();
  void show_marks();
  void show_choosers();
  void find_stops();
  void choose_notice(int snapshot);

  ModeButtons* modes_;
  Chooser launch_;
  std::array<Chooser, 3> block_;
  Chooser warp_;

  BlockChoice choice_;
  /// The last that was asked for.
  Wish wish_;
  /// Decoding a photograph takes longer than recording a block, so the data is kept while its shape stays.
  std::shared_ptr<const Inputs> inputs_;
  std::string inputs_signature_;

  std::shared_ptr<Walk> walk_;
  std::optional<Contents> contents_;
  std::vector<ServedRequest> requests_;
  std::vector<Suspect> suspects_;
  /// By statement: whether it has a breakpoint.
  std::vector<bool> stops_;
  /// Whether the last move looked for a breakpoint in vain.
  bool ran_out_ = false;
  int thread_ = 0;
  int request_ = 0;
  bool seeks_focus_ = false;
  bool seeks_selection_ = true;
  bool selecting_ = false;
  Viewport shared_viewport_;
  Viewport variables_viewport_;
  Job job_{this};
};

}  // namespace stepwell
