#include "core/ir/stmt.h"

namespace stepwell {

std::string to_string(Processor processor) {
  if (processor.kind == LoopKind::Serial) return "sequential";
  return std::string(processor.kind == LoopKind::GpuBlock ? "block." : "thread.") + axis_names[processor.axis];
}

std::optional<Processor> parse_processor(std::string_view text) {
  for (const LoopKind kind : {LoopKind::Serial, LoopKind::GpuBlock, LoopKind::GpuThread}) {
    for (int axis = 0; axis < 3; ++axis) {
      if (to_string(Processor{kind, axis}) == text) return Processor{kind, axis};
    }
  }
  return std::nullopt;
}

void StmtNode::destroy(const StmtNode* node) {
  StmtKinds::visit(*node, [](const auto& whole) { delete &whole; });
}

// Defined here so that it is compiled once, not in every pass.
template <class Node>
Stmt::Stmt(Origin origin, Node node)
    : node_(new StmtOf<Node>{{{}, StmtKinds::position_of<Node>, std::move(origin)}, std::move(node)}) {}

template Stmt::Stmt(Origin, Let);
template Stmt::Stmt(Origin, Allocate);
template Stmt::Stmt(Origin, Store);
template Stmt::Stmt(Origin, For);
template Stmt::Stmt(Origin, If);
template Stmt::Stmt(Origin, Produce);
template Stmt::Stmt(Origin, Require);
template Stmt::Stmt(Origin, Assume);
template Stmt::Stmt(Origin, GpuRegion);
template Stmt::Stmt(Origin, ThreadBody);
template Stmt::Stmt(Origin, Barrier);
template Stmt::Stmt(Origin, Launch);
template Stmt::Stmt(Origin, Copy);
template Stmt::Stmt(Origin, PrefetchRequest);
template Stmt::Stmt(Origin, Prefetch);
template Stmt::Stmt(Origin, Semaphore);
template Stmt::Stmt(Origin, Acquire);
template Stmt::Stmt(Origin, Release);
template Stmt::Stmt(Origin, Task);
template Stmt::Stmt(Origin, Fork);

}  // namespace stepwell
