#pragma once

#include <QString>
#include <memory>
#include <string>
#include <vector>

class QLockFile;

namespace stepwell {

/// A copy of one tab's unsaved text. It stays on disk until it is discarded, and is locked while its window lives.
class Draft {
 public:
  /// With an empty `folder` nothing is ever written.
  explicit Draft(const QString& folder);
  Draft(Draft&& other) noexcept;
  ~Draft();

  /// Throws an Error if it cannot be written.
  void keep(const std::string& path, std::string_view text);
  void discard();

  struct Orphan;
  /// Takes over the drafts whose windows are gone. Files of another version are left alone.
  static std::vector<Orphan> adopt_orphans(const QString& folder);

 private:
  bool lock();

  QString file_;
  std::unique_ptr<QLockFile> lock_;
};

struct Draft::Orphan {
  Draft draft;
  std::string path;
  std::string text;
};

}  // namespace stepwell
