#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/exec/array.h"
#include "core/ir/evaluate.h"
#include "core/ir/program.h"

namespace stepwell {

constexpr uint64_t default_seed = 1;
constexpr size_t default_memory_budget = size_t{4} << 30;

/// What one run is given. All is by name, so the same inputs serve every snapshot, and survive a recompilation.
struct Inputs {
  /// A parameter that is not here has its value in the program.
  std::map<std::string, Scalar> params;
  /// For each `input` and `inout` argument.
  std::map<std::string, Array> arrays;
  /// The arrays that are seeded random data.
  std::set<std::string> random;
  /// Conversions and fallbacks that the user should hear of.
  std::vector<std::string> notes;
  /// The params that neither a value nor a file of the user's has fixed, for which `check` may try other values.
  std::set<std::string> unpinned;
  /// Of the random data.
  uint64_t seed = default_seed;
};

/// The program's parameters, with the values of `inputs` where it has them.
Bindings param_bindings(const Program& program, const Inputs& inputs);

/// Refuses extents that are negative or overflow, and more than 2.1 billion elements.
Extents argument_extents(const Argument& argument, const Bindings& params);

/// Fills in what `given` lacks: parameters from the program, and arrays with random data, which depends only on the
/// seed and the array's name, type and size. Throws an ErrorKind::Budget rather than make more than `memory_bytes`.
Inputs complete_inputs(const Program& program, Inputs given = {}, uint64_t seed = default_seed,
                       size_t memory_bytes = default_memory_budget);

/// Complete inputs with other values of some params. An array whose shape changes becomes random data.
Inputs with_sizes(const Program& program, const Inputs& inputs, const std::map<std::string, Scalar>& sizes,
                  size_t memory_bytes = default_memory_budget);

/// The array for an `input` or `inout` argument. Refuses one that is missing, or has another type or shape.
const Array& input_array(const Argument& argument, const Bindings& params, const Inputs& inputs);

}  // namespace stepwell
