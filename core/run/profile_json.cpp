#include "core/run/profile_json.h"

#include <nlohmann/json.hpp>

namespace stepwell {
namespace {

using Json = nlohmann::ordered_json;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

template <class Value>
std::optional<Value> maybe(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<Value>());
}

Json shape_json(const Size3& shape) {
  return {or_null(shape[0]), or_null(shape[1]), or_null(shape[2])};
}

Size3 shape_from(const Json& json) {
  return {maybe<int64_t>(json.at(0)), maybe<int64_t>(json.at(1)), maybe<int64_t>(json.at(2))};
}

std::optional<Timing> time_from(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return Timing{json.at("median_us"), json.at("min_us"), json.at("max_us"), json.at("samples"), json.at("spread_us")};
}

Json work_json(const std::optional<KernelWork>& work) {
  if (!work) return {};
  Json json = {{"sampled", work->is_sampled},
               {"memory_bytes", work->memory_bytes},
               {"bank_conflicts_estimated", work->counters.conflicts_estimated}};
  for (const auto& [name, field] : counter_fields) json[name] = work->counters.*field;
  return json;
}

std::optional<KernelWork> work_from(const Json& json) {
  if (json.is_null()) return std::nullopt;
  KernelWork work{
      {.conflicts_estimated = json.at("bank_conflicts_estimated")}, json.at("memory_bytes"), json.at("sampled")};
  for (const auto& [name, field] : counter_fields) work.counters.*field = json.at(name);
  return work;
}

Json kernel_json(const Profile& profile, const KernelProfile& kernel) {
  const std::optional<Occupancy> occupancy = profile.occupancy_of(kernel);
  const std::optional<KernelResources>& resources = kernel.resources;
  return {{"name", kernel.name},
          {"line", kernel.line},
          {"grid", shape_json(kernel.grid)},
          {"block", shape_json(kernel.block)},
          {"shared_bytes", or_null(kernel.shared_bytes)},
          {"barriers", kernel.barriers},
          {"buffers", kernel.buffers},
          {"registers", resources ? Json(resources->registers) : Json()},
          {"stack_bytes", resources ? Json(resources->stack_bytes) : Json()},
          {"spill_bytes", resources ? Json(resources->spill_bytes) : Json()},
          {"occupancy", occupancy ? Json{{"share", occupancy->share},
                                         {"blocks", occupancy->blocks},
                                         {"warps", occupancy->warps},
                                         {"limiter", occupancy->limiter()}}
                                  : Json()},
          {"launches", kernel.launches},
          {"threads", kernel.threads},
          {"simulated", work_json(kernel.work)},
          {"time", as_json(kernel.time)},
          {"batch", kernel.batch},
          {"gb_per_s", or_null(kernel.gigabytes_per_second())},
          {"gflop_per_s", or_null(kernel.gigaflops())},
          {"share_of_roof", or_null(profile.share_of_roof(kernel))},
          {"ncu_bank_conflicts", or_null(kernel.measured_conflicts)},
          {"ncu_global_sectors", or_null(kernel.measured_sectors)}};
}

KernelProfile kernel_from(const Json& json) {
  KernelProfile kernel{.name = json.at("name"),
                       .line = json.at("line"),
                       .grid = shape_from(json.at("grid")),
                       .block = shape_from(json.at("block")),
                       .shared_bytes = maybe<int64_t>(json.at("shared_bytes")),
                       .barriers = json.at("barriers"),
                       .buffers = json.at("buffers"),
                       .launches = json.at("launches"),
                       .threads = json.at("threads"),
                       .work = work_from(json.at("simulated")),
                       .time = time_from(json.at("time")),
                       .batch = json.at("batch"),
                       .measured_conflicts = maybe<int64_t>(json.at("ncu_bank_conflicts")),
                       .measured_sectors = maybe<int64_t>(json.at("ncu_global_sectors"))};
  if (!json.at("registers").is_null())
    kernel.resources = {json.at("registers"), json.at("stack_bytes"), json.at("spill_bytes")};
  return kernel;
}

}  // namespace

Json as_json(const std::optional<Timing>& time) {
  if (!time) return {};
  return {{"median_us", time->median_us},
          {"spread_us", time->spread_us},
          {"min_us", time->min_us},
          {"max_us", time->max_us},
          {"samples", time->samples}};
}

Json as_json(const Profile& profile) {
  Json kernels = Json::array();
  for (const KernelProfile& kernel : profile.kernels) kernels.push_back(kernel_json(profile, kernel));
  const std::optional<Ceilings>& ceilings = profile.ceilings;
  const auto text = [](const std::string& words) { return words.empty() ? Json() : Json(words); };
  return {
      {"arch", profile.architecture->name},
      {"ran_on", profile.device.empty() ? Json() : Json(to_string(profile.ran_on))},
      {"device", text(profile.device)},
      {"checked", text(profile.checked)},
      {"flushed_l2", profile.flushed_l2},
      {"ceilings",
       ceilings ? Json{{"gb_per_s", ceilings->gigabytes_per_second}, {"gflop_per_s", ceilings->gigaflops}} : Json()},
      {"kernel_time", as_json(profile.kernel_time())},
      {"copy_time", as_json(profile.copy_time)},
      {"copied_bytes", profile.copied_bytes},
      {"cpu_ms", or_null(profile.cpu_milliseconds)},
      {"registers_from", text(profile.resources_from)},
      {"kernels", std::move(kernels)},
      {"notes", profile.notes}};
}

Profile profile_from_json(const Json& json) {
  const auto text = [&](const char* name) { return maybe<std::string>(json.at(name)).value_or(""); };
  Profile profile{.architecture = &find_architecture(text("arch")),
                  .resources_from = text("registers_from"),
                  .notes = json.at("notes"),
                  .ran_on = text("ran_on").empty() ? Target::Sim : parse_target(text("ran_on")),
                  .device = text("device"),
                  .checked = text("checked"),
                  .flushed_l2 = json.at("flushed_l2"),
                  .cpu_milliseconds = maybe<double>(json.at("cpu_ms")),
                  .copied_bytes = json.at("copied_bytes"),
                  .copy_time = time_from(json.at("copy_time"))};
  if (const Json& ceilings = json.at("ceilings"); !ceilings.is_null())
    profile.ceilings = {ceilings.at("gb_per_s"), ceilings.at("gflop_per_s")};
  for (const Json& kernel : json.at("kernels")) profile.kernels.push_back(kernel_from(kernel));
  return profile;
}

}  // namespace stepwell
