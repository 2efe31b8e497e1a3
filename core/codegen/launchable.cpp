#include "core/codegen/launchable.h"

#include <algorithm>
#include <unordered_set>

#include "core/analysis/tasks.h"
#include "core/codegen/shared_arena.h"
#include "core/ir/traverse.h"

namespace stepwell {

std::optional<Error> why_not_cuda(const Program& program) {
  std::unordered_set<Buffer> on_device;
  const auto needs_lowering = [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate != nullptr && allocate->memory == Memory::Device) on_device.insert(allocate->buffer);
    if (const auto* launch = stmt.as<Launch>()) {
      return !std::ranges::all_of(launch->buffers, [&](const Buffer& buffer) { return on_device.contains(buffer); });
    }
    const auto* loop = stmt.as<For>();
    return stmt.as<GpuRegion>() != nullptr || (loop != nullptr && loop->on_gpu());
  };
  SourceRange where;
  const auto locate = [&](const Stmt& stmt) {
    where = stmt.where();
    return needs_lowering(stmt);
  };
  if (!program.pipeline && !has_pending_bounds(program) && !any_stmt(program.body, locate)) return std::nullopt;
  return refusal(where, "a GPU can run a program only after outline-kernels and insert-copies")
      .help(program.next_pass.empty()
                ? "the first line resumes too late; name an earlier pass there, as in 'next validate-gpu-nest'"
                : "run the fully lowered program, or run this one on the simulator, with --on sim");
}

Program as_one_launcher(const Program& lowered) {
  if (const std::optional<Error> reason = why_not_cuda(lowered)) throw Error(*reason);
  return place_shared_buffers(lowered.with_body(in_sequence(lowered.body)));
}

}  // namespace stepwell
