#include "core/codegen/ptx.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/AssemblyAnnotationWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/FormattedStream.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <algorithm>

#include "core/codegen/kernel_module.h"
#include "core/codegen/launchable.h"
#include "core/device/toolkit.h"

namespace stepwell {
namespace {

using codegen::KernelModule;
using codegen::SourceIndex;

SourceRange source_of(const llvm::Instruction& instruction, const SourceIndex& sources) {
  const llvm::DebugLoc& location = instruction.getDebugLoc();
  return location ? sources.find(location.getLine(), location.getCol()) : SourceRange{};
}

std::unique_ptr<llvm::Module> open_libdevice(const llvm::Function& needed, const SourceIndex& sources) {
  const Toolkit toolkit = find_toolkit();
  const auto missing = [&](const std::string& problem) {
    llvm::StringRef name = needed.getName().drop_front(codegen::libdevice_prefix.size());
    if (needed.getReturnType()->isFloatTy()) name.consume_back("f");
    const SourceRange where = source_of(*llvm::cast<llvm::Instruction>(needed.user_back()), sources);
    return Error(ErrorKind::Missing, where,
                 fmt::format("{} on a GPU needs libdevice.10.bc from the CUDA Toolkit, {}", name.str(), problem))
        .help(toolkit.help);
  };
  if (toolkit.libdevice.empty()) throw missing("which was not found");
  auto bytes = llvm::MemoryBuffer::getFile(toolkit.libdevice);
  if (!bytes) throw missing(fmt::format("and {} cannot be read: {}", toolkit.libdevice, bytes.getError().message()));
  // Lazily: reading all its functions would take longer than the rest of the compilation.
  auto library = llvm::getOwningLazyBitcodeModule(std::move(*bytes), needed.getContext());
  if (!library) throw missing(fmt::format("and {} is damaged: {}", toolkit.libdevice, toString(library.takeError())));
  if ((*library)->getFunction(needed.getName()) == nullptr)
    throw missing(fmt::format("and {} lacks it", toolkit.libdevice));
  return std::move(*library);
}

/// Returns whether the kernels needed it.
bool link_libdevice(KernelModule& kernels) {
  llvm::Module& module = *kernels.module;
  const auto needed = std::ranges::find_if(
      module, [](const llvm::Function& function) { return function.getName().starts_with(codegen::libdevice_prefix); });
  if (needed == module.end()) return false;

  std::unique_ptr<llvm::Module> library = open_libdevice(*needed, kernels.sources);
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  // What is internal is deleted once it has been inlined.
  const auto internalize = [](llvm::Module& linked, const llvm::StringSet<>& names) {
    for (const auto& name : names) {
      llvm::GlobalValue* value = linked.getNamedValue(name.first());
      if (value != nullptr && !value->isDeclaration()) value->setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  };
  if (llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded, internalize)) {
    throw internal_error("LLVM cannot link libdevice");
  }
  return true;
}

/// From f32 to 32 bits, PTX's `cvt.rzi` saturates and turns NaN into 0 by itself, but LLVM would add seven instructions
/// for that. This comes after the optimiser, which knows more about its own intrinsics.
void use_saturating_conversions(llvm::Module& module) {
  for (const auto& [name, native] : {std::pair("llvm.fptosi.sat.i32.f32", llvm::Intrinsic::nvvm_f2i_rz),
                                     std::pair("llvm.fptoui.sat.i32.f32", llvm::Intrinsic::nvvm_f2ui_rz)}) {
    llvm::Function* general = module.getFunction(name);
    if (general == nullptr) continue;
    general->replaceAllUsesWith(llvm::Intrinsic::getOrInsertDeclaration(&module, native));
    general->eraseFromParent();
  }
}

size_t count_lines(const std::string& text) {
  return std::ranges::count(text, '\n');
}

/// Notes the line on which each instruction is printed.
class LineRecorder final : public llvm::AssemblyAnnotationWriter {
 public:
  void emitInstructionAnnot(const llvm::Instruction* instruction, llvm::formatted_raw_ostream& stream) override {
    lines[instruction] = stream.getLine();
  }

  llvm::DenseMap<const llvm::Value*, unsigned> lines;
};

/// Prints a copy without its debug information, which would double the text.
GeneratedText print_llvm_ir(const KernelModule& kernels) {
  llvm::ValueToValueMapTy copies;
  const std::unique_ptr<llvm::Module> plain = llvm::CloneModule(*kernels.module, copies);
  llvm::StripDebugInfo(*plain);

  GeneratedText result;
  LineRecorder recorder;
  llvm::raw_string_ostream stream(result.text);
  plain->print(stream, &recorder);
  result.sources.resize(count_lines(result.text));
  for (const llvm::Function& function : *kernels.module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto printed = recorder.lines.find(copies.lookup(&instruction));
      if (printed != recorder.lines.end()) result.sources[printed->second] = source_of(instruction, kernels.sources);
    }
  }
  return result;
}

/// A `.loc FILE LINE COLUMN` holds for the instructions up to the next one, or to the end of the function.
GeneratedText map_ptx_lines(std::string ptx, const SourceIndex& sources) {
  GeneratedText result{.text = std::move(ptx)};
  SourceRange current;
  for (llvm::StringRef rest = result.text; !rest.empty();) {
    llvm::StringRef line;
    std::tie(line, rest) = rest.split('\n');
    if (line.starts_with("}")) current = {};
    const bool is_indented = line.starts_with("\t");
    line = line.ltrim();
    if (line.consume_front(".loc\t")) {
      std::array<int, 3> fields = {};
      for (int& field : fields) {
        line.consumeInteger(10, field);
        line = line.ltrim();
      }
      current = sources.find(fields[1], fields[2]);
    }
    result.sources.push_back(is_indented ? current : SourceRange{});
  }
  return result;
}

}  // namespace

KernelCode generate_kernel_code(const Program& program, const Architecture& architecture, const CodeOptions& options) {
  // GPU loops that never became kernels would give an empty module.
  if (const std::optional<Error> reason = why_not_cuda(program); reason && program.kernels.empty())
    throw Error(*reason);
  codegen::Backend backend(architecture, [&] { options.cancellation.check(); });
  backend.context().setDiscardValueNames(!options.with_llvm_ir);
  KernelModule kernels = codegen::build_kernel_module(program, options.source_path, backend, options.only_kernel);
  KernelCode code{.entries = kernels.entries, .uses_libdevice = link_libdevice(kernels)};
  backend.optimize(*kernels.module);
  use_saturating_conversions(*kernels.module);
  if (options.with_llvm_ir) {
    code.llvm_ir = print_llvm_ir(kernels);
    if (options.on_llvm_ir) options.on_llvm_ir(code.llvm_ir);
  }
  code.ptx = map_ptx_lines(backend.emit(*kernels.module), kernels.sources);
  return code;
}

}  // namespace stepwell
