#pragma once

#include <cstddef>
#include <cstdint>

/// Past a limit the answer is a quick refusal that names it.
namespace stepwell::limits {

constexpr size_t source_bytes = size_t{16} << 20;
constexpr int nesting = 1000;
constexpr int64_t ir_nodes = 5'000'000;
/// Indices are 32 bits wide, which is sound because every buffer's size is checked against this.
constexpr int64_t buffer_elements = INT32_MAX;

}  // namespace stepwell::limits
