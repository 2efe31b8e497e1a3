#include "views/common/view.h"

#include <QStackedLayout>

namespace stepwell {

View::View(Session& session, Theme& theme, QWidget* parent)
    : QWidget(parent),
      session_(session),
      theme_(theme),
      pages_(new QStackedLayout(this)),
      content_(new QWidget),
      empty_(new EmptyState) {
  pages_->addWidget(content_);
  pages_->addWidget(empty_);
  connect(&session, &Session::cursor_changed, this, &View::invalidate);
  connect(&theme, &Theme::changed, this, &View::invalidate);
}

const EmptyState* View::shown_empty_state() const {
  return pages_->currentWidget() == empty_ ? empty_ : nullptr;
}

void View::invalidate() {
  outdated_ = !isVisible();
  if (!outdated_) refresh();
}

void View::show_content() {
  pages_->setCurrentWidget(content_);
}

EmptyState& View::show_empty() {
  pages_->setCurrentWidget(empty_);
  return *empty_;
}

void View::showEvent(QShowEvent* event) {
  QWidget::showEvent(event);
  if (std::exchange(outdated_, false)) refresh();
}

}  // namespace stepwell
