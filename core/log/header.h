#pragma once

// The line with which each compiler announces a dump.

#include <cstdint>
#include <optional>
#include <string_view>

namespace stepwell {

enum class LogFormat : uint8_t { Halide, Mlir, Llvm };

/// "Halide", "MLIR" or "LLVM".
std::string_view to_string(LogFormat format);

enum class DumpKind : uint8_t {
  Text,
  Unchanged,  ///< the compiler says so, and prints nothing
  Missing,    ///< the pass deleted what it ran on, or nothing that can be read follows
};

/// Its texts point into the line.
struct DumpHeader {
  LogFormat format = LogFormat::Halide;
  DumpKind kind = DumpKind::Text;
  bool is_before = false;
  bool has_failed = false;
  /// LLVM's line for a pass manager, which only ends the dump before it.
  bool is_ignored = false;
  /// What its compiler's command line calls the pass, if the line says; else the title.
  std::string_view name;
  std::string_view title;
  /// The function that the pass ran on, if the line says.
  std::string_view subject;
};

/// MLIR's and LLVM's may follow other output on their line.
std::optional<DumpHeader> read_header(std::string_view line);

}  // namespace stepwell
