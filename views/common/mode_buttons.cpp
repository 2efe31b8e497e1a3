#include "views/common/mode_buttons.h"

#include <QButtonGroup>
#include <QHBoxLayout>
#include <QToolButton>

#include "views/common/controls.h"

namespace stepwell {

ModeButtons::ModeButtons(const std::vector<Mode>& modes, std::function<void()> changed)
    : buttons_(new QButtonGroup(this)) {
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(0, 0, 0, 0);
  row->setSpacing(2);
  for (const Mode& mode : modes) {
    QToolButton* button = make_tool_button({}, mode.tip);
    button->setObjectName(mode.name);
    button->setProperty("role", "mode");
    button->setText(mode.title);
    button->setCheckable(true);
    buttons_->addButton(button, row->count());
    row->addWidget(button);
  }
  choose(0);
  connect(buttons_, &QButtonGroup::idToggled, this, [changed = std::move(changed)](int, bool down) {
    if (down) changed();
  });
}

int ModeButtons::current() const {
  return buttons_->checkedId();
}

void ModeButtons::choose(int index) {
  buttons_->button(index)->setChecked(true);
}

}  // namespace stepwell
