#include "app/cli/commands.h"
#include "app/cli/json.h"
#include "core/support/table.h"

namespace stepwell::cli {
namespace {

std::string describe_gpu(const Gpu& gpu) {
  return fmt::format("{}: compute capability {}.{}, {} multiprocessors, {:.1f} GiB{}", gpu.name, gpu.capability / 10,
                     gpu.capability % 10, gpu.multiprocessors, static_cast<double>(gpu.memory_bytes) / (1 << 30),
                     architecture_of(gpu) == nullptr ? "; too old for Stepwell" : "");
}

std::string devices_text(const GpuSurvey& survey, const Toolkit& toolkit) {
  Table table("<<");
  for (size_t i = 0; i < survey.gpus.size(); ++i)
    table.add_row({fmt::format("GPU {}", i), describe_gpu(survey.gpus[i])});
  if (survey.gpus.empty()) {
    table.add_row({"GPU", "none: " + survey.why_not});
    if (!survey.help.empty()) table.add_row({"", survey.help});
  }
  table.add_row({"driver", survey.driver_version.empty() ? "not found" : "supports CUDA " + survey.driver_version});
  for (const auto& [name, path] : {std::pair("libdevice", toolkit.libdevice),
                                   {"ptxas", toolkit.ptxas},
                                   {"nvdisasm", toolkit.nvdisasm},
                                   {"ncu", toolkit.ncu}})
    table.add_row({name, path.empty() ? "not found" : path});
  if (toolkit.libdevice.empty() || toolkit.ptxas.empty() || toolkit.nvdisasm.empty()) table.add_row({"", toolkit.help});
  table.add_row({"default", fmt::format("--arch {}", default_architecture(survey).name)});
  return table.text();
}

}  // namespace

int list_devices(const Options& options, Console& console) {
  const GpuSurvey survey = survey_gpus(options.launcher);
  const Toolkit toolkit = find_toolkit();
  console.print(options.json ? devices_json(survey, toolkit) : devices_text(survey, toolkit));
  return 0;
}

}  // namespace stepwell::cli
