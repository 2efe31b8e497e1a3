#pragma once

#include <cstdint>

// What a kernel that was compiled for the CPU uses in place of a GPU's own instructions and shared memory.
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
