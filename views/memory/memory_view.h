#pragma once

#include "views/canvas/drawn_view.h"
#include "views/memory/memory_model.h"

namespace stepwell {

/// The current kernel's shared memory and registers, stage by stage.
class MemoryView : public DrawnView {
 public:
  MemoryView(Session& session, Theme& theme, QWidget* parent = nullptr);

  [[nodiscard]] const MemoryTimeline& timeline() const { return timeline_; }

 private:
  void rebuild() override;
  void draw(Frame& frame) override;
  [[nodiscard]] std::string subject() const override { return subject_; }
  void show_strategies(const Trace& trace);

  MemoryTimeline timeline_;
  std::string subject_;
  Viewport viewport_;
  QComboBox* strategies_;
  QWidget* strategy_control_;
};

}  // namespace stepwell
