#include <algorithm>
#include <regex>

#include "core/run/sweep.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

std::string csv_field(std::string text) {
  // A spreadsheet would run it as a formula.
  if (text.find_first_of("=+-@\t\r") == 0 && !parse_scalar(types::f64, text)) text.insert(0, "'");
  if (text.find_first_of(",\"\n\r") == std::string::npos) return text;
  return '"' + std::regex_replace(text, std::regex("\""), "\"\"") + '"';
}

template <class Number>
std::string or_nothing(const std::optional<Number>& number) {
  return number ? fmt::format("{}", *number) : "";
}

}  // namespace

std::string Sweep::as_csv() const {
  std::string text;
  for (const Knob& knob : knobs) text += csv_field(knob.name) + ",";
  text += is_measured ? "median_us,spread_us" : "estimate";
  text += ",threads,shared_bytes,registers,spill_bytes,occupancy,bank_conflicts,global_sectors,why_illegal\n";
  for (const size_t index : ranking()) {
    const SweepPoint& point = points[index];
    std::vector<std::string> fields = point.values;
    const std::optional<Timing> time = point.profile.kernel_time();
    fields.push_back(!point.is_legal()
                         ? ""
                         : fmt::format("{:.4f}", is_measured ? point.cost : point.cost / std::max(best()->cost, 1.0)));
    if (is_measured) fields.push_back(time && point.is_legal() ? fmt::format("{:.4f}", time->spread_us) : "");
    const PointSummary sum(point.profile);
    fields.insert(fields.end(), {or_nothing(sum.threads), or_nothing(sum.shared_bytes), or_nothing(sum.registers),
                                 or_nothing(sum.spill_bytes), or_nothing(sum.occupancy), or_nothing(sum.bank_conflicts),
                                 or_nothing(sum.global_sectors), point.why_not});
    std::ranges::transform(fields, fields.begin(), csv_field);
    text += join(fields, ",") + "\n";
  }
  return text;
}

}  // namespace stepwell
