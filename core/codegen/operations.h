#pragma once

// core/ir/arithmetic.h in LLVM instructions. None of them is undefined or poison for any operand.
// A vector is an LLVM vector, and every operation takes one.

#include <llvm/IR/IRBuilder.h>

#include "core/ir/scalar.h"
#include "core/support/function_ref.h"

namespace stepwell::codegen {

using Builder = llvm::IRBuilder<>;

/// As a value; a bool is an i1.
llvm::Type* value_type(Builder& builder, Type type);
/// In memory and as a parameter; a bool is an i8.
llvm::Type* storage_type(Builder& builder, Type type);
llvm::Value* to_storage(Builder& builder, Type type, llvm::Value* value);
llvm::Value* from_storage(Builder& builder, Type type, llvm::Value* value);

/// The vector of `value_of(0)`, `value_of(1)`, …; for one lane, the scalar.
llvm::Value* gather_lanes(Builder& builder, int lanes, FunctionRef<llvm::Value*(int lane)> value_of);
/// A scalar is its own lane.
llvm::Value* extract_lane(Builder& builder, llvm::Value* value, int lane);

bool is_zero(const llvm::Value* value);

llvm::Constant* emit_constant(Builder& builder, Scalar value);
llvm::Value* emit_cast(Builder& builder, Type to, Type from, llvm::Value* value);

/// `type` is that of the operands. Not for library functions.
llvm::Value* emit_unary(Builder& builder, Op op, Type type, llvm::Value* a);
llvm::Value* emit_binary(Builder& builder, Op op, Type type, llvm::Value* a, llvm::Value* b);

}  // namespace stepwell::codegen
