#include "views/graph/schedule_text_model.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/ir/stmt.h"
#include "core/support/text.h"
#include "views/session/qt_text.h"

namespace stepwell {
namespace {

constexpr int most_lines = 5;

/// Up to the semicolon that ends a statement.
std::string text_at(const SourceFile& source, const SourceRange& range) {
  QString text;
  for (int line = range.line; range.known() && line < range.line + most_lines; ++line) {
    text +=
        to_qt(std::string(source.line(line))).mid(line == range.line ? range.column - 1 : 0).section("//", 0, 0) + ' ';
    if (line >= range.end_line) break;
  }
  return text.section(';', 0, 0).simplified().toStdString();
}

}  // namespace

std::vector<PolyhedralStatement> statements_as_written(const Polyhedral& model, const SourceFile& source) {
  std::vector<PolyhedralStatement> statements = model.statements();
  for (PolyhedralStatement& statement : statements) {
    if (std::string text = text_at(source, statement.origin->source); !text.empty()) statement.text = std::move(text);
  }
  return statements;
}

std::string role_text(const ScheduleLoop& loop) {
  if (loop.role == LoopRole::Sequential) return "sequential";
  if (loop.role == LoopRole::Parallel) return "parallel";
  return fmt::format("on {}.{}", loop.role == LoopRole::Block ? "block" : "thread", axis_names[loop.axis]);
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
