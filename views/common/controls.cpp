#include "views/common/controls.h"

#include <QAbstractScrollArea>
#include <QBoxLayout>
#include <QComboBox>
#include <QFileInfo>
#include <QGraphicsOpacityEffect>
#include <QMessageBox>
#include <QPainter>
#include <QScrollBar>
#include <QTimeLine>
#include <QToolButton>

#include "core/support/error.h"
#include "views/session/qt_text.h"

namespace stepwell {

bool is_data_file(const QString& path) {
  return QStringList{"png", "jpg", "jpeg", "npy"}.contains(QFileInfo(path).suffix(), Qt::CaseInsensitive);
}

ElidedLabel::ElidedLabel(const char* role) {
  setProperty("role", role);
  setTextFormat(Qt::PlainText);
}

QSize ElidedLabel::minimumSizeHint() const {
  return {1, QLabel::minimumSizeHint().height()};
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/) {
  const bool fits = width() >= sizeHint().width();
  setToolTip(fits ? QString() : tooltip_markup(text().toStdString()));
  QPainter(this).drawText(rect(), Qt::AlignVCenter,
                          fits ? text() : fontMetrics().elidedText(text(), Qt::ElideRight, width()));
}

QLabel* make_label(const QString& text, const char* role) {
  auto* label = new QLabel(text);
  label->setProperty("role", role);
  label->setTextFormat(Qt::PlainText);
  return label;
}

QToolButton* make_tool_button(const QIcon& icon, const QString& tip) {
  auto* button = new QToolButton;
  button->setIcon(icon);
  button->setToolTip(tip);
  button->setAccessibleName(tip);
  button->setFocusPolicy(Qt::TabFocus);
  return button;
}

QToolButton* make_toggle(const QString& text, const QString& tip) {
  QToolButton* button = make_tool_button({}, tip);
  button->setText(text);
  button->setCheckable(true);
  return button;
}

QFrame* make_bar(std::initializer_list<QWidget*> items, const char* role) {
  auto* bar = new QFrame;
  bar->setProperty("role", role);
  bar->setFixedHeight(30);
  auto* row = new QHBoxLayout(bar);
  row->setContentsMargins(8, 0, 4, 0);
  row->setSpacing(6);
  for (QWidget* item : items) {
    if (item != nullptr) {
      row->addWidget(item);
    } else {
      row->addStretch();
    }
  }
  return bar;
}

void set_choices(QComboBox& box, const QStringList& items, int current) {
  const QSignalBlocker quiet(box);
  bool same = box.count() == items.size();
  for (int index = 0; same && index < box.count(); ++index) same = box.itemText(index) == items[index];
  if (!same) {
    box.clear();
    box.addItems(items);
  }
  box.setCurrentIndex(current);
}

void scroll_only_vertically(QAbstractScrollArea& area) {
  area.setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  area.setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
  QScrollBar* bar = area.verticalScrollBar();
  bar->setEnabled(bar->maximum() > 0);
  QObject::connect(bar, &QScrollBar::rangeChanged, bar, [bar](int, int maximum) { bar->setEnabled(maximum > 0); });
}

void set_faded(QWidget& widget, bool is_faded) {
  if (is_faded == (widget.graphicsEffect() != nullptr)) return;
  if (!is_faded) return widget.setGraphicsEffect(nullptr);
  auto* effect = new QGraphicsOpacityEffect;
  // Slowly at first, so that the passing errors of typing do not make the window blink.
  auto* fading = new QTimeLine(600, effect);
  fading->setEasingCurve(QEasingCurve::InCubic);
  effect->setOpacity(1);
  QObject::connect(fading, &QTimeLine::valueChanged, effect,
                   [effect](double done) { effect->setOpacity(1 - done / 2); });
  fading->start();
  widget.setGraphicsEffect(effect);
}

QString tooltip_markup(const std::string& text) {
  QStringList lines = to_qt(text).split('\n');
  const bool short_lines = std::ranges::all_of(lines, [](const QString& line) { return line.size() <= 80; });
  for (QString& line : lines) line = line.toHtmlEscaped();
  if (lines.size() > 1) lines.front() = "<b>" + lines.front() + "</b>";
  return (short_lines ? "<p style='white-space:pre'>" : "<p>") + lines.join("<br>") + "</p>";
}

void show_error(QWidget* parent, const QString& title, const Error& error) {
  auto* box = new QMessageBox(QMessageBox::Warning, title, error.what(), QMessageBox::Ok, parent);
  box->setTextFormat(Qt::PlainText);
  box->setInformativeText(to_qt(error.diagnostic.help));
  box->setAttribute(Qt::WA_DeleteOnClose);
  box->open();
}

void stack_in(QWidget* parent, std::initializer_list<QWidget*> items, int stretching) {
  auto* column = new QVBoxLayout(parent);
  column->setContentsMargins({});
  column->setSpacing(0);
  for (QWidget* item : items) column->addWidget(item);
  column->setStretch(stretching, 1);
}

}  // namespace stepwell
