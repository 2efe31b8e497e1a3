#include "views/passes/schedule_files.h"

#include <QFileDialog>

#include "core/trace/report.h"
#include "views/common/controls.h"
#include "views/session/polyhedral_snapshots.h"
#include "views/session/session.h"

namespace stepwell {
namespace {

constexpr const char* filter = "Schedule trees (*.schedule *.yaml);;All files (*)";

}  // namespace

void save_schedule(const Session& session, QWidget* parent) {
  try {
    const std::string text = schedule_text(session.trace() ? *session.trace() : Trace());
    const QFileInfo source(to_qt(session.source().path));
    const QString path = QFileDialog::getSaveFileName(
        parent, "Save the Schedule", source.dir().filePath(source.completeBaseName() + ".schedule"), filter);
    if (!path.isEmpty()) write_file(path.toStdString(), text);
  } catch (const Error& error) {
    show_error(parent, "The schedule was not saved", error);
  }
}

void load_schedule(Session& session, QWidget* parent) {
  const QString folder = QFileInfo(to_qt(session.source().path)).path();
  const QString path = QFileDialog::getOpenFileName(parent, "Load a Schedule", folder, filter);
  if (path.isEmpty()) return;
  session.set_pass_option("schedule.load", path.toStdString());
  session.go_to_pass("schedule");
}

}  // namespace stepwell
