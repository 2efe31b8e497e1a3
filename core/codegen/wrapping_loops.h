#pragma once

#include <llvm/IR/PassManager.h>

namespace stepwell::codegen {

/// Keeps LLVM's loop vectoriser from loops with an address that wraps around, as `in[(x - 1)%32]` does.
/// LLVM 22 assumes that it does not wrap, and can drop the check of that in favour of one on a wider type.
struct KeepWrappingLoopsScalar : llvm::PassInfoMixin<KeepWrappingLoopsScalar> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

}  // namespace stepwell::codegen
