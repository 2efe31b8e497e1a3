#pragma once

#include <map>
#include <utility>

#include "core/codegen/backend.h"
#include "core/device/kernel_entry.h"
#include "core/ir/program.h"

namespace stepwell::codegen {

/// Line information holds only where a statement starts. This finds the rest of its range.
class SourceIndex {
 public:
  void add(SourceRange range);
  [[nodiscard]] SourceRange find(int line, int column) const;

 private:
  std::map<std::pair<int, int>, SourceRange> ranges_;
};

struct KernelModule {
  std::unique_ptr<llvm::Module> module;
  std::vector<KernelEntry> entries;
  SourceIndex sources;
};

/// The prefix of libdevice's functions, which the module declares but does not define.
constexpr std::string_view libdevice_prefix = "__nv_";

/// One NVPTX function for each of the program's kernels, or for the one named, not yet optimised.
KernelModule build_kernel_module(const Program& program, const std::string& source_path, Backend& backend,
                                 const std::string& only_kernel = {});

}  // namespace stepwell::codegen
