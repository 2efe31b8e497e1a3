#include "passes/gpu/packing/arena.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"

namespace stepwell::packing {
namespace {

Bytes bytes_of(const Stmt& allocation, Region& region) {
  const int width = allocation.as<Allocate>()->buffer.type().bytes();
  const Expr& elements = flat_size(allocation);
  if (const Size count = as_integer(elements)) return Bytes::of(std::max<int64_t>(*count, 0) * width);
  return {simplify(max(elements, 0) * width, region.prover()), width};
}

}  // namespace

std::unordered_map<Buffer, int> vector_alignments(const Block& body) {
  std::unordered_map<Buffer, int> alignments;
  const auto see = [&](const Buffer& buffer, Exprs indices) {
    const int alignment = access_alignment(buffer, indices);
    if (alignment > buffer.type().bytes()) alignments[buffer] = std::max(alignments[buffer], alignment);
  };
  for_each_stmt(body, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) see(store->buffer, store->indices);
    for_each_expr(
        stmt, [&](const Expr& expr) { for_each_load(expr, [&](const Expr& read) { see(read->buffer, read->args); }); });
  });
  return alignments;
}

Bytes Bytes::of(int64_t count) {
  // An arena that large is refused before its layout is used.
  count = std::min<int64_t>(count, INT32_MAX);
  return {static_cast<int>(count), static_cast<int>(std::gcd(count, widest_multiple))};
}

Arena::Arena(Region& region, const BlockOutline& outline, Memory memory) : region(region), memory(memory) {
  for (const BlockAllocation& allocation : outline.allocations) {
    if (allocation.node().memory != memory) continue;
    const int width = allocation.node().buffer.type().bytes();
    const Size elements = region.value(flat_size(*allocation.stmt));
    tenants.push_back({allocation.stmt, allocation.live, width, bytes_of(*allocation.stmt, region),
                       elements ? Size(std::max<int64_t>(*elements, 0) * width) : Size()});
  }
  if (tenants.empty()) return;
  std::ranges::stable_sort(tenants, {},
                           [](const Tenant& tenant) { return std::pair(tenant.live.first, tenant.live.last); });
  const std::unordered_map<Buffer, int> alignments = vector_alignments(region.block_body());
  for (Tenant& tenant : tenants) {
    if (const auto found = alignments.find(tenant.buffer()); found != alignments.end())
      tenant.alignment = found->second;
  }
}

Arena Arena::at_current_sizes() const {
  Arena fixed = *this;
  for (Tenant& tenant : fixed.tenants) {
    if (tenant.bytes_now) tenant.bytes = Bytes::of(*tenant.bytes_now);
  }
  return fixed;
}

std::vector<Piece> Arena::pieces_now() const {
  std::vector<Piece> pieces;
  pieces.reserve(tenants.size());
  for (const Tenant& tenant : tenants) {
    if (!tenant.bytes_now) return {};
    pieces.push_back({tenant.live, *tenant.bytes_now, tenant.alignment});
  }
  return pieces;
}

Bytes Arena::sum(const Bytes& a, const Bytes& b) const {
  if (as_integer(a.value) && as_integer(b.value)) return Bytes::of(*as_integer(a.value) + *as_integer(b.value));
  constexpr int most_to_simplify = 200;
  const Expr total = a.value + b.value;
  return {total->size > most_to_simplify ? total : simplify(total), std::min(a.multiple, b.multiple)};
}

Bytes Arena::larger(const Bytes& a, const Bytes& b) const {
  if (as_integer(a.value) && as_integer(b.value)) return as_integer(a.value) < as_integer(b.value) ? b : a;
  if (is_constant(a.value, 0) || equal(a.value, b.value)) return b;
  return {simplify(max(b.value, a.value), region.prover()), std::min(a.multiple, b.multiple)};
}

Bytes Arena::aligned(const Bytes& offset, int alignment) const {
  if (offset.multiple >= alignment) return offset;
  if (const Size fixed = as_integer(offset.value)) return Bytes::of(round_up(*fixed, alignment));
  return {simplify((offset.value + (alignment - 1)) / alignment * alignment, region.prover()), alignment};
}

}  // namespace stepwell::packing
