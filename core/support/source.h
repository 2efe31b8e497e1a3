#pragma once

#include <string>
#include <string_view>

namespace stepwell {

/// Lines and columns count from 1, columns in code points; the end is exclusive. Line 0 means "nowhere".
struct SourceRange {
  int line = 0;
  int column = 0;
  int end_line = 0;
  int end_column = 0;

  [[nodiscard]] bool known() const { return line > 0; }
  [[nodiscard]] SourceRange through(const SourceRange& last) const {
    return {line, column, last.end_line, last.end_column};
  }
  bool operator==(const SourceRange&) const = default;
};

/// A program's text: UTF-8 with "\n" line ends and no byte-order mark.
struct SourceFile {
  /// Drops a byte-order mark and normalises line ends. Refuses UTF-16 and text past the size limit.
  static SourceFile from_text(std::string path, std::string_view bytes);
  static SourceFile read(const std::string& path);

  /// Empty past the end of the file.
  [[nodiscard]] std::string_view line(int number) const;

  std::string path;
  std::string text;
};

/// A whole file's bytes. Refuses a file that cannot be read, or is larger than `limit`, with the reason.
std::string read_file(const std::string& path, size_t limit = std::string::npos);

/// Replaces the file in one step, so that a failed write leaves the old contents.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace stepwell
