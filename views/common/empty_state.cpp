#include "views/common/empty_state.h"

#include <QBoxLayout>
#include <QDir>
#include <QLabel>
#include <QPushButton>

#include "views/session/polyhedral_snapshots.h"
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

void EmptyState::explain_failure(const QString& lack, const Error& error, std::function<void()> try_again) {
  explain(lack + ": " + to_qt(error.diagnostic.message), to_qt(error.diagnostic.help), "Try again",
          std::move(try_again));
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

void EmptyState::explain_no_kernel(Session& session) {
  const QString title = "This program has no GPU kernel";
  const Trace& trace = *session.trace();
  if (!has_polyhedral_route(trace)) {
    return explain(title, "Give a function a GPU schedule, such as out.gpu_tile(x, y, xo, yo, xi, yi, 32, 8).");
  }
  if (trace.after("map-to-gpu").skipped) {
    return explain_needs_pass(session, "map-to-gpu", title, "Without map-to-gpu the loops stay on the CPU.");
  }
  if (!trace.after("promote").program.polyhedral) {
    return explain(title, "The polyhedral passes left its loops as they were written. Problems says why.");
  }
  const bool is_there = session.snapshot()->name == "schedule";
  explain(title, "No loop was found to be parallel. For each, the schedule pass names a dependence that forbids it.",
          is_there ? "" : "Go to schedule", [&session] { session.go_to_pass("schedule"); });
}

void EmptyState::explain_no_model(const Session& session, const QString& offer, std::function<void()> accept) {
  const Trace& trace = *session.trace();
  if (!has_polyhedral_route(trace)) {
    explain("This program has no polyhedral model",
            "Loop nests in C have one. Open a .c file, such as wavefront.c from File ▸ Samples.", offer,
            std::move(accept));
  } else if (trace.failure) {
    explain("No model: lowering stopped early", trace.failure->what(), offer, std::move(accept));
  } else {
    explain("These loops have no polyhedral model",
            "They write nothing, or were left as they were written. Why and Problems give the reason.", offer,
            std::move(accept));
  }
}

void EmptyState::explain_no_trace(Session& session) {
  if (session.failure()) {
    const QString folder = to_qt(session.failure()->diagnostic.include_folder);
    explain("This program does not compile yet", session.failure()->what(),
            folder.isEmpty() ? "" : QString("Add -I …/%1").arg(QDir(folder).dirName().replace("&", "&&")),
            [&session, folder] {
              COptions options = COptions::of(session.options());
              options.include_folders.push_back(QDir(folder).absolutePath().toStdString());
              session.set_c_options(options);
            });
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
