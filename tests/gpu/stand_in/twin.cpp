#include "tests/gpu/stand_in/twin.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "core/codegen/kernel_module.h"
#include "core/codegen/ptx.h"
#include "core/device/process.h"
#include "core/support/files.h"
#include "tests/gpu/stand_in/twin_abi.h"

namespace stepwell::stand_in {
namespace {

llvm::Value* call_stand_in(llvm::IRBuilder<>& builder, llvm::StringRef name, llvm::Type* result,
                           llvm::ArrayRef<llvm::Value*> arguments = {}) {
  std::vector<llvm::Type*> parameters;
  for (const llvm::Value* argument : arguments) parameters.push_back(argument->getType());
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(module.getOrInsertFunction(name, llvm::FunctionType::get(result, parameters, false)),
                            arguments);
}

llvm::Value* replacement_for(llvm::CallInst& call) {
  const llvm::StringRef name = call.getCalledFunction()->getName();
  llvm::IRBuilder<> builder(&call);
  if (name.starts_with("llvm.nvvm.barrier.cta.sync")) return call_stand_in(builder, "stand_in_barrier", call.getType());
  if (name == "llvm.nvvm.shfl.sync.idx.i32" && call.getArgOperand(0) == builder.getInt32(~0U) &&
      call.getArgOperand(3) == builder.getInt32(31)) {
    return call_stand_in(builder, "stand_in_shuffle", call.getType(), {call.getArgOperand(1), call.getArgOperand(2)});
  }
  for (const auto& [special_register, function] :
       {std::pair(".tid.", "stand_in_thread_index"), std::pair(".ctaid.", "stand_in_block_index"),
        std::pair(".nctaid.", "stand_in_block_count")}) {
    if (name.contains(special_register))
      return call_stand_in(builder, function, call.getType(), builder.getInt32(name.back() - 'x'));
  }
  throw internal_error("the stand-in has nothing for {}", name.str());
}

void replace_intrinsic(llvm::Function& intrinsic) {
  for (llvm::User* user : llvm::make_early_inc_range(intrinsic.users())) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    call->replaceAllUsesWith(replacement_for(*call));
    call->eraseFromParent();
  }
  intrinsic.eraseFromParent();
}

/// A CPU forgives a misaligned vector, and one fiber never disturbs another's compare-and-swap. A GPU does neither.
void add_hardware_rules(llvm::Function& kernel) {
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    llvm::IRBuilder<> builder(&instruction);
    if (llvm::isa<llvm::AtomicCmpXchgInst>(instruction)) call_stand_in(builder, "stand_in_pause", builder.getVoidTy());
    llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
    if (address == nullptr || !llvm::getLoadStoreType(&instruction)->isVectorTy()) continue;
    call_stand_in(builder, "stand_in_check_alignment", builder.getVoidTy(),
                  {builder.CreatePtrToInt(address, builder.getInt64Ty()),
                   builder.getInt64(llvm::getLoadStoreAlignment(&instruction).value())});
  }
}

/// Each kernel has at most one arena, so all can have the same place. Where every index is constant, LLVM may have
/// split an arena into variables of other names, which stay as they are.
void replace_shared_variables(llvm::Module& module) {
  llvm::GlobalVariable* shared = nullptr;
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(module.globals())) {
    if (!variable.getName().ends_with("_shared")) continue;
    if (shared == nullptr) {
      shared = &variable;
      shared->setInitializer(nullptr);
      shared->setLinkage(llvm::GlobalValue::ExternalLinkage);
      shared->setDSOLocal(false);
      shared->setName("stand_in_shared");
    } else {
      variable.replaceAllUsesWith(shared);
      variable.eraseFromParent();
    }
  }
}

void add_twin_entry(llvm::Function& kernel) {
  kernel.setCallingConv(llvm::CallingConv::C);
  kernel.setLinkage(llvm::GlobalValue::InternalLinkage);
  llvm::IRBuilder<> builder(kernel.getContext());
  llvm::Type* pointer = builder.getPtrTy();
  llvm::Function* entry =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), {pointer}, false),
                             llvm::Function::ExternalLinkage, kernel.getName() + entry_suffix, kernel.getParent());
  builder.SetInsertPoint(llvm::BasicBlock::Create(kernel.getContext(), "", entry));
  std::vector<llvm::Value*> arguments;
  for (const llvm::Argument& parameter : kernel.args()) {
    llvm::Value* address =
        builder.CreateLoad(pointer, builder.CreateConstGEP1_32(pointer, entry->getArg(0), parameter.getArgNo()));
    arguments.push_back(builder.CreateLoad(parameter.getType(), address));
  }
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
}

std::string twin_object(const Trace& trace) {
  codegen::Backend gpu(*trace.architecture, [] {});
  const codegen::KernelModule kernels = codegen::build_kernel_module(trace.result().program, trace.source.path, gpu);
  llvm::Module& module = *kernels.module;
  gpu.optimize(module);

  llvm::StripDebugInfo(module);
  replace_shared_variables(module);
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    const std::string name = function.getName().str();
    if (name.starts_with(codegen::libdevice_prefix)) function.setName(name.substr(codegen::libdevice_prefix.size()));
    if (name.starts_with("llvm.nvvm.")) replace_intrinsic(function);
  }
  for (const KernelEntry& entry : kernels.entries) {
    add_hardware_rules(*module.getFunction(entry.symbol));
    add_twin_entry(*module.getFunction(entry.symbol));
  }

  codegen::Backend cpu([] {});
  const std::unique_ptr<llvm::Module> model = cpu.new_module("model");
  module.setTargetTriple(model->getTargetTriple());
  module.setDataLayout(model->getDataLayout());
  return cpu.emit(module);
}

}  // namespace

void build_twin(const Trace& trace, const std::string& folder) {
  const KernelCode code =
      generate_kernel_code(trace.result().program, *trace.architecture, {.source_path = trace.source.path});
  const std::string library = twin_path(folder, code.ptx.text);
  write_file(library + ".o", twin_object(trace));
  const ChildOutcome linker = run_program(
      {STEPWELL_C_COMPILER, "-shared", "-o", library, library + ".o", STEPWELL_STAND_IN, "-lm"}, {}, [](size_t) {});
  if (linker.status != 0 || linker.signal != 0) throw internal_error("cannot link a twin: {}", linker.errors);
}

std::string launcher(const std::string& folder) {
  return fmt::format("env LD_LIBRARY_PATH='{}' STAND_IN_TWINS='{}'", folder_of(STEPWELL_STAND_IN), folder);
}

}  // namespace stepwell::stand_in
