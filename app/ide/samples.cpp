#include "app/ide/samples.h"

#include <QDir>

#include "core/device/resources.h"

namespace stepwell {

QFileInfoList find_samples() {
  const QString folder = QString::fromStdString(shipped_folder("samples"));
  if (folder.isEmpty()) return {};
  return QDir(folder).entryInfoList({"*.pipe", "*.c", "*.mlir", "*.loop"}, QDir::Files, QDir::Name);
}

}  // namespace stepwell
