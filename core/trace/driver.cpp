#include "core/trace/driver.h"

#include <algorithm>
#include <chrono>

#include "core/ir/verifier.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

std::span<const Pass>::iterator find_pass(std::span<const Pass> passes, const std::string& name, SourceRange where) {
  const auto found = std::ranges::find(passes, name, &Pass::name);
  if (found != passes.end()) return found;
  std::vector<std::string> names;
  for (const Pass& pass : passes) names.push_back(pass.name);
  const std::string suggestion = did_you_mean(name, names);
  throw refusal(where, "there is no pass named '{}'", name)
      .help(suggestion.empty() ? "the passes are " + join(names, ", ") : suggestion);
}

void check_option(std::span<const Pass> passes, const std::string& name, const std::string& value) {
  const size_t dot = name.rfind('.');
  if (dot == std::string::npos) {
    throw refusal({}, "the option '{}' names no pass", name)
        .help("write PASS.KEY=VALUE, as in pack-shared.strategy=none");
  }
  const Pass& pass = *find_pass(passes, name.substr(0, dot), {});
  const auto option = std::ranges::find(pass.options, name.substr(dot + 1), &PassOption::key);
  if (option == pass.options.end()) {
    std::vector<std::string> keys;
    keys.reserve(pass.options.size());
    for (const PassOption& known : pass.options) keys.push_back(known.key);
    throw refusal({}, "{} has no option '{}'", pass.name, name.substr(dot + 1))
        .help(keys.empty() ? "it has no options" : "it has " + list_of(keys));
  }
  if (!option->choices.empty() && std::ranges::count(option->choices, value) == 0) {
    throw refusal({}, "'{}' is not a value of {}", value, name).help("its values are " + list_of(option->choices));
  }
}

void check_options(std::span<const Pass> passes, const CompileOptions& options) {
  for (const std::string& name : options.skip) {
    const Pass& pass = *find_pass(passes, name, {});
    if (!pass.skippable()) throw refusal({}, "{} cannot be skipped: {}", name, pass.required_because);
  }
  for (const auto& [name, value] : options.pass_options) check_option(passes, name, value);
}

std::map<std::string, std::string> options_for(const Pass& pass, const CompileOptions& options) {
  std::map<std::string, std::string> own;
  for (const PassOption& option : pass.options) {
    const auto given = options.pass_options.find(pass.name + "." + option.key);
    if (given != options.pass_options.end()) own[option.key] = given->second;
  }
  return own;
}

void verify_result(const Program& program) {
  try {
    verify(program);
  } catch (Error& error) {
    if (error.kind == ErrorKind::Budget) {  // Too deep or too large: the program's doing, not the pass's.
      error.kind = ErrorKind::Refused;
    } else {
      error.kind = ErrorKind::Internal;
      error.diagnostic.message = "its result is not valid: " + error.diagnostic.message;
    }
    throw;
  }
}

Snapshot run_pass(const Pass& pass, const Snapshot& before, const CompileOptions& options) {
  options.cancellation.check();
  const Clock::time_point start = Clock::now();
  PassContext context(pass, *options.architecture, options_for(pass, options), before.facts, options.cancellation);
  Snapshot after;
  after.name = pass.name;
  after.pass = &pass;
  after.skipped = options.skip.contains(pass.name);
  after.program = after.skipped ? before.program : pass.run(before.program, context);
  const bool has_new_code = !same_code(before.program, after.program);
  after.changed = has_new_code || before.program.polyhedral != after.program.polyhedral ||
                  before.program.mlir != after.program.mlir;
  if (has_new_code) verify_result(after.program);
  after.remarks = context.take_remarks();
  after.facts = context.facts();
  after.milliseconds = milliseconds_since(start);
  return after;
}

std::string running_step(const Trace& trace) {
  return trace.snapshots.empty() ? "the front end" : trace.route[trace.snapshots.size() - 1].name;
}

}  // namespace

Trace run_passes(SourceFile source, FunctionRef<Snapshot(const SourceFile&)> parse, std::span<const Pass> passes,
                 const CompileOptions& options) {
  Trace trace{.source = std::move(source), .architecture = options.architecture, .route = passes};
  try {
    check_options(passes, options);
    const Clock::time_point start = Clock::now();
    Snapshot first = parse(trace.source);
    first.name = "source";
    first.milliseconds = milliseconds_since(start);
    const std::string& next = first.program.next_pass;
    trace.route = {next.empty() ? passes.end() : find_pass(passes, next, {1, 1, 1, 1}), passes.end()};
    trace.snapshots.push_back(std::move(first));
    for (const Pass& pass : trace.route) {
      Snapshot snapshot = run_pass(pass, trace.snapshots.back(), options);
      snapshot.program.next_pass = &pass == &trace.route.back() ? "" : (&pass + 1)->name;
      trace.snapshots.push_back(std::move(snapshot));
    }
  } catch (const Error& error) {
    trace.failure = error;
  } catch (const std::bad_alloc&) {
    trace.failure = Error(ErrorKind::Budget, {}, "ran out of memory in " + running_step(trace));
  } catch (const std::exception& error) {
    trace.failure = internal_error("{}", error.what());
  }
  if (trace.failure && trace.failure->kind == ErrorKind::Internal) {
    std::string& message = trace.failure->diagnostic.message;
    message = fmt::format("a bug in Stepwell, in {}: {}", running_step(trace), message);
  }
  return trace;
}

}  // namespace stepwell
