#pragma once

// Binding a program's arguments to files. Link stepwell_files.

#include <map>
#include <string>

#include "core/exec/inputs.h"

namespace stepwell {

struct InputRequest {
  /// `--input`: an argument's name to its file.
  std::map<std::string, std::string> files;
  /// `--set`: what the user chose, as in CompileOptions::values, without what implied_values added.
  std::map<std::string, std::string> values;
  /// Default data files are relative to this file's folder.
  std::string source_path;
  uint64_t seed = default_seed;
  size_t memory_bytes = default_memory_budget;
};

/// The values that the given and default files imply for parameters that stand alone as an extent; merge them into
/// CompileOptions::values and compile again if they differ from the program's. Any snapshot will do as `program`.
/// It decodes no pixels, so it is cheap. It refuses a given file as load_inputs does for its name, its header or a
/// conflict of sizes. A default file with such a fault implies nothing, for only a run needs it.
std::map<std::string, std::string> implied_values(const Program& program, const InputRequest& request);

/// Adds those to `values`, and tells whether the program was compiled for others.
bool add_implied_values(const Program& program, const InputRequest& request,
                        std::map<std::string, std::string>& values);

/// Everything a run needs: the files, converted and checked; the parameters, with the values the files imply; and
/// random data for the other inputs.
Inputs load_inputs(const Program& program, const InputRequest& request);

}  // namespace stepwell
