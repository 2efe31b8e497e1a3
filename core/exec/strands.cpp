#include "core/exec/strands.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>

#include "core/exec/meter.h"
#include "core/support/text.h"

namespace stepwell::exec {
namespace {

/// As a thread's. Only the pages that are used cost anything.
constexpr size_t stack_bytes = size_t{8} << 20;

/// makecontext cannot pass a pointer.
thread_local Strands* starting = nullptr;

struct Unmap {
  void operator()(void* stack) const { munmap(stack, stack_bytes); }
};

struct OpenLoop {
  int owner = 0;
  int first_inner = 0;
  int end_inner = 0;
  /// Earlier iterations ran between these two times.
  uint32_t start = 0;
  uint32_t iteration_start = 0;
  int32_t index = 0;
};

void join_into(Clock& clock, const Clock& other) {
  std::ranges::transform(clock, other, clock.begin(), std::ranges::max);
}

}  // namespace

struct Strands::Strand {
  int number = 0;
  bool is_live = false;
  const Side* side = nullptr;
  Clock clock;
  std::vector<OpenLoop> loops;
  /// What it is waiting for, if anything.
  std::span<const Side> joining;
  std::span<const Wanted> acquiring;
  Origin waiting_at;
  ucontext_t context{};
  std::unique_ptr<void, Unmap> stack;
};

Strands::Strands(int count, uint32_t interleaving) : interleaving_(interleaving), dice_(interleaving + 1) {
  for (int number = 0; number < count; ++number) strands_.push_back(std::make_unique<Strand>(Strand{.number = number}));
  current_ = strands_[0].get();
  current_->is_live = true;
  current_->clock.resize(count);
}

Strands::~Strands() = default;

void Strands::tick() {
  current_->clock[current_->number] = ++time_;
}

uint32_t Strands::now() const {
  return current_->clock[current_->number];
}

int32_t Strands::iteration() const {
  return current_->loops.empty() ? 0 : current_->loops.back().index;
}

bool Strands::precedes(int strand, uint32_t time) const {
  return time <= current_->clock[strand] && std::ranges::none_of(current_->loops, [&](const OpenLoop& loop) {
           return time >= loop.start && time < loop.iteration_start &&
                  (strand == loop.owner || (strand >= loop.first_inner && strand < loop.end_inner));
         });
}

void Strands::fork(std::span<const Side> sides) {
  for (const Side& side : sides) {
    Strand& child = *strands_[side.strand];
    if (child.stack) continue;
    void* stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED) throw out_of_memory(stack_bytes, "the task " + side.name);
    child.stack.reset(stack);
  }
  for (const Side& side : sides) {
    Strand& child = *strands_[side.strand];
    child.is_live = true;
    child.side = &side;
    child.clock = current_->clock;
    child.loops = current_->loops;
    getcontext(&child.context);
    child.context.uc_stack = {.ss_sp = child.stack.get(), .ss_size = stack_bytes};
    makecontext(&child.context, enter, 0);
  }
  current_->joining = sides;
  pass_on();
  current_->joining = {};
  if (failure_) std::rethrow_exception(failure_);
  for (const Side& side : sides) join_into(current_->clock, strands_[side.strand]->clock);
  tick();
}

void Strands::enter() {
  starting->run_current();
}

void Strands::run_current() {
  try {
    tick();
    if (!failure_) current_->side->run();
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
  }
  current_->is_live = false;
  pass_on();
}

bool Strands::can_go_on(const Strand& strand) const {
  if (!strand.is_live ||
      std::ranges::any_of(strand.joining, [&](const Side& side) { return strands_[side.strand]->is_live; }))
    return false;
  return failure_ || std::ranges::all_of(strand.acquiring, [&](const Wanted& wanted) {
           int64_t sum = 0;
           for (const Wanted& other : strand.acquiring) sum += other.semaphore == wanted.semaphore ? other.count : 0;
           return wanted.semaphore->count >= sum;
         });
}

void Strands::pass_on() {
  size_t ready = std::ranges::count_if(strands_, [&](const auto& strand) { return can_go_on(*strand); });
  if (ready == 0) {
    failure_ = std::make_exception_ptr(deadlock());
    ready = 1;
  }
  size_t skipped = interleaving_ == 0 ? 0 : interleaving_ == 1 ? ready - 1 : dice_() % ready;
  Strand* next =
      std::ranges::find_if(strands_, [&](const auto& strand) { return can_go_on(*strand) && skipped-- == 0; })->get();
  if (next == current_) return;
  starting = this;
  swapcontext(&std::exchange(current_, next)->context, &next->context);
}

Deadlock Strands::deadlock() const {
  Deadlock stuck;
  stuck.finding.kind = FindingKind::Deadlock;
  std::vector<std::string> waits;
  for (const std::unique_ptr<Strand>& strand : strands_) {
    std::vector<std::string> lacking;
    for (const auto& [semaphore, count] : strand->is_live ? strand->acquiring : std::span<const Wanted>()) {
      if (semaphore->count < count || strand->acquiring.size() == 1 ||
          (lacking.empty() && semaphore == strand->acquiring.back().semaphore))
        lacking.push_back(fmt::format("{} of {}, which has {}", count, semaphore->name, semaphore->count));
    }
    if (lacking.empty()) continue;
    waits.push_back(fmt::format("{} waits{} for {}",
                                strand->side != nullptr ? "the task " + strand->side->name : "the host",
                                on_line(strand->waiting_at), list_of(lacking)));
    if (!stuck.finding.origin) stuck.finding.origin = strand->waiting_at;
  }
  stuck.finding.message = "no task can go on: " + join(waits, "; ");
  stuck.finding.help = "each acquire needs a release that does not itself wait for it";
  return stuck;
}

void Strands::parallel_loop(int32_t begin, int32_t end, int first_inner, int end_inner,
                            FunctionRef<void(int32_t)> iteration) {
  const int64_t count = int64_t{end} - begin;
  if (count <= 0) return;
  tick();
  current_->loops.push_back({current_->number, first_inner, end_inner, now()});
  const int64_t first = interleaving_ < 2 ? 0 : static_cast<int64_t>(dice_()) % count;
  for (int64_t step = 0; step < count; ++step) {
    const int64_t place = (first + step) % count;
    tick();
    OpenLoop& loop = current_->loops.back();
    loop.iteration_start = now();
    loop.index = static_cast<int32_t>(begin + (interleaving_ % 2 == 1 ? count - 1 - place : place));
    iteration(loop.index);
  }
  current_->loops.pop_back();
}

void Strands::reset(SimulatedSemaphore& semaphore, int64_t count) {
  semaphore.count = 0;
  semaphore.releases.clear();
  release(semaphore, count);
}

void Strands::acquire(std::span<const Wanted> all, const Origin& origin) {
  current_->acquiring = all;
  current_->waiting_at = origin;
  pass_on();
  current_->acquiring = {};
  if (failure_) std::rethrow_exception(failure_);
  for (auto [semaphore, count] : all) {
    while (count > 0) {
      auto& [left, clock] = semaphore->releases.front();
      const int64_t taken = std::min(left, count);
      join_into(current_->clock, clock);
      semaphore->count -= taken;
      count -= taken;
      left -= taken;
      if (left == 0) semaphore->releases.pop_front();
    }
  }
}

void Strands::release(SimulatedSemaphore& semaphore, int64_t count) {
  if (count <= 0) return;
  semaphore.count += count;
  semaphore.releases.emplace_back(count, current_->clock);
  tick();
  pass_on();
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace stepwell::exec
