#pragma once

// What ptxas and nvdisasm say of some PTX. Neither needs a GPU.

#include <map>
#include <string>
#include <vector>

#include "core/architecture/architecture.h"
#include "core/support/error.h"

namespace stepwell {

struct KernelResources {
  int registers = 0;
  /// A thread's local memory, and the part of it that holds spilled registers.
  int stack_bytes = 0;
  int spill_bytes = 0;

  bool operator==(const KernelResources&) const = default;
};

struct SassLine {
  /// An instruction, indented, or a label.
  std::string text;
  /// Of the source that the PTX's line information names; 0 for none.
  int source_line = 0;
};

struct Assembly {
  /// Both by each entry's symbol.
  std::map<std::string, KernelResources> resources;
  std::map<std::string, std::vector<SassLine>> sass;
};

/// Throws ErrorKind::Missing without ptxas, or `with_sass` without nvdisasm.
Assembly assemble(const std::string& ptx, const Architecture& architecture, bool with_sass,
                  const Cancellation& cancellation = {});

/// From the log of `ptxas -v`.
std::map<std::string, KernelResources> read_resources(std::string_view log);

}  // namespace stepwell
