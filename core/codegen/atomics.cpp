#include "core/codegen/atomics.h"

namespace stepwell::codegen {
namespace {

using llvm::AtomicRMWInst;
using llvm::BasicBlock;
using llvm::Value;

constexpr llvm::AtomicOrdering relaxed = llvm::AtomicOrdering::Monotonic;

/// LLVM turns those that the GPU lacks, on 8 and 16 bits, into updates of the word around the element.
std::optional<AtomicRMWInst::BinOp> instruction_for(Op op, Type type) {
  // LLVM's float minimum and maximum choose between 0 and -0 by another rule than the IR's.
  if (type.is_float()) return op == Op::Add ? std::optional(AtomicRMWInst::FAdd) : std::nullopt;
  switch (op) {
    case Op::Add: return AtomicRMWInst::Add;
    case Op::Min: return type.is_signed() ? AtomicRMWInst::Min : AtomicRMWInst::UMin;
    case Op::Max: return type.is_signed() ? AtomicRMWInst::Max : AtomicRMWInst::UMax;
    case Op::And:
    case Op::BitAnd: return AtomicRMWInst::And;
    case Op::Or:
    case Op::BitOr: return AtomicRMWInst::Or;
    case Op::BitXor: return AtomicRMWInst::Xor;
    default: return std::nullopt;
  }
}

/// Computes the new element from the one last seen, and swaps it in unless another thread has come between.
/// Bits are compared, not values, or a NaN would never match itself.
void emit_swap_loop(Builder& builder, Op op, Type type, Value* address, Value* value, llvm::SyncScope::ID scope) {
  const llvm::Align alignment(type.bytes());
  llvm::Type* bits = builder.getIntNTy(type.bits);
  llvm::LoadInst* first_seen = builder.CreateAlignedLoad(bits, address, alignment);
  first_seen->setAtomic(relaxed, scope);

  BasicBlock* before = builder.GetInsertBlock();
  BasicBlock* update = BasicBlock::Create(builder.getContext(), "atomic.update", before->getParent());
  BasicBlock* swap = BasicBlock::Create(builder.getContext(), "atomic.swap", before->getParent());
  BasicBlock* done = BasicBlock::Create(builder.getContext(), "atomic.done", before->getParent());
  builder.CreateBr(update);

  builder.SetInsertPoint(update);
  llvm::PHINode* seen = builder.CreatePHI(bits, 2);
  seen->addIncoming(first_seen, before);
  Value* element = builder.CreateBitCast(seen, value->getType());
  Value* wanted = builder.CreateBitCast(emit_binary(builder, op, type, element, value), bits);
  // Most updates of a minimum or a maximum change nothing, and need not contend for the element.
  builder.CreateCondBr(builder.CreateICmpEQ(wanted, seen), done, swap);

  builder.SetInsertPoint(swap);
  Value* outcome = builder.CreateAtomicCmpXchg(address, seen, wanted, alignment, relaxed, relaxed, scope);
  seen->addIncoming(builder.CreateExtractValue(outcome, 0), swap);
  builder.CreateCondBr(builder.CreateExtractValue(outcome, 1), done, update);
  builder.SetInsertPoint(done);
}

}  // namespace

void emit_atomic_update(Builder& builder, Op op, Type type, Value* address, Value* value, llvm::SyncScope::ID scope) {
  const std::optional<AtomicRMWInst::BinOp> instruction = instruction_for(op, type);
  if (!instruction) return emit_swap_loop(builder, op, type, address, value, scope);
  builder.CreateAtomicRMW(*instruction, address, to_storage(builder, type, value), llvm::Align(type.bytes()), relaxed,
                          scope);
}

}  // namespace stepwell::codegen
