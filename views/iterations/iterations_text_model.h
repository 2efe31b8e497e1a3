#pragma once

// What the picture of iterations says in words. The first line of a tooltip is its heading.

#include "views/iterations/iterations_model.h"

namespace stepwell {

struct Explanation {
  std::string heading;
  std::string detail;
};

/// What this pass has made of these points or, if there are none, why.
Explanation explain(const Iterations& iterations);
/// The loops that are held still: "at t = 0, k = 3"; empty if there are none.
std::string held_loops_text(const Iterations& iterations);
/// The statement's dependences that have no arrow here, in a line and a tooltip; empty if there are none.
Explanation unseen_text(const Iterations& iterations);
std::string point_tooltip(const Iterations& iterations, int point);

}  // namespace stepwell
