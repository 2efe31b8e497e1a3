#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "core/codegen/native_tasks.h"
#include "core/run/timeline.h"

namespace stepwell {

/// What one thread did for a while.
struct PoolSpan {
  using Kind = Timeline::Span::Kind;
  Kind kind = Kind::Task;
  /// Of the task, or of the semaphore that a task lacks.
  int32_t site = 0;
  /// A task's iterations.
  int32_t begin = 0;
  int32_t end = 0;
  int32_t thread = 0;
  double start_us = 0;
  double end_us = 0;
};

/// Runs task lists, nested to any depth, with at most `workers` threads at work at once.
///
/// No thread waits for a semaphore: an iteration starts only when it can take its gates. A thread does wait for a list
/// that it has started. Meanwhile it works on that list, or on any task whose minimum is 0, for those cannot wait in
/// turn. If only other tasks can go on, it lends its place to a spare thread.
class TaskPool {
 public:
  enum class Outcome { Done, Failed, Deadlocked, NoThread };
  /// Runs these iterations. False if one failed.
  using Runner = std::function<bool(const NativeTask& task, int32_t begin, int32_t end)>;

  /// The caller is the first worker. `min_threads` are started at once, and more only if they are needed.
  TaskPool(int workers, int min_threads, Runner runner);
  TaskPool(const TaskPool&) = delete;
  TaskPool& operator=(const TaskPool&) = delete;
  ~TaskPool();

  /// Returns when none of the tasks is running any more. After a failure anywhere, no new iteration starts.
  Outcome run(std::span<const NativeTask> tasks);
  void release(NativeSemaphore& semaphore, int32_t count);

  /// Forgets the spans so far, and keeps up to this many from now on, with times from now.
  void start_recording(size_t most_spans);
  /// These are for the caller, while nothing runs.
  [[nodiscard]] std::vector<PoolSpan> spans();
  [[nodiscard]] int threads();

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Clock = std::chrono::steady_clock;
  struct List {
    int unfinished = 0;
    bool has_waiting_owner = false;
  };
  struct Job {
    const NativeTask* task = nullptr;
    List* list = nullptr;
    int32_t next = 0;
    int running = 0;
  };

  /// Until the list is finished or, without one, until the pool stops.
  void work(List* list, Lock& lock);
  [[nodiscard]] static const NativeSemaphore* lacking_gate(const Job& job);
  [[nodiscard]] static bool can_start(const Job& job);
  [[nodiscard]] bool should_start(const Job& job) const;
  Job* choose(const List* list, const void* last_closure);
  void run_some(Job& job, Lock& lock);
  void retire(Job& job);
  void wait(List* list, Lock& lock);
  void find_takers();
  void start_thread();
  void fail(Outcome outcome);
  void wake_all();
  void record(PoolSpan span, Clock::time_point start);

  const int workers_;
  const Runner runner_;
  std::mutex mutex_;
  std::condition_variable changed_;
  /// Counts the changes, so that a thread can watch for one briefly before it sleeps.
  std::atomic<unsigned> changes_ = 0;
  std::vector<std::thread> threads_;
  /// With iterations left to start or to finish, the newest last.
  std::vector<Job*> jobs_;
  int at_work_ = 1;
  /// Threads with no list of their own to wait for.
  int idle_ = 0;
  int sleepers_ = 0;
  /// Lists that are finished, but whose owners have not gone on yet.
  int finished_lists_ = 0;
  bool is_stopping_ = false;
  Outcome outcome_ = Outcome::Done;
  std::vector<PoolSpan> spans_;
  size_t most_spans_ = 0;
  Clock::time_point recording_start_;
};

}  // namespace stepwell
