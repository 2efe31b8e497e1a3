#include "tests/mutation/mutants.h"

#include "core/ir/printer.h"
#include "core/ir/traverse.h"
#include "core/support/error.h"

namespace stepwell::testing {
namespace {

class Mutator {
 public:
  explicit Mutator(const Program& program) : program_(program) {}

  std::vector<Mutant> run() {
    for (kernel_ = 0; kernel_ < program_.kernels.size(); ++kernel_) {
      for_each_stmt(program_.kernels[kernel_].body, [&](const Stmt& stmt) { mutate(stmt); });
    }
    return std::move(mutants_);
  }

 private:
  void mutate(const Stmt& stmt) {
    if (stmt.as<Barrier>() != nullptr) add(Mutation::RemoveBarrier, "without a barrier", stmt, {});
    if (const auto* guard = stmt.as<If>()) {
      add(Mutation::DropGuard, "without if " + to_string(guard->condition), stmt, guard->then_body);
    }
    const auto* allocate = stmt.as<Allocate>();
    if (allocate == nullptr || allocate->shape.size() != 1) return;
    Allocate smaller = *allocate;
    smaller.shape[0].end = smaller.shape[0].end - 1;
    add(Mutation::ShrinkBuffer, allocate->buffer.name() + " one element shorter", stmt, {stmt.rewritten(smaller)});
    for (const Stmt& other : program_.kernels[kernel_].body) {
      if (other.as<Allocate>() != nullptr && other != stmt) overlap(stmt, *allocate, *other.as<Allocate>());
    }
  }

  /// Only downwards, so that the buffer stays inside the arena.
  void overlap(const Stmt& stmt, Allocate moved, const Allocate& other) {
    const std::optional<int64_t> from = as_integer(moved.offset);
    const std::optional<int64_t> to = as_integer(other.offset);
    if (!from || !to || *to >= *from || moved.memory != other.memory || !moved.live || !other.live) return;
    constexpr int widest_access = 16;
    const bool live_together = moved.live->first <= other.live->last && other.live->first <= moved.live->last;
    if (!live_together) return;
    moved.offset = static_cast<int>(*to / widest_access * widest_access);
    add(Mutation::OverlapBuffers, moved.buffer.name() + " on top of " + other.buffer.name(), stmt,
        {stmt.rewritten(moved)});
  }

  void add(Mutation mutation, const std::string& change, const Stmt& target, const Block& replacement) {
    Program program = program_;
    Kernel& kernel = program.kernels[kernel_];
    kernel.body = replace(kernel.body, target, replacement);
    mutants_.push_back(
        {mutation, fmt::format("kernel {}, line {}: {}", kernel.name, target.where().line, change), program});
  }

  static Block replace(const Block& block, const Stmt& target, const Block& replacement) {
    Block out;
    for (const Stmt& stmt : block) {
      if (stmt == target) {
        append(out, replacement);
      } else {
        out.push_back(map_bodies(stmt, [&](const Block& body) { return replace(body, target, replacement); }));
      }
    }
    return out;
  }

  const Program& program_;
  size_t kernel_ = 0;
  std::vector<Mutant> mutants_;
};

}  // namespace

std::vector<Mutant> mutants_of(const Program& program) {
  return Mutator(program).run();
}

}  // namespace stepwell::testing
