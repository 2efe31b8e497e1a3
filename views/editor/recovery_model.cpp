#include "views/editor/recovery_model.h"

#include <QDir>
#include <QLockFile>
#include <QUuid>

#include "core/support/error.h"

namespace stepwell {
namespace {

/// Then the file's path, a zero byte, and the text.
constexpr std::string_view header = "stepwell-draft 1\n";

}  // namespace

Draft::Draft(const QString& folder) {
  if (!folder.isEmpty()) file_ = QDir(folder).filePath(QUuid::createUuid().toString(QUuid::Id128) + ".draft");
}

Draft::Draft(Draft&& other) noexcept = default;
Draft::~Draft() = default;

bool Draft::lock() {
  if (lock_) return true;
  auto attempt = std::make_unique<QLockFile>(file_ + ".lock");
  attempt->setStaleLockTime(0);  // Stale only when its process has ended, however old it is.
  if (attempt->tryLock()) lock_ = std::move(attempt);
  return lock_ != nullptr;
}

void Draft::keep(const std::string& path, std::string_view text) {
  if (file_.isEmpty()) return;
  QDir().mkpath(QFileInfo(file_).path());
  lock();
  write_file(file_.toStdString(), std::string(header).append(path).append(1, '\0').append(text));
}

void Draft::discard() {
  if (!file_.isEmpty()) QFile::remove(file_);
  lock_.reset();
}

std::vector<Draft::Orphan> Draft::adopt_orphans(const QString& folder) {
  std::vector<Orphan> orphans;
  if (folder.isEmpty()) return orphans;
  for (const QFileInfo& entry : QDir(folder).entryInfoList({"*.draft"}, QDir::Files, QDir::Time | QDir::Reversed)) {
    Draft draft({});
    draft.file_ = entry.filePath();
    QFile file(draft.file_);
    if (!draft.lock() || !file.open(QIODevice::ReadOnly)) continue;
    const std::string bytes = file.readAll().toStdString();
    const size_t gap = bytes.find('\0');
    if (!bytes.starts_with(header) || gap == std::string::npos) continue;
    orphans.push_back({std::move(draft), bytes.substr(header.size(), gap - header.size()), bytes.substr(gap + 1)});
  }
  return orphans;
}

}  // namespace stepwell
