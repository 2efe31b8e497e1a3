#pragma once

#include <Qsci/qsciscintilla.h>

#include "views/text/syntax_model.h"
#include "views/theme/theme.h"

namespace stepwell {

/// QScintilla with Stepwell's look, syntax colours, folding, completion and call tips. It knows nothing of traces.
class CodeEdit : public QsciScintilla {
 public:
  explicit CodeEdit(Theme& theme);

  /// Exactly as they are, whatever their encoding. Valid until the next edit.
  [[nodiscard]] std::string_view contents() const;
  /// As one step that can be undone. It touches only what differs, so the caret and the scroll position stay.
  void replace_contents(std::string_view text);
  void set_language(Language language);
  void set_line_end(std::string_view line_end);

  /// If not `asked`, only where the words are few or sure.
  void offer_completions(bool asked);
  void toggle_comment();

  /// One signature for Scintilla's many overloads.
  long send(unsigned message, long first = 0, long second = 0) const;

 protected:
  enum Marker { PinnedLine, PinnedEdge, HoveredLine, Breakpoint };
  /// Added to a Severity, to give the number of an indicator or of an annotation's style.
  static constexpr int first_indicator = 12;
  static constexpr int first_annotation_style = 20;
  /// Added to a step of heat, from none to `heat_steps`, to give the style of a count in the margin.
  static constexpr int first_heat_style = 24;
  static constexpr int heat_steps = 6;
  static constexpr int number_margin = 0;
  static constexpr int edge_margin = 1;
  static constexpr int fold_margin = 2;
  static constexpr int heat_margin = 3;

  [[nodiscard]] std::string_view line_text(int line) const;

  void keyPressEvent(QKeyEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;

 private:
  void apply_theme();
  void fit_number_margin();
  /// The indentation that folding goes by; -1 for a blank line, and for a directive in C.
  [[nodiscard]] int depth_of(int line) const;
  /// The next line up or down. In C, where blank lines and directives stand inside blocks, the next with a depth.
  [[nodiscard]] int neighbour_of(int line, int direction) const;
  void style_up_to(int position);
  void show_call_tip();

  Theme& theme_;
  Language language_ = Language::Pipe;
  int wheel_angle_ = 0;
};

}  // namespace stepwell
