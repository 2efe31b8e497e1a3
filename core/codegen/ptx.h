#pragma once

// A lowered program's kernels as LLVM IR and PTX. Everything here may be called from several threads at once.

#include <functional>
#include <string>
#include <vector>

#include "core/architecture/architecture.h"
#include "core/codegen/generated_text.h"
#include "core/device/kernel_entry.h"
#include "core/ir/program.h"
#include "core/support/error.h"

namespace stepwell {

struct CodeOptions {
  /// The file that the line information names.
  std::string source_path;
  /// Printing the LLVM IR takes time, so it is done only on request.
  bool with_llvm_ir = false;
  Cancellation cancellation;
  /// Leaves out the other kernels. This one's code still depends on them, and on its launches.
  std::string only_kernel;
  /// With `with_llvm_ir`: is given that text as soon as there is one, which is about half way to the PTX.
  std::function<void(const GeneratedText&)> on_llvm_ir;
};

struct KernelCode {
  /// After optimisation; empty unless asked for.
  GeneratedText llvm_ir;
  GeneratedText ptx;
  /// One for each kernel generated, in the order of Program::kernels.
  std::vector<KernelEntry> entries;
  /// If so, results may differ in their last bits from those of the simulator, which uses the C library.
  bool uses_libdevice = false;
};

/// Compiles Program::kernels with LLVM at O3. A program without kernels gives a module without entries.
/// Throws ErrorKind::Missing if a kernel calls a maths function, such as exp, and libdevice cannot be found.
KernelCode generate_kernel_code(const Program& program, const Architecture& architecture,
                                const CodeOptions& options = {});

}  // namespace stepwell
