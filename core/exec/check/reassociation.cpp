#include "core/exec/check/reassociation.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "core/ir/calls.h"

namespace stepwell::exec {
namespace {

/// The buffers with a float sum or product that is made by atomic stores, and the reductions of other kinds, whose
/// stores are not atomic. Min and max do not round.
std::unordered_set<Buffer> float_atomics(const Program& program) {
  std::unordered_set<Buffer> buffers;
  std::unordered_set<Buffer> reductions;
  const auto note = [&](const Stmt& stmt) {
    if (const auto* allocate = stmt.as<Allocate>(); allocate != nullptr && allocate->is_reduction)
      reductions.insert(allocate->buffer);
    const auto* store = stmt.as<Store>();
    if (store == nullptr || !store->buffer.type().is_float()) return;
    if (store->atomic == Op::Add || store->atomic == Op::Mul) buffers.insert(store->buffer);
    if (store->atomic || !reductions.contains(store->buffer)) return;
    for_each_load(store->value, [&](const Expr& read) {
      if (read->buffer == store->buffer) buffers.insert(store->buffer);
    });
  };
  for_each_stmt(program.body, note);
  for (const Kernel& kernel : program.kernels) for_each_stmt(kernel.body, note);
  return buffers;
}

/// How far, relative to their sum, two orders of adding this many terms may lie apart. No order loses more than one
/// rounding for each term. Past 256 terms that bound would hide a dropped term, and roundings cancel like a random
/// walk.
double reordering_error(Type type, double terms) {
  const double rounding = type == types::f16 ? 0x1p-11 : type == types::f32 ? 0x1p-24 : 0x1p-53;
  return rounding * std::min(terms, 16 * std::sqrt(terms));
}

/// An output that is narrower than the sum may round the other way too.
Tolerance tolerance_for(double error, int64_t integers) {
  return {.f16 = error + 0x1p-11, .f32 = error + 0x1p-24, .f64 = error, .integers = integers};
}

double points_of(const ReductionDomain& domain, const Bindings& params) {
  double points = 1;
  for (const Range& range : domain.ranges) {
    points *= static_cast<double>(std::max<int64_t>(evaluate_integer(range.end - range.begin, params).value_or(1), 1));
  }
  return points;
}

std::map<std::string, Tolerance> of_pipeline(const Program& source, const Bindings& params) {
  std::unordered_map<Buffer, double> errors;
  std::map<std::string, Tolerance> tolerances;
  for (const Function& function : source.pipeline->functions) {
    const std::vector<Buffer> components = function.components();
    double own = 0;
    double inherited = 0;
    for (const Definition& definition : function.definitions) {
      for_each_call(definition, [&](const Expr& call) { inherited = std::max(inherited, errors[call->buffer]); });
      if (!definition.may_reassociate || !definition.domain) continue;
      for (const Buffer& buffer : components) {
        if (buffer.type().is_float()) own += reordering_error(buffer.type(), points_of(*definition.domain, params));
      }
    }
    for (const Buffer& buffer : components) {
      // An integer that is summed beside a float, such as a count, is still exact.
      const double error = errors[buffer] = inherited + (buffer.type().is_float() ? own : 0);
      if (error > 0 && source.find_argument(buffer) != nullptr) tolerances[buffer.name()] = tolerance_for(error, 1);
    }
  }
  return tolerances;
}

/// Loops name no reduction domain, so the largest argument stands in for one.
std::map<std::string, Tolerance> of_loops(const Program& source, const Bindings& params) {
  int64_t terms = 1;
  for (const Argument& argument : source.arguments) {
    terms = std::max(terms, element_count(argument_extents(argument, params), argument.buffer.name()));
  }
  double error = 0;
  for (const Buffer& buffer : float_atomics(source)) {
    error = std::max(error, reordering_error(buffer.type(), static_cast<double>(terms)));
  }
  std::map<std::string, Tolerance> tolerances;
  for (const Argument& argument : source.arguments) {
    if (error > 0) tolerances[argument.buffer.name()] = tolerance_for(error, 0);
  }
  return tolerances;
}

}  // namespace

std::optional<Program> as_written(const Program& source) {
  if (!source.pipeline || source.pipeline->as_written.empty()) return std::nullopt;
  std::unordered_map<Buffer, const Function*> scheduled;
  for (const Function& function : source.pipeline->functions) scheduled[function.buffer] = &function;
  Pipeline pipeline{source.pipeline->as_written};
  for (Function& function : pipeline.functions) {
    for (size_t i = 0; i < function.definitions.size(); ++i) {
      function.definitions[i].may_reassociate = scheduled.at(function.buffer)->definitions[i].may_reassociate;
    }
  }
  Program program = source;
  program.pipeline = std::make_shared<const Pipeline>(std::move(pipeline));
  return program;
}

std::map<std::string, Tolerance> reassociated_outputs(const Program& source, const Bindings& params) {
  return source.pipeline ? of_pipeline(source, params) : of_loops(source, params);
}

}  // namespace stepwell::exec
