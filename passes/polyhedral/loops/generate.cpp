#include "passes/polyhedral/loops/generate.h"

#include "core/ir/traverse.h"
#include "passes/polyhedral/loops/kernel_writer.h"

namespace stepwell::poly {
namespace {

class HostWriter {
 public:
  explicit HostWriter(const State& state) : state_(state), writer_(state) {}

  Block run() {
    const Block loops = write(state_.tree, {state_.tree.instances, all_params(state_.tree.instances.ctx())}, 0);
    Block out = state_.scop->preamble;
    append(out, writer_.allocations_for(loops, -1));
    append(out, loops);
    return out;
  }

 private:
  Block write(const Tree& node, Inside inside, size_t depth) {
    inside.instances = inside.instances.intersect(node.instances);
    if (!node.has_kernel()) return writer_.write(node, inside.instances, inside.context);
    if (node.kernel >= 0) return launch(node, inside);
    if (node.is_band())
      return loops(node, 0, inside, depth,
                   [&](const Inside& in, size_t at) { return write(node.children[0], in, at); });
    Block out;
    for (const Tree& child : node.children) append(out, write(child, inside, depth));
    return out;
  }

  /// The band's members from `first` on.
  Block loops(const Tree& band, size_t first, Inside inside, size_t depth,
              FunctionRef<Block(const Inside&, size_t)> body) {
    if (first == band.members.size()) return body(inside, depth);
    const Member& member = band.members[first];
    For loop{Var(member.name), inside.enter(member, host_param(depth), writer_.names)};
    writer_.names.bind(host_param(depth), loop.var);
    loop.body = loops(band, first + 1, inside, depth + 1, body);
    return {Stmt(member.origin, std::move(loop))};
  }

  Block launch(const Tree& node, Inside inside) {
    const KernelPlan& kernel = state_.kernels[node.kernel];
    const Expr has_work = inside.enter_guard(writer_.names, true);
    const Origin origin = made_for(kernel.origin, "tile");
    if (state_.is_mapped) return guarded(has_work, origin, {write_kernel(state_, node, inside, writer_)});
    if (kernel.tile.empty()) return guarded(has_work, origin, writer_.write(node, inside.instances, inside.context));
    // Beyond any depth of the host's own loops.
    constexpr size_t first_tile_depth = 1000;
    return guarded(has_work, origin, loops(node, 0, inside, first_tile_depth, [&](const Inside& tile, size_t) {
                     return writer_.write(node.children[0], tile.instances, tile.context);
                   }));
  }

  const State& state_;
  StatementWriter writer_;
};

}  // namespace

Block generate_body(const State& state) {
  const Block region = HostWriter(state).run();
  const std::set<Origin> replaced(state.region.begin(), state.region.end());
  const auto rewrite = [&](const auto& self, const Block& block) -> Block {
    Block out;
    for (const Stmt& stmt : block) {
      if (stmt.origin() == state.region.front()) append(out, region);
      if (!replaced.contains(stmt.origin()))
        out.push_back(map_bodies(stmt, [&](const Block& body) { return self(self, body); }));
    }
    return out;
  };
  return rewrite(rewrite, state.source.body);
}

}  // namespace stepwell::poly
