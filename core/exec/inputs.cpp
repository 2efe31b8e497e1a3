#include "core/exec/inputs.h"

#include "core/analysis/overflow.h"
#include "core/exec/meter.h"
#include "core/ir/printer.h"

namespace stepwell {
namespace {

/// FNV-1a, so that two inputs of one size get different data.
uint64_t seed_for(const std::string& name, uint64_t seed) {
  for (const char letter : name) seed = (seed ^ static_cast<uint8_t>(letter)) * 0x100000001B3ULL;
  return seed;
}

}  // namespace

Bindings param_bindings(const Program& program, const Inputs& inputs) {
  Bindings bindings = param_bindings(program);
  for (const Param& param : program.params) {
    const auto given = inputs.params.find(param.var.name());
    if (given != inputs.params.end()) bindings[param.var] = convert(param.var.type(), given->second);
  }
  return bindings;
}

Extents argument_extents(const Argument& argument, const Bindings& params) {
  Extents extents;
  for (const Expr& extent : argument.extents) {
    const std::optional<int64_t> value = evaluate_integer(extent, params);
    if (!value) throw internal_error("an extent of {} depends on more than parameters", argument.buffer.name());
    if (overflows(extent, params)) {
      throw refusal(argument.origin->source, "at these sizes, the extent {} of {} does not fit in 32 bits",
                    to_string(extent), argument.buffer.name())
          .help("use smaller sizes");
    }
    extents.push_back(*value);
  }
  element_count(extents, argument.buffer.name(), argument.origin->source);
  return extents;
}

Inputs complete_inputs(const Program& program, Inputs given, uint64_t seed, size_t memory_bytes) {
  for (const Param& param : program.params) given.params.emplace(param.var.name(), param.value);
  const Bindings params = param_bindings(program, given);
  given.seed = seed;
  size_t room = memory_bytes;
  for (const Argument& argument : program.arguments) {
    const std::string& name = argument.buffer.name();
    const Extents extents = argument_extents(argument, params);
    if (argument.direction == Direction::Output || given.arrays.contains(name)) continue;
    const size_t bytes = element_count(extents, name) * argument.buffer.type().bytes();
    if (bytes > room) throw over_memory_budget(bytes, name, memory_bytes);
    room -= bytes;
    given.arrays.emplace(name, Array::random(argument.buffer.type(), extents, seed_for(name, seed)));
    given.random.insert(name);
  }
  return given;
}

Inputs with_sizes(const Program& program, const Inputs& inputs, const std::map<std::string, Scalar>& sizes,
                  size_t memory_bytes) {
  Inputs resized{.params = sizes};
  resized.params.insert(inputs.params.begin(), inputs.params.end());
  const Bindings params = param_bindings(program, resized);
  for (const Argument& argument : program.arguments) {
    const std::string& name = argument.buffer.name();
    const auto array = inputs.arrays.find(name);
    if (array == inputs.arrays.end() || array->second.extents != argument_extents(argument, params)) continue;
    resized.arrays.insert(*array);
    if (inputs.random.contains(name)) resized.random.insert(name);
  }
  return complete_inputs(program, std::move(resized), inputs.seed, memory_bytes);
}

const Array& input_array(const Argument& argument, const Bindings& params, const Inputs& inputs) {
  const std::string& name = argument.buffer.name();
  const auto found = inputs.arrays.find(name);
  if (found == inputs.arrays.end()) throw refusal(argument.origin->source, "there is no data for {}", name);
  const Array& array = found->second;
  const Type type = argument.buffer.type();
  const Extents extents = argument_extents(argument, params);
  if (array.type != type || array.extents != extents || array.size() != element_count(extents, name)) {
    throw refusal(argument.origin->source, "{} must be {}, but its data is {}", name, describe(type, extents),
                  describe(array.type, array.extents));
  }
  return array;
}

}  // namespace stepwell
