#pragma once

// The options that give sizes to kernels, as in `16x16;kernel1:64`, taken apart for an editor.

#include <map>

#include "core/ir/polyhedral.h"
#include "core/trace/trace.h"

namespace stepwell {

/// The field of KernelSizes that reports what the option "PASS.KEY" came to; null if it is no option of this kind.
std::string KernelSizes::* reported_size(std::string_view option);

/// By kernel, and under "" for all the others. The sizes stay text, for the pass to judge.
std::map<std::string, std::string> sizes_by_kernel(const std::string& value);
/// The value with one kernel's entry replaced, or dropped if `sizes` is empty.
std::string with_sizes(const std::string& value, const std::string& kernel, const std::string& sizes);

/// From the last polyhedral pass that ran.
std::vector<KernelSizes> sizes_in_use(const Trace& trace);

}  // namespace stepwell
