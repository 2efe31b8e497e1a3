#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell::codegen::cu {

/// The headers and the small functions that a generated file may need. It gets only those that it uses.
class Helpers {
 public:
  /// Of every function and type among them.
  static std::vector<std::string_view> names();

  /// Returns `name`.
  std::string use(std::string_view name);
  void include(std::string_view header) { headers_.insert(header); }

  /// The `#include` lines, then the definitions.
  [[nodiscard]] std::string text() const;

 private:
  std::set<std::string_view> used_;
  std::set<std::string_view> headers_ = {"cuda_runtime.h"};
};

}  // namespace stepwell::codegen::cu
