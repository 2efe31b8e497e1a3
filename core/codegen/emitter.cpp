#include "core/codegen/emitter.h"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/Module.h>

#include "core/support/function_ref.h"

namespace stepwell::codegen {
namespace {

using llvm::BasicBlock;
using llvm::Value;

llvm::MDNode* hint(llvm::LLVMContext& context, const char* name, llvm::MDNode* operand = nullptr) {
  llvm::SmallVector<llvm::Metadata*, 2> operands = {
      llvm::MDString::get(context, std::string("llvm.loop.unroll.") + name)};
  if (operand != nullptr) operands.push_back(operand);
  return llvm::MDNode::get(context, operands);
}

/// `!llvm.loop` metadata, whose first operand is the node itself.
void give_hint(llvm::BranchInst& back_edge, llvm::MDNode* hint) {
  llvm::MDNode* loop = llvm::MDNode::getDistinct(back_edge.getContext(), {nullptr, hint});
  loop->replaceOperandWith(0, loop);
  back_edge.setMetadata(llvm::LLVMContext::MD_loop, loop);
}

/// A kernel's loop of a constant length is unrolled whole up to this size, so that its offsets become constants.
constexpr int64_t most_nodes_of_a_short_loop = 1000;

/// LLVM obeys a request to unroll at any cost, so none is made for a loop that would grow past this many nodes.
constexpr int64_t most_unrolled_nodes = 20'000;

/// What a maths function comes to once it is inlined.
constexpr int64_t nodes_of_a_library_call = 100;

/// An upper bound.
int64_t most_iterations(Value* begin, Value* end, const llvm::DataLayout& layout) {
  const auto range_of = [](const Value* value) { return llvm::computeConstantRange(value, true); };
  if (const Value* extent = llvm::simplifySubInst(end, begin, false, false, layout)) {
    return range_of(extent).getSignedMax().getSExtValue();
  }
  return range_of(end).getSignedMax().getSExtValue() - range_of(begin).getSignedMin().getSExtValue();
}

}  // namespace

Emitter::Emitter(llvm::Function& function, const ExactFloats& exact, std::string library_prefix)
    : function_(function), builder_(function.getContext()), exact_(exact), library_prefix_(std::move(library_prefix)) {
  function.setDoesNotThrow();
  continue_in(new_block("entry"));
}

BasicBlock* Emitter::new_block(const llvm::Twine& name) {
  return BasicBlock::Create(builder_.getContext(), name, &function_);
}

void Emitter::continue_in(BasicBlock* block) {
  // Blocks are made before their turn comes. This keeps them in the order of the text.
  if (block != &function_.back()) block->moveAfter(&function_.back());
  builder_.SetInsertPoint(block);
}

Value* Emitter::emit(const Expr& expr, Use use) {
  emitted_.nodes += expr->type.lanes;
  switch (expr->op) {
    case Op::Const: return emit_constant(builder_, expr->value);
    case Op::Var: return values_.at(expr->var);
    case Op::Load: return emit_load(expr);
    case Op::BlockIndex:
    case Op::ThreadIndex: return emit_position(expr);
    case Op::Ramp:
    case Op::AlignedRamp: return emit_ramp(expr, use);
    case Op::Broadcast: return builder_.CreateVectorSplat(expr->type.lanes, emit(expr->args[0], use));
    default: return emit_operation(expr, use);
  }
}

Value* Emitter::emit_ramp(const Expr& expr, Use use) {
  const int lanes = expr->type.lanes;
  const bool never_wraps = use == Use::Address;
  Value* base = builder_.CreateVectorSplat(lanes, emit(expr->args[0], use));
  Value* steps = builder_.CreateStepVector(base->getType());
  if (expr->op == Op::Ramp) {
    Value* stride = builder_.CreateVectorSplat(lanes, emit(expr->args[1], use));
    steps = builder_.CreateMul(stride, steps, "", false, never_wraps);
  }
  return builder_.CreateAdd(base, steps, "", false, never_wraps);
}

Value* Emitter::emit_operation(const Expr& expr, Use use) {
  const Op op = expr->op;
  const bool is_sum_or_product = op == Op::Add || op == Op::Sub || op == Op::Mul;
  const bool in_address = use == Use::Address && is_sum_or_product;
  const bool is_data = use == Use::Data && may_contract(expr->type);
  const Use operand_use = in_address ? Use::Address : is_data ? Use::Data : Use::Exact;
  llvm::SmallVector<Value*, 3> operands;
  for (const Expr& arg : expr->args) operands.push_back(emit(arg, operand_use));

  const Type type = expr->args[0]->type;
  if (op == Op::Cast) return emit_cast(builder_, expr->type, type, operands[0]);
  if (op == Op::Bitcast) return builder_.CreateBitCast(operands[0], value_type(builder_, expr->type));
  if (op == Op::Select) return builder_.CreateSelect(operands[0], operands[1], operands[2]);
  if (op == Op::Shuffle) return emit_shuffle(type, operands[0], operands[1]);
  if (is_library_call(op)) {
    return gather_lanes(builder_, type.lanes, [&](int lane) {
      llvm::SmallVector<Value*, 2> elements;
      for (Value* operand : operands) elements.push_back(extract_lane(builder_, operand, lane));
      return emit_library_call(op, type.element(), elements);
    });
  }
  if (is_unary(op)) return emit_unary(builder_, op, type, operands[0]);

  Value* result = emit_binary(builder_, op, type, operands[0], operands[1]);
  if (auto* instruction = llvm::dyn_cast<llvm::Instruction>(result); instruction != nullptr && is_sum_or_product) {
    if (in_address) instruction->setHasNoSignedWrap();
    if (is_data) instruction->setHasAllowContract(true);
  }
  return result;
}

Value* Emitter::emit_library_call(Op op, Type type, llvm::SmallVector<Value*, 2> operands) {
  if (type == types::f16) {
    for (Value*& operand : operands) operand = emit_cast(builder_, types::f32, type, operand);
    return emit_cast(builder_, type, types::f32, emit_library_call(op, types::f32, operands));
  }
  emitted_.nodes += nodes_of_a_library_call;
  const std::string name = library_prefix_ + std::string(op_info(op).spelling) + (type.bits == 32 ? "f" : "");
  llvm::Type* real = value_type(builder_, type);
  const llvm::SmallVector<llvm::Type*, 2> parameters(operands.size(), real);
  const llvm::FunctionCallee callee =
      function_.getParent()->getOrInsertFunction(name, llvm::FunctionType::get(real, parameters, false));
  llvm::CallInst* call = builder_.CreateCall(callee, operands);
  // LLVM's own rewrites of these, such as pow(2, x) to exp2(x), round differently.
  call->addFnAttr(llvm::Attribute::NoBuiltin);
  call->addFnAttr(llvm::Attribute::WillReturn);
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  return call;
}

std::vector<Emitter::Dimension> Emitter::emit_shape(const std::vector<Range>& shape) {
  std::vector<Dimension> dimensions;
  for (const Range& range : shape) {
    Value* begin = emit_exact(range.begin);
    Value* end = emit_exact(range.end);
    dimensions.push_back({begin, is_zero(begin) ? end : builder_.CreateSub(end, begin)});
  }
  return dimensions;
}

Value* Emitter::emit_frame_array(const Buffer& buffer, int64_t elements) {
  BasicBlock& entry = function_.getEntryBlock();
  Builder at_entry(&entry, entry.begin());
  return at_entry.CreateAlloca(llvm::ArrayType::get(storage_type(builder_, buffer.type()), elements), nullptr,
                               buffer.name());
}

void Emitter::emit_block(const Block& block) {
  for (const Stmt& stmt : block) emit_stmt(stmt);
}

void Emitter::emit_stmt(const Stmt& stmt) {
  enter(stmt);
  stmt.visit(Overloaded{
      [&](const Let& let) { emit_let(let); },
      [&](const Store& store) { emit_store(store); },
      [&](const If& branch) { emit_if(branch); },
      [&](const For& loop) { emit_for(stmt, loop); },
      [&](const Produce& produce) { emit_block(produce.body); },
      [&](const GpuRegion& region) { emit_block(region.body); },
      [](const Assume&) {},
      [](const PrefetchRequest&) {},
      [&](const auto&) { emit_special(stmt); },
  });
}

void Emitter::emit_let(const Let& let) {
  Value* value = emit(let.value, exact_.contains(let.var) ? Use::Exact : Use::Data);
  if (llvm::isa<llvm::Instruction>(value) && !value->hasName()) value->setName(let.var.name());
  values_[let.var] = value;
}

void Emitter::emit_if(const If& branch) {
  Value* condition = emit_exact(branch.condition);
  BasicBlock* then_block = new_block("then");
  BasicBlock* after = new_block("endif");
  BasicBlock* else_block = branch.else_body.empty() ? after : new_block("else");
  builder_.CreateCondBr(condition, then_block, else_block);

  const auto emit_side = [&](BasicBlock* start, const Block& body) {
    continue_in(start);
    emit_block(body);
    builder_.CreateBr(after);
  };
  emit_side(then_block, branch.then_body);
  if (else_block != after) emit_side(else_block, branch.else_body);
  continue_in(after);
}

void Emitter::emit_for(const Stmt& stmt, const For& loop) {
  Value* begin = emit_exact(loop.range.begin);
  Value* end = emit_exact(loop.range.end);
  BasicBlock* before = builder_.GetInsertBlock();
  BasicBlock* body = new_block("for." + loop.var.name());
  BasicBlock* after = new_block("end." + loop.var.name());
  builder_.CreateCondBr(builder_.CreateICmpSLT(begin, end), body, after);

  continue_in(body);
  llvm::PHINode* index = builder_.CreatePHI(builder_.getInt32Ty(), 2, loop.var.name());
  index->addIncoming(begin, before);
  values_[loop.var] = index;
  const Emitted before_body = emitted_;
  emit_block(loop.body);

  enter(stmt);
  Value* next = builder_.CreateNSWAdd(index, builder_.getInt32(1));
  index->addIncoming(next, builder_.GetInsertBlock());
  llvm::BranchInst* back_edge = builder_.CreateCondBr(builder_.CreateICmpSLT(next, end), body, after);
  decide_unrolling(loop, begin, end, before_body, *back_edge);
  continue_in(after);
}

void Emitter::decide_unrolling(const For& loop, Value* begin, Value* end, Emitted before_body,
                               llvm::BranchInst& back_edge) {
  const int64_t iterations = most_iterations(begin, end, function_.getDataLayout());
  const int64_t unrolled_nodes = (emitted_.nodes - before_body.nodes + 1) * iterations;
  const bool can_unroll = unrolled_nodes > 0 && unrolled_nodes <= most_unrolled_nodes;
  const bool is_wanted = loop.kind == LoopKind::Unrolled || unrolled_.contains(loop.var);
  const bool for_gpu = function_.getParent()->getTargetTriple().isNVPTX();
  const bool holds_open_loop = emitted_.open_loops > before_body.open_loops;
  const bool is_constant = llvm::isa<llvm::Constant>(begin) && llvm::isa<llvm::Constant>(end);
  const bool is_short = for_gpu && is_constant && !holds_open_loop && unrolled_nodes <= most_nodes_of_a_short_loop;
  llvm::LLVMContext& context = builder_.getContext();
  if ((is_wanted || is_short) && can_unroll) {
    give_hint(back_edge, hint(context, "full"));
    emitted_.nodes = before_body.nodes + unrolled_nodes;
  } else if (for_gpu) {
    // Copies of a whole loop gain nothing. And what LLVM has unrolled, ptxas would otherwise unroll again.
    llvm::MDNode* never = hint(context, "disable");
    give_hint(back_edge, holds_open_loop ? never : hint(context, "followup_unrolled", never));
    if (!can_unroll) ++emitted_.open_loops;
  }
}

}  // namespace stepwell::codegen
