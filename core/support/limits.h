#pragma once

#include <cstddef>
#include <cstdint>

/// Past a limit the answer is a quick refusal that names it.
namespace stepwell::limits {

constexpr size_t source_bytes = size_t{16} << 20;
constexpr int nesting = 1000;
/// isl's time and memory grow with a high power of a nest's depth, so a deeper one stays as it is written.
constexpr int analysed_loop_depth = 32;
constexpr int64_t ir_nodes = 5'000'000;
/// Indices are 32 bits wide, which is sound because loops and buffers are checked against this. What is left below 2³¹
/// is room to round up to a whole tile.
constexpr int64_t largest_index = 2'100'000'000;
constexpr int64_t buffer_elements = largest_index;

}  // namespace stepwell::limits
