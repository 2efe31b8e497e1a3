#include "views/editor/source_editor.h"

#include <QKeyEvent>
#include <QToolTip>
#include <cmath>

#include "core/ir/traverse.h"
#include "views/common/controls.h"
#include "views/session/runs.h"
#include "views/text/page_model.h"

namespace stepwell {
namespace {

constexpr int typing_pause_milliseconds = 500;
constexpr size_t most_problems_in_place = 100;
constexpr size_t most_warnings_on_a_line = 3;

/// Scintilla does not wrap annotations.
QString wrapped(const std::string& text, int columns) {
  QStringList lines;
  for (const QString& paragraph : to_qt(text).split('\n', Qt::SkipEmptyParts)) {
    const std::string line = paragraph.toStdString();
    for (const Segment& part : wrap_line(line, columns)) {
      lines << QString(part.indent / 2, ' ') + to_qt(line.substr(part.begin, part.end - part.begin));
    }
  }
  return lines.join('\n');
}

}  // namespace

SourceEditor::SourceEditor(Session& session, Theme& theme) : CodeEdit(theme), session_(session) {
  send(SCI_SETYCARETPOLICY, CARET_SLOP | CARET_STRICT | CARET_EVEN, 3);  // Room for a message under the caret.
  typing_.setSingleShot(true);
  typing_.setInterval(typing_pause_milliseconds);
  connect(&typing_, &QTimer::timeout, this, &SourceEditor::show_messages);
  connect(&session.runs(), &Runs::changed, this, &SourceEditor::show_problems);
  connect(&session, &Session::highlight_changed, this, &SourceEditor::show_highlights);
  connect(&session, &Session::selected, this, &SourceEditor::reveal_selection);
  connect(&session, &Session::opened, this, [this] { seeks_function_ = true; });
  connect(this, &QsciScintilla::textChanged, this, [this] { seeks_function_ = false; });
  connect(&session, &Session::trace_changed, this, &SourceEditor::reveal_function);
  connect(&session.heat(), &Heat::changed, this, &SourceEditor::show_heat);
  connect(&theme, &Theme::changed, this, &SourceEditor::show_heat);
  connect(&session.debugging(), &Debugging::breakpoints_changed, this, &SourceEditor::show_breakpoints);
  setMarginSensitivity(number_margin, true);
  connect(this, &QsciScintilla::marginClicked, this, [this](int margin, int line) {
    if (linked_ && margin == number_margin) session_.debugging().toggle_breakpoint(selection_of(line));
  });
}

void SourceEditor::set_linked(bool linked) {
  linked_ = linked;
  show_highlights();
  show_heat();
  show_breakpoints();
  show_problems();
}

bool SourceEditor::is_line_pinned(int line) const {
  return (markersAtLine(line - 1) & (1U << PinnedLine)) != 0;
}

int SourceEditor::caret_line() const {
  return send(SCI_LINEFROMPOSITION, send(SCI_GETCURRENTPOS));
}

/// Nothing for a line without code.
Selection SourceEditor::selection_of(int line) const {
  const QString text = line < 0 ? QString() : to_qt(line_text(line)).trimmed();
  return text.isEmpty() || text.startsWith("//") ? Selection{} : Selection::of_line(line + 1);
}

long SourceEditor::position_of(int line, int column) const {
  line = std::clamp(line - 1, 0, lines() - 1);
  const long end = send(SCI_GETLINEENDPOSITION, line);
  long position = send(SCI_POSITIONFROMLINE, line);
  for (; column > 1 && position < end; --column) position = send(SCI_POSITIONAFTER, position);
  return position;
}

void SourceEditor::pin_caret_line() {
  // Whoever goes to change a size wants to see what that does to the pinned statement.
  const QString text = to_qt(line_text(caret_line())).trimmed();
  if (!session_.selection().empty() &&
      (text.startsWith("const ") || text.startsWith("param ") || text.startsWith("#define ")))
    return;
  selecting_ = true;
  if (linked_) session_.select(hasSelectedText() ? Selection{} : selection_of(caret_line()));
  selecting_ = false;
}

bool SourceEditor::event(QEvent* event) {
  // Escape closes a popup first, and only then reaches the window, which unpins.
  if (event->type() == QEvent::ShortcutOverride && static_cast<QKeyEvent*>(event)->key() == Qt::Key_Escape) {
    event->setAccepted(isListActive() || isCallTipActive());
    return true;
  }
  return CodeEdit::event(event);
}

bool SourceEditor::viewportEvent(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return CodeEdit::viewportEvent(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const auto cell = heat_.find(send(SCI_LINEFROMPOSITION, send(SCI_POSITIONFROMPOINT, 0, help->pos().y())) + 1);
  const bool on_cell = cell != heat_.end() && help->pos().x() < margins_width();
  QToolTip::showText(help->globalPos(), on_cell ? tooltip_markup(cell->second.tip) : QString(), viewport());
  return true;
}

void SourceEditor::keyPressEvent(QKeyEvent* event) {
  const int line_before = caret_line();
  const int length_before = length();
  CodeEdit::keyPressEvent(event);
  if (length() != length_before || event->key() == Qt::Key_Escape) return typing_.start();
  // A statement that was pinned in another view stays so, while the caret only passes by.
  if (caret_line() != line_before && session_.selection().origins.empty()) pin_caret_line();
}

void SourceEditor::mouseReleaseEvent(QMouseEvent* event) {
  CodeEdit::mouseReleaseEvent(event);
  if (event->button() == Qt::LeftButton) pin_caret_line();
}

void SourceEditor::mouseMoveEvent(QMouseEvent* event) {
  CodeEdit::mouseMoveEvent(event);
  if (linked_) session_.hover(event->buttons() == Qt::NoButton ? selection_of(lineAt(event->pos())) : Selection{});
}

void SourceEditor::leaveEvent(QEvent* /*event*/) {
  session_.hover({});
}

void SourceEditor::resizeEvent(QResizeEvent* event) {
  CodeEdit::resizeEvent(event);
  if (!problems_.empty()) show_messages();
}

void SourceEditor::show_highlights() {
  for (const int marker : {PinnedLine, PinnedEdge, HoveredLine}) send(SCI_MARKERDELETEALL, marker);
  if (!linked_) return;
  const auto mark = [&](const Selection& selection, int markers) {
    std::vector<SourceRange> ranges = {selection.source};
    // The lines of a stale trace may have moved since.
    for (const Origin& origin : selection.origins) ranges.push_back(session_.stale() ? SourceRange{} : origin->source);
    for (const SourceRange& range : ranges) {
      for (int line = range.line; range.known() && line <= std::max(range.line, range.end_line); ++line) {
        if ((markersAtLine(line - 1) & ~(1U << Breakpoint)) == 0) send(SCI_MARKERADDSET, line - 1, markers);
      }
    }
  };
  mark(session_.selection(), 1 << PinnedLine | 1 << PinnedEdge);
  mark(session_.hovered(), 1 << HoveredLine);
}

void SourceEditor::reveal_selection() {
  const SourceRange where = session_.selection().where();
  if (!linked_ || selecting_ || !where.known()) return;
  ensureLineVisible(where.line - 1);
  send(SCI_GOTOPOS, position_of(where.line, where.column));
}

/// The loops of a C file may be pages away from its start.
void SourceEditor::reveal_function() {
  if (!linked_ || !session_.trace()) return;
  const bool is_new = std::exchange(function_, session_.function()) != session_.function();
  if (!std::exchange(seeks_function_, false) || !is_new) return;
  int line = -1;
  for_each_stmt(session_.trace()->snapshots.front().program.body, [&](const Stmt& stmt) {
    if (line < 0 && stmt.as<For>() != nullptr) line = stmt.where().line - 1;
  });
  const long row = send(SCI_VISIBLEFROMDOCLINE, line) - firstVisibleLine();
  if (line < 0 || (row >= 0 && row < send(SCI_LINESONSCREEN) * 2 / 3)) return;
  ensureLineVisible(line);
  send(SCI_GOTOLINE, line);
  setFirstVisibleLine(std::max(0, static_cast<int>(send(SCI_VISIBLEFROMDOCLINE, line)) - 4));
}

void SourceEditor::show_problems() {
  problems_ = linked_ ? problems_of(session_) : std::vector<Message>{};
  std::erase_if(problems_, [](const Message& problem) { return !problem.diagnostic.where.known(); });
  problems_.resize(std::min(problems_.size(), most_problems_in_place));
  for (const Severity severity : {Severity::Note, Severity::Warning, Severity::Error}) {
    send(SCI_SETINDICATORCURRENT, first_indicator + static_cast<int>(severity));
    send(SCI_INDICATORCLEARRANGE, 0, length());
  }
  for (const Message& problem : problems_) {
    const SourceRange where = problem.diagnostic.where;
    const long end = position_of(std::max(where.line, where.end_line), std::max(where.end_column, 1));
    long begin = position_of(where.line, where.column);
    if (begin >= end) begin = send(SCI_POSITIONBEFORE, end);  // What is missing is marked on the letter before.
    send(SCI_SETINDICATORCURRENT, first_indicator + static_cast<int>(problem.diagnostic.severity));
    send(SCI_INDICATORFILLRANGE, begin, end - begin);
  }
  if (problems_.empty() || !typing_.isActive()) show_messages();
}

int SourceEditor::margins_width() const {
  return marginWidth(number_margin) + marginWidth(edge_margin) + marginWidth(fold_margin) + marginWidth(heat_margin);
}

void SourceEditor::show_heat() {
  heat_ = linked_ ? session_.heat().in_source() : HeatMargin();
  clearMarginText();
  setMarginWidth(heat_margin, heat_.empty() ? 0 : SendScintilla(SCI_TEXTWIDTH, uintptr_t{STYLE_DEFAULT}, "9999") + 8);
  for (const auto& [line, cell] : heat_) {
    SendScintilla(SCI_MARGINSETTEXT, static_cast<uintptr_t>(line - 1), cell.label.c_str());
    send(SCI_MARGINSETSTYLE, line - 1, first_heat_style + std::lround(std::ceil(cell.level * heat_steps)));
  }
  if (!problems_.empty()) show_messages();
}

void SourceEditor::show_breakpoints() {
  send(SCI_MARKERDELETEALL, Breakpoint);
  if (!linked_) return;
  for (const Selection& breakpoint : session_.debugging().breakpoints()) {
    if (breakpoint.where().known()) send(SCI_MARKERADD, breakpoint.where().line - 1, Breakpoint);
  }
}

void SourceEditor::show_messages() {
  const long caret_row = send(SCI_VISIBLEFROMDOCLINE, caret_line()) - firstVisibleLine();
  const bool caret_in_sight = caret_row >= 0 && caret_row < send(SCI_LINESONSCREEN);
  clearAnnotations();

  const double letter_width = SendScintilla(SCI_TEXTWIDTH, uintptr_t{STYLE_DEFAULT}, "0000000000") / 10.0;
  const int columns = static_cast<int>((viewport()->width() - margins_width()) / letter_width) - 3;
  // Errors come first. A line shows its first error, or else its warnings. The notes are left to the Problems view.
  std::map<int, std::vector<const Diagnostic*>> by_line;
  for (const Message& problem : problems_) {
    const Diagnostic& diagnostic = problem.diagnostic;
    // That line is plainly unfinished, and a message would push the popup away from it.
    if ((isListActive() || isCallTipActive()) && diagnostic.where.line == caret_line() + 1) continue;
    std::vector<const Diagnostic*>& shown = by_line[std::min(diagnostic.where.line, lines()) - 1];
    const bool joins = diagnostic.severity == Severity::Warning && shown.size() < most_warnings_on_a_line;
    if (shown.empty() || (joins && shown[0]->severity == Severity::Warning)) shown.push_back(&diagnostic);
  }
  for (const auto& [line, shown] : by_line) {
    std::string text;
    for (const Diagnostic* diagnostic : shown) {
      text += fmt::format("{}: {}\n{}{}\n", to_string(diagnostic->severity), diagnostic->message,
                          diagnostic->help.empty() ? "" : "help: ", diagnostic->help);
    }
    SendScintilla(SCI_ANNOTATIONSETTEXT, static_cast<uintptr_t>(line), wrapped(text, columns).toUtf8().constData());
    send(SCI_ANNOTATIONSETSTYLE, line, first_annotation_style + static_cast<int>(shown[0]->severity));
  }
  if (caret_in_sight && !problems_.empty()) send(SCI_SCROLLCARET);
}

}  // namespace stepwell
