#include "app/ide/settings.h"

#include <QApplication>
#include <QPalette>
#include <QProcess>
#include <QSettings>

namespace stepwell {
namespace {

constexpr int settings_version = 1;
constexpr const char* file_name = "/window.ini";

}  // namespace

Settings Settings::load(const QString& folder) {
  if (folder.isEmpty()) return {};
  const QSettings file(folder + file_name, QSettings::IniFormat);
  if (file.value("version").toInt() != settings_version) return {};
  Settings settings{.geometry = file.value("geometry").toByteArray(),
                    .layout = file.value("layout").toByteArray(),
                    .open_files = file.value("open_files").toStringList(),
                    .current_file = file.value("current_file").toString(),
                    .recent_files = file.value("recent_files").toStringList(),
                    .code_zoom = file.value("code_zoom").toInt()};
  if (file.value("theme") == "light") settings.theme = Theme::Mode::Light;
  if (file.value("theme") == "dark") settings.theme = Theme::Mode::Dark;
  return settings;
}

void Settings::save(const QString& folder) const {
  if (folder.isEmpty()) return;
  QSettings file(folder + file_name, QSettings::IniFormat);
  file.setValue("version", settings_version);
  file.setValue("geometry", geometry);
  file.setValue("layout", layout);
  file.setValue("open_files", open_files);
  file.setValue("current_file", current_file);
  file.setValue("recent_files", recent_files);
  file.setValue("theme", !theme ? "system" : theme == Theme::Mode::Dark ? "dark" : "light");
  file.setValue("code_zoom", code_zoom);
}

Theme::Mode system_theme() {
  if (QApplication::palette().color(QPalette::Window).lightness() < 128) return Theme::Mode::Dark;
  // Qt 6.4 does not hear of GNOME's preference.
  if (!qEnvironmentVariable("XDG_CURRENT_DESKTOP").contains("GNOME")) return Theme::Mode::Light;
  QProcess query;
  query.start("gsettings", {"get", "org.gnome.desktop.interface", "color-scheme"});
  return query.waitForFinished(500) && query.readAll().contains("dark") ? Theme::Mode::Dark : Theme::Mode::Light;
}

}  // namespace stepwell
