#include "core/trace/statement_lines.h"

#include <algorithm>

#include "core/ir/traverse.h"

namespace stepwell {

StatementLines statement_lines(const Snapshot& snapshot) {
  const std::vector<ListingLine>& lines = snapshot.listing().lines;
  StatementLines places;
  auto next = lines.begin();
  const auto place_all = [&](const Block& block) {
    for_each_stmt(block, [&](const Stmt& stmt) {
      const auto found = std::find_if(next, lines.end(), [&](const ListingLine& line) {
        return line.role == ListingLine::Role::Statement && line.depth > 0 && line.origin == stmt.origin();
      });
      if (found == lines.end()) return;
      places.emplace(stmt.identity(), found - lines.begin());
      next = found + 1;
    });
  };
  for (const Kernel& kernel : snapshot.program.kernels) place_all(kernel.body);
  for (const Stmt& stmt : snapshot.program.body) for_each_body(stmt, place_all);
  return places;
}

}  // namespace stepwell
