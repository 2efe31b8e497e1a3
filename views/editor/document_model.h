#pragma once

#include <string>
#include <string_view>

#include "core/support/files.h"

namespace stepwell {

/// A source file as it was last read or saved. Its text keeps every byte but the byte-order mark, which a save puts
/// back, so saving changes only what was edited. Failures throw an Error.
class Document {
 public:
  enum class DiskState { Same, Changed, Missing };

  static Document open(const std::string& path);
  /// One that is on no disk yet. The name's extension tells the language.
  static Document untitled(std::string name);

  /// Absolute, unless it is untitled.
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string name() const { return file_name_of(path_); }
  [[nodiscard]] bool is_untitled() const { return !path_.starts_with('/'); }
  [[nodiscard]] std::string_view text() const;
  /// The first in the file: "\n", "\r\n" or "\r".
  [[nodiscard]] std::string_view line_end() const;

  /// By the contents, so that touching the file is no change.
  [[nodiscard]] DiskState disk_state() const;
  /// Replaces the file in one step. After a failure the document and the file are as they were.
  void save(const std::string& path, std::string_view text);

 private:
  std::string path_;
  std::string bytes_;
};

}  // namespace stepwell
