#include "app/ide/settings.h"

#include <QSettings>

#include "views/session/qt_text.h"

namespace stepwell {
namespace {

/// A new key needs no new version, as long as a file without it still means the same.
constexpr int settings_version = 1;
constexpr const char* file_name = "/window.ini";

std::vector<std::string> read_list(const QSettings& file, const char* key) {
  std::vector<std::string> items;
  for (const QString& item : file.value(key).toStringList()) items.push_back(item.toStdString());
  return items;
}

void write_list(QSettings& file, const char* key, const std::vector<std::string>& items) {
  QStringList list;
  for (const std::string& item : items) list << to_qt(item);
  file.setValue(key, list);
}

}  // namespace

Settings Settings::load(const QString& folder) {
  if (folder.isEmpty()) return {};
  QSettings file(folder + file_name, QSettings::IniFormat);
  if (file.value("version").toInt() != settings_version) return {};
  Settings settings{.geometry = file.value("geometry").toByteArray(),
                    .layout = file.value("layout").toByteArray(),
                    .open_files = file.value("open_files").toStringList(),
                    .current_file = file.value("current_file").toString(),
                    .recent_files = file.value("recent_files").toStringList(),
                    .code_zoom = file.value("code_zoom").toInt(),
                    .launchers = file.value("launchers").toStringList(),
                    .solved_lessons = file.value("solved_lessons").toStringList()};
  if (file.value("theme") == "light") settings.theme = Theme::Mode::Light;
  if (file.value("theme") == "dark") settings.theme = Theme::Mode::Dark;
  const int count = file.beginReadArray("c_options");
  for (int index = 0; index < count; ++index) {
    file.setArrayIndex(index);
    // The count is whatever the file says.
    if (!file.contains("path")) break;
    settings.c_options[file.value("path").toString().toStdString()] = {read_list(file, "include_folders"),
                                                                       read_list(file, "definitions"),
                                                                       file.value("function").toString().toStdString()};
  }
  file.endArray();
  return settings;
}

void Settings::save(const QString& folder) const {
  if (folder.isEmpty()) return;
  QSettings file(folder + file_name, QSettings::IniFormat);
  if (file.value("version").toInt() > settings_version) return;  // A later Stepwell still needs it.
  file.setValue("version", settings_version);
  file.setValue("geometry", geometry);
  file.setValue("layout", layout);
  file.setValue("open_files", open_files);
  file.setValue("current_file", current_file);
  file.setValue("recent_files", recent_files);
  file.setValue("theme", !theme ? "system" : theme == Theme::Mode::Dark ? "dark" : "light");
  file.setValue("code_zoom", code_zoom);
  file.setValue("launchers", launchers);
  file.setValue("solved_lessons", solved_lessons);
  file.remove("c_options");
  file.beginWriteArray("c_options");
  for (int index = 0; const auto& [path, options] : c_options) {
    if (options == COptions() || !(open_files + recent_files).contains(to_qt(path))) continue;
    file.setArrayIndex(index++);
    file.setValue("path", to_qt(path));
    write_list(file, "include_folders", options.include_folders);
    write_list(file, "definitions", options.definitions);
    file.setValue("function", to_qt(options.function));
  }
  file.endArray();
}

}  // namespace stepwell
