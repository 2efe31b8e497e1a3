#include "core/codegen/tiny_loops.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace stepwell::codegen {
namespace {

/// Of a longer loop, LLVM makes four copies or fewer by itself.
constexpr size_t most_instructions = 14;
constexpr unsigned copies = 4;

}  // namespace

llvm::PreservedAnalyses UnrollTinyLoopsByFour::run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  for (llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder()) {
    const bool is_tiny = loop->getNumBlocks() == 1 && loop->getHeader()->size() <= most_instructions;
    if (!is_tiny || llvm::hasUnrollTransformation(loop) != llvm::TM_Unspecified) continue;
    if (analyses.getResult<llvm::ScalarEvolutionAnalysis>(function).getSmallConstantTripCount(loop) == 0)
      llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.count", copies);
  }
  return llvm::PreservedAnalyses::all();
}

}  // namespace stepwell::codegen
