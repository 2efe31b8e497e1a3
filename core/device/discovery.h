#pragma once

// Which GPUs there are. The driver is only ever loaded by a `stepwell-run` child, which these functions start and ask.
// That takes about a millisecond where there is no driver, and may take a second where there is one: keep the answer.

#include <cstdint>
#include <string>
#include <vector>

#include "core/architecture/architecture.h"
#include "core/support/error.h"

namespace stepwell {

struct Gpu {
  std::string name;
  /// Compute capability, as 10 × major + minor.
  int capability = 0;
  int multiprocessors = 0;
  int64_t memory_bytes = 0;
};

struct GpuSurvey {
  /// The newest CUDA version that the driver supports, such as "12.4"; empty without a driver.
  std::string driver_version;
  std::vector<Gpu> gpus;
  /// If there is no GPU: why not, and what to try.
  std::string why_not;
  std::string help;

  /// Throws ErrorKind::Missing, with the choices, if there is no GPU of this number.
  [[nodiscard]] const Gpu& choose(int index) const;
};

/// `launcher` is a command to put in front of `stepwell-run`, such as "ssh host". Throws only when cancelled.
GpuSurvey survey_gpus(const std::string& launcher = {}, const Cancellation& cancellation = {});

/// The newest known architecture whose PTX this GPU runs within that architecture's limits; null if it is too old.
const Architecture* architecture_of(const Gpu& gpu);

/// That GPU's architecture, else sm_90.
const Architecture& default_architecture(const GpuSurvey& survey, int gpu = 0);

}  // namespace stepwell
