#pragma once

#include "passes/polyhedral/model/model.h"

namespace stepwell::poly {

/// An option such as `16x16` for every kernel, or `kernel0:64 kernel2:8x8` for some.
class SizesOption {
 public:
  /// Refuses text that is malformed, or names a kernel that there is not. `name` is for messages.
  /// With no largest size, `all` is allowed too, and is read as 0.
  SizesOption(const std::string& name, const std::string& text, const std::vector<KernelPlan>& kernels,
              std::optional<int> largest);

  /// Empty if none are given.
  [[nodiscard]] std::vector<int> of(const KernelPlan& kernel) const;

 private:
  /// By kernel; "" for all others.
  std::map<std::string, std::vector<int>> sizes_;
};

/// "32x16".
std::string sizes_text(const std::vector<int>& sizes);

}  // namespace stepwell::poly
