#include "passes/schedule/storage_sizer.h"

#include "core/analysis/simplify.h"

namespace stepwell {

void StorageSizer::enter(const Stmt& stmt) {
  declarations_.learn(stmt);
  count(stmt, 1);
  const auto* allocate = stmt.as<Allocate>();
  if (allocate == nullptr || block_loops_ == 0 || allocate->memory != Memory::Auto) return;
  if (allocate->wanted == Memory::Shared || (allocate->wanted == Memory::Auto && thread_loops_ == 0))
    shared_.insert(allocate->buffer);
}

void StorageSizer::leave(const Stmt& stmt) {
  count(stmt, -1);
}

void StorageSizer::count(const Stmt& stmt, int step) {
  const auto* loop = stmt.as<For>();
  if (loop != nullptr && loop->on_gpu()) (loop->kind == LoopKind::GpuBlock ? block_loops_ : thread_loops_) += step;
}

LoopSweep StorageSizer::volume(const std::vector<Range>& shape) const {
  Expr elements = 1;
  for (const Range& range : shape) elements = elements * max(extent_of(range), 0);
  return sweep(simplify(elements));
}

bool StorageSizer::is_smaller(const std::vector<Range>& shape, const std::vector<Range>& other) const {
  const std::optional<int64_t> limit = volume(other).largest(params_);
  return limit && volume(shape).largest(params_, *limit).value_or(*limit) < *limit;
}

Expr StorageSizer::rounded(const Buffer& buffer, const Expr& extent, int most) const {
  if (extent->op == Op::Const) return most;
  const LoopSweep all = sweep(extent);
  const int64_t now = all.largest(params_, most).value_or(most);
  if (now == most) return most;
  if (const std::optional<int64_t> always = all.largest({}, most)) return static_cast<int>(*always);
  if (!is_shared(buffer)) return most;
  // Strides that all blocks have in common are worked out once, and read better.
  constexpr int longest_common = 24;
  const Expr common = all.bound(prover_);
  const bool is_exact = common && common->size <= longest_common && evaluate_integer(common, params_) == now;
  return simplify(min(is_exact ? common : extent, most), prover_);
}

}  // namespace stepwell
