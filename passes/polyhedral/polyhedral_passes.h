#pragma once

// From loops as written to block and thread loops. Each pass but the last leaves a model in Program::polyhedral, and
// the loops that isl generates from it in the body. A program without a model passes through unchanged.

#include "core/frontend/c/c.h"

namespace stepwell {

/// Finds what the declarations leave open: the extents of pointers, and values for the params not among `set`.
/// Returns the program with its region marked for extract-scop, and adds remarks on both to the function's.
Program complete_function(CFunction& function, const std::map<std::string, std::string>& set,
                          const Cancellation& cancellation);

/// Describes the region as statements, with their instances and the elements that those touch.
Program extract_scop(const Program& program, PassContext& context);

/// Finds which instances must run before which, once locals are private and unused instances are gone.
Program compute_dependences(const Program& program, PassContext& context);

/// Orders the instances anew, with parallel loops outermost. Needs compute-dependences.
Program schedule_statements(const Program& program, PassContext& context);

/// Makes a kernel of each outermost band with a parallel loop, and cuts it into tiles. Needs schedule.
Program tile_bands(const Program& program, PassContext& context);

/// Puts each kernel's parallel tile loops on blocks, and their point loops on threads. Needs tile.
Program map_to_gpu(const Program& program, PassContext& context);

/// Finds the references that must share their storage, and the box that they touch in a tile. Needs map-to-gpu.
Program group_references(const Program& program, PassContext& context);

/// Moves boxes to registers or to shared memory, where that pays. Needs group-references.
Program promote_groups(const Program& program, PassContext& context);

/// Drops the model, and keeps the loops that were last generated from it.
Program generate_loops(const Program& program, PassContext& context);

/// Of the isl that is linked, such as "isl-0.25-GMP".
std::string isl_version_in_use();

}  // namespace stepwell
