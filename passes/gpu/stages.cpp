#include "passes/gpu/stages.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"

namespace stepwell {
namespace {

/// Calls each stage what its author would: `f`, `f.update(0)`, or `f (copy 2)` where a pass has repeated it.
class StageNames {
 public:
  void add_store(const Stmt& stmt) {
    const Buffer& buffer = stmt.as<Store>()->buffer;
    const OriginNode* definition = stmt.origin().get();
    while (definition->parent != nullptr) definition = definition->parent.get();
    std::vector<const OriginNode*>& known = definitions_[buffer];
    const size_t number = std::ranges::find(known, definition) - known.begin();
    if (number == known.size()) known.push_back(definition);
    if (std::ranges::count(firsts_, buffer, &First::buffer) == 0)
      firsts_.push_back({buffer, stmt.origin(), definition, number});
  }

  /// Names a stage after the stores added since the last one.
  void finish(Stage& stage) {
    stage.name = "idle";
    if (!firsts_.empty()) {
      // Private storage is filled before the result that is made from it, so the last new buffer is the result.
      const First& result = firsts_.back();
      stage.name = function_name(result);
      if (result.number > 0) stage.name += fmt::format(".update({})", result.number - 1);
      stage.origin = result.origin;
    }
    if (const int copy = ++counts_[stage.name]; copy > 1) stage.name += fmt::format(" (copy {})", copy);
    firsts_.clear();
  }

 private:
  /// A stage's first store to a buffer.
  struct First {
    Buffer buffer;
    Origin origin;
    const OriginNode* definition;
    /// Among the buffer's definitions.
    size_t number;
  };

  /// One definition stores all the components of a tuple, `f.0` and `f.1`, and they make up `f`.
  [[nodiscard]] std::string function_name(const First& result) const {
    const std::string& name = result.buffer.name();
    const bool is_tuple = std::ranges::count(firsts_, result.definition, &First::definition) > 1;
    return is_tuple ? name.substr(0, name.rfind('.')) : name;
  }

  /// The statements of the source that store to each buffer.
  std::unordered_map<Buffer, std::vector<const OriginNode*>> definitions_;
  std::unordered_map<std::string, int> counts_;
  std::vector<First> firsts_;
};

Stage describe_stage(const Stmt& stmt, StageNames& names) {
  Stage stage{ThreadNest(stmt), "", stmt.origin()};
  std::unordered_set<Buffer> own;
  for_each_stmt(*stage.nest.body, [&](const Stmt& inner) {
    if (const auto* allocate = inner.as<Allocate>()) own.insert(allocate->buffer);
    if (is_gpu_loop(inner)) {
      throw not_ready(inner.where(), "this loop is not perfectly nested", "split-stages");
    }
  });
  for_each_access(*stage.nest.body, [&](const Stmt& inner, const Buffer& buffer, bool is_write) {
    std::vector<Buffer>& list = is_write ? stage.writes : stage.reads;
    if (std::ranges::count(list, buffer) == 0) list.push_back(buffer);
    if (is_write && !own.contains(buffer)) names.add_store(inner);
  });
  names.finish(stage);
  return stage;
}

class Outliner {
 public:
  explicit Outliner(BlockOutline& outline) : outline_(outline) {}

  void visit(const Block& block) {
    for (const Stmt& stmt : block) {
      const auto* loop = stmt.as<For>();
      if (loop != nullptr && loop->kind == LoopKind::GpuThread) {
        add_stage(stmt);
        continue;
      }
      check_uniform(stmt);
      if (const auto* allocate = stmt.as<Allocate>()) {
        declared_[allocate->buffer] = {outline_.allocations.size(), open_loops_.size()};
        outline_.allocations.push_back({&stmt});
      }
      if (loop != nullptr && holds_loop(stmt, LoopKind::GpuThread)) {
        visit_loop(stmt, *loop);
      } else {
        for_each_body(stmt, [&](const Block& body) { visit(body); });
      }
    }
  }

  void finish() {
    for (const auto& [allocation, loop] : held_through_) {
      Lifetime& live = outline_.allocations[allocation].live;
      const Lifetime& stages = outline_.loops[loop].stages;
      live = {std::min(live.first, stages.first), std::max(live.last, stages.last)};
    }
    for (const auto& [stmt, buffer] : uniform_reads_) {
      if (written_.contains(buffer))
        throw not_ready(stmt->where(), "all threads read this outside any stage", "split-stages");
    }
  }

 private:
  struct Declared {
    size_t allocation;
    size_t loop_depth;
    bool is_used = false;
  };

  [[nodiscard]] int next_stage() const { return static_cast<int>(outline_.stages.size()); }

  void check_uniform(const Stmt& stmt) {
    if (stmt.as<ThreadBody>() != nullptr) {
      throw refusal(stmt.where(), "these threads are already fused")
          .help("resume later, with 'next outline-kernels' in the first line");
    }
    if (stmt.as<Store>() != nullptr || as_loop(stmt, LoopKind::GpuBlock) != nullptr) {
      throw not_ready(stmt.where(), "this is outside any stage", "split-stages");
    }
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_load(expr, [&](const Expr& read) { uniform_reads_.emplace_back(&stmt, read->buffer); });
    });
  }

  void visit_loop(const Stmt& stmt, const For& loop) {
    open_loops_.push_back(outline_.loops.size());
    outline_.loops.push_back({&stmt, {next_stage(), 0}});
    visit(loop.body);
    outline_.loops[open_loops_.back()].stages.last = next_stage() - 1;
    open_loops_.pop_back();
  }

  void add_stage(const Stmt& stmt) {
    Stage stage = describe_stage(stmt, names_);
    for (const Buffer& buffer : stage.reads) use(buffer);
    for (const Buffer& buffer : stage.writes) use(buffer);
    written_.insert(stage.writes.begin(), stage.writes.end());
    outline_.stages.push_back(std::move(stage));
  }

  void use(const Buffer& buffer) {
    const auto found = declared_.find(buffer);
    if (found == declared_.end()) return;
    Declared& declared = found->second;
    Lifetime& live = outline_.allocations[declared.allocation].live;
    live = {std::exchange(declared.is_used, true) ? live.first : next_stage(), next_stage()};
    if (open_loops_.size() > declared.loop_depth)
      held_through_.emplace_back(declared.allocation, open_loops_[declared.loop_depth]);
  }

  BlockOutline& outline_;
  std::vector<size_t> open_loops_;
  std::unordered_map<Buffer, Declared> declared_;
  std::vector<std::pair<size_t, size_t>> held_through_;
  StageNames names_;
  std::unordered_set<Buffer> written_;
  std::vector<std::pair<const Stmt*, Buffer>> uniform_reads_;
};

std::vector<std::string> names_of(const std::vector<Buffer>& buffers) {
  std::vector<std::string> names;
  names.reserve(buffers.size());
  for (const Buffer& buffer : buffers) names.push_back(buffer.name());
  return names;
}

}  // namespace

ThreadNest::ThreadNest(const Stmt& outermost) {
  int outer_axis = 3;
  for (const Stmt* stmt = &outermost; stmt != nullptr;) {
    const For& loop = *stmt->as<For>();
    if (loop.axis >= std::exchange(outer_axis, loop.axis))
      throw not_ready(stmt->where(), "this axis is out of order", "validate-gpu-nest");
    if (!is_constant(loop.range.begin, 0))
      throw not_ready(stmt->where(), "this loop does not start at 0", "zero-loop-mins");
    for (const Stmt* outer : loops) {
      if (outer != nullptr && uses(loop.range.end, outer->as<For>()->var))
        throw not_ready(stmt->where(), "this nest is not rectangular", "split-stages");
    }
    loops[loop.axis] = stmt;
    body = &loop.body;
    stmt = body->size() == 1 && as_loop(body->front(), LoopKind::GpuThread) != nullptr ? &body->front() : nullptr;
  }
}

Stmt ThreadNest::with_body(Block new_body) const {
  for (const Stmt* loop : loops) {
    if (loop != nullptr) new_body = {map_bodies(*loop, [&](const Block&) { return new_body; })};
  }
  return new_body[0];
}

BlockOutline::BlockOutline(const Region& region) {
  Outliner outliner(*this);
  outliner.visit(region.block_body());
  outliner.finish();
}

void BlockOutline::need_placed_allocations(const Region& region) const {
  std::unordered_set<Var> inner;
  for_each_stmt(region.node.body,
                [&](const Stmt& stmt) { for_each_declared_var(stmt, [&](const Var& var) { inner.insert(var); }); });
  for (const BlockAllocation& allocation : allocations) {
    if (allocation.node().scope != Scope::Enclosing) continue;
    const SourceRange where = allocation.stmt->where();
    if (allocation.node().memory == Memory::Register)
      throw not_ready(where, "these registers still belong to the whole block", "hoist-registers");
    if (allocation.node().memory == Memory::Auto)
      throw not_ready(where, "this buffer has no place yet", "place-allocations");
    for_each_expr(*allocation.stmt, [&](const Expr& expr) {
      if (!expr->has_load && !any_var(expr, [&](const Var& var) { return inner.contains(var); })) return;
      throw not_ready(where, "the host cannot know this buffer's bytes before the launch", "place-allocations");
    });
  }
}

Block map_stages(const Block& block_body, FunctionRef<void(const Stmt&, Block&)> rewrite) {
  Block out;
  out.reserve(block_body.size());
  for (const Stmt& stmt : block_body) {
    if (as_loop(stmt, LoopKind::GpuThread) != nullptr) {
      rewrite(stmt, out);
    } else {
      out.push_back(map_bodies(stmt, [&](const Block& body) { return map_stages(body, rewrite); }));
    }
  }
  return out;
}

const Expr& flat_size(const Stmt& allocation) {
  const std::vector<Range>& shape = allocation.as<Allocate>()->shape;
  if (shape.size() != 1 || !is_constant(shape[0].begin, 0))
    throw not_ready(allocation.where(), "this buffer is not flat", "flatten-storage");
  return shape[0].end;
}

AllocationFacts allocation_facts(const Stmt& allocation, Lifetime live, const Bindings& bindings) {
  const Allocate& node = *allocation.as<Allocate>();
  Size bytes =
      node.shape.size() == 1 && node.shape[0].end ? evaluate_integer(extent_of(node.shape[0]), bindings) : Size();
  if (bytes) bytes = std::max<int64_t>(*bytes, 0) * node.buffer.type().bytes();
  if (bytes && node.scope == Scope::Warp) *bytes /= Architecture::warp_size;
  return {node.buffer.name(),
          allocation.origin(),
          node.buffer.type(),
          node.memory,
          bytes,
          live,
          evaluate_integer(node.offset, bindings),
          node.scope};
}

void record_shape(Region& region, const BlockOutline& outline, KernelFacts& facts) {
  facts.origin = region.stmt.origin();
  facts.grid = sizes(region.grid(), region.bindings());
  facts.stages.clear();
  for (const Stage& stage : outline.stages) {
    Size3 threads;
    for (int axis = 0; axis < 3; ++axis) {
      if (const Size most = region.largest_within(stage.nest.extent(axis), facts.block[axis]))
        threads[axis] = std::max<int64_t>(*most, 0);
    }
    facts.stages.push_back({stage.name, stage.origin, threads, names_of(stage.reads), names_of(stage.writes)});
  }
  facts.loops.clear();
  for (const StageLoop& loop : outline.loops) {
    const For& node = *loop.stmt->as<For>();
    facts.loops.push_back({node.var.name(), loop.stmt->origin(), loop.stages, region.value(extent_of(node.range))});
  }
}

}  // namespace stepwell
