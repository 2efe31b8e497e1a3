#pragma once

#include <QSize>
#include <QStringList>
#include <optional>

#include "core/run/execute.h"
#include "core/trace/driver.h"
#include "views/theme/theme.h"

namespace stepwell {

/// The command line of stepwell-ide.
struct Arguments {
  /// It writes a file and exits, so it needs no display, and neither reads nor keeps settings.
  [[nodiscard]] bool is_batch() const { return !screenshot.isEmpty() || !page.empty(); }

  /// If not empty, print it and exit: the help or the version.
  QString reply;
  std::vector<std::string> files;
  std::string pass;
  QString view;
  QString mode;
  std::optional<Theme::Mode> theme;
  QString screenshot;
  /// The HTML page to write.
  std::string page;
  QSize size;

  /// For the last of the files, but -I and -D are for all of them.
  CompileOptions options;
  bool architecture_given = false;
  /// For every file, until the window closes.
  std::vector<std::string> plugins;
  std::map<std::string, std::string> input_files;
  int line = 0;
  /// Of a lesson, from 1.
  int step = 0;
  Target target = Target::Auto;
  std::string launcher;
  int gpu = 0;
  bool run = false;
  bool check = false;
};

/// `words` starts with the program's name. Throws a refusal with a suggestion.
Arguments parse_arguments(const QStringList& words);

}  // namespace stepwell
