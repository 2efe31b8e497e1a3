#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/mapping/mapping_passes.h"
#include "passes/mapping/nests.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

using namespace mapping;

/// Puts `wrap` around the body of the thread loops that nest as a box from here on, so that they stay one nest.
Block inside_box(const For& loop, FunctionRef<Block(const Block&)> wrap) {
  const Stmt* inner = box_neighbour(loop);
  if (inner == nullptr || inner->as<For>()->kind != LoopKind::GpuThread) return wrap(loop.body);
  return {map_bodies(*inner, [&](const Block&) {
    const For& rest = *inner->as<For>();
    const Stmt* next = box_neighbour(rest);
    const bool depends = next != nullptr && uses(next->as<For>()->range.end - next->as<For>()->range.begin, loop.var);
    return depends ? wrap(rest.body) : inside_box(rest, wrap);
  })};
}

class Bounder {
 public:
  Bounder(const Program& program, PassContext& context) : knowledge_(program), context_(context) {}

  Stmt bound_kernel(const Stmt& nest) {
    inner_.clear();
    for_each_stmt({nest},
                  [&](const Stmt& stmt) { for_each_declared_var(stmt, [&](const Var& var) { inner_.insert(var); }); });
    return map_stmts({nest}, [&](const Stmt& stmt, Block& out) {
      const auto* loop = stmt.as<For>();
      out.push_back(loop != nullptr && loop->kind == LoopKind::GpuThread ? bound(stmt, *loop) : stmt);
    })[0];
  }

 private:
  Stmt bound(const Stmt& stmt, const For& loop) {
    const Expr extent = extent_of(loop.range);
    const bool varies = extent->has_load || any_var(extent, [&](const Var& var) { return inner_.contains(var); });
    const std::optional<int64_t> most = static_bound(extent, knowledge_.prover);
    const bool is_small = most && *most <= Architecture::threads_per_block;
    if (extent->op == Op::Const || (!varies && !is_small)) return stmt;
    const std::string& name = loop.var.name();
    if (is_small) {
      context_.note({stmt.origin()},
                    fmt::format("{} has {} iterations, which is at most {}; so it gets that many threads, and a guard",
                                name, brief(extent), *most));
      return with_guard(stmt, loop, std::max<int>(static_cast<int>(*most), 1));
    }
    if (!knowledge_.is_data(extent)) {
      context_.note({stmt.origin()}, fmt::format("{} has {} iterations, which has no small constant bound; so the host "
                                                 "works out the most before each launch",
                                                 name, brief(extent)));
      return stmt;
    }
    const int threads = loop.axis == 0 ? 4 * Architecture::warp_size : 2;
    context_.note(
        {stmt.origin()},
        fmt::format("the number of {}'s iterations comes from memory and has no bound, so {} threads take them in turn",
                    name, threads));
    return in_turns(stmt, loop, threads);
  }

  Stmt with_guard(const Stmt& stmt, const For& loop, int threads) {
    const bool is_zero_based = is_constant(loop.range.begin, 0);
    For bounded =
        loop.over({0, threads}, inside_box(loop, [&](const Block& body) {
                    return Block{Stmt(context_.derive(stmt.origin()), If{less(loop.var, loop.range.end), body})};
                  }));
    if (is_zero_based) return stmt.rewritten(std::move(bounded));
    bounded.var = loop.var.twin();
    bounded.body = substitute(bounded.body, {{loop.var, bounded.var + loop.range.begin}});
    return stmt.rewritten(std::move(bounded));
  }

  Stmt in_turns(const Stmt& stmt, const For& loop, int threads) {
    const Var thread(loop.var.name() + ".thread");
    const Var turn(loop.var.name() + ".turn");
    For bounded =
        loop.over({0, threads}, inside_box(loop, [&](const Block& body) {
                    Block inside = {Stmt(context_.derive(stmt.origin()),
                                         Let{loop.var, simplify(turn * threads + thread + loop.range.begin)})};
                    append(inside, body);
                    const Expr turns = simplify((extent_of(loop.range) - thread + (threads - 1)) / threads);
                    return Block{Stmt(context_.derive(stmt.origin()),
                                      For{turn, {0, turns}, LoopKind::Serial, 0, std::move(inside)})};
                  }));
    bounded.var = thread;
    return stmt.rewritten(std::move(bounded));
  }

  Knowledge knowledge_;
  PassContext& context_;
  std::unordered_set<Var> inner_;
};

Block bound_all(const Block& block, Bounder& bounder) {
  Block out;
  for (const Stmt& stmt : block) {
    if (is_waiting(stmt)) {
      const Stmt placed = with_wishes_granted(stmt);
      const Stmt bounded = bounder.bound_kernel(placed);
      out.push_back(bounded == placed ? stmt : as_wishes(bounded));
    } else if (stmt.as<For>() != nullptr && stmt.as<For>()->on_gpu()) {
      out.push_back(bounder.bound_kernel(stmt));
    } else {
      out.push_back(map_bodies(stmt, [&](const Block& body) { return bound_all(body, bounder); }));
    }
  }
  return out;
}

}  // namespace

Program bound_thread_loops(const Program& program, PassContext& context) {
  Bounder bounder(program, context);
  return program.with_body(bound_all(program.body, bounder));
}

}  // namespace stepwell
