#include "core/codegen/operations.h"

#include <llvm/IR/PatternMatch.h>

#include "core/support/error.h"

namespace stepwell::codegen {
namespace {

using llvm::CmpInst;
using llvm::ConstantInt;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;
namespace patterns = llvm::PatternMatch;

Error undefined(Op op, Type type) {
  return internal_error("no code for '{}' on {}", op_info(op).spelling, to_string(type));
}

Value* integer_like(Value* model, int64_t value) {
  return ConstantInt::getSigned(model->getType(), value);
}

/// Euclidean division of a signed value by a positive constant, which is what nearly every index needs.
Value* divide_by_positive(Builder& builder, Op op, Value* a, Value* b, const llvm::APInt& divisor) {
  if (divisor.isPowerOf2()) {
    return op == Op::Div ? builder.CreateAShr(a, divisor.logBase2()) : builder.CreateAnd(a, divisor - 1);
  }
  // For a < 0, floor(a/b) = ~(~a/b). Both flips fold away where LLVM knows the sign.
  Value* sign = builder.CreateAShr(a, divisor.getBitWidth() - 1);
  Value* quotient = builder.CreateXor(builder.CreateUDiv(builder.CreateXor(a, sign), b), sign);
  return op == Op::Div ? quotient : builder.CreateSub(a, builder.CreateMul(quotient, b));
}

Value* divide(Builder& builder, Op op, Type type, Value* a, Value* b) {
  const bool euclidean = op == Op::Div || op == Op::Mod;
  const bool wants_quotient = op == Op::Div || op == Op::DivTrunc;
  const llvm::APInt* known = nullptr;
  if (patterns::match(b, patterns::m_APInt(known)) && type.is_signed() && euclidean && known->isStrictlyPositive()) {
    return divide_by_positive(builder, op, a, b, *known);
  }

  // Dividing by 0, or the lowest value by -1, traps on a CPU. Those divide by 1 instead, and the result is replaced.
  // The divisor may come from memory that was never written, which freezing pins to one value.
  if (known == nullptr) b = builder.CreateFreeze(b);
  Value* zero = integer_like(a, 0);
  Value* by_zero = builder.CreateICmpEQ(b, zero);
  if (type.is_unsigned()) {
    Value* divisor = builder.CreateSelect(by_zero, integer_like(a, 1), b);
    return wants_quotient ? builder.CreateSelect(by_zero, zero, builder.CreateUDiv(a, divisor))
                          : builder.CreateURem(a, divisor);
  }
  Value* is_special = builder.CreateOr(by_zero, builder.CreateICmpEQ(b, integer_like(a, -1)));
  Value* divisor = builder.CreateSelect(is_special, integer_like(a, 1), b);
  Value* result = wants_quotient
                      ? builder.CreateSelect(is_special, builder.CreateMul(a, b), builder.CreateSDiv(a, divisor))
                      : builder.CreateSRem(a, divisor);
  if (!euclidean) return result;

  Value* remainder = wants_quotient ? builder.CreateSRem(a, divisor) : result;
  Value* step = wants_quotient ? integer_like(a, -1) : b;
  Value* adjustment = builder.CreateSelect(builder.CreateICmpSGT(b, zero), step, builder.CreateNeg(step));
  return builder.CreateSelect(builder.CreateICmpSLT(remainder, zero), builder.CreateAdd(result, adjustment), result);
}

Value* shift(Builder& builder, Op op, Type type, Value* a, Value* count) {
  Value* last_bit = integer_like(a, type.bits - 1);
  Value* fits = builder.CreateICmpULE(count, last_bit);
  if (op == Op::Shr && type.is_signed()) return builder.CreateAShr(a, builder.CreateSelect(fits, count, last_bit));
  Value* shifted = op == Op::Shl ? builder.CreateShl(a, count) : builder.CreateLShr(a, count);
  return builder.CreateSelect(fits, shifted, integer_like(a, 0));
}

Value* integer_binary(Builder& builder, Op op, Type type, Value* a, Value* b) {
  switch (op) {
    case Op::Add: return builder.CreateAdd(a, b);
    case Op::Sub: return builder.CreateSub(a, b);
    case Op::Mul: return builder.CreateMul(a, b);
    case Op::Div:
    case Op::Mod:
    case Op::DivTrunc:
    case Op::ModTrunc: return divide(builder, op, type, a, b);
    case Op::Min: return builder.CreateBinaryIntrinsic(type.is_signed() ? intrinsic::smin : intrinsic::umin, a, b);
    case Op::Max: return builder.CreateBinaryIntrinsic(type.is_signed() ? intrinsic::smax : intrinsic::umax, a, b);
    case Op::And:
    case Op::BitAnd: return builder.CreateAnd(a, b);
    case Op::Or:
    case Op::BitOr: return builder.CreateOr(a, b);
    case Op::BitXor: return builder.CreateXor(a, b);
    case Op::Shl:
    case Op::Shr: return shift(builder, op, type, a, b);
    default: throw undefined(op, type);
  }
}

bool is_nonzero_constant(Value* value) {
  const llvm::APFloat* known = nullptr;
  return patterns::match(value, patterns::m_APFloat(known)) && !known->isZero() && !known->isNaN();
}

Value* float_extreme(Builder& builder, Op op, Value* a, Value* b) {
  // The single instruction differs from the IR's rule only in choosing between 0 and -0.
  if (is_nonzero_constant(a) || is_nonzero_constant(b)) {
    return builder.CreateBinaryIntrinsic(op == Op::Min ? intrinsic::minimumnum : intrinsic::maximumnum, a, b);
  }
  Value* b_wins = op == Op::Min ? builder.CreateFCmpOLT(b, a) : builder.CreateFCmpOLT(a, b);
  return builder.CreateSelect(builder.CreateOr(b_wins, builder.CreateFCmpUNO(a, a)), b, a);
}

/// An f16 instruction rounds once where the IR rounds to f32 first. With 24 bits against 11, that changes no sum,
/// product, quotient or root.
Value* float_binary(Builder& builder, Op op, Type type, Value* a, Value* b) {
  switch (op) {
    case Op::Add: return builder.CreateFAdd(a, b);
    case Op::Sub: return builder.CreateFSub(a, b);
    case Op::Mul: return builder.CreateFMul(a, b);
    case Op::Div: return builder.CreateFDiv(a, b);
    case Op::Min:
    case Op::Max: return float_extreme(builder, op, a, b);
    default: throw undefined(op, type);
  }
}

CmpInst::Predicate predicate(Op op, Type type) {
  const auto pick = [&](CmpInst::Predicate real, CmpInst::Predicate with_sign, CmpInst::Predicate without) {
    return type.is_float() ? real : type.is_signed() ? with_sign : without;
  };
  switch (op) {
    case Op::Eq: return pick(CmpInst::FCMP_OEQ, CmpInst::ICMP_EQ, CmpInst::ICMP_EQ);
    case Op::Ne: return pick(CmpInst::FCMP_UNE, CmpInst::ICMP_NE, CmpInst::ICMP_NE);
    case Op::Lt: return pick(CmpInst::FCMP_OLT, CmpInst::ICMP_SLT, CmpInst::ICMP_ULT);
    case Op::Le: return pick(CmpInst::FCMP_OLE, CmpInst::ICMP_SLE, CmpInst::ICMP_ULE);
    case Op::Gt: return pick(CmpInst::FCMP_OGT, CmpInst::ICMP_SGT, CmpInst::ICMP_UGT);
    case Op::Ge: return pick(CmpInst::FCMP_OGE, CmpInst::ICMP_SGE, CmpInst::ICMP_UGE);
    default: throw undefined(op, type);
  }
}

}  // namespace

llvm::Type* value_type(Builder& builder, Type type) {
  if (type.is_vector()) return llvm::FixedVectorType::get(value_type(builder, type.element()), type.lanes);
  if (!type.is_float()) return builder.getIntNTy(type.bits);
  return type.bits == 16 ? builder.getHalfTy() : type.bits == 32 ? builder.getFloatTy() : builder.getDoubleTy();
}

llvm::Type* storage_type(Builder& builder, Type type) {
  return value_type(builder, type.is_bool() ? types::u8.with_lanes(type.lanes) : type);
}

Value* to_storage(Builder& builder, Type type, Value* value) {
  return type.is_bool() ? builder.CreateZExt(value, storage_type(builder, type)) : value;
}

Value* from_storage(Builder& builder, Type type, Value* value) {
  return type.is_bool() ? builder.CreateIsNotNull(value) : value;
}

Value* gather_lanes(Builder& builder, int lanes, FunctionRef<Value*(int)> value_of) {
  Value* first = value_of(0);
  if (lanes == 1) return first;
  Value* vector = llvm::PoisonValue::get(llvm::FixedVectorType::get(first->getType(), lanes));
  for (int lane = 0; lane < lanes; ++lane) {
    vector = builder.CreateInsertElement(vector, lane == 0 ? first : value_of(lane), lane);
  }
  return vector;
}

Value* extract_lane(Builder& builder, Value* value, int lane) {
  return value->getType()->isVectorTy() ? builder.CreateExtractElement(value, lane) : value;
}

bool is_zero(const Value* value) {
  const auto* known = llvm::dyn_cast<ConstantInt>(value);
  return known != nullptr && known->isZero();
}

llvm::Constant* emit_constant(Builder& builder, Scalar value) {
  llvm::Type* type = value_type(builder, value.type);
  if (value.type.is_float()) return llvm::ConstantFP::get(type, value.real());
  return ConstantInt::get(type, value.bits, value.type.is_signed());
}

Value* emit_cast(Builder& builder, Type to, Type from, Value* value) {
  llvm::Type* target = value_type(builder, to);
  if (to.is_bool()) {
    llvm::Constant* zero = llvm::Constant::getNullValue(value->getType());
    return builder.CreateCmp(predicate(Op::Ne, from), value, zero);
  }
  if (from.is_float() && to.is_float()) return builder.CreateFPCast(value, target);
  if (from.element() == types::f16 || to.element() == types::f16) {
    // Every f16 is an f32, and so is every integer that an f16 can hold.
    const Type wide = types::f32.with_lanes(to.lanes);
    return emit_cast(builder, to, wide, emit_cast(builder, wide, from, value));
  }
  if (from.is_float()) {
    const intrinsic::ID saturating = to.is_signed() ? intrinsic::fptosi_sat : intrinsic::fptoui_sat;
    return builder.CreateIntrinsic(saturating, {target, value->getType()}, {value});
  }
  if (to.is_float())
    return from.is_signed() ? builder.CreateSIToFP(value, target) : builder.CreateUIToFP(value, target);
  return builder.CreateIntCast(value, target, from.is_signed());
}

Value* emit_unary(Builder& builder, Op op, Type type, Value* a) {
  switch (op) {
    case Op::Neg: return type.is_float() ? builder.CreateFNeg(a) : builder.CreateNeg(a);
    case Op::Not:
    case Op::BitNot: return builder.CreateNot(a);
    case Op::Abs:
      if (type.is_float()) return builder.CreateUnaryIntrinsic(intrinsic::fabs, a);
      return type.is_signed() ? builder.CreateBinaryIntrinsic(intrinsic::abs, a, builder.getFalse()) : a;
    case Op::Floor: return builder.CreateUnaryIntrinsic(intrinsic::floor, a);
    case Op::Ceil: return builder.CreateUnaryIntrinsic(intrinsic::ceil, a);
    case Op::Round: return builder.CreateUnaryIntrinsic(intrinsic::rint, a);
    case Op::Sqrt: return builder.CreateUnaryIntrinsic(intrinsic::sqrt, a);
    default: throw undefined(op, type);
  }
}

Value* emit_binary(Builder& builder, Op op, Type type, Value* a, Value* b) {
  if (is_comparison(op)) return builder.CreateCmp(predicate(op, type), a, b);
  return type.is_float() ? float_binary(builder, op, type, a, b) : integer_binary(builder, op, type, a, b);
}

}  // namespace stepwell::codegen
