#pragma once

#include <optional>
#include <unordered_map>

#include "core/ir/program.h"

namespace stepwell {

/// Gives each shared or pool buffer of a kernel that has no offset one past all the others, and makes the launches ask
/// for the extra bytes. Returns the program as it is if every buffer has an offset, which is the case after
/// pack-shared.
Program place_shared_buffers(const Program& program);

/// The size of the kernel's arena, if its PTX can declare it: the same small constant bounds every launch.
std::optional<int64_t> static_arena_bytes(const Program& program, const Kernel& kernel);

/// Cuts the shared arena or the pool wherever no buffer lies across the cut, and gives each buffer the offset at which
/// its piece starts. Buffers of different pieces never share a byte. One whose place is known only at run time is left
/// out.
std::unordered_map<Buffer, int64_t> arena_pieces(const Kernel& kernel, Memory memory);

/// For each buffer that is accessed at an aligned ramp, the widest such access.
std::unordered_map<Buffer, int> vector_alignments(const Block& body);

/// If so, a thread may read what another has written.
bool has_barrier(const Block& body);

/// The elements of an allocation whose ranges are all constant. Saturates just past the largest buffer.
std::optional<int64_t> constant_elements(const Allocate& allocate);

}  // namespace stepwell
