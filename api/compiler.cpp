#include "stepwell/compiler.h"

#include "api/access.h"
#include "api/added_passes.h"
#include "core/codegen/ptx.h"
#include "core/exec/check.h"
#include "core/exec/compile_for_inputs.h"

namespace stepwell::api {
namespace {

struct OptionFields {
  CompileOptions compiling;
  std::vector<Pass> passes;
};

struct LoweringFields {
  Trace trace;
  InputRequest inputs;
};

struct CheckFields {
  CheckResult result;
  std::vector<Message> findings;
};

struct MessageFields {
  Diagnostic diagnostic;
  std::string printed;
};

Message message_of(const Diagnostic& diagnostic, const SourceFile& source) {
  return Access::wrap<Message>(MessageFields{diagnostic, render(diagnostic, source)});
}

/// Gives an error the text that the command line would print, for the caller cannot see its parts.
template <class Action>
auto reporting(const SourceFile& source, Action action) {
  try {
    return action();
  } catch (const stepwell::Error& error) {
    throw Access::wrap_error(error, render(error.diagnostic, source));
  }
}

Options edited(const Options& options, FunctionRef<void(OptionFields&)> edit) {
  OptionFields copy = Access::open<OptionFields>(options);
  reporting({}, [&] { edit(copy); });
  return Access::wrap<Options>(std::move(copy));
}

const Trace& trace_of(const Lowering& lowering) {
  return Access::open<LoweringFields>(lowering).trace;
}

const Snapshot& snapshot_of(const Lowering& lowering, const std::string& name) {
  const Trace& trace = trace_of(lowering);
  return *reporting(trace.source, [&] { return &trace.after(name); });
}

Lowering lower(const SourceFile& source, const Options& options) {
  const auto& [compiling, passes] = Access::open<OptionFields>(options);
  const InputRequest inputs{.values = compiling.values, .source_path = source.path};
  CompileOptions sized = compiling;
  return reporting(source, [&] {
    return Access::wrap<Lowering>(
        LoweringFields{compile_for_inputs(compiler_with(passes), source, sized, inputs), inputs});
  });
}

}  // namespace

Options::Options() : Options(Access::wrap<Options>(OptionFields())) {}

Options Options::set(const std::string& name, const std::string& value) const {
  return edited(*this, [&](OptionFields& fields) { fields.compiling.values[name] = value; });
}

Options Options::skip(const std::string& pass) const {
  return edited(*this, [&](OptionFields& fields) { fields.compiling.skip.insert(pass); });
}

Options Options::option(const std::string& key, const std::string& value) const {
  return edited(*this, [&](OptionFields& fields) { fields.compiling.pass_options[key] = value; });
}

Options Options::architecture(const std::string& name) const {
  return edited(*this, [&](OptionFields& fields) { fields.compiling.architecture = &find_architecture(name); });
}

Options Options::function(const std::string& name) const {
  return edited(*this, [&](OptionFields& fields) { fields.compiling.function = name; });
}

Options Options::plugin(const std::string& path) const {
  return edited(*this,
                [&](OptionFields& fields) { std::ranges::copy(load_plugin(path), std::back_inserter(fields.passes)); });
}

Options Options::pass(const Pass& pass) const {
  return edited(*this, [&](OptionFields& fields) { fields.passes.push_back(pass); });
}

std::string Message::severity() const {
  return std::string(to_string(Access::open<MessageFields>(*this).diagnostic.severity));
}
int Message::line() const {
  return Access::open<MessageFields>(*this).diagnostic.where.line;
}
std::string Message::text() const {
  return Access::open<MessageFields>(*this).diagnostic.message;
}
std::string Message::printed() const {
  return Access::open<MessageFields>(*this).printed;
}

std::string Check::verdict() const {
  return std::string(to_string(Access::open<CheckFields>(*this).result.verdict));
}
std::string Check::first_bad_pass() const {
  return Access::open<CheckFields>(*this).result.first_bad_pass;
}
std::vector<Message> Check::findings() const {
  return Access::open<CheckFields>(*this).findings;
}

Lowering Lowering::of_file(const std::string& path, const Options& options) {
  return lower(reporting({.path = path}, [&] { return SourceFile::read(path); }), options);
}

Lowering Lowering::of_text(const std::string& path, std::string_view text, const Options& options) {
  return lower(reporting({.path = path}, [&] { return SourceFile::from_text(path, text); }), options);
}

std::optional<Message> Lowering::error() const {
  const Trace& trace = trace_of(*this);
  return trace.failure ? std::optional(message_of(trace.failure->diagnostic, trace.source)) : std::nullopt;
}

std::vector<std::string> Lowering::snapshots() const {
  std::vector<std::string> names;
  for (const Snapshot& snapshot : trace_of(*this).snapshots) names.push_back(snapshot.name);
  return names;
}

bool Lowering::changed(const std::string& snapshot) const {
  return snapshot_of(*this, snapshot).changed;
}
std::string Lowering::text(const std::string& snapshot) const {
  return snapshot_of(*this, snapshot).listing().text;
}

std::vector<Message> Lowering::remarks(const std::string& snapshot) const {
  std::vector<Message> messages;
  for (const Remark& remark : snapshot_of(*this, snapshot).remarks)
    messages.push_back(message_of({remark.severity, remark.where, remark.message}, trace_of(*this).source));
  return messages;
}

std::vector<Block> Lowering::bodies(const std::string& snapshot) const {
  const Program& program = snapshot_of(*this, snapshot).program;
  std::vector<Block> all = {outer(program.body)};
  for (const Kernel& kernel : program.kernels) all.push_back(outer(kernel.body));
  return all;
}

std::string Lowering::ptx() const {
  const Trace& trace = trace_of(*this);
  return reporting(trace.source, [&] {
    return generate_kernel_code(trace.result().program, *trace.architecture, {.source_path = trace.source.path})
        .ptx.text;
  });
}

Check Lowering::check() const {
  const auto& [trace, request] = Access::open<LoweringFields>(*this);
  return reporting(trace.source, [&] {
    CheckFields fields{stepwell::check(trace, load_inputs(trace.snapshots.front().program, request))};
    if (trace.failure && fields.result.verdict != Verdict::Fault) throw stepwell::Error(*trace.failure);
    for (const Finding& finding : fields.result.findings)
      fields.findings.push_back(message_of(finding.diagnostic(), trace.source));
    return Access::wrap<Check>(std::move(fields));
  });
}

}  // namespace stepwell::api
