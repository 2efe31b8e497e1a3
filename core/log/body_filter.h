#pragma once

#include <string>
#include <string_view>

#include "core/log/header.h"

namespace stepwell {

/// Without std::isalnum, whose calls would be a tenth of the time to list a log.
constexpr bool is_in_identifier(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
         letter == '_' || letter == '.' || letter == '$';
}

/// Late machine code numbers its lines: "16B\tbb.1".
std::string_view without_slot(std::string_view line);
/// The word or the quoted name that a line of LLVM IR has before a colon; else empty.
std::string_view leading_label(std::string_view line);

/// Tells a dump's own lines from whatever else was printed between its header and the next.
class BodyFilter {
 public:
  explicit BodyFilter(LogFormat format) : format_(format) {}

  /// For each line in turn. A blank line is never accepted.
  bool accepts(std::string_view line) {
    // Most lines, and so most of the time that a large log takes.
    if (is_plainly_inside_ && line.size() > 1 && line[0] == ' ') return true;
    const bool is_own = !is_over_ && examine(line);
    has_text_ |= is_own;
    is_plainly_inside_ = is_own && is_open_;
    return is_own;
  }

  [[nodiscard]] bool has_text() const { return has_text_; }
  /// Whether what it began has ended.
  [[nodiscard]] bool is_complete() const;
  /// A module, and not some of its functions.
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  /// LLVM's dump of one loop's blocks.
  [[nodiscard]] bool is_loop() const { return is_loop_; }

 private:
  bool examine(std::string_view line);
  bool examine_halide(std::string_view line);
  bool examine_mlir(std::string_view line);
  bool examine_llvm(std::string_view line);

  LogFormat format_;
  bool has_text_ = false;
  bool has_body_ = false;
  /// Indented lines are expected.
  bool is_open_ = false;
  bool is_plainly_inside_ = false;
  bool follows_blank_ = false;
  bool is_over_ = false;
  bool is_whole_ = false;
  bool is_loop_ = false;
};

/// Whether any line of these bytes needs `clean_line`.
bool is_dirty(std::string_view bytes);
/// Without colour codes, carriage returns and NULs. The result points into `room`.
std::string_view clean_line(std::string_view line, std::string& room);

}  // namespace stepwell
