#include "views/passes/pass_example_model.h"

#include <QDir>

#include "core/device/resources.h"
#include "core/trace/diff.h"
#include "views/session/qt_text.h"

namespace stepwell {

std::optional<SourceFile> example_for(const std::string& pass, const Compiler& compile) {
  const std::string folder = shipped_folder("resources/examples");
  if (folder.empty()) return std::nullopt;
  std::optional<SourceFile> best;
  std::tuple<bool, int, size_t> least;
  for (const QFileInfo& file : QDir(to_qt(folder)).entryInfoList(QDir::Files, QDir::Name)) {
    const Trace trace = compile(SourceFile::read(file.filePath().toStdString()), {});
    const Snapshot* after = trace.find(pass);
    if (after == nullptr || after->pass == nullptr || trace.failure) continue;
    const Diff change = diff_of_lines(std::prev(after)->listing(), after->listing());
    const std::tuple size(change.empty(), change.added + change.removed + change.changed, after->listing().text.size());
    if ((change.empty() && after->remarks.empty()) || (best && size >= least)) continue;
    best = trace.source;
    least = size;
  }
  return best;
}

}  // namespace stepwell
