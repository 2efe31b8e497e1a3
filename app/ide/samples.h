#pragma once

#include <QFileInfoList>

namespace stepwell {

/// The programs in the samples folder, by name; empty if the folder is gone.
QFileInfoList find_samples();

struct LessonChoice {
  QString path;
  /// With its number and, if it is among the solved, a tick.
  QString label;
};

std::vector<LessonChoice> lesson_choices(const QStringList& solved_files);

}  // namespace stepwell
