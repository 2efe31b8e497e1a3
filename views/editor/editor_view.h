#pragma once

#include <QPointer>
#include <QWidget>

#include "views/editor/editor_tab.h"

class QTabWidget;

namespace stepwell {

class EmptyState;

/// The open files. The one in front is the session's program.
class EditorView : public QWidget {
  Q_OBJECT

 public:
  /// Unsaved text is kept in `draft_folder`, unless that is empty.
  EditorView(Session& session, Theme& theme, QString draft_folder);
  ~EditorView() override;

  /// Brings the file to the front, opening it if need be. Throws an Error if it cannot be read.
  EditorTab& open(const std::string& path);
  EditorTab& open_untitled(const std::string& name, std::string_view text);
  /// Opens what earlier windows left unsaved when they ended.
  void recover_drafts();

  /// By path, of the files that are or were open. A file gets its own when it is opened.
  [[nodiscard]] const std::map<std::string, COptions>& c_options() const { return c_options_; }
  void set_c_options(std::map<std::string, COptions> by_path) { c_options_ = std::move(by_path); }

  /// Null if no file is open.
  [[nodiscard]] EditorTab* current() const { return current_; }
  [[nodiscard]] std::vector<EditorTab*> tabs() const;
  void bring_to_front(EditorTab& tab);
  void cycle(int direction);
  void close_tab(EditorTab* tab);
  /// Asks about each unsaved file. If the answer is true, their drafts are gone.
  bool confirm_close_all();

 Q_SIGNALS:
  /// The tab in front, or a tab's title.
  void changed();
  void open_requested();

 private:
  EditorTab& add(Document document, Draft draft);
  [[nodiscard]] EditorTab* find(const std::string& path) const;
  void follow_current_tab();
  void show_titles();

  Session& session_;
  Theme& theme_;
  QString draft_folder_;
  QTabWidget* tabs_;
  EmptyState* empty_;
  QPointer<EditorTab> current_;
  std::map<std::string, COptions> c_options_;
};

}  // namespace stepwell
