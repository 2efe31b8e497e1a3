#pragma once

// Runs the user's own compiler, or a program that uses one, so that it writes a log.

#include <string>
#include <vector>

#include "core/support/error.h"

namespace stepwell {

struct CaptureRequest {
  /// The program is sought on the PATH. No shell sees the words.
  std::vector<std::string> command;
  /// Where it runs; empty for here.
  std::string folder;
  /// Where its standard error goes; empty for a new file in the temporary folder.
  std::string log_path;
  /// A descriptor for its standard output.
  int output = 1;
  Cancellation cancellation;
};

struct Capture {
  std::string log_path;
  /// "exited with status 1"; empty if it went well.
  std::string failure;
};

/// The command with the flags that make its program print its passes, if that is one of MLIR's or LLVM's tools and has
/// none yet. Halide and Triton are told by the environment instead.
std::vector<std::string> with_logging_flags(std::vector<std::string> command);

/// Throws ErrorKind::Missing if the program cannot be started. One that fails still has a log.
Capture capture(const CaptureRequest& request);

/// For a capture whose log has no dumps.
Error no_dumps_in(const Capture& done);

}  // namespace stepwell
