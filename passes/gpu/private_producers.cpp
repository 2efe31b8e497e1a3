#include "passes/gpu/private_producers.h"

#include <algorithm>

#include "core/ir/traverse.h"
#include "passes/gpu/register_layout.h"
#include "passes/gpu/stages.h"

namespace stepwell {
namespace {

/// The buffers that some statements declare, if they are free to go in registers and small enough; else none.
std::unordered_set<Buffer> small_storage_of(const Block& block) {
  std::unordered_set<Buffer> buffers;
  int64_t bytes = 0;
  const bool is_unfit = any_stmt(block, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate == nullptr) return false;
    const Size elements = as_integer(flat_size(stmt));
    buffers.insert(allocate->buffer);
    bytes += elements.value_or(0) * allocate->buffer.type().bytes();
    return !elements || allocate->memory != Memory::Auto || allocate->wanted != Memory::Auto;
  });
  if (is_unfit || bytes > most_register_bytes) buffers.clear();
  return buffers;
}

/// Whether the consumer's range or condition needs nothing that the producers make.
bool can_enclose(const Stmt& consumer, const Block& producers) {
  const auto* branch = consumer.as<If>();
  bool can = branch != nullptr ? branch->else_body.empty() : as_loop(consumer, LoopKind::GpuThread) != nullptr;
  for_each_expr(consumer, [&](const Expr& expr) {
    can &= !expr->has_load && std::ranges::none_of(producers, [&](const Stmt& stmt) {
      return stmt.as<Let>() != nullptr && uses(expr, stmt.as<Let>()->var);
    });
  });
  return can;
}

/// Whether the producers write only their own storage, and the consumer nothing that they touch.
bool can_repeat(const Block& producers, const Stmt& consumer, const std::unordered_set<Buffer>& dealt_out) {
  const std::unordered_set<Buffer> own = small_storage_of(producers);
  std::unordered_set<Buffer> touched = own;
  bool writes = false;
  bool can = true;
  for_each_access(producers, [&](const Stmt&, const Buffer& buffer, bool is_write) {
    touched.insert(buffer);
    writes |= is_write;
    can &= is_write ? own.contains(buffer) : !dealt_out.contains(buffer);
  });
  for_each_access({consumer}, [&](const Stmt&, const Buffer& buffer, bool is_write) {
    can &= !is_write || !touched.contains(buffer);
  });
  return writes && can;
}

}  // namespace

std::optional<Block> with_producers_inside(const Block& body, const std::unordered_set<Buffer>& dealt_out,
                                           PassContext& context) {
  const auto first = std::ranges::find_if(body, [](const Stmt& stmt) { return stmt.as<Allocate>() != nullptr; });
  if (first == body.end()) return std::nullopt;
  const Block producers(first, body.end() - 1);
  const Stmt& consumer = body.back();
  const auto is_collective = [](const Stmt& stmt) {
    return as_loop(stmt, LoopKind::GpuThread) != nullptr || stmt.as<Barrier>() != nullptr ||
           stmt.as<ThreadBody>() != nullptr;
  };
  if (!holds_loop(consumer, LoopKind::GpuThread) || any_stmt(producers, is_collective) ||
      !can_enclose(consumer, producers) || !can_repeat(producers, consumer, dealt_out))
    return std::nullopt;

  const auto inside = [&](const Block& inner) {
    Block joined = producers;
    append(joined, inner);
    return joined;
  };
  Block result(body.begin(), first);
  if (const auto* branch = consumer.as<If>()) {
    result.push_back(consumer.rewritten(If{branch->condition, inside(branch->then_body)}));
    return result;
  }
  result.push_back(map_bodies(consumer, inside));
  context.note({first->origin()},
               fmt::format("{} is small, so each thread of {} computes its own copy in registers, and none waits for "
                           "another at a barrier",
                           first->as<Allocate>()->buffer.name(), consumer.as<For>()->var.name()));
  return result;
}

}  // namespace stepwell
