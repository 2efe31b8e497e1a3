#include "app/ide/offscreen.h"

#include <QString>
#include <cstdio>

namespace stepwell {

void use_offscreen_platform() {
  qputenv("QT_QPA_PLATFORM", "offscreen");
  qInstallMessageHandler([](QtMsgType, const QMessageLogContext&, const QString& message) {
    if (message.startsWith("This plugin does not support") || message.startsWith("QStandardPaths")) return;
    std::fprintf(stderr, "%s\n", qUtf8Printable(message));
  });
}

}  // namespace stepwell
