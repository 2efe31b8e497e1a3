#pragma once

// One form for `--json` and for the history of runs. Include <nlohmann/json.hpp> to use it.

#include <nlohmann/json_fwd.hpp>

#include "core/run/profile.h"

namespace stepwell {

constexpr std::pair<const char*, int64_t Counters::*> counter_fields[] = {
    {"warps", &Counters::warps},
    {"active_lanes", &Counters::lanes},
    {"float_operations", &Counters::float_operations},
    {"integer_operations", &Counters::integer_operations},
    {"barriers", &Counters::barriers},
    {"shared_requests", &Counters::shared_requests},
    {"shared_bytes", &Counters::shared_bytes},
    {"bank_conflicts", &Counters::bank_conflicts},
    {"global_requests", &Counters::global_requests},
    {"global_bytes", &Counters::global_bytes},
    {"global_sectors", &Counters::global_sectors},
    {"ideal_sectors", &Counters::ideal_sectors},
};

nlohmann::ordered_json as_json(const std::optional<Timing>& time);
/// Also has what follows from the rest, such as occupancy and rates.
nlohmann::ordered_json as_json(const Profile& profile);
/// Throws nlohmann's exceptions, and refuses an unknown architecture.
Profile profile_from_json(const nlohmann::ordered_json& json);

}  // namespace stepwell
