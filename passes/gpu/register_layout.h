#pragma once

#include <functional>
#include <set>

#include "passes/gpu/touches.h"

namespace stepwell {

/// For one thread, of storage that could as well go in shared memory.
constexpr int most_register_bytes = 256;

/// How a block's buffer is dealt out to the registers of its threads.
struct RegisterLayout {
  Scope scope = Scope::Thread;
  /// In each thread.
  int elements = 0;
  /// The new index for an old one, scalar or vector. Both are in terms of Touches::threads.
  std::function<Expr(const Expr&)> index;
  /// Elements that several threads touch, but on which nothing else depends. With any, each thread has all elements.
  std::set<int64_t> unneeded;
};

/// Scope::Thread if each element that is needed is touched by one thread only, and Scope::Warp if the others that read
/// it are lanes beside its writer. Refuses anything else.
RegisterLayout lay_out_registers(const Stmt& allocation, Touches& touches, Region& region);

/// Whether that would succeed, and leave each thread few enough elements for real registers.
bool fits_in_registers(const Stmt& allocation, Region& region);

/// The place in its warp of the first thread in a row of the block. Needs measure-block, so that no row straddles two.
Expr first_lane_of_row(const Dim3& block, const Expr& y, const Expr& z);

}  // namespace stepwell
