#include "core/codegen/native_closures.h"

#include <llvm/IR/Module.h>

namespace stepwell::codegen {
namespace {

llvm::StructType* struct_of(llvm::LLVMContext& context, std::span<llvm::Value* const> values) {
  std::vector<llvm::Type*> types;
  types.reserve(values.size());
  for (const llvm::Value* value : values) types.push_back(value->getType());
  return llvm::StructType::get(context, types);
}

}  // namespace

llvm::Value* pack(Builder& builder, std::span<llvm::Value* const> values) {
  return pack_each(builder, {{values.begin(), values.end()}});
}

llvm::Value* pack_each(Builder& builder, const std::vector<std::vector<llvm::Value*>>& structs) {
  if (structs.empty()) return llvm::ConstantPointerNull::get(builder.getPtrTy());
  llvm::StructType* type = struct_of(builder.getContext(), structs[0]);
  llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  llvm::Value* memory = Builder(&entry, entry.begin()).CreateAlloca(llvm::ArrayType::get(type, structs.size()));
  for (unsigned i = 0; i < structs.size(); ++i) {
    for (unsigned field = 0; field < structs[i].size(); ++field)
      builder.CreateStore(structs[i][field], builder.CreateConstInBoundsGEP2_32(type, memory, i, field));
  }
  return memory;
}

TaskFunctions declare_task(llvm::Module& module, std::span<llvm::Value* const> captured, bool owns_memory) {
  Builder builder(module.getContext());
  const auto declare = [&](const std::vector<llvm::Type*>& parameters, const char* name) {
    llvm::Function* function = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), parameters, false),
                                                      llvm::Function::InternalLinkage, name, module);
    function->setDoesNotThrow();
    return function;
  };
  llvm::StructType* closure = struct_of(module.getContext(), captured);
  std::vector<llvm::Type*> parameters = {builder.getPtrTy(), builder.getInt32Ty()};
  parameters.insert(parameters.end(), closure->element_begin(), closure->element_end());
  const TaskFunctions task{declare(parameters, "task"),
                           declare({builder.getPtrTy(), builder.getPtrTy(), builder.getInt32Ty()}, "task.entry")};
  task.body->addFnAttr(llvm::Attribute::NoInline);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", task.entry));
  std::vector<llvm::Value*> arguments = {task.entry->getArg(0), task.entry->getArg(2)};
  for (unsigned i = 0; i < captured.size(); ++i) {
    arguments.push_back(
        builder.CreateLoad(closure->getElementType(i), builder.CreateStructGEP(closure, task.entry->getArg(1), i)));
    if (owns_memory && captured[i]->getType()->isPointerTy()) task.body->addParamAttr(i + 2, llvm::Attribute::NoAlias);
  }
  builder.CreateCall(task.body, arguments);
  builder.CreateRetVoid();
  return task;
}

}  // namespace stepwell::codegen
