#pragma once

// From loops as written to block and thread loops. Each pass but the last leaves a model in Program::polyhedral, and
// the loops that isl generates from it in the body. A program without a model passes through unchanged.

#include "core/frontend/c/c.h"

namespace stepwell {

/// Finds what the declarations leave open: the extents of pointers, and values for the params not among `set`.
/// Returns the program with its region marked for extract-scop, and adds remarks on both to the function's.
Program complete_function(CFunction& function, const std::map<std::string, std::string>& set,
                          const Cancellation& cancellation);

Program extract_scop(const Program& program, PassContext& context);
Program compute_dependences(const Program& program, PassContext& context);
Program schedule_statements(const Program& program, PassContext& context);
Program tile_bands(const Program& program, PassContext& context);
Program map_to_gpu(const Program& program, PassContext& context);
Program group_references(const Program& program, PassContext& context);
Program promote_groups(const Program& program, PassContext& context);
Program generate_loops(const Program& program, PassContext& context);

/// Of the isl that is linked, such as "isl-0.25-GMP".
std::string isl_version_in_use();

}  // namespace stepwell
