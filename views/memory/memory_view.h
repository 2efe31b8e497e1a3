#pragma once

#include "views/canvas/drawn_view.h"
#include "views/memory/packing_model.h"

namespace stepwell {

class ModeButtons;
class ReplayBar;

/// The current kernel's shared memory, pool and registers stage by stage, and how they came to be packed.
class MemoryView : public DrawnView {
 public:
  MemoryView(Session& session, Theme& theme, QWidget* parent = nullptr);

  [[nodiscard]] const MemoryTimeline& timeline() const { return timeline_; }
  /// Null unless a replay is shown.
  [[nodiscard]] const PackingDecision* decision() const;

 protected:
  void keyPressEvent(QKeyEvent* event) override;

 private:
  enum class Mode { Timeline, Strategies, Replay };

  [[nodiscard]] Mode mode() const;
  void rebuild() override;
  void draw(Frame& frame) override;
  [[nodiscard]] std::string subject() const override;
  void show_strategy_choices(const Trace& trace);
  void explain_state(const Trace& trace, const MemorySource& source, const KernelFacts& kernel);
  void show_decision();
  /// To another decision of the replay or, in the timeline, to another barrier.
  void walk(int steps);
  void centre_on(double stage);

  MemoryTimeline timeline_;
  /// Each is empty unless its mode is chosen.
  std::vector<StrategyOutcome> outcomes_;
  PackingReplay replay_;
  std::string subject_;
  Viewport viewport_;
  ModeButtons* modes_;
  ReplayBar* replay_bar_;
  QComboBox* strategies_;
  QWidget* strategy_control_;
};

}  // namespace stepwell
