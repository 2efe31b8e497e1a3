#pragma once

#include <llvm/IR/Module.h>

#include <exception>
#include <functional>
#include <memory>
#include <string>

#include "core/architecture/architecture.h"
#include "core/support/error.h"

namespace llvm {
class TargetMachine;
}

namespace stepwell::codegen {

/// LLVM's optimiser and code generator for one target, with the context that its modules live in.
/// Each compilation has its own, so that several can run at once.
class Backend {
 public:
  /// Called between passes; it stops the compilation by throwing.
  using Poll = std::function<void()>;

  /// NVPTX, at the oldest PTX version that has this architecture.
  Backend(const Architecture& architecture, Poll poll);
  /// This machine's CPU, with all its vector instructions.
  explicit Backend(Poll poll);
  ~Backend();

  [[nodiscard]] llvm::LLVMContext& context() { return context_; }
  [[nodiscard]] std::string processor() const;
  [[nodiscard]] std::unique_ptr<llvm::Module> new_module(llvm::StringRef name);

  /// Verifies the module, then runs the O3 pipeline.
  void optimize(llvm::Module& module);
  /// PTX text for a GPU, and for the CPU an object file or assembly. The module is of no use afterwards.
  std::string emit(llvm::Module& module, bool as_text = false);

 private:
  void collect_errors();
  bool may_go_on();
  void throw_if_failed();

  llvm::LLVMContext context_;
  std::unique_ptr<llvm::TargetMachine> machine_;
  Poll poll_;
  std::exception_ptr interruption_;
  std::string errors_;
};

}  // namespace stepwell::codegen
