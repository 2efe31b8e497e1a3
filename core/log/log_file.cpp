#include "core/log/log_file.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <optional>

#include "core/support/files.h"
#include "core/support/scratch_folder.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

namespace fs = std::filesystem;

Error unreadable(const std::string& path) {
  return refusal({}, "cannot read '{}': {}", path, std::strerror(errno));
}

/// `1_2_cse.mlir` is its operation's third dump, made after the parent's dump number 1.
struct TreeEntry {
  std::vector<int> parents;
  fs::path folder;
  int number = -1;
  fs::path file;

  auto operator<=>(const TreeEntry&) const = default;
};

std::optional<TreeEntry> tree_entry(const fs::path& file) {
  const std::string name = file.filename();
  std::vector<int> numbers;
  for (const std::string_view part : split_at(name, "_")) {
    int number = 0;
    if (part.empty() || std::from_chars(part.begin(), part.end(), number).ptr != part.end()) break;
    numbers.push_back(number);
  }
  if (numbers.empty() || file.extension() != ".mlir") return std::nullopt;
  // The outermost operation's dumps part those of the operations inside it.
  if (numbers.size() == 1) return TreeEntry{numbers, {}, -1, file};
  return TreeEntry{{numbers.begin(), numbers.end() - 1}, file.parent_path(), numbers.back(), file};
}

}  // namespace

LogFile::LogFile(const std::string& path, const Cancellation& cancellation) : path_(path) {
  try {
    open(cancellation);
  } catch (...) {
    if (descriptor_ >= 0) close(descriptor_);
    throw;
  }
}

LogFile::~LogFile() {
  close(descriptor_);
}

void LogFile::open(const Cancellation& cancellation) {
  std::error_code ignored;
  if (path_ != "-" && fs::is_regular_file(path_, ignored)) {
    descriptor_ = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0) throw unreadable(path_);
    size_ = lseek(descriptor_, 0, SEEK_END);
    return append({});
  }
  if (path_ != "-" && access(path_.c_str(), R_OK) != 0) throw unreadable(path_);
  is_copy_ = true;
  const ScratchFolder folder;
  descriptor_ = ::open((folder.path() + "/log").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor_ < 0) throw refusal({}, "cannot make a temporary file: {}", std::strerror(errno));
  if (path_ == "-") return copy_stream(STDIN_FILENO, cancellation);
  if (fs::is_directory(path_, ignored)) return copy_tree(cancellation);
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(std::fopen(path_.c_str(), "rbe"), std::fclose);
  if (!stream) throw unreadable(path_);
  copy_stream(fileno(stream.get()), cancellation);
}

void LogFile::append(std::string_view bytes) {
  size_ += bytes.size();
  if (size_ > most_bytes)
    throw refusal({}, "'{}' is larger than the limit, which is 2 GiB for a log and 16 MiB for a program", path_);
  if (!write_all(descriptor_, bytes)) throw refusal({}, "cannot keep a copy of '{}': {}", path_, std::strerror(errno));
}

void LogFile::copy_stream(int stream, const Cancellation& cancellation) {
  constexpr int patience_milliseconds = 50;
  std::string chunk(size_t{1} << 20, '\0');
  for (;;) {
    cancellation.check();
    pollfd waiting{.fd = stream, .events = POLLIN};
    if (poll(&waiting, 1, patience_milliseconds) <= 0) continue;
    const ssize_t count = ::read(stream, chunk.data(), chunk.size());
    if (count == 0) return;
    if (count < 0 && errno != EINTR) throw unreadable(path_);
    if (count > 0) append({chunk.data(), static_cast<size_t>(count)});
  }
}

void LogFile::copy_tree(const Cancellation& cancellation) {
  std::vector<TreeEntry> entries;
  std::error_code problem;
  for (fs::recursive_directory_iterator file(path_, fs::directory_options::skip_permission_denied, problem), end;
       !problem && file != end; file.increment(problem)) {
    cancellation.check();
    std::error_code ignored;
    if (auto entry = tree_entry(file->path()); entry && file->is_regular_file(ignored))
      entries.push_back(std::move(*entry));
  }
  if (problem) throw refusal({}, "cannot read '{}': {}", path_, problem.message());
  if (entries.empty()) {
    throw refusal({}, "cannot read '{}': it is a directory", path_)
        .help("a folder can be opened only if --mlir-print-ir-tree-dir wrote it");
  }
  std::ranges::sort(entries);
  for (const TreeEntry& entry : entries) {
    cancellation.check();
    append(read_file(entry.file, most_bytes) + "\n");
  }
}

size_t LogFile::read(uint64_t offset, std::span<char> into) const {
  size_t done = 0;
  const size_t wanted = std::min<uint64_t>(into.size(), size_ - std::min(offset, size_));
  while (done < wanted) {
    const ssize_t count = pread(descriptor_, into.data() + done, wanted - done, static_cast<off_t>(offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw unreadable(path_);
    done += std::max<ssize_t>(count, 0);
  }
  return done;
}

std::string LogFile::read(uint64_t begin, uint64_t end) const {
  std::string bytes(end - begin, '\0');
  bytes.resize(read(begin, bytes));
  return bytes;
}

}  // namespace stepwell
