#pragma once

#include "views/canvas/drawn_view.h"
#include "views/extents/extents_model.h"
#include "views/extents/extents_picture.h"

class QSpinBox;

namespace stepwell {

class ValueBar;

/// The current kernel's grid of blocks, and one block's threads stage by stage.
class ExtentsView : public DrawnView {
 public:
  ExtentsView(Session& session, Theme& theme, QWidget* parent = nullptr);

  /// Null while there is nothing to show.
  [[nodiscard]] const ExtentsModel* model() const { return model_ ? &*model_ : nullptr; }
  void choose_block(const Index3& block);

 private:
  void rebuild() override;
  void draw(Frame& frame) override;
  [[nodiscard]] std::string subject() const override;

  /// What the model was made from. Passes after measure-block leave the shapes as they are.
  std::shared_ptr<const Trace> trace_;
  std::optional<ExtentsModel> model_;
  std::string tile_;
  Viewport grid_viewport_;
  Viewport threads_viewport_;
  ValueBar* values_;
  QSpinBox* layer_;
  QWidget* layer_control_;
};

}  // namespace stepwell
