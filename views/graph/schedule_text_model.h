#pragma once

// The parts of a schedule tree in words.

#include "core/ir/polyhedral.h"

namespace stepwell {

/// "sequential", "parallel" or "on block.x".
std::string role_text(const ScheduleLoop& loop);
/// Its value in the statement with this name; empty if that is not below it.
std::string value_in(const ScheduleLoop& loop, const std::string& statement);
/// Each with its text from the source, in one line. The model's own text names only what is stored to.
std::vector<PolyhedralStatement> statements_as_written(const Polyhedral& model, const SourceFile& source);
/// "S1(i, j)".
std::string instance_text(const PolyhedralStatement& statement);

/// The nodes from the root to a statement's leaf; empty if it has none, because it never runs.
std::vector<const ScheduleNode*> path_to(const ScheduleNode& root, int statement);
/// The kernel that starts on this path; empty if none does.
std::string kernel_on(const std::vector<const ScheduleNode*>& path);

}  // namespace stepwell
