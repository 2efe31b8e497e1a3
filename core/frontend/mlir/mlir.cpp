#include "core/frontend/mlir/mlir.h"

#include "core/frontend/mlir/defaults.h"
#include "core/frontend/mlir/listings.h"
#include "core/frontend/mlir/overwritten.h"
#include "core/frontend/mlir/parse.h"
#include "core/frontend/mlir/tidy.h"
#include "core/ir/verifier.h"

namespace stepwell {
namespace ml {
namespace {

Imported import(const Module& module, const std::map<std::string, std::string>& values,
                const Cancellation& cancellation) {
  Imported imported = Importer(module, values, cancellation).run();
  imported.program.body = without_single_use_lets(imported.program.body, imported.terms, imported.across_calls);
  try {
    verify(imported.program);
  } catch (Error& error) {
    error.kind = ErrorKind::Refused;
    throw;
  }
  return imported;
}

/// The widths of indices depend on the params, and their defaults on the indices. So a large default takes two rounds.
Imported import_with_defaults(const Module& module, const CompileOptions& options) {
  Imported first = import(module, options.values, options.cancellation);
  choose_defaults(first, options.cancellation);
  std::map<std::string, std::string> values;
  bool is_within_limits = true;
  for (size_t i = 0; i < first.uses.size(); ++i) {
    const Param& param = first.program.params[i];
    values[param.var.name()] = to_string(param.value);
    is_within_limits &= param.var.type() != types::i32 || param.value.integer() <= first.uses[i].limit;
  }
  if (is_within_limits) return first;
  Imported second = import(module, values, options.cancellation);
  second.remarks.push_back(first.remarks.back());
  return second;
}

}  // namespace
}  // namespace ml

MlirFunction read_mlir(const SourceFile& source, const CompileOptions& options, FunctionChoice& choice) {
  MlirFunction function;
  const ml::Module module = ml::parse(source, options.function, choice, function.remarks);
  ml::Imported imported = ml::import_with_defaults(module, options);
  function.program = std::move(imported.program);
  function.remarks.insert(function.remarks.end(), imported.remarks.begin(), imported.remarks.end());
  ml::mark_overwritten(function.program);
  function.program.mlir = ml::listings_of(module, function.program.body);
  return function;
}

}  // namespace stepwell
