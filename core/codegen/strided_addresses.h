#pragma once

#include <llvm/IR/PassManager.h>

namespace stepwell::codegen {

/// Where unrolled accesses lie a run-time stride apart, finds each address from the one before: one instruction, where
/// a new 32-bit index and its widening take two.
struct ChainStridedAddresses : llvm::PassInfoMixin<ChainStridedAddresses> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

}  // namespace stepwell::codegen
