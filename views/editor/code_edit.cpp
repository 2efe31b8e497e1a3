#include "views/editor/code_edit.h"

#include <Qsci/qscicommandset.h>

#include <QKeyEvent>
#include <algorithm>
#include <cctype>

#include "core/support/error.h"
#include "core/support/text.h"
#include "views/editor/directive_model.h"
#include "views/text/code_painter.h"

namespace stepwell {
namespace {

/// What Scintilla remembers for each line: whether it ends in a /* comment */, and whether it belongs to a paragraph
/// that starts with a comment. Such a paragraph folds, which gives a flat `.pipe` file its sections.
constexpr int ends_in_comment = 1;
constexpr int in_section = 2;
constexpr Style twin_of_plain{style_count};

/// -1 for a blank line.
int indentation_of(std::string_view line) {
  const size_t indentation = line.find_first_not_of(" \t\r\n");
  return indentation == std::string_view::npos ? -1 : static_cast<int>(std::min<size_t>(indentation, 2000));
}

/// Scintilla cannot turn ligatures off, and the font draws C's `/=` as "not equal". A run of one style is shaped by
/// itself, so every other sign in a row takes a twin of its style.
void break_ligatures(std::string_view line, std::span<Style> styles) {
  const auto is_sign = [&](size_t at) { return std::ispunct(static_cast<unsigned char>(line[at])) != 0; };
  for (size_t at = 1; at < line.size(); ++at) {
    if (styles[at] == styles[at - 1] && styles[at] == Style::Plain && is_sign(at) && is_sign(at - 1))
      styles[at] = twin_of_plain;
  }
}

}  // namespace

CodeEdit::CodeEdit(Theme& theme) : theme_(theme) {
  setUtf8(true);
  setFrameShape(NoFrame);
  setAcceptDrops(false);  // A dropped file is for the window to open, not a name to insert.
  setAutoIndent(true);
  setIndentationsUseTabs(false);
  setTabWidth(2);
  setIndentationWidth(2);
  setBackspaceUnindents(true);
  setBraceMatching(StrictBraceMatch);
  setWrapMode(WrapWhitespace);
  setExtraAscent(1);
  setWrapVisualFlags(WrapFlagNone, WrapFlagNone, 4);
  setWrapIndentMode(WrapIndentIndented);
  setCallTipsStyle(CallTipsNone);
  setAnnotationDisplay(AnnotationStandard);
  setCaretWidth(2);
  setMarginType(number_margin, NumberMargin);
  setMarginLineNumbers(edge_margin, false);
  setMarginWidth(edge_margin, 2);
  setMarginMarkerMask(edge_margin, 1 << PinnedEdge);
  setFolding(PlainFoldStyle, fold_margin);
  setMarginWidth(fold_margin, 11);
  setMarginMarkerMask(fold_margin, static_cast<int>(SC_MASK_FOLDERS | 1U << Breakpoint));
  setMarginType(heat_margin, TextMarginRightJustified);
  send(SCI_MARKERDEFINE, Breakpoint, SC_MARK_CIRCLE);
  send(SCI_MARKERDEFINE, SC_MARKNUM_FOLDER, SC_MARK_ARROW);
  send(SCI_MARKERDEFINE, SC_MARKNUM_FOLDEROPEN, SC_MARK_ARROWDOWN);
  send(SCI_MARKERDEFINE, PinnedLine, SC_MARK_BACKGROUND);
  send(SCI_MARKERDEFINE, HoveredLine, SC_MARK_BACKGROUND);
  send(SCI_MARKERDEFINE, PinnedEdge, SC_MARK_FULLRECT);
  send(SCI_SETHSCROLLBAR, 0);
  send(SCI_SETMARGINLEFT, 0, 3);
  send(SCI_AUTOCSETMAXHEIGHT, 10);
  send(SCI_CALLTIPUSESTYLE, 0);
  send(SCI_CALLTIPSETPOSITION, 1);  // Above the line: a tip that Scintilla moves there itself covers the caret.
  // The window has its own commands for these keys.
  for (const auto command : {QsciCommand::ZoomIn, QsciCommand::ZoomOut, QsciCommand::WordPartLeft, QsciCommand::Cancel,
                             QsciCommand::LineTranspose}) {
    standardCommands()->find(command)->setKey(0);
  }
  apply_theme();
  connect(&theme, &Theme::changed, this, &CodeEdit::apply_theme);
  connect(this, &QsciScintilla::linesChanged, this, &CodeEdit::fit_number_margin);
  connect(this, &QsciScintillaBase::SCN_STYLENEEDED, this, &CodeEdit::style_up_to);
}

long CodeEdit::send(unsigned message, long first, long second) const {
  return SendScintilla(message, static_cast<unsigned long>(first), second);
}

std::string_view CodeEdit::contents() const {
  return {static_cast<const char*>(SendScintillaPtrResult(SCI_GETCHARACTERPOINTER)), static_cast<size_t>(length())};
}

std::string_view CodeEdit::line_text(int line) const {
  return line < lines() ? contents().substr(send(SCI_POSITIONFROMLINE, line), lineLength(line)) : std::string_view();
}

void CodeEdit::replace_contents(std::string_view text) {
  std::string_view old = contents();
  const size_t same_start = std::ranges::mismatch(old, text).in1 - old.begin();
  old.remove_prefix(same_start);
  text.remove_prefix(same_start);
  const size_t same_end = std::mismatch(old.rbegin(), old.rend(), text.rbegin(), text.rend()).first - old.rbegin();
  if (old.empty() && text.empty()) return;
  send(SCI_SETTARGETSTART, static_cast<long>(same_start));
  send(SCI_SETTARGETEND, static_cast<long>(same_start + old.size() - same_end));
  const std::string middle(text.substr(0, text.size() - same_end));
  SendScintilla(SCI_REPLACETARGET, static_cast<uintptr_t>(middle.size()), middle.c_str());
}

void CodeEdit::set_language(Language language) {
  language_ = language;
  // C that mixes tabs and spaces lines up only with the tabs of old.
  const bool is_mixed =
      contents().find("\n\t") != std::string_view::npos && contents().find("\n  ") != std::string_view::npos;
  setTabWidth(language == Language::C && is_mixed ? 8 : 2);
  style_up_to(0);
}

void CodeEdit::set_line_end(std::string_view line_end) {
  setEolMode(line_end == "\n" ? EolUnix : line_end == "\r" ? EolMac : EolWindows);
}

void CodeEdit::apply_theme() {
  const Colours& colours = theme_.colours();
  const auto paint = [&](int style, const QColor& text, const QColor& paper) {
    SendScintilla(SCI_STYLESETFORE, style, text);
    SendScintilla(SCI_STYLESETBACK, style, paper);
  };
  const auto mark = [&](int marker, const QColor& colour) {
    SendScintilla(SCI_MARKERSETFORE, marker, colour);
    SendScintilla(SCI_MARKERSETBACK, marker, colour);
  };
  const QFont font = theme_.code_font();
  SendScintilla(SCI_STYLESETFONT, uintptr_t{STYLE_DEFAULT}, font.family().toUtf8().constData());
  send(SCI_STYLESETSIZEFRACTIONAL, STYLE_DEFAULT, qRound(font.pixelSize() * 7200.0 / logicalDpiY()));
  paint(STYLE_DEFAULT, colours.text, colours.base);
  send(SCI_STYLECLEARALL);
  for (int style = 0; style <= style_count; ++style)
    paint(style, colour_of(static_cast<Style>(style % style_count), colours), colours.base);
  paint(STYLE_LINENUMBER, colours.faint, colours.base);
  paint(STYLE_BRACELIGHT, colours.accent, colours.raised);
  paint(STYLE_BRACEBAD, colours.error, colours.base);
  paint(STYLE_CALLTIP, colours.muted, colours.panel);
  setCallTipsHighlightColor(colours.accent);
  for (const auto& [severity, colour] : {std::pair(Severity::Note, colours.muted),
                                         {Severity::Warning, colours.warning},
                                         {Severity::Error, colours.error}}) {
    paint(first_annotation_style + static_cast<int>(severity), colour, mix(colours.base, colour, 0.1));
    send(SCI_INDICSETSTYLE, first_indicator + static_cast<int>(severity), INDIC_SQUIGGLE);
    SendScintilla(SCI_INDICSETFORE, first_indicator + static_cast<int>(severity), colour);
  }
  mark(PinnedLine, mix(colours.base, colours.pinned, colours.pinned.alphaF()));
  mark(HoveredLine, mix(colours.base, colours.hovered, colours.hovered.alphaF()));
  mark(PinnedEdge, colours.pinned_edge);
  mark(Breakpoint, colours.error);
  for (int step = 0; step <= heat_steps; ++step) {
    paint(first_heat_style + step, step == 0 ? colours.faint : colours.text,
          heat_colour(colours, 1.0 * step / heat_steps));
  }
  mark(SC_MARKNUM_FOLDER, colours.accent);
  mark(SC_MARKNUM_FOLDEROPEN, colours.border);
  setFoldMarginColors(colours.base, colours.base);
  setCaretForegroundColor(colours.text);
  setSelectionBackgroundColor(colours.current);
  resetSelectionForegroundColor();
  fit_number_margin();
}

void CodeEdit::fit_number_margin() {
  setMarginWidth(number_margin, QString::number(std::max(lines(), 99)) + "00");
}

int CodeEdit::depth_of(int line) const {
  const std::string_view text = line_text(line);
  const int blanks = indentation_of(text);
  if (blanks < 0 || language_ != Language::C) return blanks;
  return text[blanks] == '#' ? -1 : std::min(indentation(line), 2000);
}

int CodeEdit::neighbour_of(int line, int direction) const {
  line += direction;
  while (language_ == Language::C && line > 0 && line < lines() && depth_of(line) < 0) line += direction;
  return std::max(line, 0);
}

void CodeEdit::style_up_to(int position) {
  // From the line before, whose fold marker depends on the edited one.
  const long start = position == 0 ? 0 : send(SCI_GETENDSTYLED);
  const int first = neighbour_of(send(SCI_LINEFROMPOSITION, start), -1);
  const int last = send(SCI_LINEFROMPOSITION, position);
  int state = first == 0 ? 0 : send(SCI_GETLINESTATE, first - 1);
  std::vector<Style> styles;
  for (int line = first; line <= last; ++line) {
    const std::string_view text = line_text(line);
    bool in_comment = (state & ends_in_comment) != 0;
    styles.resize(styles.size() + text.size());
    style_line(language_, text, in_comment, std::span(styles).last(text.size()));
    break_ligatures(text, std::span(styles).last(text.size()));

    const int indentation = depth_of(line);
    const bool was_in_section = (state & in_section) != 0 && indentation >= 0;
    const bool section = was_in_section || (language_ == Language::Pipe && text.starts_with("//"));
    const int level = std::max(indentation, 0) + was_in_section;
    const int next = indentation < 0 ? -1 : depth_of(neighbour_of(line, 1));
    const bool opens = indentation >= 0 && next >= 0 && next + section > level;
    const bool within = indentation < 0 && language_ != Language::Pipe;
    send(SCI_SETFOLDLEVEL, line,
         (SC_FOLDLEVELBASE + level) | (opens ? SC_FOLDLEVELHEADERFLAG : 0) | (within ? SC_FOLDLEVELWHITEFLAG : 0));
    state = (in_comment ? ends_in_comment : 0) | (section ? in_section : 0);
    send(SCI_SETLINESTATE, line, state);
  }
  send(SCI_STARTSTYLING, send(SCI_POSITIONFROMLINE, first));
  SendScintilla(SCI_SETSTYLINGEX, static_cast<uintptr_t>(styles.size()), reinterpret_cast<const char*>(styles.data()));
}

void CodeEdit::offer_completions(bool asked) {
  if (language_ != Language::Pipe) return;
  const Completion completion = complete(contents(), send(SCI_GETCURRENTPOS));
  if (completion.words.empty() || !(asked || completion.exhaustive || completion.typed >= 3)) return cancelList();
  SendScintilla(SCI_AUTOCSHOW, static_cast<uintptr_t>(completion.typed), join(completion.words, " ").c_str());
}

void CodeEdit::show_call_tip() {
  const long caret = send(SCI_GETCURRENTPOS);
  const std::optional<CallTip> tip = language_ == Language::Pipe ? call_tip(contents(), caret) : std::nullopt;
  send(SCI_CALLTIPCANCEL);
  if (!tip) return;
  SendScintilla(SCI_CALLTIPSHOW, static_cast<uintptr_t>(caret), tip->text.c_str());
  send(SCI_CALLTIPSETHLT, tip->begin, tip->end);
}

void CodeEdit::toggle_comment() {
  const long end = send(SCI_GETSELECTIONEND);
  const int first = send(SCI_LINEFROMPOSITION, send(SCI_GETSELECTIONSTART));
  const int last = send(SCI_LINEFROMPOSITION, hasSelectedText() ? end - 1 : end);
  const auto code_of = [&](int line) { return line_text(line).substr(std::max(0, indentation_of(line_text(line)))); };
  bool all_comments = true;
  for (int line = first; line <= last; ++line) {
    all_comments &= indentation_of(line_text(line)) < 0 || code_of(line).starts_with("//");
  }
  beginUndoAction();
  for (int line = first; line <= last; ++line) {
    if (indentation_of(line_text(line)) < 0) continue;
    const long start = send(SCI_GETLINEINDENTPOSITION, line);
    if (all_comments) {
      send(SCI_DELETERANGE, start, code_of(line).starts_with("// ") ? 3 : 2);
    } else {
      SendScintilla(SCI_INSERTTEXT, static_cast<uintptr_t>(start), "// ");
    }
  }
  endUndoAction();
}

void CodeEdit::keyPressEvent(QKeyEvent* event) {
  if (event->key() == Qt::Key_Escape) {
    send(SCI_CANCEL);
    return;
  }
  const int length_before = length();
  QsciScintilla::keyPressEvent(event);
  if (length() == length_before || event->text().size() != 1) return;
  const char typed = event->text().at(0).toLatin1();
  if (is_word_letter(typed) || typed == '.' || typed == ':') return offer_completions(false);
  if (std::string_view("(,);").find(typed) != std::string_view::npos) show_call_tip();
}

void CodeEdit::wheelEvent(QWheelEvent* event) {
  if (!event->modifiers().testFlag(Qt::ControlModifier)) return QsciScintilla::wheelEvent(event);
  wheel_angle_ += event->angleDelta().y();
  theme_.set_code_zoom(theme_.code_zoom() + wheel_angle_ / QWheelEvent::DefaultDeltasPerStep);
  wheel_angle_ %= QWheelEvent::DefaultDeltasPerStep;
}

}  // namespace stepwell
