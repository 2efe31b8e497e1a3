#include "core/run/figures.h"

#include <algorithm>
#include <cmath>

#include "core/support/table.h"
#include "core/support/text.h"
#include "core/trace/report.h"

namespace stepwell {
namespace {

using Trend = FigureRow::Trend;
enum class Wanted { Less, More, Either };

struct Figure {
  std::string text;
  std::optional<double> number;
  std::optional<Timing> time;
};
using Maybe = std::optional<Figure>;

Maybe count(std::optional<int64_t> number, std::string_view prefix = "") {
  return number ? Maybe({std::string(prefix) + with_commas(*number), static_cast<double>(*number)}) : std::nullopt;
}

Maybe rate(std::optional<double> number) {
  return number ? Maybe({*number < 100 ? fmt::format("{:.1f}", *number) : with_commas(std::llround(*number))})
                : std::nullopt;
}

Maybe timed(const std::optional<Timing>& time) {
  return time ? Maybe({.text = to_string(*time), .time = time}) : std::nullopt;
}

Maybe shape(const Size3& sizes) {
  return Figure{format_shape(sizes)};
}

Maybe counter(const KernelProfile& kernel, int64_t Counters::* field) {
  if (!kernel.work) return std::nullopt;
  const bool is_estimate =
      kernel.work->is_sampled || (field == &Counters::bank_conflicts && kernel.work->counters.conflicts_estimated);
  return count(kernel.work->counters.*field, is_estimate ? "≈ " : "");
}

Maybe resource(const KernelProfile& kernel, int KernelResources::* field) {
  return kernel.resources ? count(*kernel.resources.*field) : std::nullopt;
}

Maybe percent(std::optional<double> share, const std::string& suffix = "") {
  return share ? Maybe({fmt::format("{:.0f}%{}", 100 * *share, suffix), share}) : std::nullopt;
}

struct KernelFigure {
  const char* label;
  Wanted wanted;
  Maybe (*of)(const Profile&, const KernelProfile&);
};

constexpr KernelFigure kernel_figures[] = {
    {"time", Wanted::Less, [](const Profile&, const KernelProfile& kernel) { return timed(kernel.time); }},
    {"GB/s", Wanted::More,
     [](const Profile&, const KernelProfile& kernel) { return rate(kernel.gigabytes_per_second()); }},
    {"GFLOP/s", Wanted::More, [](const Profile&, const KernelProfile& kernel) { return rate(kernel.gigaflops()); }},
    {"of the roofline", Wanted::Either,
     [](const Profile& all, const KernelProfile& kernel) { return percent(all.share_of_roof(kernel)); }},
    {"launches", Wanted::Less,
     [](const Profile& all, const KernelProfile& kernel) {
       return all.device.empty() ? std::nullopt : count(kernel.launches);
     }},
    {"grid", Wanted::Either, [](const Profile&, const KernelProfile& kernel) { return shape(kernel.grid); }},
    {"block", Wanted::Either, [](const Profile&, const KernelProfile& kernel) { return shape(kernel.block); }},
    {"shared bytes", Wanted::Less,
     [](const Profile&, const KernelProfile& kernel) { return count(kernel.shared_bytes); }},
    {"buffers", Wanted::Either,
     [](const Profile&, const KernelProfile& kernel) {
       constexpr size_t most = 3;
       std::vector<std::string> names(kernel.buffers.begin(),
                                      kernel.buffers.begin() + std::min(kernel.buffers.size(), most));
       if (kernel.buffers.size() > most) names.push_back(fmt::format("{} more", kernel.buffers.size() - most));
       return names.empty() ? std::nullopt : Maybe({join(names, "; ")});
     }},
    {"barriers", Wanted::Less, [](const Profile&, const KernelProfile& kernel) { return count(kernel.barriers); }},
    {"registers", Wanted::Less,
     [](const Profile&, const KernelProfile& kernel) { return resource(kernel, &KernelResources::registers); }},
    {"spilled bytes", Wanted::Less,
     [](const Profile&, const KernelProfile& kernel) { return resource(kernel, &KernelResources::spill_bytes); }},
    {"local bytes", Wanted::Less,
     [](const Profile&, const KernelProfile& kernel) { return resource(kernel, &KernelResources::stack_bytes); }},
    {"occupancy", Wanted::More,
     [](const Profile& all, const KernelProfile& kernel) {
       const std::optional<Occupancy> occupancy = all.occupancy_of(kernel);
       return occupancy ? percent(occupancy->share, occupancy->share < 1 ? ", by " + occupancy->limiter() : "")
                        : std::nullopt;
     }},
    {"active lanes, simulated", Wanted::More,
     [](const Profile&, const KernelProfile& kernel) {
       return kernel.work ? percent(kernel.work->counters.active_share()) : std::nullopt;
     }},
    {"float operations, simulated", Wanted::Less,
     [](const Profile&, const KernelProfile& kernel) { return counter(kernel, &Counters::float_operations); }},
    {"shared requests, simulated", Wanted::Less,
     [](const Profile&, const KernelProfile& kernel) { return counter(kernel, &Counters::shared_requests); }},
    {"bank conflicts, simulated", Wanted::Less,
     [](const Profile&, const KernelProfile& kernel) { return counter(kernel, &Counters::bank_conflicts); }},
    {"bank conflicts, by ncu", Wanted::Less,
     [](const Profile&, const KernelProfile& kernel) { return count(kernel.measured_conflicts); }},
    {"global sectors, simulated", Wanted::Less,
     [](const Profile&, const KernelProfile& kernel) { return counter(kernel, &Counters::global_sectors); }},
    {"global sectors, by ncu", Wanted::Less,
     [](const Profile&, const KernelProfile& kernel) { return count(kernel.measured_sectors); }},
};

void add_row(std::vector<FigureRow>& rows, const std::string& section, const char* label, Wanted wanted,
             const Maybe& first, const Maybe& second) {
  if (!first && !second) return;
  FigureRow& row =
      rows.emplace_back(FigureRow{section, label, {first ? first->text : "-", second ? second->text : "-"}});
  if (!first || !second) return;
  if (first->time && second->time) {
    row.change = judge_change(*first->time, *second->time);
    if (!is_noise(*first->time, *second->time))
      row.trend = second->time->median_us < first->time->median_us ? Trend::Better : Trend::Worse;
  } else if (first->number && second->number && first->text != second->text && *first->number != *second->number) {
    row.change = *first->number > 0 ? fmt::format("{:.2f}×", *second->number / *first->number) : "was 0";
    if (wanted != Wanted::Either)
      row.trend = (*second->number < *first->number) == (wanted == Wanted::Less) ? Trend::Better : Trend::Worse;
  }
}

}  // namespace

std::string to_string(const Timing& time) {
  const bool in_milliseconds = time.median_us >= 10'000;
  const double unit = in_milliseconds ? 1000 : 1;
  const int decimals = time.median_us / unit < 100 ? 2 : 1;
  return fmt::format("{:.{}f} {} ± {:.{}f}", time.median_us / unit, decimals, in_milliseconds ? "ms" : "µs",
                     time.spread_us / unit / 2, decimals);
}

std::vector<FigureRow> compare_profiles(const Profile& first, const Profile& second) {
  std::vector<FigureRow> rows;
  const auto add_total = [&](const char* label, Wanted wanted, const auto& of) {
    add_row(rows, "in all", label, wanted, of(first), of(second));
  };
  add_total("time in kernels", Wanted::Less, [](const Profile& profile) { return timed(profile.kernel_time()); });
  add_total("time in copies", Wanted::Less, [](const Profile& profile) { return timed(profile.copy_time); });
  add_total("time on the CPU", Wanted::Either, [](const Profile& profile) {
    return profile.cpu_milliseconds
               ? Maybe({fmt::format("{:.3f} ms", *profile.cpu_milliseconds), profile.cpu_milliseconds})
               : std::nullopt;
  });
  add_total("kernels", Wanted::Either, [](const Profile& profile) {
    return profile.kernels.empty() ? std::nullopt : count(std::ssize(profile.kernels));
  });
  add_total("bytes copied", Wanted::Less, [](const Profile& profile) {
    return profile.copied_bytes == 0 ? std::nullopt : count(profile.copied_bytes);
  });

  std::vector<std::string> names;
  for (const Profile* profile : {&first, &second}) {
    for (const KernelProfile& kernel : profile->kernels) {
      if (std::ranges::count(names, kernel.name) == 0) names.push_back(kernel.name);
    }
  }
  for (const std::string& name : names) {
    for (const KernelFigure& figure : kernel_figures) {
      const auto of = [&](const Profile& profile) {
        const auto kernel = std::ranges::find(profile.kernels, name, &KernelProfile::name);
        return kernel == profile.kernels.end() ? std::nullopt : figure.of(profile, *kernel);
      };
      add_row(rows, "kernel " + name, figure.label, figure.wanted, of(first), of(second));
    }
  }
  return rows;
}

std::string verdict_on(const Profile& first, const Profile& second) {
  const std::optional<Timing> before = first.kernel_time();
  const std::optional<Timing> now = second.kernel_time();
  if (!before && !now) return "No GPU has timed these, so they cannot say which is faster there.";
  if (!before || !now) return "Only one of the two has GPU times.";
  const std::string caveat = first.device != second.device           ? ", but they ran on different GPUs"
                             : first.flushed_l2 != second.flushed_l2 ? ", but only one had its L2 cache flushed"
                                                                     : "";
  if (is_noise(*before, *now)) return fmt::format("The difference in the kernels' time is noise{}.", caveat);
  return fmt::format("B's kernels are {} than A's{}.", judge_change(*before, *now), caveat);
}

}  // namespace stepwell
