#include "core/trace/statement_lines.h"

#include "core/ir/traverse.h"

namespace stepwell {

StatementLines statement_lines(const Snapshot& snapshot) {
  // The listing ends with one line for each kernel and statement, in this order.
  std::vector<const void*> order;
  const auto add = [&](const Stmt& stmt) { order.push_back(stmt.identity()); };
  for (const Kernel& kernel : snapshot.program.kernels) {
    order.push_back(&kernel);
    for_each_stmt(kernel.body, add);
  }
  for_each_stmt(snapshot.program.body, add);

  const std::vector<ListingLine>& lines = snapshot.listing().lines;
  StatementLines places;
  for (size_t line = lines.size(); line-- > 0 && !order.empty();) {
    if (lines[line].role != ListingLine::Role::Statement) continue;
    places[order.back()] = static_cast<int>(line);
    order.pop_back();
  }
  return places;
}

}  // namespace stepwell
