#pragma once

// The small parts that bars above views are made of. resources/window.qss styles them by their `role`.

#include <QFrame>
#include <QLabel>
#include <initializer_list>

class QAbstractScrollArea;
class QComboBox;
class QToolButton;

namespace stepwell {

class Error;

/// For file dialogs.
constexpr const char* program_filter = "Programs and logs (*.pipe *.c *.mlir *.loop *.log *.txt *.stmt);;All files (*)";
constexpr const char* data_filter = "Images and arrays (*.png *.jpg *.jpeg *.JPG *.JPEG *.PNG *.npy);;All files (*)";
bool is_data_file(const QString& path);

/// What each view says while Session::stale().
constexpr const char* stale_notice = "Stale: the source has an error";

/// One line of plain text that gives way to its neighbours, and then shows the whole in a tooltip.
class ElidedLabel : public QLabel {
 public:
  explicit ElidedLabel(const char* role = "muted");

  [[nodiscard]] QSize minimumSizeHint() const override;

 protected:
  void paintEvent(QPaintEvent* event) override;
};

QLabel* make_label(const QString& text, const char* role);
QToolButton* make_tool_button(const QIcon& icon, const QString& tip);
QToolButton* make_toggle(const QString& text, const QString& tip);
/// A null item is a space that stretches.
QFrame* make_bar(std::initializer_list<QWidget*> items, const char* role = "bar");
/// Leaves the box alone if it has these items already, so that an open list stays open. Sends no signals.
void set_choices(QComboBox& box, const QStringList& items, int current);
/// For content that wraps: a scroll bar that came and went would change the wrapping that decides whether it is needed.
/// So its room is always kept, and it is invisible while there is nothing to scroll.
void scroll_only_vertically(QAbstractScrollArea& area);
/// For what is out of date. It can still be used.
void set_faded(QWidget& widget, bool is_faded);
/// Rich text that shows `text` as it is, whatever a user's file put in it, with the first line in bold.
QString tooltip_markup(const std::string& text);
/// In a box, without waiting for an answer.
void show_error(QWidget* parent, const QString& title, const Error& error);
/// Lays the items out from the top with no gaps. The one at `stretching` takes the spare height.
void stack_in(QWidget* parent, std::initializer_list<QWidget*> items, int stretching);

}  // namespace stepwell
