#include "passes/compile.h"

#include <algorithm>

#include "core/frontend/halide/halide.h"
#include "core/frontend/mlir/mlir.h"
#include "core/frontend/pipe/pipe.h"
#include "core/ir/evaluate.h"
#include "core/ir/lexer.h"
#include "core/ir/parser.h"
#include "core/ir/verifier.h"
#include "core/support/files.h"
#include "core/support/limits.h"
#include "core/support/text.h"
#include "core/trace/source_options.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/polyhedral/polyhedral_passes.h"
#include "passes/resume.h"

namespace stepwell {
namespace {

using Values = std::map<std::string, std::string>;

/// A `.loop` file's params can still change. Its consts are already part of its code.
void set_values(Program& program, const Values& given_values) {
  const Values values = by_own_names(program, given_values);
  const auto parsed = [&](const std::string& name, Type type, const Origin& origin) -> std::optional<Scalar> {
    const auto given = values.find(name);
    if (given == values.end()) return std::nullopt;
    if (const std::optional<Scalar> value = parse_scalar(type, given->second)) return value;
    throw refusal(origin->source, "{} cannot be set to '{}', which is not a value of type {}", name, given->second,
                  to_string(type));
  };
  for (Param& param : program.params)
    param.value = parsed(param.var.name(), param.var.type(), param.origin).value_or(param.value);
  for (const Constant& fixed : program.constants) {
    if (parsed(fixed.name, fixed.value.type, fixed.origin).value_or(fixed.value) == fixed.value) continue;
    throw refusal(fixed.origin->source, "{} was fixed at {} when this program was lowered", fixed.name,
                  to_string(fixed.value))
        .help("set it on the file that this one was made from");
  }
}

void check_names(const Program& program, const Values& values) {
  std::vector<std::string> names;
  names.reserve(program.params.size() + program.constants.size());
  for (const Param& param : program.params) names.push_back(param.var.name());
  for (const Constant& fixed : program.constants) names.push_back(fixed.name);
  for (const auto& [name, value] : by_own_names(program, values)) {
    if (std::ranges::count(names, name) > 0) continue;
    const std::string suggestion = did_you_mean(name, names);
    throw refusal({}, "there is no param or const named '{}' to set", name)
        .help(!suggestion.empty() ? suggestion
              : names.empty()     ? "this program has none"
                                  : "it has " + list_of(names));
  }
}

void check_extents(const Program& program) {
  const Bindings bindings = param_bindings(program);
  for (const Argument& argument : program.arguments) {
    double elements = 1;
    for (const Expr& extent : argument.extents) {
      const int64_t value = evaluate_integer(extent, bindings).value_or(0);
      if (value < 0)
        throw refusal(argument.origin->source, "{} has the extent {}, which is negative", argument.buffer.name(),
                      value);
      elements *= static_cast<double>(value);
    }
    if (elements <= limits::buffer_elements) continue;
    throw refusal(argument.origin->source, "{} has {:.0f} elements, and a buffer can hold {}", argument.buffer.name(),
                  elements, limits::buffer_elements);
  }
}

Snapshot read_c_function(const SourceFile& source, const CompileOptions& options, FunctionChoice& choice) {
  CFunction function = read_c(source, options, choice);
  function.program.next_pass = c_route().front().name;
  set_values(function.program, options.values);
  Snapshot snapshot;
  snapshot.program = complete_function(function, options.values, options.cancellation);
  snapshot.remarks = std::move(function.remarks);
  verify(snapshot.program);
  return snapshot;
}

Snapshot read_mlir_function(const SourceFile& source, const CompileOptions& options, FunctionChoice& choice) {
  MlirFunction function = read_mlir(source, options, choice);
  Snapshot snapshot;
  snapshot.program = std::move(function.program);
  snapshot.program.next_pass = mlir_route().front().name;
  snapshot.remarks = std::move(function.remarks);
  return snapshot;
}

bool is_loop_text(const SourceFile& source) {
  const std::string extension = extension_of(source.path);
  return extension == ".loop" || (extension != ".pipe" && source.text.starts_with("stepwell-loop"));
}

/// Null if the route has none of this name.
const Pass* find_pass(std::span<const Pass> route, const std::string& name) {
  const auto found = std::ranges::find(route, name, &Pass::name);
  return found == route.end() ? nullptr : &*found;
}

/// The pass that a `.loop` file's header names, if any. It goes by tokens, for comments may stand around the header.
std::string resumed_pass(const SourceFile& source) {
  std::string name;
  try {
    TokenStream tokens(source.text, true);
    tokens.next();
    while (tokens.on_same_line() && !tokens.accept("next")) tokens.next();
    while (tokens.on_same_line()) name += tokens.next().text;
  } catch (const Error&) {
    return {};  // The parser reports it.
  }
  return name;
}

std::span<const Pass> route_for(const Routes& routes, const SourceFile& source) {
  if (!is_loop_text(source)) {
    const std::string extension = extension_of(source.path);
    return extension == ".c" ? routes.c : extension == ".mlir" ? routes.mlir : routes.pipe;
  }
  const std::string next = resumed_pass(source);
  for (const std::span<const Pass> route : {routes.pipe, routes.c, routes.mlir}) {
    if (find_pass(route, next) != nullptr) return route;
  }
  return routes.pipe;
}

Snapshot read_source(const SourceFile& source, std::span<const Pass> route, const CompileOptions& options,
                     FunctionChoice& choice) {
  const Values& values = options.values;
  const std::string extension = extension_of(source.path);
  if (extension == ".cu" || extension == ".cpp") {
    throw refusal({}, "this version of Stepwell reads .pipe, .c, .mlir, .loop and .stmt files, not {}", extension);
  }
  Snapshot snapshot;
  Program& program = snapshot.program;
  if (is_loop_text(source)) {
    program = parse_loop(source);
    set_values(program, values);
    // The text has no schedule tree, so the model is made anew from the loops.
    const Pass* next = find_pass(c_route(), program.next_pass);
    if (next != nullptr && next->phase == c_route().front().phase) program.next_pass = c_route().front().name;
  } else if (extension == ".c") {
    snapshot = read_c_function(source, options, choice);
  } else if (extension == ".mlir") {
    snapshot = read_mlir_function(source, options, choice);
  } else if (extension == ".stmt") {
    LiftedStatement lifted = lift_halide(source, values);
    program = std::move(lifted.program);
    snapshot.remarks = std::move(lifted.remarks);
  } else {
    program = parse_pipe(source, values);
  }
  check_names(program, values);
  check_extents(program);
  if (is_loop_text(source)) snapshot.remarks = check_resumed(program, route, options.skip);
  snapshot.facts = std::make_shared<Facts>(recover_facts(program));
  return snapshot;
}

void warn_of_skipped_barriers(std::vector<Snapshot>& snapshots) {
  const auto skipped = std::ranges::find(snapshots, "insert-barriers", &Snapshot::name);
  if (skipped == snapshots.end() || !skipped->skipped) return;
  // An added pass may be doing its work.
  if (std::any_of(skipped, snapshots.end(),
                  [](const Snapshot& later) { return later.pass->is_added && later.changed; }))
    return;
  Snapshot& snapshot = *skipped;
  for (const KernelFacts& kernel : snapshot.facts->kernels) {
    if (kernel.stages.size() < 2 && kernel.loops.empty()) continue;
    snapshot.remarks.push_back(
        {Severity::Warning,
         fmt::format(
             "with this pass skipped, nothing orders the stages of {} once its threads are fused, so they may race",
             kernel.name),
         kernel.origin->source,
         {kernel.origin}});
  }
}

}  // namespace

Trace compile(SourceFile source, const CompileOptions& options) {
  return compile_on({}, std::move(source), options);
}

Trace compile_on(const Routes& routes, SourceFile source, const CompileOptions& options) {
  FunctionChoice choice;
  const std::span<const Pass> route = route_for(routes, source);
  CompileOptions all = options;
  try {
    all.pass_options.merge(read_source_options(source, route));
  } catch (const Error& error) {
    return {.source = std::move(source), .architecture = options.architecture, .route = route, .failure = error};
  }
  Trace trace = run_passes(
      std::move(source), [&](const SourceFile& file) { return read_source(file, route, all, choice); }, route, all);
  trace.functions = std::move(choice.candidates);
  trace.function = std::move(choice.chosen);
  warn_of_skipped_barriers(trace.snapshots);
  return trace;
}

}  // namespace stepwell
