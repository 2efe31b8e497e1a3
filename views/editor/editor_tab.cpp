#include "views/editor/editor_tab.h"

#include <QFileDialog>
#include <QMessageBox>
#include <QPushButton>
#include <QToolButton>

#include "views/common/controls.h"

namespace stepwell {
namespace {

using DiskState = Document::DiskState;

/// The most typing that a crash can cost.
constexpr int draft_milliseconds = 300;
/// Other programs save in several steps.
constexpr int disk_settling_milliseconds = 100;

/// QMessageBox's own functions would read markup in a file's name.
int ask(QWidget* parent, const QString& title, const std::string& question, QMessageBox::StandardButtons answers,
        QMessageBox::StandardButton usual) {
  QMessageBox box(QMessageBox::Question, title, to_qt(question), answers, parent);
  box.setTextFormat(Qt::PlainText);
  box.setDefaultButton(usual);
  return box.exec();
}

}  // namespace

EditorTab::EditorTab(Session& session, Theme& theme, Document document, Draft draft)
    : session_(session),
      document_(std::move(document)),
      draft_(std::move(draft)),
      editor_(new SourceEditor(session, theme)),
      find_bar_(new FindBar(*editor_, theme)),
      notice_(new ElidedLabel("")),
      reload_(new QPushButton("Load from Disk")) {
  QToolButton* dismiss = make_tool_button(theme.icon("close"), "Dismiss, and keep this text");
  notice_bar_ = make_bar({notice_, nullptr, reload_, dismiss}, "notice");
  stack_in(this, {notice_bar_, find_bar_, editor_}, 2);
  notice_bar_->hide();
  setFocusProxy(editor_);

  editor_->set_line_end(document_.line_end());
  editor_->replace_contents(document_.text());
  editor_->set_language(language_of(document_.path()));
  editor_->send(QsciScintillaBase::SCI_EMPTYUNDOBUFFER);
  editor_->setModified(false);
  watch();

  const auto after = [this](QTimer& timer, int milliseconds, void (EditorTab::*action)()) {
    timer.setSingleShot(true);
    timer.setInterval(milliseconds);
    connect(&timer, &QTimer::timeout, this, action);
  };
  after(draft_timer_, draft_milliseconds, &EditorTab::keep_draft);
  after(disk_timer_, disk_settling_milliseconds, &EditorTab::check_disk);
  connect(editor_, &QsciScintilla::textChanged, this, &EditorTab::text_edited);
  connect(editor_, &QsciScintilla::modificationChanged, this, &EditorTab::title_changed);
  connect(&watcher_, &QFileSystemWatcher::fileChanged, &disk_timer_, qOverload<>(&QTimer::start));
  connect(&watcher_, &QFileSystemWatcher::directoryChanged, this, [this] {
    if (!disk_timer_.isActive()) disk_timer_.start();
  });
  connect(reload_, &QPushButton::clicked, this, &EditorTab::reload);
  connect(dismiss, &QToolButton::clicked, notice_bar_, &QWidget::hide);
}

bool EditorTab::modified() const {
  return editor_->isModified() || disk_state_ == DiskState::Missing;
}

QString EditorTab::notice() const {
  return notice_bar_->isHidden() ? QString() : notice_->text();
}

void EditorTab::enter() {
  active_ = true;
  options_.architecture = session_.options().architecture;
  session_.open(source(), options_, input_files_);
  editor_->set_linked(true);
}

void EditorTab::leave() {
  if (!std::exchange(active_, false)) return;
  set_options(session_.options(), session_.input_files());
  editor_->set_linked(false);
}

void EditorTab::set_options(CompileOptions options, std::map<std::string, std::string> input_files) {
  options_ = std::move(options);
  input_files_ = std::move(input_files);
}

SourceFile EditorTab::source() {
  try {
    return SourceFile::from_text(document_.path(), editor_->contents());
  } catch (const Error& error) {
    warn(error.what(), false);
    return {document_.path(), {}};
  }
}

void EditorTab::text_edited() {
  if (active_) session_.edit(source());
  if (!draft_timer_.isActive()) draft_timer_.start();
}

void EditorTab::keep_draft() {
  if (!modified()) return draft_.discard();
  try {
    draft_.keep(document_.path(), editor_->contents());
  } catch (const Error& error) {
    warn(QString("A crash would lose unsaved text: ") + error.what(), false);
  }
}

void EditorTab::discard_draft() {
  draft_timer_.stop();
  draft_.discard();
}

void EditorTab::recover(std::string_view text) {
  editor_->replace_contents(text);
  if (modified()) warn("Unsaved text was recovered.", !document_.is_untitled());
  keep_draft();
}

bool EditorTab::save() {
  if (document_.is_untitled()) return save_as();
  if (document_.disk_state() == DiskState::Changed) {
    const std::string question =
        document_.name() + " has changed on disk since it was opened. Replace it with this text?";
    if (ask(this, "Save", question, QMessageBox::Save | QMessageBox::Cancel, QMessageBox::Cancel) !=
        QMessageBox::Save) {
      return false;
    }
  }
  return save_to(document_.path());
}

bool EditorTab::save_as() {
  QFileDialog dialog(this, "Save As", to_qt(document_.path()), program_filter);
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  const Language language = language_of(document_.path());
  dialog.setDefaultSuffix(language == Language::C      ? "c"
                          : language == Language::Mlir ? "mlir"
                          : language == Language::Loop ? "loop"
                                                       : "pipe");
  return dialog.exec() == QDialog::Accepted && save_to(dialog.selectedFiles().constFirst().toStdString());
}

bool EditorTab::save_to(const std::string& path) {
  const bool moved = path != document_.path();
  try {
    document_.save(path, editor_->contents());
  } catch (const Error& error) {
    warn(QString("Not saved: ") + error.what(), false);
    return false;
  }
  disk_state_ = DiskState::Same;
  editor_->setModified(false);
  discard_draft();
  notice_bar_->hide();
  watch();
  if (moved) {
    editor_->set_language(language_of(path));
    text_edited();
  }
  Q_EMIT title_changed();
  return true;
}

bool EditorTab::confirm_close() {
  if (!modified()) return true;
  const int answer = ask(this, "Close", "Save the changes to " + document_.name() + "?",
                         QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, QMessageBox::Save);
  return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save());
}

/// Undo brings back the text that this replaces.
void EditorTab::reload() {
  try {
    document_ = Document::open(document_.path());
  } catch (const Error& error) {
    return warn(error.what(), true);
  }
  disk_state_ = DiskState::Same;
  editor_->set_line_end(document_.line_end());
  editor_->replace_contents(document_.text());
  editor_->setModified(false);
  discard_draft();
  notice_bar_->hide();
}

/// The folder too, because a save that replaces the file ends the watch on it.
void EditorTab::watch() {
  if (document_.is_untitled()) return;
  const QFileInfo file(to_qt(document_.path()));
  for (const QString& path : {file.filePath(), file.path()}) {
    if (QFileInfo::exists(path)) watcher_.addPath(path);
  }
}

void EditorTab::check_disk() {
  watch();
  const DiskState state = document_.disk_state();
  if (state == DiskState::Changed && !editor_->isModified()) {
    reload();
  } else if (std::exchange(disk_state_, state) == state) {
    return;
  } else if (state == DiskState::Same) {
    notice_bar_->hide();
  } else {
    warn(state == DiskState::Changed ? "This file has changed on disk."
                                     : "This file is gone from the disk. Save to keep it.",
         state == DiskState::Changed);
  }
  keep_draft();
  Q_EMIT title_changed();
}

void EditorTab::warn(const QString& text, bool offer_reload) {
  notice_->setText(text);
  reload_->setVisible(offer_reload);
  notice_bar_->show();
}

}  // namespace stepwell
