#include "core/codegen/wrapping_loops.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace stepwell::codegen {
namespace {

/// An extension remains only where LLVM could not prove that its operand stays in range. A whole index does.
bool may_wrap(const llvm::SCEV* address, const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  return llvm::SCEVExprContains(address, [&](const llvm::SCEV* part) {
    const auto* cast = llvm::dyn_cast<llvm::SCEVIntegralCastExpr>(part);
    return cast != nullptr && cast->getOperand()->getType()->getScalarSizeInBits() < 32 &&
           evolution.hasComputableLoopEvolution(cast->getOperand(), &loop);
  });
}

}  // namespace

llvm::PreservedAnalyses KeepWrappingLoopsScalar::run(llvm::Function& function,
                                                     llvm::FunctionAnalysisManager& analyses) {
  llvm::ScalarEvolution& evolution = analyses.getResult<llvm::ScalarEvolutionAnalysis>(function);
  for (llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder()) {
    const auto wraps = [&](llvm::Instruction& instruction) {
      llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
      return address != nullptr && may_wrap(evolution.getSCEV(address), *loop, evolution);
    };
    if (loop->isInnermost() &&
        llvm::any_of(loop->blocks(), [&](llvm::BasicBlock* block) { return llvm::any_of(*block, wraps); }))
      llvm::addStringMetadataToLoop(loop, "llvm.loop.isvectorized", 1);
  }
  return llvm::PreservedAnalyses::all();
}

}  // namespace stepwell::codegen
