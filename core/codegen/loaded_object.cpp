#include "core/codegen/loaded_object.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include "core/support/error.h"

namespace stepwell {
namespace {

void require(llvm::Error error) {
  if (error) throw internal_error("LLVM cannot load the CPU code: {}", llvm::toString(std::move(error)));
}

template <class T>
T value_of(llvm::Expected<T> result) {
  require(result.takeError());
  return std::move(*result);
}

}  // namespace

LoadedObject::LoadedObject(const std::string& object_file)
    : jit_(value_of(llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create())) {
  require(jit_->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object_file)));
}

LoadedObject::~LoadedObject() = default;

void* LoadedObject::address_of(const std::string& symbol) const {
  return value_of(jit_->lookup(symbol)).toPtr<void*>();
}

}  // namespace stepwell
