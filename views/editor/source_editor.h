#pragma once

#include <QTimer>

#include "views/editor/code_edit.h"
#include "views/problems/message_model.h"
#include "views/session/heat.h"

namespace stepwell {

/// The editor's part in the session: problems in place, linked highlighting, breakpoints and heat.
class SourceEditor : public CodeEdit {
 public:
  SourceEditor(Session& session, Theme& theme);

  /// Only the editor of the session's program is linked to it.
  void set_linked(bool linked);
  [[nodiscard]] bool is_line_pinned(int line) const;
  [[nodiscard]] const HeatMargin& heat() const { return heat_; }
  /// The line that the caret is on; empty if it has no code.
  [[nodiscard]] Selection caret_selection() const { return selection_of(caret_line()); }

 protected:
  bool event(QEvent* event) override;
  bool viewportEvent(QEvent* event) override;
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
  void reveal_function();
  void show_problems();
  void show_messages();
  void show_heat();
  void show_breakpoints();
  [[nodiscard]] int margins_width() const;

  Session& session_;
  bool linked_ = false;
  bool selecting_ = false;
  /// From opening a program until its first trace or the first edit.
  bool seeks_function_ = false;
  /// The C function that was last brought into view.
  std::string function_;
  std::vector<Message> problems_;
  HeatMargin heat_;
  /// Messages push lines apart, so they wait for a pause in typing.
  QTimer typing_;
};

}  // namespace stepwell
