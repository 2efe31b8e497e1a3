#pragma once

#include "app/cli/console.h"
#include "core/run/figures.h"

namespace stepwell::cli {

/// How the figures came about: the check, the cache, the batches and the ceilings. Whole lines; may be empty.
std::string method_text(const Profile& profile);
std::string profile_text(const Profile& profile, const Console& console);
std::string comparison_text(const Profile& first, const Profile& second, const Console& console);

}  // namespace stepwell::cli
