#include "api/added_passes.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "api/access.h"
#include "core/ir/verifier.h"
#include "core/support/text.h"
#include "passes/compile.h"
#include "passes/gpu/gpu_passes.h"

namespace stepwell {
namespace {

/// What an api::Pass holds.
struct AddedPass {
  Pass row;
  std::string after;
};

const AddedPass& fields_of(const api::Pass& pass) {
  return api::Access::open<AddedPass>(pass);
}

Program rewrite_program(const api::Pass::Function& function, const Program& program, PassContext& context) {
  const auto rewritten = [&](const Block& body) {
    return api::inner(function(api::outer(body), api::Access::wrap<api::Context>(&context)));
  };
  Program result = program.with_body(rewritten(program.body));
  for (Kernel& kernel : result.kernels) kernel.body = rewritten(kernel.body);
  if (same_code(program, result)) return result;
  try {
    verify(result);
  } catch (Error& error) {
    error.diagnostic.message = "its result is not valid: " + error.diagnostic.message;
    error.kind = ErrorKind::Fault;
    throw;
  }
  // The pass may have moved stages, buffers or barriers, and cannot say so.
  if (!context.facts()->kernels.empty()) context.replace_kernel_facts(recover_facts(result).kernels);
  return result;
}

/// What goes wrong in an added pass is its author's fault, and no bug in Stepwell.
Program run_added(const std::string& name, const api::Pass::Function& function, const Program& program,
                  PassContext& context) {
  const auto blamed = [&](std::string_view what) { return fmt::format("the added pass {} failed: {}", name, what); };
  const auto passed_on = [&](const Error& error) {
    if (error.kind != ErrorKind::Fault && error.kind != ErrorKind::Internal) return error;
    return Error(ErrorKind::Fault, error.diagnostic.where, blamed(error.what()));
  };
  try {
    return rewrite_program(function, program, context);
  } catch (const Error& error) {
    throw passed_on(error);
  } catch (const api::Error& error) {
    throw passed_on(api::Access::open_error(error));
  } catch (const std::exception& error) {
    throw Error(ErrorKind::Fault, {}, blamed(error.what()));
  } catch (...) {
    throw Error(ErrorKind::Fault, {}, blamed("it threw something that is not a std::exception"));
  }
}

using Route = std::vector<Pass>;

/// Where each route first has loops that have bounds, and that the next pass takes as they are.
constexpr std::array<const char*, 3> earliest_places = {"infer-bounds", "generate-loops", "import-mlir"};

void check_name(const std::string& name, std::span<const Route> routes) {
  const auto is_allowed = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '-';
  };
  if (name.empty() || name[0] < 'a' || !std::ranges::all_of(name, is_allowed)) {
    throw refusal({}, "'{}' cannot be the name of a pass", name)
        .help("start with a small letter, and go on with those, digits and hyphens");
  }
  const auto has_it = [&](const Route& route) { return std::ranges::count(route, name, &Pass::name) > 0; };
  if (name == "source" || std::ranges::any_of(routes, has_it))
    throw refusal({}, "there is already a pass named {}", name);
}

/// Returns whether the route has the pass to follow.
bool insert(const AddedPass& added, Route& route, const char* earliest) {
  auto place = std::ranges::find(route, added.after, &Pass::name);
  if (place == route.end()) return false;
  if (place < std::ranges::find(route, earliest, &Pass::name)) {
    throw refusal({}, "{} cannot follow {}, where the loops are not settled yet", added.row.name, added.after)
        .help(fmt::format("the earliest place on that route is after {}", earliest));
  }
  // Passes that ask for one place run in the order in which they were added.
  place = std::find_if_not(place + 1, route.end(), std::mem_fn(&Pass::is_added));
  Pass row = added.row;
  row.phase = (place == route.end() ? route.back() : *place).phase;
  route.insert(place, std::move(row));
  return true;
}

Error no_such_place(const AddedPass& added, std::span<const Route> routes) {
  std::vector<std::string> names;
  for (const Route& route : routes) {
    for (const Pass& pass : route) names.push_back(pass.name);
  }
  const std::string suggestion = did_you_mean(added.after, names);
  return refusal({}, "{} is to follow '{}', but there is no pass of that name", added.row.name, added.after)
      .help(suggestion.empty() ? "`stepwell passes FILE` lists them" : suggestion);
}

}  // namespace

api::Pass::Pass(std::string name, std::string after, Function run)
    : Pass(Access::wrap<Pass>(AddedPass{
          {.name = name,
           .summary = "An added pass",
           .run = [name = std::move(name), run = std::move(run)](
                      const Program& program, PassContext& context) { return run_added(name, run, program, context); },
           .is_added = true},
          std::move(after)})) {}

api::Pass api::Pass::described(std::string summary, std::string description) const {
  AddedPass copy = fields_of(*this);
  copy.row.summary = std::move(summary);
  copy.row.description = std::move(description);
  return Access::wrap<Pass>(std::move(copy));
}

api::Pass api::Pass::with_option(std::string key, std::string summary, std::string default_value,
                                 std::vector<std::string> choices) const {
  AddedPass copy = fields_of(*this);
  copy.row.options.push_back({std::move(key), std::move(summary), std::move(choices), std::move(default_value)});
  return Access::wrap<Pass>(std::move(copy));
}

void api::Registry::add(const Pass& pass) const {
  Access::open<std::vector<Pass>*>(*this)->push_back(pass);
}

std::vector<api::Pass> load_plugin(const std::string& path) {
  // Given a bare name, the loader would search the system's folders.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw refusal({}, "cannot load the plugin '{}'", path)
        .note(dlerror())
        .help(fmt::format("if a symbol is undefined, it may need a later Stepwell; this one has API version {}",
                          STEPWELL_API_VERSION));
  const auto add_passes = reinterpret_cast<decltype(&stepwell_register)>(dlsym(library, "stepwell_register"));
  if (add_passes == nullptr) {
    throw refusal({}, "'{}' is not a plugin", path)
        .help("a plugin defines stepwell_register, as <stepwell/plugin.h> declares it");
  }
  std::vector<api::Pass> passes;
  try {
    add_passes(api::Access::wrap<api::Registry>(&passes));
  } catch (const std::exception& error) {
    throw refusal({}, "the plugin '{}' could not add its passes: {}", path, error.what());
  }
  if (passes.empty()) throw refusal({}, "the plugin '{}' adds no pass", path);
  return passes;
}

Compiler compiler_with(const std::vector<api::Pass>& passes) {
  if (passes.empty()) return compile;
  const auto copy = [](std::span<const Pass> route) { return Route(route.begin(), route.end()); };
  const auto routes =
      std::make_shared<std::array<Route, 3>>(std::array{copy(pipe_route()), copy(c_route()), copy(mlir_route())});
  for (const api::Pass& pass : passes) {
    const AddedPass& added = fields_of(pass);
    check_name(added.row.name, *routes);
    bool is_placed = false;
    for (size_t i = 0; i < routes->size(); ++i) is_placed |= insert(added, (*routes)[i], earliest_places[i]);
    if (!is_placed) throw no_such_place(added, *routes);
  }
  return [routes](SourceFile source, const CompileOptions& options) {
    Trace trace = compile_on({(*routes)[0], (*routes)[1], (*routes)[2]}, std::move(source), options);
    trace.route_owner = routes;
    return trace;
  };
}

Compiler compiler_with_plugins(const std::vector<std::string>& paths) {
  std::vector<api::Pass> passes;
  for (const std::string& path : paths) std::ranges::copy(load_plugin(path), std::back_inserter(passes));
  return compiler_with(passes);
}

}  // namespace stepwell
