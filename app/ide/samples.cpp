#include "app/ide/samples.h"

#include <QDir>

#include "core/device/resources.h"
#include "core/lesson/lesson.h"
#include "views/session/qt_text.h"

namespace stepwell {
namespace {

/// Or its file's name, if it cannot be read.
QString title_of_lesson(const std::string& path) {
  try {
    return to_qt(Lesson::parse(SourceFile::read(path)).title);
  } catch (const Error&) {
    // Opening it says what is wrong.
    return QFileInfo(to_qt(path)).fileName();
  }
}

}  // namespace

QFileInfoList find_samples() {
  const QString folder = QString::fromStdString(shipped_folder("samples"));
  if (folder.isEmpty()) return {};
  return QDir(folder).entryInfoList({"*.pipe", "*.c", "*.mlir", "*.loop"}, QDir::Files, QDir::Name);
}

std::vector<LessonChoice> lesson_choices(const QStringList& solved_files) {
  std::vector<LessonChoice> choices;
  for (const std::string& path : shipped_lessons()) {
    const bool is_solved = solved_files.contains(QFileInfo(to_qt(path)).fileName());
    choices.push_back(
        {to_qt(path), QString("%1. %2%3").arg(choices.size() + 1).arg(title_of_lesson(path), is_solved ? "  ✓" : "")});
  }
  return choices;
}

}  // namespace stepwell
