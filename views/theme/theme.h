#pragma once

#include <QColor>
#include <QFont>
#include <QIcon>
#include <QObject>

#include "views/theme/labels.h"

namespace stepwell {

struct Colours {
  /// Behind content, behind bars and headers, and behind the item under the pointer.
  QColor base, panel, raised;
  /// Between panels, and the fainter lines within one.
  QColor border, grid;
  /// `faint` is for what need not be read: line numbers, disabled items.
  QColor text, muted, faint;
  QColor accent, on_accent;
  /// Behind the current row or selected text.
  QColor current;
  QColor error, warning, success;
  /// Linked highlighting: translucent fills, an edge and, in pictures, a halo behind a pinned item's outline.
  QColor hovered, pinned, pinned_edge, pinned_halo;
  /// Diffs are blue and orange, not green and red: the signs, and translucent fills for lines and tokens.
  QColor added, removed, added_line, removed_line, added_token, removed_token;
  QColor keyword, type, number, string, comment, function, gpu;
};

/// The colours, fonts and icons of every view.
class Theme : public QObject {
  Q_OBJECT

 public:
  enum class Mode { Light, Dark };

  explicit Theme(Mode mode = Mode::Light);

  [[nodiscard]] bool dark() const { return mode_ == Mode::Dark; }
  void set_mode(Mode mode);
  /// Gives the whole application this theme's palette, font and style sheet, now and after each change.
  void apply_to_application();

  [[nodiscard]] const Colours& colours() const { return colours_; }
  /// Colours that tell buffers or stages apart, also for the colour-blind. They repeat after series_count.
  [[nodiscard]] QColor series(int index) const;
  /// A quiet, opaque tint of series(index), on which `text` can be read.
  [[nodiscard]] QColor series_fill(int index) const;
  static constexpr int series_count = 7;

  [[nodiscard]] QFont font() const;
  /// For axis labels and captions.
  [[nodiscard]] QFont small_font() const;
  [[nodiscard]] QFont code_font() const;
  /// Pixels that the user has added to the size of code.
  [[nodiscard]] int code_zoom() const { return code_zoom_; }
  void set_code_zoom(int pixels);
  /// For a projector: what an audience reads grows by magnification(), and the controls stay as they are.
  [[nodiscard]] bool is_presenting() const { return is_presenting_; }
  void set_presenting(bool is_on);
  [[nodiscard]] double magnification() const { return is_presenting_ ? 1.4 : 1; }
  [[nodiscard]] QFont magnified(QFont font) const;
  /// For reasons and lessons, which grow with the code.
  [[nodiscard]] QFont prose_font() const;

  [[nodiscard]] Labels& labels() const { return labels_; }

  /// resources/icons/NAME.svg, drawn sharp at any size in one of the colours, which follows the theme.
  [[nodiscard]] QIcon icon(const QString& name, QColor Colours::* colour = &Colours::muted) const;

 Q_SIGNALS:
  void changed();

 private:
  void style_application() const;

  Mode mode_;
  Colours colours_;
  mutable Labels labels_;
  int code_zoom_ = 0;
  bool is_presenting_ = false;
  bool styles_application_ = false;
};

/// `amount` of `over`, from 0 to 1, on `under`.
QColor mix(const QColor& under, const QColor& over, double amount);
/// Behind a count in a heat margin, for a level from 0 to 1. `text` can be read on it.
QColor heat_colour(const Colours& colours, double level);

}  // namespace stepwell
