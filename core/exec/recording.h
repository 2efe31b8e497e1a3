#pragma once

// One block's run, statement by statement, for a debugger to walk forwards and backwards. Link stepwell_sim.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/exec/run.h"

namespace stepwell {

struct BlockChoice {
  std::string kernel;
  /// Counted from 0 for that kernel.
  int64_t launch = 0;
  /// Past the grid's edge, the last block on that axis is taken.
  Position block = {};

  bool operator==(const BlockChoice&) const = default;
};

/// Threads by their numbers in the block, where x runs fastest; in rising order.
using ThreadList = std::shared_ptr<const std::vector<uint16_t>>;

struct Recording {
  enum class Space { Global, Shared, Private };

  struct Storage {
    std::string name;
    Type type;
    Space space = Space::Global;
    /// Of the allocation; null for a buffer of the host's.
    Origin origin;
    /// How many threads share a copy: 1, a warp's, or 0 for all.
    int sharers = 0;
    /// Of one copy; the most that it had.
    int64_t elements = 0;
    /// Where it lies in the shared arena or the pool, once packed.
    std::optional<int64_t> offset;
  };

  /// One load or store in the text, or one element of a vector's.
  struct Access {
    /// An index into `buffers`.
    int buffer = 0;
    bool is_store = false;
    bool is_atomic = false;
    /// What the hardware moves at once from this element on; 0 if an earlier element's access has moved this one.
    int bytes_moved = 0;
    /// Those whose element exists. The next two lists have an entry for each.
    ThreadList threads;
    std::vector<int32_t> elements;
    /// What the element holds afterwards.
    Array values;
  };

  struct Variable {
    Var var;
    /// The variable declared before it that is still in scope, or -1.
    int outer = -1;
  };

  /// The values that a variable has, from some step on.
  struct Binding {
    int variable = 0;
    size_t first_step = 0;
    ThreadList threads;
    /// The axes on which the thread loops around it run. A thread shares the value of the one at 0 on the others.
    std::array<bool, 3> axes = {};
    /// One for each element of a vector, each with a value for each of `threads`, or one for all.
    std::vector<Array> values;
  };

  struct Statement {
    Stmt stmt;
    /// The innermost variable in scope once it has run, or -1.
    int scope = -1;
  };

  /// A let, a store, a condition or a barrier; or the start of one iteration of a serial loop.
  struct Step {
    /// An index into `statements`.
    int statement = 0;
    ThreadList threads;
    /// In the order in which they are made. Reads of registers are left out.
    std::vector<Access> accesses;
    /// The buffers that were allocated since the step before, and so hold nothing.
    std::vector<int> allocated;
  };

  /// What was recorded, which differs from what was asked for past the grid's edge.
  BlockChoice choice;
  /// Of the kernel, in the whole run. If the chosen launch is not among them, there are no steps.
  int64_t launches = 0;
  Position grid = {1, 1, 1};
  Position block = {1, 1, 1};
  std::vector<Storage> buffers;
  std::vector<Variable> variables;
  std::vector<Statement> statements;
  std::vector<Step> steps;
  /// In the order of their first steps.
  std::vector<Binding> bindings;
  /// Whether the block went on after the recording was full.
  bool truncated = false;

  [[nodiscard]] int thread_count() const { return block[0] * block[1] * block[2]; }
  [[nodiscard]] Coordinates thread_at(int number) const;
  [[nodiscard]] int number_of(Position thread) const;
};

constexpr size_t default_recording_bytes = size_t{256} << 20;

/// Runs the program up to the chosen launch, and then the chosen block alone, as if it were the first to start.
/// The kernel's block must be known, as it is from measure-block on. The recording ends after about `most_bytes`.
Recording record_block(const Program& program, const Inputs& inputs, const BlockChoice& choice,
                       const RunOptions& options = {}, size_t most_bytes = default_recording_bytes);

}  // namespace stepwell
