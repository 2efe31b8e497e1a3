#include "views/lesson/lesson_view.h"

#include <QPushButton>
#include <QScrollBar>
#include <QTextBlock>
#include <QTextBrowser>
#include <QToolButton>

#include "core/lesson/figures.h"
#include "views/common/controls.h"
#include "views/theme/theme.h"

namespace stepwell {
namespace {

constexpr int margin = 12;

QPushButton* make_button(const QString& text, const char* role = "") {
  auto* button = new QPushButton(text);
  button->setObjectName("lesson " + text.toLower());
  button->setProperty("role", role);
  return button;
}

/// Qt sets Markdown tightly, and its code in the system's font.
void typeset(QTextDocument& document, const Theme& theme) {
  QTextCharFormat code;
  code.setFontFamilies(theme.code_font().families());
  code.setProperty(QTextFormat::FontPixelSize, document.defaultFont().pixelSize() - 1);
  std::vector<std::pair<int, int>> spans;
  for (QTextBlock block = document.begin(); block.isValid(); block = block.next()) {
    QTextBlockFormat format = block.blockFormat();
    const bool is_code = format.hasProperty(QTextFormat::BlockCodeFence);
    format.setLineHeight(115, QTextBlockFormat::ProportionalHeight);
    format.setTopMargin(block.textList() == nullptr && block.previous().textList() != nullptr ? 10 : 0);
    format.setBottomMargin(is_code ? 0 : block.textList() != nullptr ? 4 : 10);
    QTextCursor(block).setBlockFormat(format);
    for (const QTextLayout::FormatRange& part : block.textFormats()) {
      const bool is_fixed = part.format.fontFixedPitch() || part.format.hasProperty(QTextFormat::FontFamilies);
      if (is_code || is_fixed) spans.emplace_back(block.position() + part.start, part.length);
    }
  }
  for (const auto& [start, length] : spans) {
    QTextCursor cursor(&document);
    cursor.setPosition(start);
    cursor.setPosition(start + length, QTextCursor::KeepAnchor);
    cursor.mergeCharFormat(code);
  }
}

}  // namespace

LessonView::LessonView(Session& session, Theme& theme, QWidget* parent)
    : QWidget(parent),
      session_(session),
      theme_(theme),
      grading_(this),
      title_(new ElidedLabel("title")),
      text_(new QTextBrowser),
      grade_(new QLabel),
      place_(make_label("", "muted")),
      back_(make_button("Back")),
      next_(make_button("Next", "primary")),
      hint_(make_button("Hint")),
      check_(make_button("Grade", "primary")),
      onwards_(make_button("Next Lesson", "primary")) {
  text_->setObjectName("lesson text");
  text_->setFrameShape(QFrame::NoFrame);
  text_->setOpenLinks(false);
  text_->document()->setDocumentMargin(margin);
  text_->document()->setIndentWidth(margin + 4);
  grade_->setObjectName("lesson result");
  grade_->setTextFormat(Qt::RichText);
  grade_->setWordWrap(true);
  grade_->setContentsMargins(margin, margin / 2, margin, margin / 2);
  QToolButton* close = make_tool_button(theme.icon("close"), "Close the lesson");
  stack_in(this,
           {make_bar({title_, nullptr, close}), text_, grade_,
            make_bar({back_, place_, nullptr, hint_, next_, check_, onwards_})},
           1);
  connect(close, &QToolButton::clicked, this, &LessonView::close_requested);
  connect(back_, &QPushButton::clicked, this, [this] { go_to(step_ - 1); });
  connect(next_, &QPushButton::clicked, this, [this] { go_to(step_ + 1); });
  connect(check_, &QPushButton::clicked, this, &LessonView::grade_requested);
  connect(onwards_, &QPushButton::clicked, this, &LessonView::next_lesson_requested);
  connect(&session, &Session::trace_changed, this, [this] {
    if (result_ && session_.source().text != graded_text_) show_grade(std::nullopt);
  });
  connect(hint_, &QPushButton::clicked, this, [this] {
    ++hints_shown_;
    show_step();
    text_->moveCursor(QTextCursor::End);
  });
  connect(&theme, &Theme::changed, this, [this] {
    if (!lesson_.steps.empty()) show_step();
  });
}

void LessonView::open(Lesson lesson, bool has_next) {
  has_next_ = has_next;
  lesson_ = std::move(lesson);
  hints_shown_ = 0;
  title_->setText(to_qt(lesson_.title));
  go_to(0);
}

void LessonView::go_to(int step) {
  step_ = std::clamp(step, 0, static_cast<int>(lesson_.steps.size()) - 1);
  grading_.cancel();
  show_grade(std::nullopt);
  Q_EMIT step_entered();
}

bool LessonView::is_at_exercise() const {
  return lesson_.exercise && &step() == &lesson_.steps.back();
}

std::string LessonView::goals_text() const {
  const bool is_measured = result_ && !result_->goals.empty();
  std::string text = fmt::format("**Goals**\n\n- {}the same output, with no fault\n", is_measured ? "✓ " : "");
  if (is_measured) {
    for (const GoalResult& goal : result_->goals)
      text += fmt::format(fmt::runtime(goal.is_met() ? "- ✓ {}\n" : "- **✗ {}**\n"), goal.text());
    return text;
  }
  for (const Goal& goal : lesson_.exercise->goals)
    text += fmt::format("- {}: {}\n", find_figure(goal.figure)->meaning, goal.wanted());
  return text;
}

void LessonView::show_step() {
  std::string markdown = fmt::format("### {}\n\n{}\n\n", step().title, step().text);
  if (is_at_exercise()) {
    markdown += goals_text();
    for (size_t hint = 0; hint < hints_shown_; ++hint)
      markdown += fmt::format("\n**Hint {}.** {}\n", hint + 1, lesson_.exercise->hints[hint]);
  }
  text_->document()->setDefaultFont(theme_.prose_font());
  text_->document()->setMarkdown(to_qt(markdown),
                                 {QTextDocument::MarkdownDialectGitHub, QTextDocument::MarkdownNoHTML});
  typeset(*text_->document(), theme_);
  text_->moveCursor(QTextCursor::Start);
  place_->setText(QString("%1 of %2").arg(step_ + 1).arg(lesson_.steps.size()));
  back_->setEnabled(step_ > 0);
  next_->setVisible(&step() != &lesson_.steps.back());
  const bool goes_on = has_next_ && result_ && result_->mark == Grade::Mark::Pass;
  onwards_->setVisible(goes_on);
  check_->setVisible(is_at_exercise() && !goes_on);
  hint_->setVisible(is_at_exercise() && !goes_on && hints_shown_ < lesson_.exercise->hints.size());
}

void LessonView::grade(const SourceFile& solution) {
  const auto work = [this, lesson = lesson_, compile = session_.compiler(), solution](const Job::Context& context) {
    const Grade grade = Grader(lesson, compile, {.cancellation = context.cancellation}).grade(solution);
    return [this, grade] {
      show_grade(grade);
      if (grade.mark == Grade::Mark::Pass) Q_EMIT solved();
    };
  };
  graded_text_ = solution.text;
  grading_.start("Grading", work,
                 [this](const Error& error) { show_grade(Grade{Grade::Mark::Unknown, error.diagnostic}); });
}

void LessonView::show_grade(std::optional<Grade> result) {
  result_ = std::move(result);
  grade_->setVisible(result_.has_value());
  show_step();
  if (!result_) return;
  const Grade& grade = *result_;
  const auto marked = [&](bool is_good, const QString& words) {
    return QString("<b style='color:%1'>%2</b>")
        .arg((is_good ? theme_.colours().success : theme_.colours().error).name(), words);
  };
  const bool has_passed = grade.mark == Grade::Mark::Pass;
  QString text = marked(has_passed, has_passed                        ? "Solved"
                                    : grade.mark == Grade::Mark::Fail ? "Not yet"
                                                                      : "Could not tell");
  if (grade.problem) {
    const SourceRange& where = grade.problem->where;
    text += "<br>" + (where.known() ? QString("line %1: ").arg(where.line) : "") +
            to_qt(grade.problem->message).toHtmlEscaped();
  }
  grade_->setText(text);
  // The goals have the marks, and the label has just taken room from them.
  layout()->activate();
  text_->moveCursor(QTextCursor::End);
}

}  // namespace stepwell
