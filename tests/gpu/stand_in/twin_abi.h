#pragma once

// What the stand-in driver and a twin agree on. A twin is a shared library with the CPU's build of a kernel module.
// For each PTX entry it has `void ENTRY_twin(void* const* parameters)`, which runs one thread.

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace stepwell::stand_in {

constexpr const char* entry_suffix = "_twin";

inline std::string twin_path(std::string_view folder, std::string_view ptx) {
  return fmt::format("{}/{:016x}.so", folder, std::hash<std::string_view>()(ptx));
}

}  // namespace stepwell::stand_in

// What a twin uses in place of NVVM's intrinsics and shared variables. The stand-in defines them.
extern "C" {
int stand_in_thread_index(int axis);
int stand_in_block_index(int axis);
int stand_in_block_count(int axis);
void stand_in_barrier();
/// Faults unless all 32 threads of the warp come to a shuffle.
uint32_t stand_in_shuffle(uint32_t value, int lane);
/// Lets the warp's other threads run, which makes a compare-and-swap fail as often as it can.
void stand_in_pause();
/// Faults unless the address is a multiple of `bytes`.
void stand_in_check_alignment(uint64_t address, uint64_t bytes);
extern unsigned char stand_in_shared[];
}
