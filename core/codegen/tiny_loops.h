#pragma once

#include <llvm/IR/PassManager.h>

namespace stepwell::codegen {

/// Has a tiny loop of a run-time length unrolled four times, as nvcc does. LLVM would make eight copies, which takes
/// more registers and leaves up to seven iterations to a loop that is not unrolled at all.
struct UnrollTinyLoopsByFour : llvm::PassInfoMixin<UnrollTinyLoopsByFour> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

}  // namespace stepwell::codegen
