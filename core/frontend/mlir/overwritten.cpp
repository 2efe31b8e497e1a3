#include "core/frontend/mlir/overwritten.h"

#include <algorithm>
#include <unordered_set>

#include "core/ir/traverse.h"

namespace stepwell::ml {
namespace {

/// `loops` are those around the block, none of which can be empty unless the array is.
bool fills(const Block& block, const Argument& array, std::vector<const For*>& loops) {
  return std::ranges::any_of(block, [&](const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>()) {
      loops.push_back(loop);
      const bool found = fills(loop->body, array, loops);
      loops.pop_back();
      return found;
    }
    const auto* store = stmt.as<Store>();
    if (store == nullptr || store->buffer != array.buffer || store->indices.size() != array.extents.size())
      return false;
    return loops.size() == array.extents.size() && std::ranges::all_of(loops, [&](const For* loop) {
             const size_t d =
                 std::ranges::find(store->indices, loop->var, [](const Expr& index) { return index->var; }) -
                 store->indices.begin();
             return d < loops.size() && is_constant(loop->range.begin, 0) && equal(loop->range.end, array.extents[d]);
           });
  });
}

}  // namespace

void mark_overwritten(Program& program) {
  std::unordered_set<Buffer> seen;
  for (const Stmt& stmt : program.body) {
    std::vector<Buffer> written;
    for_each_stmt({stmt}, [&](const Stmt& inner) {
      if (const auto* copy = inner.as<Copy>()) seen.insert({copy->from, copy->to});
    });
    for_each_access({stmt}, [&](const Stmt&, const Buffer& buffer, bool is_write) {
      if (is_write) written.push_back(buffer);
      if (!is_write) seen.insert(buffer);
    });
    for (const Buffer& buffer : written) {
      const auto argument = std::ranges::find(program.arguments, buffer, &Argument::buffer);
      if (!seen.insert(buffer).second || argument == program.arguments.end()) continue;
      std::vector<const For*> loops;
      argument->overwritten = argument->direction == Direction::InOut && fills({stmt}, *argument, loops);
    }
  }
}

}  // namespace stepwell::ml
