#include "tests/gpu/stand_in/device.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <span>
#include <vector>

#include "core/architecture/architecture.h"
#include "tests/gpu/stand_in/intrinsics.h"

namespace stepwell::stand_in {
namespace {

namespace context = boost::context;

/// As a float or an integer, it is far from any right answer.
constexpr unsigned char garbage = 0xCD;
constexpr size_t shared_margin = 4096;
constexpr size_t most_shared_bytes = size_t{228} * 1024;

bool is_garbage(const unsigned char* begin, const unsigned char* end) {
  return std::all_of(begin, end, [](unsigned char byte) { return byte == garbage; });
}

size_t round_up(size_t value, size_t step) {
  return (value + step - 1) / step * step;
}

struct Thread {
  enum class State { Ready, AtShuffle, AtBarrier, Returned };

  std::array<unsigned, 3> index = {};
  State state = State::Ready;
  /// What it offers to a shuffle, the lane that it asks, and the answer.
  uint32_t offered = 0;
  int asked = 0;
  uint32_t received = 0;
  context::fiber rest;
  context::fiber scheduler;
};
using State = Thread::State;

/// A twin calls in through plain C functions, and a fault through a signal, so these cannot be passed along.
struct Running {
  std::array<unsigned, 3> blocks = {};
  std::array<unsigned, 3> block = {};
  Thread* thread = nullptr;
  Fault fault = Fault::None;
  sigjmp_buf on_fault;
} running;

[[noreturn]] void stop_with(Fault fault) {
  running.fault = fault;
  siglongjmp(running.on_fault, 1);
}

void suspend(State state) {
  Thread& thread = *running.thread;
  thread.state = state;
  thread.scheduler = std::move(thread.scheduler).resume();
}

/// Hands a fiber the stack that its thread always uses.
struct ThreadStack {
  static constexpr size_t bytes = Architecture::local_bytes_per_thread + 65 * 1024;

  [[nodiscard]] context::stack_context allocate() const {
    static auto* const stacks =
        static_cast<char*>(mmap(nullptr, bytes * Architecture::threads_per_block, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    context::stack_context stack;
    stack.size = bytes;
    stack.sp = stacks + (thread + 1) * bytes;
    return stack;
  }
  void deallocate(context::stack_context& /*stack*/) const {}

  size_t thread = 0;
};

std::array<unsigned, 3> position(size_t linear, const std::array<unsigned, 3>& extents) {
  return {static_cast<unsigned>(linear % extents[0]), static_cast<unsigned>(linear / extents[0] % extents[1]),
          static_cast<unsigned>(linear / extents[0] / extents[1])};
}

/// Takes each thread to its next barrier, or to its end.
void run_warp(std::span<Thread> warp, bool backwards) {
  const auto count = [&](State state) { return std::ranges::count(warp, state, &Thread::state); };
  while (count(State::Ready) > 0) {
    for (size_t i = 0; i < warp.size(); ++i) {
      Thread& thread = warp[backwards ? warp.size() - 1 - i : i];
      if (thread.state != State::Ready) continue;
      running.thread = &thread;
      thread.rest = std::move(thread.rest).resume();
    }
    if (count(State::AtShuffle) < Architecture::warp_size) continue;
    for (Thread& thread : warp) {
      thread.received = warp[thread.asked].offered;
      thread.state = State::Ready;
    }
  }
  if (count(State::AtShuffle) > 0) stop_with(Fault::PartialShuffle);
}

/// Each round takes every warp to its next barrier. A thread that has returned counts as having arrived, as on a GPU.
void run_block(const Grid& grid, std::vector<Thread>& threads, bool backwards) {
  for (size_t i = 0; i < threads.size(); ++i) {
    Thread& thread = threads[i];
    thread.index = position(i, grid.threads);
    thread.state = State::Ready;
    thread.rest = context::fiber(std::allocator_arg, ThreadStack{i}, [&](context::fiber&& scheduler) {
      thread.scheduler = std::move(scheduler);
      grid.thread(grid.parameters);
      thread.state = State::Returned;
      return std::move(thread.scheduler);
    });
  }
  constexpr size_t lanes = Architecture::warp_size;
  const size_t warps = (threads.size() + lanes - 1) / lanes;
  for (bool any_left = true; any_left;) {
    for (size_t i = 0; i < warps; ++i) {
      const size_t first = (backwards ? warps - 1 - i : i) * lanes;
      run_warp(std::span(threads).subspan(first, std::min(lanes, threads.size() - first)), backwards);
    }
    any_left = false;
    for (Thread& thread : threads) {
      if (thread.state != State::AtBarrier) continue;
      thread.state = State::Ready;
      any_left = true;
    }
  }
}

void run_blocks(const Grid& grid) {
  // On the heap, because a fault abandons the fibers, which must then never be destroyed.
  auto threads = std::make_unique<std::vector<Thread>>(grid.threads[0] * grid.threads[1] * grid.threads[2]);
  unsigned char* const shared_end = stand_in_shared + grid.shared_bytes;
  std::memset(shared_end, garbage, shared_margin);
  for (size_t block = 0; block < size_t{grid.blocks[0]} * grid.blocks[1] * grid.blocks[2]; ++block) {
    running.block = position(block, grid.blocks);
    std::memset(stand_in_shared, garbage, grid.shared_bytes);
    // A missing barrier that one order of the threads hides, the other shows.
    run_block(grid, *threads, block % 2 == 1);
  }
  if (!is_garbage(shared_end, shared_end + shared_margin)) running.fault = Fault::IllegalAddress;
}

}  // namespace

Fault run_grid(const Grid& grid) {
  struct sigaction handler = {};
  struct sigaction previous = {};
  handler.sa_handler = [](int) { stop_with(Fault::IllegalAddress); };
  sigaction(SIGSEGV, &handler, &previous);
  running.blocks = grid.blocks;
  running.fault = Fault::None;
  if (sigsetjmp(running.on_fault, 1) == 0) run_blocks(grid);
  sigaction(SIGSEGV, &previous, nullptr);
  return running.fault;
}

uint64_t DeviceMemory::allocate(size_t bytes) {
  const size_t page = getpagesize();
  const size_t page_bytes = round_up(bytes, page);
  void* mapped = mmap(nullptr, page_bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return 0;
  unsigned char* pages = static_cast<unsigned char*>(mapped) + page;
  mprotect(pages, page_bytes, PROT_READ | PROT_WRITE);
  std::memset(pages, garbage, page_bytes);
  mprotect(pages, page_bytes, PROT_NONE);
  const auto address = reinterpret_cast<uint64_t>(pages + page_bytes - round_up(bytes, 256));
  allocations_[address] = {pages, page_bytes, bytes};
  return address;
}

bool DeviceMemory::release(uint64_t address) {
  const auto node = allocations_.extract(address);
  const size_t page = getpagesize();
  if (node) munmap(node.mapped().pages - page, node.mapped().page_bytes + 2 * page);
  return !node.empty();
}

bool DeviceMemory::contains(uint64_t address, size_t bytes) const {
  auto found = allocations_.upper_bound(address);
  if (found == allocations_.begin()) return false;
  --found;
  return address + bytes <= found->first + found->second.bytes;
}

void DeviceMemory::set_accessible(bool accessible) const {
  for (const auto& [address, allocation] : allocations_) {
    mprotect(allocation.pages, allocation.page_bytes, accessible ? PROT_READ | PROT_WRITE : PROT_NONE);
  }
}

bool DeviceMemory::margins_changed() const {
  return std::ranges::any_of(allocations_, [](const auto& entry) {
    const auto* data = reinterpret_cast<const unsigned char*>(entry.first);
    const Allocation& allocation = entry.second;
    return !is_garbage(allocation.pages, data) ||
           !is_garbage(data + allocation.bytes, allocation.pages + allocation.page_bytes);
  });
}

}  // namespace stepwell::stand_in

using namespace stepwell::stand_in;

__attribute__((aligned(16))) unsigned char stand_in_shared[most_shared_bytes + shared_margin];

int stand_in_thread_index(int axis) {
  return static_cast<int>(running.thread->index[axis]);
}

int stand_in_block_index(int axis) {
  return static_cast<int>(running.block[axis]);
}

int stand_in_block_count(int axis) {
  return static_cast<int>(running.blocks[axis]);
}

void stand_in_barrier() {
  suspend(State::AtBarrier);
}

uint32_t stand_in_shuffle(uint32_t value, int lane) {
  running.thread->offered = value;
  running.thread->asked = lane & (stepwell::Architecture::warp_size - 1);
  suspend(State::AtShuffle);
  return running.thread->received;
}

void stand_in_pause() {
  suspend(State::Ready);
}

void stand_in_check_alignment(uint64_t address, uint64_t bytes) {
  if (address % bytes != 0) stop_with(Fault::MisalignedAddress);
}
