// A pass of one's own. It unrolls each innermost serial loop by a factor, and leaves the rest to a second loop.

#include <stepwell/plugin.h>

using namespace stepwell::api;

namespace {

/// Copying a loop of block or thread loops would make more kernels or stages.
bool is_innermost(const Loop& loop) {
  bool has_loop = false;
  for_each_statement(loop.body(), [&](const Stmt& stmt) { has_loop = has_loop || stmt.as<Loop>(); });
  return !has_loop;
}

Block split(const Loop& loop, int factor, const Context& context) {
  // The bounds are about to be evaluated more than once.
  if (loop.begin().reads_memory() || loop.end().reads_memory()) {
    context.note(loop, loop.var().name() + " stays whole, because its bounds read memory");
    return {loop};
  }
  const Expr groups = simplify(operate("max", {loop.end() - loop.begin(), 0}) / factor);
  if (groups.as_integer() == 0) return {loop};

  const Var group(loop.var().name() + ".group");
  Block copies;
  for (int i = 0; i < factor; ++i) {
    const Block copy = substitute(clone(loop.body()), loop.var(), simplify(loop.begin() + group * factor + i));
    copies.insert(copies.end(), copy.begin(), copy.end());
  }
  const Stmt whole_groups = context.loop(loop, group, 0, groups, copies);
  const Loop rest = loop.over(simplify(loop.begin() + groups * factor), loop.end(), loop.body());
  context.note(whole_groups, loop.var().name() + " runs " + std::to_string(factor) + " iterations at a time");
  if (simplify(rest.end() - rest.begin()).as_integer() == 0) return {whole_groups};
  return {whole_groups, rest};
}

Block split_loops(const Block& body, const Context& context) {
  const int factor = std::stoi(context.option("factor"));
  return rewrite_statements(body, [&](const Stmt& stmt) -> Block {
    const std::optional<Loop> loop = stmt.as<Loop>();
    if (!loop || loop->kind() != "serial" || !is_innermost(*loop)) return {stmt};
    return split(*loop, factor, context);
  });
}

}  // namespace

void stepwell_register(const Registry& registry) {
  registry.add(Pass("split-loops", "unroll", split_loops)
                   .described("Unrolls innermost serial loops by a factor")
                   .with_option("factor", "how many iterations run at a time", "4", {"2", "4", "8"}));
}
