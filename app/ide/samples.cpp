#include "app/ide/samples.h"

#include <QCoreApplication>
#include <QDir>

namespace stepwell {

QFileInfoList find_samples() {
  // A checkout that was moved after it was built still has its samples above build/bin.
  for (const QString& root : {QString(STEPWELL_SOURCE_DIR), QCoreApplication::applicationDirPath() + "/../.."}) {
    const QDir folder(QDir::cleanPath(root + "/samples"));
    if (folder.exists()) return folder.entryInfoList({"*.pipe", "*.c", "*.mlir", "*.loop"}, QDir::Files, QDir::Name);
  }
  return {};
}

}  // namespace stepwell
