#include "views/graph/schedule_text_model.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/support/text.h"

namespace stepwell {

std::string role_text(const ScheduleLoop& loop) {
  if (loop.role == LoopRole::Sequential) return "sequential";
  if (loop.role == LoopRole::Parallel) return "parallel";
  return fmt::format("on {}.{}", loop.role == LoopRole::Block ? "block" : "thread", "xyz"[loop.axis]);
}

std::string value_in(const ScheduleLoop& loop, const std::string& statement) {
  const std::string prefix = statement + ": ";
  const auto found =
      std::ranges::find_if(loop.values, [&](const std::string& value) { return value.starts_with(prefix); });
  return found == loop.values.end() ? "" : found->substr(prefix.size());
}

std::string instance_text(const PolyhedralStatement& statement) {
  return statement.loops.empty() ? statement.name : fmt::format("{}({})", statement.name, join(statement.loops, ", "));
}

std::vector<const ScheduleNode*> path_to(const ScheduleNode& root, int statement) {
  const auto holds = [statement](const ScheduleNode& node) {
    return std::ranges::count(node.statements, statement) > 0;
  };
  std::vector<const ScheduleNode*> path;
  for (const ScheduleNode* node = holds(root) ? &root : nullptr; node != nullptr;) {
    path.push_back(node);
    const auto child = std::ranges::find_if(node->children, holds);
    node = child == node->children.end() ? nullptr : &*child;
  }
  return path;
}

std::string kernel_on(const std::vector<const ScheduleNode*>& path) {
  const auto found = std::ranges::find_if(path, [](const ScheduleNode* node) { return !node->kernel.empty(); });
  return found == path.end() ? "" : (*found)->kernel;
}

}  // namespace stepwell
