#include "app/ide/welcome_page.h"

#include <QFile>
#include <QGridLayout>
#include <QPushButton>
#include <QScrollArea>

#include "app/ide/samples.h"
#include "views/common/controls.h"
#include "views/session/qt_text.h"

namespace stepwell {
namespace {

constexpr int gallery_columns = 3;
constexpr int most_recent_files = 5;
constexpr int gap = 10;

/// The first sentence of the comment that a sample starts with, or two if that one is short.
QString summary_of(const QFileInfo& sample) {
  constexpr int shortest = 40;
  QFile file(sample.filePath());
  QString comment;
  if (!file.open(QFile::ReadOnly)) return comment;
  for (QByteArray line = file.readLine(); line.startsWith("//"); line = file.readLine())
    comment += QString::fromUtf8(line.mid(2));
  comment = comment.simplified();
  const qsizetype end = comment.indexOf(". ", shortest);
  return end < 0 ? comment : comment.left(end + 1);
}

void fill_card(QPushButton& card, const QFileInfo& sample) {
  QLabel* summary = make_label(summary_of(sample), "muted");
  summary->setWordWrap(true);
  summary->setAlignment(Qt::AlignTop);
  auto* column = new QVBoxLayout(&card);
  column->setSpacing(3);
  column->addWidget(make_label(sample.fileName(), "title"));
  column->addWidget(summary, 1);
  card.setAccessibleName(sample.fileName());
  card.setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  card.setFixedHeight(card.fontMetrics().lineSpacing() * 8);
}

}  // namespace

WelcomePage::WelcomePage(const Settings& settings, const Opener& open, QWidget* parent) : QDialog(parent) {
  setObjectName("welcome");
  setWindowTitle("Welcome to Stepwell");
  const auto make_choice = [&](QString text, const QString& path, const char* role) {
    auto* button = new QPushButton(text.replace("&", "&&"));
    button->setObjectName(QFileInfo(path).fileName());
    button->setProperty("role", role);
    button->setAutoDefault(false);
    button->setCursor(Qt::PointingHandCursor);
    connect(button, &QPushButton::clicked, this, [this, open, path] {
      accept();
      open(path);
    });
    return button;
  };

  auto* side = new QVBoxLayout;
  side->setSpacing(2);
  side->addWidget(make_label("Lessons", "title"));
  for (const LessonChoice& lesson : lesson_choices(settings.solved_lessons))
    side->addWidget(make_choice(lesson.label, lesson.path, "link"));
  side->addSpacing(2 * gap);
  side->addWidget(make_label("Recent files", "title"));
  for (const QString& path : settings.recent_files.mid(0, most_recent_files)) {
    QPushButton* choice =
        make_choice(fontMetrics().elidedText(QFileInfo(path).fileName(), Qt::ElideMiddle, 240), path, "link");
    choice->setToolTip(tooltip_markup(path.toStdString()));
    side->addWidget(choice);
  }
  if (settings.recent_files.empty()) side->addWidget(make_label("None yet", "muted"));
  side->addStretch();

  auto* gallery = new QScrollArea;
  gallery->setWidget(new QWidget);
  gallery->setWidgetResizable(true);
  gallery->setFrameShape(QFrame::NoFrame);
  auto* cards = new QGridLayout(gallery->widget());
  cards->setContentsMargins(0, 0, gap, 0);
  cards->setSpacing(gap);
  for (int index = 0; const QFileInfo& sample : find_samples()) {
    QPushButton* card = make_choice({}, sample.filePath(), "card");
    fill_card(*card, sample);
    cards->addWidget(card, index / gallery_columns, index % gallery_columns);
    ++index;
  }
  auto* samples = new QVBoxLayout;
  samples->setSpacing(gap / 2);
  samples->addWidget(make_label("Samples", "title"));
  samples->addWidget(gallery);

  auto* page = new QGridLayout(this);
  page->setContentsMargins(24, 20, 14, 20);
  page->setHorizontalSpacing(3 * gap);
  page->addWidget(make_label("Stepwell", "banner"), 0, 0, 1, 2);
  page->addWidget(
      make_label("See a program lowered to the GPU, one pass at a time. F10 steps, F5 runs and F6 checks.", "muted"), 1,
      0, 1, 2);
  page->setRowMinimumHeight(2, gap);
  page->addLayout(side, 3, 0);
  page->addLayout(samples, 3, 1);
  page->setColumnStretch(1, 1);
  resize(1080, 640);
}

}  // namespace stepwell
