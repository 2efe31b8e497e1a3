#include "tests/random/assembler.h"

#include <sys/mman.h>
#include <unistd.h>

#include <span>
#include <utility>

#include "core/architecture/architecture.h"
#include "core/device/process.h"
#include "core/device/toolkit.h"
#include "core/support/error.h"
#include "core/support/files.h"

namespace stepwell::random_programs {
namespace {

/// A file that other processes can read, and that no crash can leave behind.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : descriptor_(memfd_create("ptx", 0)) {
    if (descriptor_ < 0 || !write_all(descriptor_, bytes)) throw internal_error("cannot hand PTX to ptxas");
  }
  MemoryFile(MemoryFile&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~MemoryFile() { close(descriptor_); }

  [[nodiscard]] std::string path() const { return fmt::format("/dev/fd/{}", descriptor_); }

 private:
  int descriptor_;
};

/// Modules that are assembled together may not share a name. Every kernel's name has this suffix.
std::string with_numbered_kernels(std::string ptx, size_t number) {
  const std::string_view suffix = "_kernel";
  for (size_t at = ptx.find(suffix); at != std::string::npos; at = ptx.find(suffix, at))
    ptx.insert(at += suffix.size(), std::to_string(number));
  return ptx;
}

std::string assemble(const std::string& ptxas, std::span<const std::string> modules) {
  const MemoryFile output("");
  std::vector<std::string> words = {
      ptxas, "-O0", "--warning-as-error", "-arch", std::string(default_architecture().name), "-o", output.path()};
  std::vector<MemoryFile> files;
  for (const std::string& ptx : modules)
    if (!ptx.empty()) words.push_back(files.emplace_back(with_numbered_kernels(ptx, files.size())).path());
  if (files.empty()) return {};
  const ChildOutcome outcome = run_program(words, {}, [](size_t) {});
  if (outcome.status == 0 && outcome.signal == 0) return {};
  return outcome.errors.empty() ? outcome.ending() : outcome.errors.substr(0, outcome.errors.find('\n'));
}

}  // namespace

std::vector<std::string> complaints_of_ptxas(const std::vector<std::string>& modules) {
  std::vector<std::string> complaints(modules.size());
  const std::string ptxas = find_toolkit().ptxas;
  if (ptxas.empty() || (modules.size() > 1 && assemble(ptxas, modules).empty())) return complaints;
  for (size_t i = 0; i < modules.size(); ++i) complaints[i] = assemble(ptxas, std::span(modules).subspan(i, 1));
  return complaints;
}

}  // namespace stepwell::random_programs
