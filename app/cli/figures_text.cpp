#include "app/cli/figures_text.h"

#include "core/support/table.h"

namespace stepwell::cli {
namespace {

std::string rows_text(const std::vector<FigureRow>& rows, bool has_both, const Console& console) {
  Table table(has_both ? "<>><" : "<>");
  if (has_both) table.add_row({"", "A", "B", ""});
  std::string section;
  for (const FigureRow& row : rows) {
    if (std::exchange(section, row.section) != row.section) table.add_line(console.styled(style::heading, section));
    const std::string change =
        row.trend == FigureRow::Trend::None
            ? row.change
            : console.styled(row.trend == FigureRow::Trend::Better ? style::good : style::bad, row.change);
    table.add_row(has_both ? std::vector{"  " + row.label, row.values[0], row.values[1], change}
                           : std::vector{"  " + row.label, row.values[0]});
  }
  return table.text("  ");
}

}  // namespace

std::string method_text(const Profile& profile) {
  std::string text;
  if (!profile.checked.empty()) text += fmt::format("  Results: {}.\n", profile.checked);
  if (const std::optional<Timing> time = profile.kernel_time())
    text += fmt::format("  Times: medians of {} runs, ± half the spread of the middle half, with the L2 cache {}.\n",
                        time->samples, profile.flushed_l2 ? "flushed" : "warm");
  for (const KernelProfile& kernel : profile.kernels) {
    if (kernel.time && kernel.batch > 1)
      text += fmt::format("  {} is short, so each of its times is the mean of {} launches in a row.\n", kernel.name,
                          kernel.batch);
  }
  if (profile.ceilings && profile.kernel_time())
    text += fmt::format("  Ceilings, measured on this GPU: {:.0f} GB/s and {:.0f} GFLOP/s.\n",
                        profile.ceilings->gigabytes_per_second, profile.ceilings->gigaflops);
  if (!profile.resources_from.empty())
    text += fmt::format("  Registers are from {}, and occupancy is for {}.\n", profile.resources_from,
                        profile.architecture->name);
  return text;
}

std::string profile_text(const Profile& profile, const Console& console) {
  return rows_text(compare_profiles(profile, profile), false, console) + "\n" + method_text(profile);
}

std::string comparison_text(const Profile& first, const Profile& second, const Console& console) {
  return rows_text(compare_profiles(first, second), true, console);
}

}  // namespace stepwell::cli
