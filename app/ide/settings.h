#pragma once

#include <QStringList>
#include <optional>

#include "views/session/c_options.h"
#include "views/theme/theme.h"

namespace stepwell {

/// What the window remembers from one start to the next.
struct Settings {
  /// The defaults if `folder` is empty, or its file is missing or of another version.
  static Settings load(const QString& folder);
  /// Does nothing if `folder` is empty.
  void save(const QString& folder) const;

  QByteArray geometry;
  QByteArray layout;
  QStringList open_files;
  QString current_file;
  QStringList recent_files;
  /// By path. Only those of open and recent files are saved.
  std::map<std::string, COptions> c_options;
  /// Nothing to follow the system.
  std::optional<Theme::Mode> theme;
  int code_zoom = 0;
  /// The commands that reach GPUs elsewhere.
  QStringList launchers;
  /// The file names of the shipped lessons whose exercises were solved.
  QStringList solved_lessons;
};

}  // namespace stepwell
