#include "app/ide/samples.h"

#include <QDir>

#include "core/device/resources.h"
#include "core/lesson/lesson.h"
#include "views/session/qt_text.h"

namespace stepwell {

QFileInfoList find_samples() {
  const QString folder = QString::fromStdString(shipped_folder("samples"));
  if (folder.isEmpty()) return {};
  return QDir(folder).entryInfoList({"*.pipe", "*.c", "*.mlir", "*.loop"}, QDir::Files, QDir::Name);
}

QString title_of_lesson(const std::string& path) {
  try {
    return to_qt(Lesson::parse(SourceFile::read(path)).title);
  } catch (const Error&) {
    // Opening it says what is wrong.
    return QFileInfo(to_qt(path)).fileName();
  }
}

}  // namespace stepwell
