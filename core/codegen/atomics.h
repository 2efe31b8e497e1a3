#pragma once

#include "core/codegen/operations.h"

namespace stepwell::codegen {

/// Makes the element at `address` `element op value`, in one step as far as the threads of `scope` can tell. It orders
/// no other access. `type` is a scalar type. The builder may end up in a new block.
void emit_atomic_update(Builder& builder, Op op, Type type, llvm::Value* address, llvm::Value* value,
                        llvm::SyncScope::ID scope);

}  // namespace stepwell::codegen
