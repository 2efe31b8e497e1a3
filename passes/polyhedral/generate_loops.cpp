#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/polyhedral/polyhedral_passes.h"

namespace stepwell {

Program generate_loops(const Program& program, PassContext& context) {
  if (!program.polyhedral) return program;
  int kernels = 0;
  for_each_stmt(program.body, [&](const Stmt& stmt) { kernels += stmt.as<GpuRegion>() != nullptr ? 1 : 0; });
  context.note(
      {},
      fmt::format("the schedule tree goes, and its loops, with {}, are left to the passes that every language shares",
                  count_of(kernels, "kernel")));
  return program.with_body(program.body);
}

}  // namespace stepwell
