#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"
#include "core/support/text.h"
#include "passes/schedule/schedule_passes.h"
#include "passes/statements.h"
#include "passes/wording.h"

namespace stepwell {

Program unroll_loops(const Program& program, PassContext& context) {
  if (!holds_loop(program.body, LoopKind::Unrolled)) return program;
  const Prover prover = Prover::of_whole(program);
  int64_t nodes = count_nodes(program.body);

  return program.with_body(map_stmts(program.body, [&](const Stmt& stmt, Block& out) {
    if (as_loop(stmt, LoopKind::Unrolled) == nullptr) return out.push_back(stmt);
    const For& loop = *stmt.as<For>();
    const Expr extent = extent_of(loop.range, prover);
    const std::optional<int64_t> most = prover.maximum(extent);
    if (!most || loop.range.begin->has_load || loop.range.end->has_load) {
      throw refusal(stmt.where(), "{} cannot be unrolled, because its extent, {}, has no constant bound",
                    loop.var.name(), brief(extent))
          .help(
              fmt::format("unroll it by a factor, as in unroll({}, 4), or fix its range with bound", loop.var.name()));
    }
    const int64_t copies = std::max<int64_t>(*most, 0);
    nodes = saturating_add(nodes, saturating_multiply(count_nodes(loop.body), copies - 1));
    if (nodes > limits::ir_nodes) {
      throw refusal(stmt.where(), "unrolling {} {} times grows the program past the limit of {} nodes", loop.var.name(),
                    copies, limits::ir_nodes)
          .help(fmt::format("unroll it by a factor, as in unroll({}, 4)", loop.var.name()));
    }
    const bool is_exact = extent->op == Op::Const;
    for (int i = 0; i < copies; ++i) {
      context.check_cancelled();
      Block copy = clone(loop.body, {{loop.var, simplify(loop.range.begin + i)}});
      if (!is_exact) copy = {Stmt(context.derive(stmt.origin()), If{less(i, extent), std::move(copy)})};
      append(out, copy);
    }
    context.note({stmt.origin()},
                 fmt::format("the body of {} is repeated {}{}", loop.var.name(), count_of(copies, "time"),
                             is_exact ? "" : ", each under a guard, because the loop may be shorter"));
  }));
}

}  // namespace stepwell
