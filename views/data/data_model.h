#pragma once

// The arrays of a program and of its latest run, ready to be shown. Making them reads every element, so large ones
// are made in the background.

#include <memory>
#include <string>
#include <vector>

#include "views/session/runs.h"

namespace stepwell {

/// Of the finite values.
struct ValueRange {
  double low = 0;
  double high = 0;
  int64_t not_finite = 0;
};

ValueRange find_range(const Array& array);

/// Where an output disagrees with the reference.
struct ArrayDifference {
  std::shared_ptr<const Array> right;
  /// 1 for each wrong element, else 0.
  std::vector<uint8_t> wrong;
  int64_t count = 0;
  /// The offset of the first wrong element.
  int64_t first = 0;
  /// Whether floats were allowed the rounding of generated code.
  bool tolerant = false;
};

struct DataItem {
  enum class Role { Input, Output, Intermediate, Reference };

  /// "photo (input)"
  [[nodiscard]] std::string label() const;
  /// Of the first element in a dimension; 0 for a dimension that it lacks.
  [[nodiscard]] int64_t begin(size_t dimension) const { return dimension < begins.size() ? begins[dimension] : 0; }
  /// 1 for a dimension that it lacks.
  [[nodiscard]] int64_t extent(size_t dimension) const { return dimension < extents.size() ? extents[dimension] : 1; }

  Role role = Role::Input;
  std::string name;
  Type type;
  /// With the dimensions that the source gave it, even where `array` is flat.
  Extents extents;
  std::vector<int64_t> begins;
  /// Null for an output that has not been computed.
  std::shared_ptr<const Array> array;
  /// Where the values come from: a file's name, random data, or a run and its device.
  std::string source;
  ValueRange range;
  /// Set once an output has been compared.
  std::shared_ptr<const ArrayDifference> difference;
};

/// The inputs, in the order of their declarations.
std::vector<DataItem> input_items(const Program& program, const std::shared_ptr<const Inputs>& inputs,
                                  const InputRequest& request);
/// The outputs that a run would give, without values.
std::vector<DataItem> awaited_items(const Program& program);
/// Outputs, then intermediates.
std::vector<DataItem> result_items(const std::shared_ptr<const RunRecord>& run);
/// Runs the source by its definition on the run's inputs. Returns `results` with each output's difference, and with
/// the right outputs added.
std::vector<DataItem> compare_with_reference(const RunRecord& run, std::vector<DataItem> results,
                                             const RunOptions& options = {});

/// Differs whenever load_inputs might give other arrays, short of a change within a file.
std::string inputs_signature(const Program& program, const InputRequest& request);
/// In all arguments, at the parameters' current values.
double argument_elements(const Program& program);

}  // namespace stepwell
