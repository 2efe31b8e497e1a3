#include "core/codegen/backend.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>
#include <llvm/Transforms/Scalar/Scalarizer.h>

#include <mutex>

#include "core/codegen/shared_addresses.h"
#include "core/codegen/strided_addresses.h"
#include "core/codegen/tiny_loops.h"
#include "core/codegen/wrapping_loops.h"

namespace stepwell::codegen {
namespace {

/// LLVM keeps its targets and some settings in globals. They are written once, before any compilation reads them.
void initialize_llvm() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    // Shared and local addresses take one register instead of two, as with nvcc.
    if (llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup("nvptx-short-ptr")) {
      option->addOccurrence(0, option->ArgStr, "true");
    }
  });
}

std::unique_ptr<llvm::TargetMachine> make_machine(const std::string& triple_name, llvm::StringRef processor,
                                                  const std::string& features) {
  initialize_llvm();
  const llvm::Triple triple(triple_name);
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (target == nullptr) throw internal_error("LLVM has no target {}: {}", triple_name, problem);
  llvm::TargetOptions options;
  // Only the operations that are marked `contract` may become an FMA.
  options.AllowFPOpFusion = llvm::FPOpFusion::Standard;
  // At its highest level the NVPTX back end runs GVN twice more. After O3's own, that only costs a third of the time.
  const llvm::CodeGenOptLevel level =
      triple.isNVPTX() ? llvm::CodeGenOptLevel::Default : llvm::CodeGenOptLevel::Aggressive;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, processor, features, options, llvm::Reloc::PIC_, llvm::CodeModel::Small, level));
}

std::string host_features() {
  llvm::SubtargetFeatures features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) features.AddFeature(feature.first(), feature.second);
  return features.getString();
}

}  // namespace

Backend::Backend(const Architecture& architecture, Poll poll)
    : machine_(make_machine("nvptx64-nvidia-cuda", architecture.name, fmt::format("+ptx{}", architecture.lowest_ptx))),
      poll_(std::move(poll)) {
  collect_errors();
}

Backend::Backend(Poll poll)
    : machine_(make_machine(llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName(), host_features())),
      poll_(std::move(poll)) {
  collect_errors();
}

Backend::~Backend() = default;

/// Left to itself LLVM prints its warnings, and ends the process on an error.
void Backend::collect_errors() {
  const auto collect = [](const llvm::DiagnosticInfo* diagnostic, void* errors) {
    if (diagnostic->getSeverity() != llvm::DS_Error) return;
    llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
    llvm::DiagnosticPrinterRawOStream printer(stream);
    diagnostic->print(printer);
  };
  context_.setDiagnosticHandlerCallBack(collect, &errors_);
}

/// No exception may pass through LLVM, so one is kept while the remaining passes are skipped.
bool Backend::may_go_on() {
  try {
    if (!interruption_) poll_();
  } catch (...) {
    interruption_ = std::current_exception();
  }
  return !interruption_;
}

void Backend::throw_if_failed() {
  if (!may_go_on()) std::rethrow_exception(interruption_);
  if (!errors_.empty()) throw internal_error("LLVM failed: {}", errors_);
}

std::string Backend::processor() const {
  return machine_->getTargetCPU().str();
}

std::unique_ptr<llvm::Module> Backend::new_module(llvm::StringRef name) {
  auto module = std::make_unique<llvm::Module>(name, context_);
  module->setTargetTriple(machine_->getTargetTriple());
  module->setDataLayout(machine_->createDataLayout());
  return module;
}

void Backend::optimize(llvm::Module& module) {
  llvm::raw_string_ostream errors(errors_);
  llvm::verifyModule(module, &errors);
  throw_if_failed();

  // A GPU's lanes are its threads, so there is nothing for the loop vectorisers to do.
  const bool for_cpu = !machine_->getTargetTriple().isNVPTX();
  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = for_cpu;
  tuning.LoopInterleaving = for_cpu;
  tuning.SLPVectorization = for_cpu;

  llvm::PassInstrumentationCallbacks callbacks;
  callbacks.registerShouldRunOptionalPassCallback([this](llvm::StringRef, const llvm::Any&) { return may_go_on(); });

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder passes(machine_.get(), tuning, std::nullopt, &callbacks);
  passes.registerModuleAnalyses(modules);
  passes.registerCGSCCAnalyses(call_graph);
  passes.registerFunctionAnalyses(functions);
  passes.registerLoopAnalyses(loops);
  passes.crossRegisterProxies(loops, functions, call_graph, modules);
  if (for_cpu) {
    passes.registerVectorizerStartEPCallback(
        [](llvm::FunctionPassManager& start, llvm::OptimizationLevel) { start.addPass(KeepWrappingLoopsScalar()); });
  } else {
    // A GPU thread has wide loads and stores, but no wide arithmetic. As scalars, lanes can share their common parts.
    passes.registerPipelineStartEPCallback([](llvm::ModulePassManager& start, llvm::OptimizationLevel) {
      start.addPass(llvm::createModuleToFunctionPassAdaptor(llvm::ScalarizerPass()));
    });
    passes.registerVectorizerStartEPCallback(
        [](llvm::FunctionPassManager& start, llvm::OptimizationLevel) { start.addPass(UnrollTinyLoopsByFour()); });
    passes.registerOptimizerLastEPCallback(
        [](llvm::ModulePassManager& last, llvm::OptimizationLevel, llvm::ThinOrFullLTOPhase) {
          last.addPass(llvm::createModuleToFunctionPassAdaptor(ShareArenaAddresses()));
          last.addPass(llvm::createModuleToFunctionPassAdaptor(ChainStridedAddresses()));
        });
  }
  passes.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3).run(module, modules);
  throw_if_failed();
}

std::string Backend::emit(llvm::Module& module, bool as_text) {
  const llvm::CodeGenFileType kind = as_text || machine_->getTargetTriple().isNVPTX()
                                         ? llvm::CodeGenFileType::AssemblyFile
                                         : llvm::CodeGenFileType::ObjectFile;
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  {
    llvm::legacy::PassManager passes;
    if (machine_->addPassesToEmitFile(passes, stream, nullptr, kind)) throw internal_error("LLVM cannot emit code");
    passes.run(module);
  }
  throw_if_failed();
  return std::string(bytes);
}

}  // namespace stepwell::codegen
