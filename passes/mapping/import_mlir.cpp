#include <algorithm>

#include "core/analysis/overflow.h"
#include "core/ir/printer.h"
#include "core/ir/traverse.h"
#include "passes/mapping/mapping_passes.h"

namespace stepwell {

Program linalg_to_loops(const Program& program, PassContext& context) {
  if (program.mlir.size() < 2) return program;
  const Listing& before = *program.mlir.front();
  for (size_t i = 0; i < before.lines.size(); ++i) {
    std::string_view text = before.line(i);
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    if (!text.starts_with("linalg.") || text.starts_with("linalg.yield") || !before.lines[i].origin) continue;
    context.note(
        {before.lines[i].origin},
        fmt::format("{} becomes an scf.parallel over its parallel dimensions, and an scf.for over each that it reduces",
                    text.substr(0, text.find(' '))));
  }
  Program result = program;
  result.mlir.erase(result.mlir.begin());
  return result;
}

Program import_mlir(const Program& program, PassContext& context) {
  if (program.mlir.empty()) return program;
  check_loop_bounds(program);
  context.note({}, "each value that is used once joins the expression that uses it");
  for (const Argument& argument : program.arguments) {
    if (argument.extents.size() < 2) continue;
    context.note({argument.origin},
                 "from here on the contiguous subscript comes first, so MLIR's %a[%i, %j] reads a[j, i]");
    break;
  }
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    if (const auto* cell = stmt.as<Allocate>(); cell != nullptr && cell->is_reduction) {
      context.note({stmt.origin()},
                   fmt::format("{} is a reduction: it starts from its initial value, and the iterations "
                               "may combine their terms into it in any order",
                               cell->buffer.name()));
    }
    if (const auto* launch = stmt.as<GpuRegion>()) {
      context.note({stmt.origin()}, fmt::format("{} is a launch already, so it enters as the program of one thread; "
                                                "check finds its races",
                                                launch->name));
    }
  });
  return program.with_body(program.body);
}

}  // namespace stepwell
