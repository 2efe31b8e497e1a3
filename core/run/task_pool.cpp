#include "core/run/task_pool.h"

#include <algorithm>
#include <ranges>
#include <system_error>

namespace stepwell {
namespace {

/// Waking a thread costs several microseconds, and the next step of a pipeline often comes sooner.
constexpr std::chrono::microseconds watch_time(60);
/// A parallel loop is dealt out in pieces that shrink, so that all workers end together.
constexpr int pieces_for_each_worker = 4;

thread_local int32_t own_number = 0;

}  // namespace

TaskPool::TaskPool(int workers, int min_threads, Runner runner) : workers_(workers), runner_(std::move(runner)) {
  const Lock lock(mutex_);
  while (std::ssize(threads_) + 1 < std::max(workers, min_threads) && outcome_ == Outcome::Done) start_thread();
}

TaskPool::~TaskPool() {
  Lock lock(mutex_);
  is_stopping_ = true;
  wake_all();
  lock.unlock();
  for (std::thread& thread : threads_) thread.join();
}

void TaskPool::start_thread() {
  try {
    threads_.emplace_back([this, number = static_cast<int32_t>(threads_.size()) + 1] {
      own_number = number;
      Lock lock(mutex_);
      work(nullptr, lock);
    });
    ++idle_;
  } catch (const std::system_error&) {
    fail(Outcome::NoThread);
  }
}

TaskPool::Outcome TaskPool::run(std::span<const NativeTask> tasks) {
  List list;
  std::vector<Job> own;
  own.reserve(tasks.size());
  Lock lock(mutex_);
  // The first task is taken first, and in a fork that is the producer.
  for (const NativeTask& task : std::views::reverse(tasks)) {
    if (task.begin < task.end && outcome_ == Outcome::Done)
      jobs_.push_back(&own.emplace_back(Job{&task, &list, task.begin}));
  }
  if (own.empty()) return outcome_;
  list.unfinished = static_cast<int>(own.size());
  --at_work_;
  work(&list, lock);
  ++at_work_;
  --finished_lists_;
  find_takers();
  return outcome_;
}

void TaskPool::release(NativeSemaphore& semaphore, int32_t count) {
  const Lock lock(mutex_);
  semaphore.count = static_cast<int32_t>(std::min<int64_t>(int64_t{semaphore.count} + std::max(count, 0), INT32_MAX));
  find_takers();
}

void TaskPool::work(List* list, Lock& lock) {
  const void* last_closure = nullptr;
  while (list != nullptr || !is_stopping_) {
    const bool has_place = at_work_ < workers_;
    if (has_place && list != nullptr && list->unfinished == 0) return;
    Job* job = has_place ? choose(list, last_closure) : nullptr;
    if (job == nullptr) {
      wait(list, lock);
      continue;
    }
    last_closure = job->task->closure;
    idle_ -= list == nullptr ? 1 : 0;
    run_some(*job, lock);
    idle_ += list == nullptr ? 1 : 0;
  }
}

const NativeSemaphore* TaskPool::lacking_gate(const Job& job) {
  const std::span gates(job.task->gates, job.task->gate_count);
  for (const NativeGate& gate : gates) {
    int64_t wanted = 0;
    for (const NativeGate& other : gates) wanted += other.semaphore == gate.semaphore ? std::max(other.count, 0) : 0;
    if (gate.semaphore->count < wanted) return gate.semaphore;
  }
  return nullptr;
}

bool TaskPool::can_start(const Job& job) {
  return job.next < job.task->end && (job.task->is_serial == 0 || job.running == 0) && lacking_gate(job) == nullptr;
}

/// Each iteration that waits holds a thread, so no more of them start than can work, unless nothing else can go on.
bool TaskPool::should_start(const Job& job) const {
  const auto is_crowded = [&](const Job* own) { return own->task->min_threads > 0 && own->running >= workers_; };
  if (!can_start(job)) return false;
  return !is_crowded(&job) ||
         (at_work_ == 0 && finished_lists_ == 0 &&
          std::ranges::all_of(jobs_, [&](const Job* other) { return is_crowded(other) || !can_start(*other); }));
}

/// The newest first, so that what has been started ends before more begins. A serial task keeps its thread, and its
/// cache.
TaskPool::Job* TaskPool::choose(const List* list, const void* last_closure) {
  Job* chosen = nullptr;
  for (Job* job : jobs_) {
    if (!should_start(*job) || (list != nullptr && job->list != list && job->task->min_threads > 0)) continue;
    chosen = job;
    if (job->task->is_serial != 0 && job->task->closure == last_closure) break;
  }
  return chosen;
}

void TaskPool::run_some(Job& job, Lock& lock) {
  const NativeTask& task = *job.task;
  const bool goes_singly = task.is_serial != 0 || task.gate_count > 0 || task.min_threads > 0;
  const int64_t left = int64_t{task.end} - job.next;
  const int32_t begin = job.next;
  const int32_t end = job.next +=
      static_cast<int32_t>(goes_singly ? 1 : std::max<int64_t>(left / (int64_t{workers_} * pieces_for_each_worker), 1));
  for (const NativeGate& gate : std::span(task.gates, task.gate_count))
    gate.semaphore->count -= std::max(gate.count, 0);
  ++job.running;
  ++at_work_;
  find_takers();
  lock.unlock();
  const Clock::time_point start = Clock::now();
  const bool succeeded = runner_(task, begin, end);
  lock.lock();
  record({PoolSpan::Kind::Task, task.site, begin, end}, start);
  --at_work_;
  if (!succeeded) fail(Outcome::Failed);
  if (--job.running == 0 && job.next == task.end) retire(job);
}

void TaskPool::retire(Job& job) {
  std::erase(jobs_, &job);
  if (--job.list->unfinished > 0) return;
  ++finished_lists_;
  wake_all();
}

void TaskPool::fail(Outcome outcome) {
  if (outcome_ == Outcome::Done) outcome_ = outcome;
  for (Job* job : std::vector(jobs_)) {
    job->next = job->task->end;
    if (job->running == 0) retire(*job);
  }
}

/// Sees to it that, if there is a place free, some thread can take each job that can start.
void TaskPool::find_takers() {
  if (at_work_ >= workers_) return;
  bool has_work = finished_lists_ > 0;
  bool needs_spare = false;
  for (const Job* job : jobs_) {
    if (!should_start(*job)) continue;
    has_work = true;
    needs_spare |= idle_ == 0 && job->task->min_threads > 0 && !job->list->has_waiting_owner;
  }
  if (needs_spare) start_thread();
  if (has_work) wake_all();
}

void TaskPool::wake_all() {
  ++changes_;
  if (sleepers_ > 0) changed_.notify_all();
}

void TaskPool::wait(List* list, Lock& lock) {
  const auto is_held_up = [](const Job* job) {
    return job->next < job->task->end && job->running == 0 && lacking_gate(*job) != nullptr;
  };
  if (at_work_ == 0 && finished_lists_ == 0 && !jobs_.empty() &&
      std::ranges::none_of(jobs_, [](const Job* job) { return can_start(*job); }))
    return fail(Outcome::Deadlocked);
  const auto held_up = std::ranges::find_if(jobs_, is_held_up);
  const bool is_for_semaphore = held_up != jobs_.end() && at_work_ < workers_;
  const PoolSpan span{is_for_semaphore ? PoolSpan::Kind::Semaphore : PoolSpan::Kind::Join,
                      is_for_semaphore ? lacking_gate(**held_up)->site : -1};
  if (list != nullptr) list->has_waiting_owner = true;
  // A thread with no list takes whatever can start, so all that it can leave to others is its place.
  if (list != nullptr || finished_lists_ > 0) find_takers();
  if (list == nullptr || list->unfinished > 0 || at_work_ >= workers_) {
    const unsigned seen = changes_;
    const Clock::time_point start = Clock::now();
    lock.unlock();
    while (changes_ == seen && Clock::now() - start < watch_time) std::this_thread::yield();
    lock.lock();
    ++sleepers_;
    changed_.wait(lock, [&] { return changes_ != seen; });
    --sleepers_;
    if (is_for_semaphore || list != nullptr) record(span, start);
  }
  if (list != nullptr) list->has_waiting_owner = false;
}

void TaskPool::record(PoolSpan span, Clock::time_point start) {
  if (spans_.size() >= most_spans_) return;
  const auto microseconds = [&](Clock::time_point time) {
    return std::max(std::chrono::duration<double, std::micro>(time - recording_start_).count(), 0.0);
  };
  span.thread = own_number;
  span.start_us = microseconds(start);
  span.end_us = microseconds(Clock::now());
  spans_.push_back(span);
}

void TaskPool::start_recording(size_t most_spans) {
  const Lock lock(mutex_);
  spans_.clear();
  spans_.reserve(most_spans_ = most_spans);
  recording_start_ = Clock::now();
}

std::vector<PoolSpan> TaskPool::spans() {
  const Lock lock(mutex_);
  return spans_;
}

int TaskPool::threads() {
  const Lock lock(mutex_);
  return static_cast<int>(threads_.size()) + 1;
}

}  // namespace stepwell
