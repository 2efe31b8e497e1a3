#include "views/editor/document_model.h"

#include <QFileInfo>

#include "core/support/error.h"
#include "core/support/limits.h"
#include "views/session/qt_text.h"

namespace stepwell {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::string absolute(const std::string& path) {
  return QFileInfo(to_qt(path)).absoluteFilePath().toStdString();
}

}  // namespace

Document Document::open(const std::string& path) {
  Document document;
  document.bytes_ = read_file(path, limits::source_bytes);
  SourceFile::from_text(path, document.bytes_);  // Refuses UTF-16, which an edit would corrupt.
  if (document.bytes_.find('\0') != std::string::npos) {
    throw refusal({}, "'{}' is not a text file", path)
        .help("open a .pipe, .c or .loop file; data goes in with Run ▸ Choose Input, or --input");
  }
  document.path_ = absolute(path);
  return document;
}

Document Document::untitled(std::string name) {
  Document document;
  document.path_ = std::move(name);
  return document;
}

std::string_view Document::text() const {
  return std::string_view(bytes_).substr(bytes_.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

std::string_view Document::line_end() const {
  const size_t first = bytes_.find_first_of("\r\n");
  if (first == std::string::npos || bytes_[first] == '\n') return "\n";
  return bytes_[first + 1] == '\n' ? "\r\n" : "\r";
}

Document::DiskState Document::disk_state() const {
  if (is_untitled()) return DiskState::Same;
  if (!QFileInfo(to_qt(path_)).isFile()) return DiskState::Missing;
  try {
    return read_file(path_, limits::source_bytes) == bytes_ ? DiskState::Same : DiskState::Changed;
  } catch (const Error&) {
    return DiskState::Changed;  // Reloading will say what is wrong with it.
  }
}

void Document::save(const std::string& path, std::string_view text) {
  std::string bytes(bytes_.starts_with(byte_order_mark) ? byte_order_mark : "");
  bytes += text;
  write_file(path, bytes);
  path_ = absolute(path);
  bytes_ = std::move(bytes);
}

}  // namespace stepwell
