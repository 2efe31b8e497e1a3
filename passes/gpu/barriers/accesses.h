#pragma once

// What each stage reads and writes of the memory that threads share, and under which conditions.

#include <deque>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "passes/gpu/barriers/flow.h"

namespace stepwell::barriers {

/// The let or loop that declares a variable.
struct Definition {
  const Stmt* stmt = nullptr;
  /// How many of the block's serial loops it changes with, or `in_stage`.
  int depth = 0;
  /// Of a loop whose extent varies, if a small constant bounds it.
  std::optional<int64_t> most_iterations;

  static constexpr int in_stage = INT32_MAX;
};

using Definitions = std::unordered_map<Var, Definition>;

/// What all the kernels of a program can know of the host's values.
struct Host {
  explicit Host(const Program& program);

  Definitions definitions;
  Prover params;
  /// For each parameter, a few conditions on it that the host requires before it launches any kernel.
  std::unordered_map<Var, std::vector<Expr>> requirements;
};

/// One link of the chain of conditions around a statement, innermost first.
struct Guard {
  Expr condition;
  bool holds = true;
  const Guard* outer = nullptr;
};

/// A buffer that more than one thread can reach, unless it is a global one that the kernel only reads.
struct Storage {
  Buffer buffer;
  /// Null for one that the host declares.
  const BlockAllocation* allocation = nullptr;
  /// In its arena; null if it has bytes of its own.
  Expr offset;

  [[nodiscard]] Memory memory() const { return allocation != nullptr ? allocation->node().memory : Memory::Device; }
  [[nodiscard]] Fence fence() const { return memory() == Memory::Shared ? Fence::Shared : Fence::Global; }
};

struct Access {
  const Storage* storage;
  Exprs indices;
  bool is_write = false;
  std::optional<Op> atomic;
  int stage = 0;
  const Stmt* stmt = nullptr;
  const Guard* guard = nullptr;
  /// Whether it stands for later accesses too, to the same elements.
  bool is_repeated = false;
};

/// A stage's accesses to one buffer, without repeats.
struct Touch {
  const Storage* storage;
  std::vector<Access> reads;
  std::vector<Access> writes;
};

/// It points into the region's statements and its outline.
class Accesses {
 public:
  Accesses(const Region& region, const BlockOutline& outline, const Host& host);
  Accesses(const Accesses&) = delete;
  Accesses& operator=(const Accesses&) = delete;

  /// Null for a parameter.
  [[nodiscard]] const Definition* definition_of(const Var& var) const;
  /// Whether no stage writes it.
  [[nodiscard]] bool is_read_only(const Buffer& buffer) const;
  /// For trying out a packing.
  void move(const Buffer& buffer, const Expr& offset);

  const BlockOutline& outline;
  const Host& host;
  /// For each stage.
  std::vector<std::vector<Touch>> touches;
  int64_t count = 0;

 private:
  void visit(const Block& block, const Guard* guard, int depth);
  void add(const Buffer& buffer, Access access);

  Definitions definitions_;
  std::unordered_map<Buffer, Storage> storage_;
  std::unordered_set<Buffer> written_;
  std::deque<Guard> guards_;
};

}  // namespace stepwell::barriers
