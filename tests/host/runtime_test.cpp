// Built with ThreadSanitizer, which fails the run if it sees a race.

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "core/run/child_runtime.h"
#include "tests/host/programs.h"

namespace stepwell {
namespace {

constexpr std::array worker_counts = {1, 2, 3, 8};
using Body = std::function<bool(int32_t)>;

NativeTask task_of(Body& body, int32_t count, bool is_serial = false, const NativeGate* gate = nullptr,
                   int min_threads = 0) {
  return {nullptr, &body, gate, gate != nullptr ? 1 : 0, 0, count, is_serial ? 1 : 0, min_threads};
}

/// Its tasks touch plain memory, so the sanitizer checks the order that the pool promises.
class Rig {
 public:
  explicit Rig(int workers)
      : pool_(workers, 0, [](const NativeTask& task, int32_t begin, int32_t end) {
          bool succeeded = true;
          for (int32_t i = begin; i < end; ++i) succeeded &= (*static_cast<Body*>(task.closure))(i);
          return succeeded;
        }) {}

  /// A sum of ones, by a random nest of parallel loops and of handovers through two slots. It is 3 to the `depth`.
  int count(int depth, unsigned seed) {
    if (depth == 0) return 1;
    std::minstd_rand dice(seed + 1);
    const unsigned inner = dice();
    std::array<int, 3> parts{};
    if (dice() % 2 == 0) {
      Body each = [&](int32_t i) { return (parts[i] = count(depth - 1, inner + i)) > 0; };
      pool_.run(std::array{task_of(each, 3, false, nullptr, depth - 1)});
      return parts[0] + parts[1] + parts[2];
    }
    NativeSemaphore ready{0};
    NativeSemaphore free{2};
    const std::array<NativeGate, 2> gates = {{{&free, 1}, {&ready, 1}}};
    int sum = 0;
    Body produce = [&](int32_t i) {
      parts[i % 2] = count(depth - 1, inner + i);
      pool_.release(ready, 1);
      return true;
    };
    Body consume = [&](int32_t i) {
      sum += parts[i % 2];
      pool_.release(free, 1);
      return true;
    };
    // Half the time the consumer waits inside a task of its own, as it does in a loop with more than acquires.
    Body wait_inside = [&](int32_t) {
      return pool_.run(std::array{task_of(consume, 3, true, &gates[1])}) == TaskPool::Outcome::Done;
    };
    pool_.run(
        std::array{dice() % 2 == 0 ? task_of(wait_inside, 1, false, nullptr, 1) : task_of(consume, 3, true, &gates[1]),
                   task_of(produce, 3, true, gates.data(), depth - 1)});
    return sum;
  }

  TaskPool& pool() { return pool_; }

 private:
  TaskPool pool_;
};

TEST(TaskPool, FinishesRandomNestsOnAnyNumberOfWorkers) {
  for (const int workers : worker_counts) {
    Rig rig(workers);
    for (unsigned seed = 0; seed < 200; ++seed) ASSERT_EQ(rig.count(3, seed * 7919), 27) << workers << " " << seed;
  }
}

TEST(TaskPool, NeverHasMoreAtWorkThanItsWorkers) {
  for (const int workers : worker_counts) {
    Rig rig(workers);
    std::atomic<int> at_work = 0;
    Body leaf = [&](int32_t) {
      const bool is_within = ++at_work <= workers;
      std::this_thread::yield();
      --at_work;
      return is_within;
    };
    Body nest = [&](int32_t) { return rig.pool().run(std::array{task_of(leaf, 8)}) == TaskPool::Outcome::Done; };
    EXPECT_EQ(rig.pool().run(std::array{task_of(nest, 64, false, nullptr, 1)}), TaskPool::Outcome::Done);
  }
}

TEST(TaskPool, TakesAllOfATasksGatesOrNone) {
  Rig rig(2);
  NativeSemaphore open{5};
  NativeSemaphore shut{0};
  const std::array<NativeGate, 2> gates = {{{&open, 1}, {&shut, 1}}};
  Body never = [](int32_t) { return false; };
  NativeTask task = task_of(never, 1, false, gates.data());
  task.gate_count = 2;
  EXPECT_EQ(rig.pool().run({&task, 1}), TaskPool::Outcome::Deadlocked);
  EXPECT_EQ(open.count, 5);
}

/// Runs generated code in this process, on buffers of zeros. Returns the error's message, if there is one.
std::string run_here(const Trace& trace, int runs) {
  const Program& program = trace.result().program;
  const NativeProgram native(program, param_bindings(program), Accesses::Checked, [] {});
  std::vector<std::vector<int32_t>> buffers(program.arguments.size(), std::vector<int32_t>(4096));
  std::vector<void*> addresses;
  addresses.reserve(buffers.size());
  for (std::vector<int32_t>& buffer : buffers) addresses.push_back(buffer.data());
  std::string message;
  for (const int workers : worker_counts) {
    for (int run = 0; run < runs; ++run) {
      ChildRuntime runtime(native, workers, size_t{1} << 30, 0);
      runtime.pool()->start_recording(100);
      const std::optional<Error> failure = runtime.run(addresses.data());
      const std::string own = failure ? failure->diagnostic.message : "none";
      message = message.empty() || message == own ? own : "it varies";
    }
  }
  return message;
}

TEST(ChildRuntime, ServesGeneratedCodeAndShutsDownAfterAnError) {
  for (const std::string& text : {async_chain, forks_in_strips})
    EXPECT_EQ(run_here(compile(SourceFile::from_text("test.pipe", text), {}), 20), "none");
  EXPECT_EQ(run_here(from_loop_text(failing_producer), 20), "step 5 cannot go on");
  EXPECT_EQ(run_here(from_loop_text(deadlocked), 20), "deadlock: every task is waiting for a semaphore");
}

}  // namespace
}  // namespace stepwell
