#include "core/device/bundle.h"

#include <algorithm>

#include "core/device/wire.h"
#include "core/exec/compare.h"
#include "core/support/table.h"

namespace stepwell {
namespace wire {

template <class Archive>
void fields(Archive& archive, KernelEntry& entry) {
  archive(entry.symbol, entry.dynamic_shared);
}

template <class Archive>
void fields(Archive& archive, RightOutput& output) {
  archive(output.name, output.extents, output.values, output.typical, output.tolerance.f16, output.tolerance.f32,
          output.tolerance.f64, output.tolerance.integers);
  archive.expect(output.values.size() <= element_count(output.extents, output.name));
}

template <class Archive>
void fields(Archive& archive, Bundle& bundle) {
  archive(bundle.program, bundle.architecture, bundle.ptx, bundle.entries, bundle.params, bundle.arrays, bundle.seed,
          bundle.right_outputs, bundle.uses_libdevice);
}

}  // namespace wire

namespace {

constexpr wire::Format bundle_format = {"bundle", bundle_format_version};

bool off_by_one(Scalar a, Scalar b) {
  return a.type.is_integer() && (a.bits - b.bits == 1 || b.bits - a.bits == 1);
}

struct Tally {
  int64_t wrong = 0;
  int64_t off_by_one = 0;
  std::string first_wrong;
};

Tally compare_sample(const Array& got, const RightOutput& right) {
  Tally tally;
  for (int64_t index = 0; index < right.values.size(); ++index) {
    const int64_t offset = sampled_offset(index, right.values.size(), got.size());
    const Scalar value = got.at(offset);
    const Scalar right_value = right.values.at(index);
    if (agrees(value, right_value, right.tolerance, right.typical)) continue;
    if (off_by_one(value, right_value)) ++tally.off_by_one;
    if (tally.wrong++ > 0) continue;
    tally.first_wrong = fmt::format("{} is {}, but should be {}", subscripted(right.name, got.coordinates(offset)),
                                    to_string(value), to_string(right_value));
  }
  return tally;
}

}  // namespace

RightOutput RightOutput::sample(const NamedArray& output, size_t most_bytes) {
  const Array& array = output.array;
  const int64_t samples = std::min(array.bytes.size(), most_bytes) / array.type.bytes();
  RightOutput right = {output.name, array.extents, Array::zeros(array.type, {samples}), typical_magnitude(array)};
  for (int64_t index = 0; index < samples; ++index)
    right.values.set(index, array.at(sampled_offset(index, samples, array.size())));
  return right;
}

std::string encode_bundle(const Bundle& bundle) {
  return wire::encode(bundle_format, bundle);
}

Bundle decode_bundle(std::string_view bytes, const std::string& name) {
  return wire::decode<Bundle>(bundle_format, bytes, name);
}

BundleVerdict judge_outputs(const Bundle& bundle, const RunResult& result) {
  int64_t compared = 0;
  int64_t elements = 0;
  int64_t excused = 0;
  for (const RightOutput& right : bundle.right_outputs) {
    const Array* got = result.find_output(right.name);
    if (got == nullptr || got->type != right.values.type || got->extents != right.extents) {
      return {false, fmt::format("there is no output {}: {}", right.name, describe(right.values.type, right.extents))};
    }
    const Tally tally = compare_sample(*got, right);
    const int64_t samples = right.values.size();
    const bool excusable = bundle.uses_libdevice && tally.wrong == tally.off_by_one && tally.wrong * 1000 <= samples;
    if (tally.wrong > 0 && !excusable)
      return {false, fmt::format("{}; {} of {} differ", tally.first_wrong, tally.wrong, samples)};
    compared += samples;
    elements += got->size();
    excused += tally.wrong;
  }
  std::string detail = compared == elements ? fmt::format("all {} values match the reference", with_commas(elements))
                                            : fmt::format("a sample of {} of {} values matches the reference",
                                                          with_commas(compared), with_commas(elements));
  if (excused > 0) detail += fmt::format("; {} off by 1, as libdevice's maths allows", excused);
  return {true, detail};
}

}  // namespace stepwell
