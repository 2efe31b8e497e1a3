#include "views/common/empty_state.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

#include "views/session/session.h"

namespace stepwell {

EmptyState::EmptyState(QWidget* parent)
    : QWidget(parent), title_(new QLabel), detail_(new QLabel), button_(new QPushButton) {
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  title_->setProperty("role", "title");
  detail_->setProperty("role", "muted");
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(24, 4, 24, 4);
  column->setSpacing(6);
  column->addStretch();
  for (QLabel* label : {title_, detail_}) {
    label->setTextFormat(Qt::PlainText);
    label->setAlignment(Qt::AlignCenter);
    label->setWordWrap(true);
    column->addWidget(label);
  }
  column->addSpacing(4);
  column->addWidget(button_, 0, Qt::AlignHCenter);
  column->addStretch();
  // Called through a copy, because accepting usually leads to another explanation.
  connect(button_, &QPushButton::clicked, this, [this] {
    const std::function<void()> accept = accept_;
    accept();
  });
}

void EmptyState::explain(const QString& title, const QString& detail, const QString& offer,
                         std::function<void()> accept) {
  title_->setText(title);
  detail_->setText(detail);
  button_->setText(offer);
  button_->setVisible(!offer.isEmpty());
  accept_ = std::move(accept);
}

void EmptyState::explain_needs_pass(Session& session, const std::string& pass, const QString& title,
                                    const QString& detail) {
  if (!session.trace()) return explain_no_trace(session);
  const Trace& trace = *session.trace();
  const Snapshot* needed = trace.find(pass);
  if (needed == nullptr && trace.failure) {
    explain("Lowering stops before " + to_qt(pass) + " is done", trace.failure->what());
  } else if (needed != nullptr && needed->skipped) {
    explain(title, detail, "Stop skipping " + to_qt(pass), [&session, pass] { session.set_skipped(pass, false); });
  } else if (needed != nullptr && needed > session.snapshot()) {
    explain(title, detail, "Go to " + to_qt(pass), [&session, pass] { session.go_to_pass(pass); });
  } else {
    explain(title, detail);
  }
}

void EmptyState::explain_no_trace(const Session& session) {
  if (session.failure()) {
    explain("This program does not compile yet", session.failure()->what());
  } else if (session.compiling()) {
    explain("Compiling…", {});
  } else {
    explain("No program is open", "Open a file, or one of File ▸ Samples.");
  }
}

QString EmptyState::title() const {
  return title_->text();
}

}  // namespace stepwell
