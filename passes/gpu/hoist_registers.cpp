#include "core/ir/traverse.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/stages.h"

namespace stepwell {

Program hoist_registers(const Program& program, PassContext& context) {
  return map_regions(program, [&](Region& region) {
    return region.rewritten(map_stages(region.block_body(), [&](const Stmt& stage, Block& block) {
      const Block emptied = map_stmts({stage}, [&](const Stmt& stmt, Block& out) {
        const auto* allocate = stmt.as<Allocate>();
        if (allocate == nullptr || allocate->memory != Memory::Register || !as_integer(flat_size(stmt)))
          return out.push_back(stmt);
        Allocate hoisted = *allocate;
        hoisted.scope = Scope::Thread;
        block.push_back(stmt.rewritten(std::move(hoisted)));
        context.note(
            {stmt.origin()},
            fmt::format("{} is declared once, outside its stage's loops; each thread still has a copy of its own",
                        allocate->buffer.name()));
      });
      append(block, emptied);
    }));
  });
}

}  // namespace stepwell
