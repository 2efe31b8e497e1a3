#pragma once

// The stand-in's hardware: memory that the host cannot touch, and threads.

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>

namespace stepwell::stand_in {

/// Allocations start 256-byte aligned, hold garbage, and end close before an unmapped page.
class DeviceMemory {
 public:
  /// 0 if there is no room.
  uint64_t allocate(size_t bytes);
  /// False if no allocation starts there.
  bool release(uint64_t address);
  /// Whether the range lies within one allocation.
  [[nodiscard]] bool contains(uint64_t address, size_t bytes) const;
  [[nodiscard]] bool empty() const { return allocations_.empty(); }

  /// Outside a copy or a kernel, reading a device pointer crashes, as it would with a GPU.
  void set_accessible(bool accessible) const;
  /// Whether something wrote just outside an allocation. The memory must be accessible.
  [[nodiscard]] bool margins_changed() const;

 private:
  struct Allocation {
    unsigned char* pages = nullptr;
    size_t page_bytes = 0;
    size_t bytes = 0;
  };
  std::map<uint64_t, Allocation> allocations_;
};

struct Grid {
  void (*thread)(void* const* parameters) = nullptr;
  void* const* parameters = nullptr;
  std::array<unsigned, 3> blocks = {};
  std::array<unsigned, 3> threads = {};
  size_t shared_bytes = 0;
};

enum class Fault {
  None,
  IllegalAddress,  ///< an access outside mapped memory, or a write past the block's shared memory
  MisalignedAddress,
  PartialShuffle,  ///< a shuffle that only some threads of a warp reach
};

/// Runs the blocks one by one, with a fiber for each thread. After a fault it must not be called again.
Fault run_grid(const Grid& grid);

}  // namespace stepwell::stand_in
