#include "core/exec/host_access.h"

namespace stepwell::exec {

void HostAccess::report(FindingKind kind, const Frame& frame, std::vector<Finding>& findings) {
  if (const auto known = reported.find(kind); known != reported.end()) {
    ++findings[known->second].count;
    return;
  }
  const std::string& name = buffer->buffer.name();
  const BufferView& view = buffer->view;
  std::vector<int64_t> element;
  element.reserve(indices.size());
  for (const Slot index : indices) element.push_back(frame.index(index));
  const std::string ranges = flat ? fmt::format("0..{}", view.elements) : describe_ranges(view.begins, view.extents);
  std::string problem = "but has not been written";
  if (kind == FindingKind::OutOfBounds) problem = fmt::format("outside {}[{}]", name, ranges);
  if (kind == FindingKind::Misaligned) problem = "as the start of an aligned vector, but is not aligned";
  const std::string message =
      fmt::format("{} is {} by the host, {}", subscripted(name, element), is_store ? "written" : "read", problem);
  reported[kind] = fold_into(findings, {.kind = kind, .buffer = name, .origin = origin, .message = message});
}

}  // namespace stepwell::exec
