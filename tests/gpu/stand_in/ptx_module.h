#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace stepwell::stand_in {

/// What the driver learns of an `.entry`. It is read from the PTX, so a launch is held to what a GPU would hold it to.
struct PtxEntry {
  std::vector<size_t> parameter_bytes;
  size_t static_shared_bytes = 0;
  std::optional<std::array<unsigned, 3>> required_block;
  unsigned most_threads = 1024;
};

struct PtxModule {
  /// Each as 10 × major + minor; 0 if the directive is missing.
  int version = 0;
  int target = 0;
  std::map<std::string, PtxEntry> entries;
};

PtxModule read_ptx(const std::string& ptx);

}  // namespace stepwell::stand_in
