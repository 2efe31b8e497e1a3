#pragma once

#include <llvm/IR/PassManager.h>

namespace stepwell::codegen {

/// Computes `arena + index*size` once for all the guarded stages that use it, and leaves them a constant offset.
/// Neither LLVM nor ptxas shares a value between blocks of which none dominates another.
struct ShareArenaAddresses : llvm::PassInfoMixin<ShareArenaAddresses> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

}  // namespace stepwell::codegen
