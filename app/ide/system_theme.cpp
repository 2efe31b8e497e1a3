#include "app/ide/system_theme.h"

#include <QApplication>
#include <QPalette>
#include <QProcess>

namespace stepwell {

Theme::Mode system_theme() {
  if (QApplication::palette().color(QPalette::Window).lightness() < 128) return Theme::Mode::Dark;
  // Qt 6.4 does not hear of GNOME's preference.
  if (!qEnvironmentVariable("XDG_CURRENT_DESKTOP").contains("GNOME")) return Theme::Mode::Light;
  QProcess query;
  query.start("gsettings", {"get", "org.gnome.desktop.interface", "color-scheme"});
  return query.waitForFinished(500) && query.readAll().contains("dark") ? Theme::Mode::Dark : Theme::Mode::Light;
}

}  // namespace stepwell
