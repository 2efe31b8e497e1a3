#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "app/cli/options.h"

namespace stepwell::cli {

/// The parameters of an ANSI "select graphic rendition" sequence.
namespace style {
constexpr std::string_view heading = "1";
constexpr std::string_view faint = "2";
constexpr std::string_view bad = "31";
constexpr std::string_view good = "32";
constexpr std::string_view removed_token = "1;4;31";
constexpr std::string_view added_token = "1;4;32";
}  // namespace style

/// Results go to standard output, and everything else to standard error.
class Console {
 public:
  explicit Console(ColourChoice colour = ColourChoice::Auto);

  /// Refuses if the bytes cannot be written. Ends the process quietly if the reader has gone.
  void print(std::string_view bytes);
  /// The text in this style, if standard output takes colour.
  [[nodiscard]] std::string styled(std::string_view style, std::string_view text) const;
  [[nodiscard]] bool prints_to_terminal() const { return terminal_output_; }

  /// The file that positions refer to from now on.
  void set_source(SourceFile source) { source_ = std::move(source); }
  [[nodiscard]] const SourceFile& source() const { return source_; }
  void diagnose(const Diagnostic& diagnostic);
  void note(std::string message) { diagnose({.severity = Severity::Note, .message = std::move(message)}); }

  /// On a terminal, once work has taken a while: a line that the next output replaces.
  void show_progress(const Progress& progress);

 private:
  void erase_progress();

  bool terminal_output_;
  bool terminal_errors_;
  bool colour_output_;
  bool colour_errors_;
  bool progress_shown_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  SourceFile source_;
};

}  // namespace stepwell::cli
