#pragma once

// The GPU kit: a folder that tests Stepwell's kernels on a machine with nothing but an NVIDIA driver.

#include <string>
#include <vector>

#include "core/exec/inputs.h"
#include "core/trace/trace.h"

namespace stepwell {

struct KitRequest {
  std::string name;
  /// Below the source folder.
  std::string file;
  /// As for `--set`.
  std::map<std::string, std::string> values;
};

struct KitProgram {
  /// "samples-blur".
  std::string name;
  /// For the oldest architecture that the program fits, since every newer GPU can compile that PTX too.
  Trace trace;
  Inputs inputs;
};

/// Compiles it, and loads its inputs.
KitProgram prepare_for_kit(const KitRequest& request, const std::string& source_folder);

/// Every program in samples/ and tests/programs/ that has a kernel and no false claim of parallelism. Throws if one
/// does not compile.
std::vector<KitProgram> kit_programs(const std::string& source_folder);

/// Writes the runner, the script, a bundle for each program, and the files of the benchmarks. Returns their size,
/// and refuses 30 MB or more.
size_t write_kit(const std::vector<KitProgram>& programs, const std::vector<KitRequest>& benchmarks,
                 const std::string& source_folder, const std::string& kit_folder);

}  // namespace stepwell
