#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "core/support/error.h"

namespace stepwell {

/// A log's bytes, read on demand and on any thread. They are not mapped, because a compiler that is run again truncates
/// its log, and touching a truncated mapping is a crash.
class LogFile {
 public:
  static constexpr uint64_t most_bytes = uint64_t{2} << 30;

  /// A file; "-" or a pipe, which is copied to a temporary file; or MLIR's tree of dumps, which is put together there.
  explicit LogFile(const std::string& path, const Cancellation& cancellation = {});
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  ~LogFile();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// When it was opened.
  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] bool is_copy() const { return is_copy_; }
  /// Fewer than asked for only at the end.
  [[nodiscard]] size_t read(uint64_t offset, std::span<char> into) const;
  [[nodiscard]] std::string read(uint64_t begin, uint64_t end) const;

 private:
  void open(const Cancellation& cancellation);
  void append(std::string_view bytes);
  void copy_stream(int stream, const Cancellation& cancellation);
  void copy_tree(const Cancellation& cancellation);

  std::string path_;
  int descriptor_ = -1;
  uint64_t size_ = 0;
  bool is_copy_ = false;
};

}  // namespace stepwell
