#include "core/codegen/shared_addresses.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/NVPTXAddrSpace.h>

namespace stepwell::codegen {
namespace {

constexpr unsigned shared_space = llvm::NVPTXAS::ADDRESS_SPACE_SHARED;

struct Address {
  llvm::GetElementPtrInst* instruction;
  /// In bytes, of its buffer in the arena.
  int64_t offset;
};

}  // namespace

llvm::PreservedAnalyses ShareArenaAddresses::run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  // By the arena, the index and the element's type.
  llvm::MapVector<std::tuple<llvm::Value*, llvm::Value*, llvm::Type*>, llvm::SmallVector<Address>> groups;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
    if (address == nullptr || address->getAddressSpace() != shared_space || address->getNumIndices() != 1 ||
        address->getType()->isVectorTy() || !llvm::isa<llvm::Constant>(address->getPointerOperand()))
      continue;
    llvm::APInt offset(function.getDataLayout().getIndexSizeInBits(shared_space), 0);
    llvm::Value* arena =
        address->getPointerOperand()->stripAndAccumulateConstantOffsets(function.getDataLayout(), offset, true);
    if (arena->getType() == address->getType())
      groups[{arena, address->getOperand(1), address->getSourceElementType()}].push_back(
          {address, offset.getSExtValue()});
  }
  const llvm::DominatorTree& tree = analyses.getResult<llvm::DominatorTreeAnalysis>(function);
  for (const auto& [key, addresses] : groups) {
    if (addresses.size() < 2) continue;
    llvm::Instruction* place = addresses[0].instruction;
    for (const Address& address : addresses) place = tree.findNearestCommonDominator(place, address.instruction);
    const auto& [arena, index, type] = key;
    llvm::Value* common = llvm::IRBuilder<>(place).CreateGEP(type, arena, index);
    for (const auto& [instruction, offset] : addresses) {
      llvm::IRBuilder<> builder(instruction);
      instruction->replaceAllUsesWith(offset == 0 ? common : builder.CreatePtrAdd(common, builder.getInt32(offset)));
      instruction->eraseFromParent();
    }
  }
  return llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>();
}

}  // namespace stepwell::codegen
