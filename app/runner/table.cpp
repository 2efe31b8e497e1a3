#include "app/runner/table.h"

#include "core/support/text.h"

namespace stepwell::runner {
namespace {

std::string row(std::string_view name, std::string_view verdict, std::string_view median, std::string_view spread,
                std::string_view detail) {
  return fmt::format("{:<32} {:<8} {:>10} {:>19}  {}\n", name, verdict, median, spread, detail);
}

std::string time_row(const std::string& name, const std::optional<Timing>& time, const std::string& detail) {
  if (!time) return row("  " + name, "", "-", "-", detail + ", not timed");
  return row("  " + name, "", fmt::format("{:.1f}", time->median_us),
             fmt::format("{:.1f} to {:.1f}", time->min_us, time->max_us),
             fmt::format("{}, {}", detail, count_of(time->samples, "run")));
}

std::string copy_row(const RunResult& result, RunEvent::Kind kind, const std::string& name) {
  int64_t bytes = 0;
  std::optional<Timing> total;
  for (const RunEvent& event : result.events) {
    if (event.kind != kind) continue;
    bytes += event.bytes;
    add_time(total, event.time);
  }
  if (bytes == 0) return {};
  return time_row(name, total, count_of(bytes, "byte") + (result.dropped_events > 0 ? " (the first copies only)" : ""));
}

}  // namespace

std::string describe_gpus(const GpuSurvey& survey) {
  std::string text;
  for (const Gpu& gpu : survey.gpus) {
    text +=
        fmt::format("GPU {}, {}: sm_{}, {} multiprocessors, {} MiB, driver for CUDA {}\n", &gpu - survey.gpus.data(),
                    gpu.name, gpu.capability, gpu.multiprocessors, gpu.memory_bytes >> 20, survey.driver_version);
  }
  return text;
}

std::string table_heading() {
  return row("program", "verdict", "median us", "range us", "details");
}

std::string verdict_row(std::string_view name, std::string_view verdict, std::string_view detail) {
  return row(name, verdict, "", "", detail);
}

std::string time_rows(const RunResult& result) {
  std::string text;
  for (const KernelRun& kernel : result.kernels) {
    text += time_row("kernel " + kernel.name, kernel.time,
                     fmt::format("{} launch{}", kernel.launches, kernel.launches == 1 ? "" : "es"));
    if (kernel.measured_conflicts && kernel.measured_sectors)
      text += fmt::format("    ncu: {} bank conflicts, {} global sectors\n", *kernel.measured_conflicts,
                          *kernel.measured_sectors);
  }
  return text + copy_row(result, RunEvent::Kind::CopyToDevice, "copies in") +
         copy_row(result, RunEvent::Kind::CopyToHost, "copies out");
}

std::string error_rows(std::string_view name, std::string_view verdict, const Error& error) {
  std::string text = verdict_row(name, verdict, error.diagnostic.message);
  for (const std::string& note : error.diagnostic.notes) text += "  note: " + note + "\n";
  return error.diagnostic.help.empty() ? text : text + "  help: " + error.diagnostic.help + "\n";
}

}  // namespace stepwell::runner
