#pragma once

// Loop nests that the tests of the polyhedral views share.

#include "passes/compile.h"

namespace stepwell::test {

inline std::string sample(const std::string& name) {
  return read_file(STEPWELL_SOURCE_DIR "/samples/" + name);
}

/// Throws if lowering fails.
inline std::shared_ptr<const Trace> lowered_c(const std::string& text, const CompileOptions& options = {}) {
  auto trace = std::make_shared<const Trace>(compile(SourceFile::from_text("test.c", text), options));
  if (trace->failure) throw Error(*trace->failure);
  return trace;
}

}  // namespace stepwell::test
