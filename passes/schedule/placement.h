#pragma once

#include <set>
#include <string>
#include <unordered_map>

#include "passes/schedule/inliner.h"

namespace stepwell {

/// Where the schedule puts each function of a pipeline. Functions go by their position in it, so a producer has a
/// lower number than its consumers.
class Placement {
 public:
  /// Refuses directives that make no sense for an output, or for a function that is inlined.
  explicit Placement(const Program& program);

  /// Nothing for an input.
  [[nodiscard]] std::optional<size_t> index_of(const Buffer& buffer) const;
  [[nodiscard]] bool is_output(const Function& function) const;
  [[nodiscard]] const InlinedFunctions& inlined() const { return inlined_; }
  [[nodiscard]] LoopLevel compute_level(const Function& function) const;
  /// "inside out's loop over xo".
  [[nodiscard]] std::string describe(const LoopLevel& level) const;
  /// A remark on each function.
  void explain(PassContext& context) const;

 private:
  void check(const Function& function) const;
  void explain(const Function& function, const std::vector<std::string>& callers, PassContext& context) const;
  [[nodiscard]] std::set<size_t> callees(const Function& function) const;
  [[nodiscard]] const std::string& owner_name(const LoopLevel& level) const;

  const Program& program_;
  const std::vector<Function>& functions_;
  std::unordered_map<Buffer, size_t> index_;
  InlinedFunctions inlined_;
};

}  // namespace stepwell
