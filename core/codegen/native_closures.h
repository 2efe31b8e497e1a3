#pragma once

#include <span>
#include <vector>

#include "core/codegen/operations.h"

namespace stepwell::codegen {

/// Stores the values as the fields of one struct in the current function's frame, and returns its address.
llvm::Value* pack(Builder& builder, std::span<llvm::Value* const> values);
/// The same for an array of structs, which must all have fields of the same types.
llvm::Value* pack_each(Builder& builder, const std::vector<std::vector<llvm::Value*>>& structs);

struct TaskFunctions {
  /// Still empty. It takes the runtime, the index, and then each captured value.
  llvm::Function* body = nullptr;
  /// A NativeTask::function, which unpacks the closure for `body`.
  llvm::Function* entry = nullptr;
};

/// `owns_memory` promises that no other thread's access to the captured buffers is ordered within one call.
TaskFunctions declare_task(llvm::Module& module, std::span<llvm::Value* const> captured, bool owns_memory);

}  // namespace stepwell::codegen
