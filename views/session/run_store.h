#pragma once

// A program's runs on disk, so that they outlast the window: one JSON file for each source file.

#include "views/session/runs.h"

namespace stepwell {

struct StoredRuns {
  /// Oldest first. They have no trace, inputs or outputs.
  std::vector<std::shared_ptr<const RunRecord>> runs;
  int baseline = 0;
};

class RunStore {
 public:
  static constexpr int format_version = 1;

  /// It keeps nothing if the folder is empty, or the program has no file.
  RunStore(const std::string& folder, const std::string& source_path);

  /// Nothing if there is no file. Refuses one that is damaged or of another version.
  [[nodiscard]] StoredRuns load() const;
  void save(const StoredRuns& stored) const;

 private:
  std::string folder_;
  std::string file_;
};

}  // namespace stepwell
