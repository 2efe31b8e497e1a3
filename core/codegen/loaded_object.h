#pragma once

#include <memory>
#include <string>

namespace llvm::orc {
class LLJIT;
}

namespace stepwell {

/// An object file that ORC has linked into this process, against the process's own symbols.
class LoadedObject {
 public:
  explicit LoadedObject(const std::string& object_file);
  ~LoadedObject();

  [[nodiscard]] void* address_of(const std::string& symbol) const;

 private:
  std::unique_ptr<llvm::orc::LLJIT> jit_;
};

}  // namespace stepwell
