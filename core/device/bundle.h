#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/device/kernel_entry.h"
#include "core/exec/compare.h"

namespace stepwell {

constexpr int bundle_format_version = 1;

/// The right values of one output: all of them, or a sample spread evenly from the first to the last.
struct RightOutput {
  static RightOutput sample(const NamedArray& output, size_t most_bytes);

  std::string name;
  Extents extents;
  /// Of one dimension.
  Array values;
  /// The whole array's typical_magnitude.
  double typical = 0;
  Tolerance tolerance = native_tolerance;
};

/// All that a machine with only an NVIDIA driver needs to run a program.
struct Bundle {
  /// The lowered program as `.loop` text.
  std::string program;
  /// What the PTX was compiled for, such as "sm_75". Newer GPUs run it too.
  std::string architecture;
  /// Or, in the benchmark, what nvcc has made.
  std::string ptx;
  /// One for each of the program's kernels.
  std::vector<KernelEntry> entries;

  std::map<std::string, Scalar> params;
  /// An input that is not here is random data from the seed.
  std::map<std::string, Array> arrays;
  uint64_t seed = default_seed;

  /// Empty if the bundle gives no verdict.
  std::vector<RightOutput> right_outputs;
  /// Whether kernels call libdevice, whose last bit may differ from that of the C library that gave the right outputs.
  bool uses_libdevice = false;
};

std::string encode_bundle(const Bundle& bundle);
/// Refuses what is not a bundle, is of another version, or is cut short or damaged. `name` is for messages.
Bundle decode_bundle(std::string_view bytes, const std::string& name);

struct BundleVerdict {
  bool right = true;
  /// The first wrong element, or else how much was compared.
  std::string detail;
};

/// Compares within each output's tolerance. With libdevice, one integer in a thousand may be off by 1, and the detail
/// says so.
BundleVerdict judge_outputs(const Bundle& bundle, const RunResult& result);

}  // namespace stepwell
