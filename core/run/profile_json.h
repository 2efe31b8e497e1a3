#pragma once

// One form for `--json` and for the history of runs. Include <nlohmann/json.hpp> to use it.

#include <nlohmann/json_fwd.hpp>

#include "core/run/profile.h"

namespace stepwell {

nlohmann::ordered_json as_json(const std::optional<Timing>& time);
/// Also has what follows from the rest, such as occupancy and rates.
nlohmann::ordered_json as_json(const Profile& profile);
/// Throws nlohmann's exceptions, and refuses an unknown architecture.
Profile profile_from_json(const nlohmann::ordered_json& json);

}  // namespace stepwell
