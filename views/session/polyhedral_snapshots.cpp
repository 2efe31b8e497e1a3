#include "views/session/polyhedral_snapshots.h"

#include <algorithm>

#include "core/ir/polyhedral.h"

namespace stepwell {

const Snapshot* last_with_model(const Trace& trace, const Snapshot& snapshot) {
  // The source only marks its region.
  for (const Snapshot* each = &snapshot; each != trace.snapshots.data(); --each) {
    if (each->program.polyhedral) return each;
  }
  return nullptr;
}

const Snapshot* model_to_show(const Trace& trace, const Snapshot& cursor, std::string_view first_pass) {
  const Snapshot* first = trace.find(first_pass);
  if (first == nullptr || !first->program.polyhedral) return nullptr;
  return last_with_model(trace, *std::max(first, &cursor));
}

bool has_polyhedral_route(const Trace& trace) {
  return !trace.route.empty() && trace.route.front().name == "extract-scop";
}

}  // namespace stepwell
