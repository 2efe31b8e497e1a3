#include "views/memory/replay_bar.h"

#include <QHBoxLayout>
#include <QSlider>
#include <QToolButton>

#include "views/common/controls.h"
#include "views/theme/theme.h"

namespace stepwell {

ReplayBar::ReplayBar(const Theme& theme, std::function<void()> moved)
    : previous_(make_tool_button(theme.icon("previous"), "The decision before (PgUp)")),
      next_(make_tool_button(theme.icon("next"), "The next decision (PgDn)")),
      slider_(new QSlider(Qt::Horizontal)),
      label_(make_label({}, "muted")) {
  previous_->setObjectName("previous decision");
  next_->setObjectName("next decision");
  slider_->setObjectName("decision");
  slider_->setAccessibleName("Decision");
  slider_->setFixedWidth(120);
  slider_->setPageStep(1);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(0, 0, 0, 0);
  row->setSpacing(4);
  for (QWidget* part : std::initializer_list<QWidget*>{previous_, slider_, next_, label_}) row->addWidget(part);
  for (QToolButton* button : {previous_, next_}) {
    button->setAutoRepeat(true);
    connect(button, &QToolButton::clicked, this, [this, button] { go_to(position() + (button == next_ ? 1 : -1)); });
  }
  connect(slider_, &QSlider::valueChanged, this, [this, moved = std::move(moved)] {
    show_position();
    moved();
  });
}

void ReplayBar::set_count(int count) {
  const QSignalBlocker quiet(slider_);
  slider_->setRange(0, std::max(0, count - 1));
  show_position();
}

void ReplayBar::go_to(int position) {
  slider_->setValue(position);
}

int ReplayBar::position() const {
  return slider_->value();
}

void ReplayBar::show_position() {
  label_->setText(QString("decision %1 of %2").arg(position() + 1).arg(slider_->maximum() + 1));
  previous_->setEnabled(position() > 0);
  next_->setEnabled(position() < slider_->maximum());
}

}  // namespace stepwell
