#pragma once

// An arena is a block's shared memory, or its part of the pool. Its tenants are the buffers that live there.

#include <string>
#include <unordered_map>
#include <vector>

#include "passes/gpu/packing/offset_search.h"
#include "passes/gpu/stages.h"

namespace stepwell::packing {

/// For each buffer that some access moves several elements of at once, the bytes of the widest such access.
std::unordered_map<Buffer, int> vector_alignments(const Block& body);

/// A number of bytes, which may be known only at the launch.
struct Bytes {
  Expr value = 0;
  /// A power of two that divides it, whatever the parameters.
  int multiple = widest_multiple;

  static constexpr int widest_multiple = 16;
  static Bytes of(int64_t count);
};

struct Tenant {
  const Stmt* stmt;
  Lifetime live;
  /// Of the widest access to it.
  int alignment = 1;
  Bytes bytes;
  /// For the parameters' current values, and free of overflow.
  Size bytes_now;

  [[nodiscard]] const Buffer& buffer() const { return stmt->as<Allocate>()->buffer; }
};

/// A place that was weighed and not chosen.
struct Miss {
  Expr offset;
  LostCandidate::Loss loss;
  int rival = -1;
};

struct Decision {
  int tenant = 0;
  std::string reason;
  std::vector<Miss> misses;

  static constexpr size_t most_misses = 4;
};

/// What a strategy makes of an arena. It is right for every value of the parameters.
struct Layout {
  /// For each tenant.
  std::vector<Expr> offsets;
  Expr bytes = 0;
  std::vector<Decision> decisions;
};

class Arena {
 public:
  Arena(Region& region, const BlockOutline& outline, Memory memory);

  /// With each size that is known for the parameters' current values as a constant.
  [[nodiscard]] Arena at_current_sizes() const;
  /// Empty if some size differs from launch to launch.
  [[nodiscard]] std::vector<Piece> pieces_now() const;
  [[nodiscard]] const std::string& name_of(int tenant) const { return tenants[tenant].buffer().name(); }

  // Arithmetic, simplified by what is known at the launch.
  [[nodiscard]] Bytes sum(const Bytes& a, const Bytes& b) const;
  [[nodiscard]] Bytes larger(const Bytes& a, const Bytes& b) const;
  [[nodiscard]] Bytes aligned(const Bytes& offset, int alignment) const;

  Region& region;
  Memory memory;
  /// In order of birth, and then of death.
  std::vector<Tenant> tenants;
};

/// `none`: every buffer has bytes of its own.
Layout lay_out_apart(const Arena& arena);
/// `slots`: Halide's method.
Layout lay_out_in_slots(const Arena& arena);

/// An arena of constant sizes, and the best arrangement so far.
struct Puzzle {
  std::vector<Piece> pieces;
  Rivals rivals;
  Arrangement solution;
};

/// `offsets`: no larger than `slots`, for any value of the parameters. `break_tie` may choose another solution.
Layout lay_out_at_offsets(const Arena& arena, const Layout& slots, FunctionRef<void(Puzzle&)> break_tie);

}  // namespace stepwell::packing
