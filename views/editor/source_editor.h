#pragma once

#include <QTimer>

#include "views/editor/code_edit.h"
#include "views/problems/message_model.h"

namespace stepwell {

/// The editor's part in the session: problems in place, and linked highlighting.
class SourceEditor : public CodeEdit {
 public:
  SourceEditor(Session& session, Theme& theme);

  /// Only the editor of the session's program is linked to it.
  void set_linked(bool linked);
  [[nodiscard]] bool is_line_pinned(int line) const;

 protected:
  bool event(QEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void leaveEvent(QEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  [[nodiscard]] int caret_line() const;
  [[nodiscard]] Selection selection_of(int line) const;
  [[nodiscard]] long position_of(int line, int column) const;
  void pin_caret_line();
  void show_highlights();
  void reveal_selection();
  void show_problems();
  void show_messages();

  Session& session_;
  bool linked_ = false;
  bool selecting_ = false;
  std::vector<Message> problems_;
  /// Messages push lines apart, so they wait for a pause in typing.
  QTimer typing_;
};

}  // namespace stepwell
