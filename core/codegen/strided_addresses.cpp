#include "core/codegen/strided_addresses.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

namespace stepwell::codegen {
namespace {

using Addresses = llvm::SmallVector<llvm::GetElementPtrInst*>;

constexpr size_t shortest_chain = 4;

/// Null unless the address is accessed in its own block. Its index then lies in 0..2³¹, so the difference of two fits.
llvm::Value* narrow_index(const llvm::GetElementPtrInst& address) {
  const auto* widened = address.getNumIndices() == 1 ? llvm::dyn_cast<llvm::SExtInst>(address.getOperand(1)) : nullptr;
  const bool is_accessed = llvm::any_of(address.users(), [&](const llvm::User* user) {
    return llvm::getLoadStorePointerOperand(user) == &address &&
           llvm::cast<llvm::Instruction>(user)->getParent() == address.getParent();
  });
  return is_accessed && widened != nullptr && widened->getSrcTy()->isIntegerTy(32) ? widened->getOperand(0) : nullptr;
}

/// NVPTX looks only a few steps back for the read-only buffer that lets a load use the read-only cache.
void mark_read_only_loads(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load == nullptr) continue;
    const auto* buffer = llvm::dyn_cast<llvm::Argument>(llvm::getUnderlyingObject(load->getPointerOperand()));
    if (buffer != nullptr && buffer->onlyReadsMemory() && buffer->hasNoAliasAttr())
      load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(load->getContext(), {}));
  }
}

void chain(llvm::ArrayRef<llvm::GetElementPtrInst*> addresses) {
  llvm::IRBuilder<> builder(addresses[1]);
  llvm::Value* stride = builder.CreateSExt(builder.CreateSub(narrow_index(*addresses[1]), narrow_index(*addresses[0])),
                                           builder.getInt64Ty());
  for (size_t i = 1; i < addresses.size(); ++i) {
    addresses[i]->setOperand(0, addresses[i - 1]);
    addresses[i]->setOperand(1, stride);
    addresses[i]->setNoWrapFlags(llvm::GEPNoWrapFlags::none());
  }
}

void chain_runs(const Addresses& addresses, llvm::ScalarEvolution& evolution) {
  llvm::SmallVector<const llvm::SCEV*> steps;
  for (size_t i = 1; i < addresses.size(); ++i) {
    steps.push_back(evolution.getMinusSCEV(evolution.getSCEV(narrow_index(*addresses[i])),
                                           evolution.getSCEV(narrow_index(*addresses[i - 1]))));
  }
  for (size_t first = 0, last = 0; first < steps.size(); first = last) {
    while (last < steps.size() && steps[last] == steps[first]) ++last;
    if (last - first + 1 < shortest_chain || llvm::isa<llvm::SCEVConstant>(steps[first])) continue;
    chain(llvm::ArrayRef(addresses).slice(first, last - first + 1));
    ++last;  // Its last address no longer has an index to start another from.
  }
}

}  // namespace

llvm::PreservedAnalyses ChainStridedAddresses::run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  mark_read_only_loads(function);
  for (llvm::BasicBlock& block : function) {
    llvm::MapVector<std::pair<llvm::Value*, llvm::Type*>, Addresses> by_buffer;
    for (llvm::Instruction& instruction : block) {
      auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
      if (address != nullptr && llvm::isa<llvm::Argument>(address->getPointerOperand()) &&
          narrow_index(*address) != nullptr)
        by_buffer[{address->getPointerOperand(), address->getSourceElementType()}].push_back(address);
    }
    for (const auto& [buffer, addresses] : by_buffer) {
      if (addresses.size() >= shortest_chain)
        chain_runs(addresses, analyses.getResult<llvm::ScalarEvolutionAnalysis>(function));
    }
  }
  return llvm::PreservedAnalyses::none();
}

}  // namespace stepwell::codegen
