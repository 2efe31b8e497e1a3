#pragma once

// The host's tasks as coroutines on one thread, so that a run can be repeated exactly, with the clocks that tell
// which of their accesses are ordered.

#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <random>
#include <span>
#include <vector>

#include "core/exec/finding.h"
#include "core/support/function_ref.h"

namespace stepwell::exec {

/// For each strand, the last of its times that is known to come before the present.
using Clock = std::vector<uint32_t>;

struct SimulatedSemaphore {
  std::string name;
  int64_t count = 0;
  /// What makes up the count, oldest first. An acquire is ordered after the releases that it takes, and no others.
  std::deque<std::pair<int64_t, Clock>> releases;
};

/// Thrown once no task can go on.
struct Deadlock : std::exception {
  Finding finding;
};

/// A strand is the host program itself, which is number 0, or one side of a fork in the text. The iterations of a
/// parallel loop run one at a time, so no side is ever running twice.
class Strands {
 public:
  struct Side {
    int strand = 0;
    std::string name;
    std::function<void()> run;
  };
  struct Wanted {
    SimulatedSemaphore* semaphore = nullptr;
    int64_t count = 0;
  };

  /// See RunOptions::interleaving.
  Strands(int count, uint32_t interleaving);
  ~Strands();

  void fork(std::span<const Side> sides);
  /// The strands from `first_inner` up to `end_inner` are those in the loop's body.
  void parallel_loop(int32_t begin, int32_t end, int first_inner, int end_inner, FunctionRef<void(int32_t)> iteration);
  void reset(SimulatedSemaphore& semaphore, int64_t count);
  /// Takes all of them at once.
  void acquire(std::span<const Wanted> all, const Origin& origin);
  void release(SimulatedSemaphore& semaphore, int64_t count);

  [[nodiscard]] uint32_t now() const;
  /// Of the innermost parallel loop around the present place; 0 if there is none.
  [[nodiscard]] int32_t iteration() const;
  /// Whether what that strand did at that time must come before the present.
  [[nodiscard]] bool precedes(int strand, uint32_t time) const;

 private:
  struct Strand;

  void tick();
  static void enter();
  void run_current();
  /// Lets any strand that can go on do so, which may be this one.
  void pass_on();
  [[nodiscard]] bool can_go_on(const Strand& strand) const;
  [[nodiscard]] Deadlock deadlock() const;

  std::vector<std::unique_ptr<Strand>> strands_;
  Strand* current_ = nullptr;
  uint32_t time_ = 0;
  uint32_t interleaving_;
  std::minstd_rand dice_;
  /// The first thing that went wrong. Every strand is then unwound.
  std::exception_ptr failure_;
};

}  // namespace stepwell::exec
