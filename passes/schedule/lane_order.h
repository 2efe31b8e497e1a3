#pragma once

#include "core/trace/pass.h"

namespace stepwell {

/// A vectorized loop runs each statement for all lanes before the next. This refuses a loop in which that is seen to
/// put an access to some element before that of an earlier iteration, and warns of one in which it may, at the params'
/// values. It is for loops that someone wrote; a pipeline's directives are checked against its definitions.
std::vector<Remark> check_lane_order(const Program& program);

}  // namespace stepwell
