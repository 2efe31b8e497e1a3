#pragma once

// What the window's benchmarks do to it.

#include <QRegularExpression>

#include "tests/window/driver.h"

namespace stepwell {

inline char other_digit(char digit) {
  return static_cast<char>(digit > '1' ? digit - 1 : digit + 1);
}

/// The offset of a size's last digit, whose change gives every view new figures to show. That is the first const or
/// param; in C, the first macro or argument of a call; in MLIR, the first bound. One that cannot take the other value
/// is passed over.
inline qsizetype find_size_digit(Driver& user) {
  const std::string text(user.editor().contents());
  static const QRegularExpression number(
      R"(^(?:(?:const|param) [^=]*= *|#define \w+ | +\w+\(| +affine\.for .* to | +%c\d\d = arith\.constant )\d*(\d))",
      QRegularExpression::MultilineOption);
  qsizetype offset = -1;
  for (auto matches = number.globalMatch(QString::fromLatin1(text.data(), std::ssize(text)));
       offset < 0 && matches.hasNext();) {
    const qsizetype place = matches.next().capturedStart(1);
    SourceFile edited = user.session->source();
    edited.text[place] = other_digit(text[place]);
    if (!user.session->compiler()(edited, user.session->options()).failure) offset = place;
  }
  if (offset < 0) throw refusal({}, "it has no size to edit");
  return offset;
}

/// Each as `--view` names it.
inline QStringList views_for(const std::string& path) {
  QStringList views = {"memory",   "memory:strategies", "memory:replay", "extents", "graph",   "graph:loops",
                       "code",     "code:cuda",         "timings",       "data",    "threads", "threads:step",
                       "problems", "occupancy",         "compare",       "tune"};
  if (path.ends_with(".mlir")) views << "code:mlir";
  if (path.ends_with(".c")) views << "graph:dependences" << "graph:schedule" << "iterations";
  return views;
}

inline void show_view(Driver& user, const QString& view) {
  const QString name = view.section(':', 0, 0);
  user.window.panels().show(name);
  if (name != view) user.window.panels().choose_mode(name, view.section(':', 1));
  user.session->go_to_pass("pack-shared");
  user.window.settle();
}

}  // namespace stepwell
