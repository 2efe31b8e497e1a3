#include "core/exec/run.h"

#include <algorithm>

#include "core/exec/device.h"

namespace stepwell {

const Array* RunResult::find_output(std::string_view name) const {
  const auto found = std::ranges::find(outputs, name, &NamedArray::name);
  return found == outputs.end() ? nullptr : &found->array;
}

void RunResult::throw_if_faulty() const {
  const Finding* fault = first_fault(findings);
  if (fault == nullptr) return;
  Error error(ErrorKind::Fault, {}, {});
  error.diagnostic = fault->diagnostic();
  throw Error(std::move(error));
}

LaunchReport Device::launch_region(const RegionLaunch& launch) {
  throw internal_error("the loops of {} were sent to a device that runs only kernels", launch.name);
}

}  // namespace stepwell
