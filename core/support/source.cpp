#include "core/support/source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "core/support/error.h"
#include "core/support/files.h"
#include "core/support/limits.h"

namespace stepwell {
namespace {

Error file_error(std::string_view action, const std::string& path) {
  return refusal({}, "cannot {} '{}': {}", action, path, std::strerror(errno));
}

Error too_large(const std::string& path, size_t limit) {
  return refusal({}, "'{}' is larger than the limit of {} MiB", path, limit >> 20);
}

bool write_and_close(int descriptor, std::string_view bytes) {
  const bool is_written = write_all(descriptor, bytes);
  return ::close(descriptor) == 0 && is_written;
}

}  // namespace

SourceFile SourceFile::from_text(std::string path, std::string_view bytes) {
  if (bytes.size() > limits::source_bytes) throw too_large(path, limits::source_bytes);
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    throw refusal({1, 1, 1, 1}, "this file is encoded as UTF-16").help("save it as UTF-8");
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  SourceFile file{std::move(path), {}};
  file.text.reserve(bytes.size());
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] != '\r') {
      file.text += bytes[i];
    } else if (i + 1 == bytes.size() || bytes[i + 1] != '\n') {
      file.text += '\n';
    }
  }
  return file;
}

SourceFile SourceFile::read(const std::string& path) {
  return from_text(path, read_file(path, limits::source_bytes));
}

std::string_view SourceFile::line(int number) const {
  std::string_view rest = text;
  for (; number > 1; --number) {
    const size_t end = rest.find('\n');
    if (end == std::string_view::npos) return {};
    rest.remove_prefix(end + 1);
  }
  return rest.substr(0, rest.find('\n'));
}

std::string read_file(const std::string& path, size_t limit) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) throw file_error("read", path);
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    bytes.append(chunk.data(), count);
    if (bytes.size() > limit) throw too_large(path, limit);
  }
  if (std::ferror(file.get()) != 0) throw file_error("read", path);
  return bytes;
}

void write_file(const std::string& path, std::string_view bytes) {
  struct stat existing{};
  const bool exists = ::stat(path.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {  // A device or a pipe is written, never replaced.
    const int descriptor = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor < 0 || !write_and_close(descriptor, bytes)) throw file_error("write", path);
    return;
  }
  // Saving must not replace a symbolic link.
  const std::string target = exists ? real_path(path) : path;
  if (exists && ::access(target.c_str(), W_OK) != 0) throw file_error("write", path);
  const std::string draft = fmt::format("{}.{}.tmp", target, ::gettid());
  const int descriptor = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) throw file_error("write", path);
  if (exists) ::fchmod(descriptor, existing.st_mode & 07777);
  if (!write_and_close(descriptor, bytes) || std::rename(draft.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    ::unlink(draft.c_str());
    errno = cause;
    throw file_error("write", path);
  }
}

}  // namespace stepwell
