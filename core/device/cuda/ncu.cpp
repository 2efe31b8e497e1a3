#include "core/device/cuda/ncu.h"

#include <algorithm>
#include <chrono>

#include "core/device/process.h"
#include "core/device/toolkit.h"
#include "core/support/files.h"
#include "core/support/scratch_folder.h"
#include "core/support/text.h"

namespace stepwell::cuda {
namespace {

/// ncu replays each launch several times, and saves and restores its memory for that.
constexpr int64_t most_launches = 64;

struct Metric {
  const char* name;
  std::optional<int64_t> KernelRun::* sum;
};
constexpr Metric metrics[] = {
    {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum", &KernelRun::measured_conflicts},
    {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum", &KernelRun::measured_conflicts},
    {"l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", &KernelRun::measured_sectors},
    {"l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", &KernelRun::measured_sectors},
};

/// ncu quotes every field.
std::vector<std::string_view> fields_of(std::string_view line) {
  if (line.size() < 2 || !line.starts_with('"') || !line.ends_with('"')) return {};
  return split_at(line.substr(1, line.size() - 2), "\",\"");
}

/// Its digits may be grouped. Nothing for "n/a".
std::optional<int64_t> count_in(std::string_view field) {
  std::string digits(field);
  std::erase(digits, ',');
  const std::optional<Scalar> value = parse_scalar(types::f64, digits);
  return value ? std::optional(static_cast<int64_t>(value->real())) : std::nullopt;
}

/// Whether there was any row.
bool add_rows(std::string_view table, FunctionRef<KernelRun*(std::string_view symbol)> kernel_of) {
  std::vector<std::string_view> headings;
  bool found = false;
  for (const std::string_view line : lines_of(table)) {
    const std::vector<std::string_view> fields = fields_of(line);
    if (headings.empty() && std::ranges::count(fields, "Metric Value") > 0) headings = fields;
    if (headings.empty() || fields.size() != headings.size()) continue;
    const auto field = [&](std::string_view heading) {
      const auto place = std::ranges::find(headings, heading);
      return place == headings.end() ? "" : fields[place - headings.begin()];
    };
    const Metric* metric = std::ranges::find(metrics, field("Metric Name"), &Metric::name);
    KernelRun* kernel = kernel_of(field("Kernel Name"));
    const std::optional<int64_t> count = count_in(field("Metric Value"));
    if (metric == std::end(metrics) || kernel == nullptr || !count) continue;
    kernel->*metric->sum = (kernel->*metric->sum).value_or(0) + *count;
    found = true;
  }
  return found;
}

std::string complaint_in(const ChildOutcome& outcome) {
  const std::string all = outcome.output + outcome.errors;
  for (const std::string_view line : lines_of(all)) {
    if (line.starts_with("==ERROR==")) return std::string(line);
  }
  return "it " + outcome.ending();
}

}  // namespace

std::optional<std::string> profile_with_ncu(const Bundle& bundle, const Program& program, int gpu, double seconds,
                                            std::vector<KernelRun>& kernels) {
  const std::string ncu = find_toolkit().ncu;
  int64_t launches = 0;
  for (const KernelRun& kernel : kernels) launches += kernel.launches;
  if (ncu.empty() || launches == 0) return std::nullopt;
  if (launches > most_launches)
    return fmt::format("ncu was not run, because there are more than {} launches", most_launches);
  std::vector<std::string> names;
  for (const Metric& metric : metrics) names.emplace_back(metric.name);
  const auto kernel_of = [&](std::string_view symbol) -> KernelRun* {
    const auto entry = std::ranges::find(bundle.entries, symbol, &KernelEntry::symbol);
    if (entry == bundle.entries.end()) return nullptr;
    const auto run = std::ranges::find(kernels, program.kernels[entry - bundle.entries.begin()].name, &KernelRun::name);
    return run == kernels.end() ? nullptr : &*run;
  };
  try {
    const ScratchFolder folder;
    const std::string path = folder.path() + "/profiled.bundle";
    write_file(path, encode_bundle(bundle));
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    const ChildOutcome outcome = run_program(
        // Counts need no fixed clocks, and an ncu that is killed could leave them fixed.
        {ncu, "--clock-control", "none", "--csv", "--print-units", "base", "--print-kernel-base", "mangled",
         "--metrics", join(names, ","), real_path("/proc/self/exe"), "--repeats", "0", "--gpu", std::to_string(gpu),
         path},
        {}, [&](size_t) {
          if (std::chrono::steady_clock::now() > deadline) throw refusal({}, "it took more than {:.0f} s", seconds);
        });
    if (outcome.status == 0 && outcome.signal == 0 && add_rows(outcome.output, kernel_of)) return std::nullopt;
    return "ncu gave no counters: " + complaint_in(outcome);
  } catch (const Error& error) {
    return "ncu gave no counters: " + error.diagnostic.message;
  }
}

}  // namespace stepwell::cuda
