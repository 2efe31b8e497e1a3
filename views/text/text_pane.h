#pragma once

#include <QAbstractScrollArea>
#include <optional>

#include "views/session/heat.h"
#include "views/session/session.h"
#include "views/text/code_painter.h"
#include "views/text/page_model.h"

namespace stepwell {

/// Shows a Page with long lines wrapped, and takes part in linked highlighting. It paints only the rows in sight.
class TextPane : public QAbstractScrollArea {
  Q_OBJECT

 public:
  TextPane(Session& session, Theme& theme);

  /// Keeps the scroll position.
  void set_page(Page page);
  [[nodiscard]] const Page& page() const { return page_; }
  /// Greys the text, to show that it is out of date.
  void set_dimmed(bool dimmed);
  [[nodiscard]] bool dimmed() const { return dimmed_; }
  /// For the lines of the newer side, by their numbers. An empty one takes no room.
  void set_heat(HeatMargin heat);
  [[nodiscard]] const HeatMargin& heat() const { return heat_; }
  /// Adds a command to the context menu, which copies the text that `make` gives.
  void offer_copy(const QString& title, std::function<std::string()> make);

  void scroll_to(int row);
  /// Scrolls to a relative of the selection, unless one is in sight. False if there is none.
  bool reveal(const Selection& selection);
  /// Scrolls to the session's sought words. False if there are none, or no row has them.
  bool reveal_words();
  /// The row with the debugger's mark of this letter, or -1.
  [[nodiscard]] int marked_row(char letter) const;
  /// Scrolls to where the debugger stands, unless that is in sight. False if it stands on no row.
  bool reveal_debugger();
  /// Makes `row` the one that the keyboard and Copy act on.
  void set_current_row(int row);
  /// To the next run of changes, or the one before, around the ends.
  void walk_changes(int direction);
  /// -1 if there is none.
  [[nodiscard]] int current_row() const { return current_row_; }
  /// In the viewport.
  [[nodiscard]] QRect row_area(int row) const;
  /// Whether the session's selection is being set by this pane, which then must not move under the pointer.
  [[nodiscard]] bool selecting() const { return selecting_; }

 Q_SIGNALS:
  void unfold_requested(int row);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  bool viewportEvent(QEvent* event) override;

 private:
  void lay_out();
  [[nodiscard]] int row_at(int y) const;
  [[nodiscard]] int side_at(int x) const;
  [[nodiscard]] const PageLine* line_at(QPoint point) const;
  [[nodiscard]] bool in_sight(int row) const;
  void pin(const Selection& selection);
  void paint_fold(QPainter& painter, const QRect& area, const PageRow& row) const;
  void paint_background(QPainter& painter, const QRect& area, const PageLine& line) const;
  void paint_marks(QPainter& painter, const QRect& area, const PageLine& line);
  /// Null for a line without one.
  [[nodiscard]] const HeatCell* heat_of(const PageLine& line, int side) const;
  void paint_margin(QPainter& painter, const QRect& area, const PageLine& line, int side);
  void paint_text(QPainter& painter, const QRect& area, const PageLine& line);

  Session& session_;
  Theme& theme_;
  std::optional<CodePainter> code_;
  Page page_;
  /// The top of each row, in lines, and then the end of the last.
  std::vector<int> tops_ = {0};
  HeatMargin heat_;
  /// The heat margin is the first part of the gutter.
  int heat_width_ = 0;
  int gutter_ = 0;
  int columns_ = 0;
  bool dimmed_ = false;
  bool selecting_ = false;
  /// The rows from anchor_row_ to current_row_, on current_side_, are selected for copying.
  int current_row_ = -1;
  int anchor_row_ = -1;
  int current_side_ = 0;
};

}  // namespace stepwell
