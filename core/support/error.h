#pragma once

#include <fmt/core.h>

#include <atomic>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "core/support/source.h"

namespace stepwell {

enum class Severity { Note, Warning, Error };

/// What is wrong, where, and what to try.
struct Diagnostic {
  Severity severity = Severity::Error;
  SourceRange where;
  std::string message;
  std::vector<std::string> notes;
  std::string help;
  /// For a missing header: a folder that has it, which the window offers to add.
  std::string include_folder;
};

/// `file:line:column: error: message`, the source line with a caret, then notes and help. Ends in a newline.
std::string render(const Diagnostic& diagnostic, const SourceFile& source, bool colour = false);
std::string_view to_string(Severity severity);

/// The values are the command line's exit codes.
enum class ErrorKind { Fault = 1, Refused = 2, Missing = 3, Budget = 4, Internal = 70, Cancelled = 130 };

/// The one exception that Stepwell's libraries throw.
class Error : public std::exception {
 public:
  Error(ErrorKind kind, SourceRange where, std::string message);

  Error&& note(std::string text) &&;
  Error&& help(std::string text) &&;
  [[nodiscard]] const char* what() const noexcept override { return diagnostic.message.c_str(); }

  ErrorKind kind;
  Diagnostic diagnostic;
};

/// `throw refusal(where, "unknown name '{}'", name).help("…");`
template <class... Args>
Error refusal(SourceRange where, fmt::format_string<Args...> format, Args&&... args) {
  return {ErrorKind::Refused, where, fmt::format(format, std::forward<Args>(args)...)};
}

/// A broken invariant of Stepwell's own, never the user's mistake.
template <class... Args>
Error internal_error(fmt::format_string<Args...> format, Args&&... args) {
  return {ErrorKind::Internal, {}, fmt::format(format, std::forward<Args>(args)...)};
}

/// Copies share one flag, which any thread may set.
class Cancellation {
 public:
  void request() const { flag_->store(true); }
  [[nodiscard]] bool requested() const { return flag_->load(std::memory_order_relaxed); }
  /// Throws an ErrorKind::Cancelled once cancellation has been requested.
  void check() const;

 private:
  std::shared_ptr<std::atomic<bool>> flag_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace stepwell
