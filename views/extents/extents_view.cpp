#include "views/extents/extents_view.h"

#include <QSpinBox>

#include "views/canvas/quantities.h"
#include "views/extents/value_bar.h"

namespace stepwell {

ExtentsView::ExtentsView(Session& session, Theme& theme, QWidget* parent)
    : DrawnView("extents", session, theme, parent), values_(new ValueBar(session)), layer_(new QSpinBox) {
  add_control(values_);
  layer_->setObjectName("block.z");
  layer_->setToolTip("The layer of the grid to show");
  layer_control_ = add_control(layer_, "block.z");
  connect(layer_, &QSpinBox::valueChanged, this, [this](int layer) {
    if (model_) choose_block({model_->block()[0], model_->block()[1], layer});
  });
  canvas().on_arrow = [this](int across, int down) {
    if (!model_ || !model_->drawable()) return;
    choose_block({model_->block()[0] + across, model_->block()[1] + down, model_->block()[2]});
    grid_viewport_.centre_on(
        {(model_->block()[0] + 0.5) / model_->grid()[0], (model_->block()[1] + 0.5) / model_->grid()[1]});
  };
  connect(&session, &Session::opened, this, [this] { model_.reset(); });
}

void ExtentsView::rebuild() {
  const std::shared_ptr<const Trace>& trace = session().trace();
  int measured = trace ? session().pass_index() : 0;
  const int count = trace ? static_cast<int>(trace->snapshots.size()) : 0;
  while (measured < count && trace->snapshots[measured].facts->kernels.empty()) ++measured;
  if (trace) values_->show_values(trace->snapshots.front().program);
  layer_control_->setVisible(measured < count && model_ && model_->grid()[2] > 1);
  if (measured == count) {
    model_.reset();
    // A value set here may be what the compiler refused, so its editor has to stay within reach.
    if (trace && trace->failure && !session().options().values.empty()) return show_content();
    return explain_no_kernels("measure-block");
  }

  const KernelFacts& kernel = choose_kernel(*trace->snapshots[measured].facts);
  if (!model_ || trace != trace_ || model_->facts().name != kernel.name) {
    const Index3 block = model_ ? model_->block() : Index3{0, 0, 0};
    trace_ = trace;
    model_.emplace(*trace, kernel);
    choose_block(block);
  }
  if (measured > session().pass_index()) set_preview_notice({measured});
  show_content();
}

void ExtentsView::choose_block(const Index3& block) {
  if (!model_) return;
  canvas().redraw();
  model_->choose_block(block);
  tile_ = model_->drawable() ? model_->tile_of(model_->block()) : "";
  const QSignalBlocker quiet(layer_);
  layer_->setRange(0, static_cast<int>(std::clamp<int64_t>(model_->grid()[2] - 1, 0, INT32_MAX)));
  layer_->setValue(static_cast<int>(model_->block()[2]));
  layer_control_->setVisible(model_->drawable() && model_->grid()[2] > 1);
}

std::string ExtentsView::subject() const {
  return model_ ? "blocks and threads of kernel " + model_->facts().name : "blocks and threads";
}

void ExtentsView::draw(Frame& frame) {
  if (!model_ || !model_->drawable()) {
    std::string why;
    if (model_) {
      why = fmt::format("With these values the grid is {} and a block is {}, so there are no threads to show.",
                        format_shape(model_->facts().grid), format_shape(model_->facts().block));
    } else if (session().failure()) {
      why = fmt::format("Lowering stops with these values:\n{}", session().failure()->what());
    }
    frame.paragraph(frame.bounds.adjusted(24, 0, -24, 0), why, {frame.colours.muted, Face::Plain, Qt::AlignCenter});
    return;
  }
  QRectF area = frame.bounds.adjusted(12, 4, -12, -3);
  draw_grid(frame, take_left(area, std::min(0.27 * area.width(), 1.8 * area.height() + 60)), *model_, grid_viewport_,
            [this](const Index3& block) { choose_block(block); });
  frame.vertical(take_left(area, 28).center().x(), area.top() + 2, area.bottom() - 2, frame.colours.grid);
  draw_threads(frame, area, *model_, tile_, threads_viewport_);
}

}  // namespace stepwell
