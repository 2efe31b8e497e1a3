#pragma once

#include <QFileSystemWatcher>
#include <QTimer>

#include "views/editor/document_model.h"
#include "views/editor/find_bar.h"
#include "views/editor/recovery_model.h"
#include "views/editor/source_editor.h"

class QPushButton;

namespace stepwell {

/// One open file. It sees to it that no text is lost, whether to a crash or to another program's save.
class EditorTab : public QWidget {
  Q_OBJECT

 public:
  EditorTab(Session& session, Theme& theme, Document document, Draft draft);

  [[nodiscard]] const Document& document() const { return document_; }
  [[nodiscard]] SourceEditor& editor() const { return *editor_; }
  [[nodiscard]] FindBar& find_bar() const { return *find_bar_; }
  /// Whether closing it would lose text.
  [[nodiscard]] bool modified() const;
  /// The warning above the text; empty if there is none.
  [[nodiscard]] QString notice() const;

  /// Makes it the session's program, with the values and files that it had when it last was.
  void enter();
  void leave();
  /// For the next enter().
  void set_options(CompileOptions options, std::map<std::string, std::string> input_files);

  void recover(std::string_view text);
  /// These ask the user what they must, and tell whether the text is safe or was given up.
  bool save();
  bool save_as();
  bool confirm_close();
  void discard_draft();

 Q_SIGNALS:
  /// Its name, or modified().
  void title_changed();

 private:
  void text_edited();
  [[nodiscard]] SourceFile source();
  void keep_draft();
  bool save_to(const std::string& path);
  void reload();
  void watch();
  void check_disk();
  void warn(const QString& text, bool offer_reload);

  Session& session_;
  Document document_;
  Draft draft_;
  SourceEditor* editor_;
  FindBar* find_bar_;
  QLabel* notice_;
  QPushButton* reload_;
  QWidget* notice_bar_;
  bool active_ = false;
  CompileOptions options_;
  std::map<std::string, std::string> input_files_;
  Document::DiskState disk_state_ = Document::DiskState::Same;
  QFileSystemWatcher watcher_;
  QTimer disk_timer_;
  QTimer draft_timer_;
};

}  // namespace stepwell
