#pragma once

#include <map>
#include <vector>

#include "core/exec/code.h"
#include "core/exec/host_buffer.h"

namespace stepwell::exec {

/// One load or store in the text of the host program.
struct HostAccess {
  /// Of the element that it reaches; -1 if that lies outside the buffer.
  [[nodiscard]] int64_t offset(const Frame& frame) const {
    const BufferView& view = buffer->view;
    if (flat) {
      const int64_t index = frame.index(indices[0]);
      return index >= 0 && index < view.elements ? index : -1;
    }
    int64_t sum = 0;
    for (size_t d = indices.size(); d-- > 0;) {
      const int64_t position = int64_t{frame.index(indices[d])} - view.begins[d];
      if (position < 0 || position >= view.extents[d]) return -1;
      sum = sum * view.extents[d] + position;
    }
    return sum;
  }

  /// Only the first of each kind is put into words; the rest are counted.
  void report(FindingKind kind, const Frame& frame, std::vector<Finding>& findings);

  HostBuffer* buffer = nullptr;
  Origin origin;
  std::vector<Slot> indices;
  bool is_store = false;
  /// A single offset into a buffer that was declared with several dimensions, or none.
  bool flat = false;
  /// Where its findings are in the list, once it has them.
  std::map<FindingKind, size_t> reported;
};

}  // namespace stepwell::exec
