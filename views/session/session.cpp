#include "views/session/session.h"

#include <algorithm>

#include "core/ir/traverse.h"
#include "core/support/files.h"
#include "views/session/debugging.h"
#include "views/session/heat.h"
#include "views/session/runs.h"

namespace stepwell {
namespace {

/// Long enough to gather a burst of changes, such as Replace All, and too short to be noticed.
constexpr int debounce_milliseconds = 1;

/// The names of the kernels with a statement that passes the test.
std::vector<std::string> kernels_with(const Program& program, FunctionRef<bool(const Origin&, bool is_store)> test) {
  const auto holds = [&](const Origin& own, const Block& body) {
    return test(own, false) ||
           any_stmt(body, [&](const Stmt& stmt) { return test(stmt.origin(), stmt.as<Store>() != nullptr); });
  };
  std::vector<std::string> names;
  for (const Kernel& kernel : program.kernels) {
    if (holds(kernel.origin, kernel.body)) names.push_back(kernel.name);
  }
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    const auto* region = stmt.as<GpuRegion>();
    if (region && holds(stmt.origin(), region->body)) names.push_back(region->name);
  });
  return names;
}

/// Those with a store that is selected or, failing that, with any relative of the selection.
std::vector<std::string> kernels_holding(const Selection& selection, const Program& program) {
  std::vector<std::string> names =
      kernels_with(program, [&](const Origin& origin, bool is_store) { return is_store && selection.holds(origin); });
  if (names.empty())
    names = kernels_with(program, [&](const Origin& origin, bool) { return selection.relates_to(origin); });
  return names;
}

void set_or_erase(std::map<std::string, std::string>& map, const std::string& key, const std::string& value) {
  if (value.empty()) {
    map.erase(key);
  } else {
    map[key] = value;
  }
}

}  // namespace

Session::Session(Compiler compiler)
    : compiler_(std::move(compiler)),
      runs_(std::make_unique<Runs>(*this)),
      heat_(std::make_unique<Heat>(*this)),
      debugging_(std::make_unique<Debugging>(*this)) {
  debounce_.setSingleShot(true);
  debounce_.setTimerType(Qt::PreciseTimer);
  debounce_.setInterval(debounce_milliseconds);
  connect(&debounce_, &QTimer::timeout, this, &Session::compile);
}

Session::~Session() = default;

void Session::open(SourceFile source, CompileOptions options, std::map<std::string, std::string> input_files) {
  if (source.path != source_.path) functions_.clear();
  source_ = std::move(source);
  function_ = options.function;
  options_ = std::move(options);
  input_files_ = std::move(input_files);
  // Views may still point into the old trace, until they have heard that it is gone.
  const std::shared_ptr<const Trace> old_trace = std::exchange(trace_, nullptr);
  failure_.reset();
  input_failure_.reset();
  stale_ = false;
  selection_ = hovered_ = {};
  sought_words_.clear();
  compile();
  Q_EMIT opened();
  Q_EMIT options_changed();
  Q_EMIT trace_changed();
  Q_EMIT cursor_changed();
}

void Session::edit(SourceFile source) {
  source_ = std::move(source);
  sought_words_.clear();
  compilation_.cancel();
  debounce_.start();
}

void Session::rewrite(const std::string& text, CompileOptions options, std::map<std::string, std::string> input_files) {
  options_ = std::move(options);
  input_files_ = std::move(input_files);
  if (std::exchange(source_.text, text) != text) Q_EMIT rewritten();
  options_edited();
}

void Session::set_value(const std::string& name, const std::string& text) {
  set_or_erase(options_.values, name, text);
  options_edited();
}

void Session::set_skipped(const std::string& pass, bool skipped) {
  if (skipped) {
    options_.skip.insert(pass);
  } else {
    options_.skip.erase(pass);
  }
  options_edited();
}

void Session::set_pass_option(const std::string& name, const std::string& value) {
  set_or_erase(options_.pass_options, name, value);
  options_edited();
}

void Session::set_architecture(const Architecture& architecture) {
  options_.architecture = &architecture;
  options_edited();
}

void Session::set_c_options(const COptions& options) {
  if (options == COptions::of(options_)) return;
  if (options.function != options_.function && options.function != function_) {
    return open(source_, options.applied_to({.skip = options_.skip, .architecture = options_.architecture}));
  }
  options_ = options.applied_to(options_);
  options_edited();
}

void Session::reset_options() {
  options_ = COptions::of(options_).applied_to({.architecture = options_.architecture});
  input_files_.clear();
  options_edited();
}

void Session::set_input_file(const std::string& name, const std::string& path) {
  set_or_erase(input_files_, name, path);
  options_edited();
}

std::vector<std::string> Session::overrides() const {
  std::vector<std::string> all;
  all.reserve(options_.values.size() + options_.skip.size() + options_.pass_options.size() + input_files_.size());
  for (const auto& [name, value] : options_.values) all.push_back(fmt::format("{} = {}", name, value));
  for (const std::string& pass : options_.skip) all.push_back("without " + pass);
  for (const auto& [name, value] : options_.pass_options) all.push_back(fmt::format("{} = {}", name, value));
  for (const auto& [name, path] : input_files_) {
    all.push_back(fmt::format("{} from {}", name, file_name_of(path)));
  }
  return all;
}

std::vector<std::string> Session::input_names() const {
  std::vector<std::string> names;
  if (!trace_) return names;
  for (const Argument& argument : trace_->snapshots.front().program.arguments) {
    if (argument.direction != Direction::Output) names.push_back(argument.buffer.name());
  }
  return names;
}

InputRequest Session::input_request() const {
  return {.files = input_files_, .values = options_.values, .source_path = source_.path};
}

void Session::options_edited() {
  if (!source_.path.empty()) compile();
  Q_EMIT options_changed();
}

void Session::compile() {
  debounce_.stop();
  if (source_.path.empty()) return compilation_.cancel();
  const auto work = [this, compiler = compiler_, source = source_, options = options_,
                     request = input_request()](const Job::Context& context) {
    CompileOptions cancellable = options;
    cancellable.cancellation = context.cancellation;
    auto trace = std::make_shared<const Trace>(compiler(source, cancellable));
    std::optional<Error> input_failure;
    try {
      if (!trace->snapshots.empty() &&
          add_implied_values(trace->snapshots.front().program, request, cancellable.values)) {
        trace = std::make_shared<const Trace>(compiler(source, cancellable));
      }
    } catch (const Error& error) {
      input_failure = error;
    }
    return [this, trace, input_failure] {
      input_failure_ = input_failure;
      adopt(trace);
    };
  };
  compilation_.start("Compiling", work, [this](const Error& error) { fail(error); });
}

void Session::adopt(const std::shared_ptr<const Trace>& trace) {
  // A syntax error hides the functions only for a moment.
  if (!trace->functions.empty() || !trace->snapshots.empty()) {
    functions_ = trace->functions;
    function_ = trace->function;
  }
  if (trace->snapshots.empty()) return fail(*trace->failure);
  if (trace_) selection_ = carry_over(selection_, *trace_, *trace);
  hovered_ = {};
  const std::shared_ptr<const Trace> old_trace = std::exchange(trace_, trace);
  failure_ = trace->failure;
  stale_ = false;
  Q_EMIT trace_changed();
  Q_EMIT cursor_changed();
  Q_EMIT highlight_changed();
}

void Session::fail(const Error& error) {
  failure_ = error;
  stale_ = trace_ != nullptr;
  Q_EMIT trace_changed();
  Q_EMIT cursor_changed();
}

const Snapshot* Session::snapshot() const {
  if (!trace_) return nullptr;
  if (const Snapshot* named = trace_->find(pass_)) return named;
  const bool not_reached = std::ranges::find(trace_->route, pass_, &Pass::name) != trace_->route.end();
  return not_reached ? &trace_->snapshots.back() : &trace_->snapshots.front();
}

int Session::pass_index() const {
  return trace_ ? static_cast<int>(snapshot() - trace_->snapshots.data()) : 0;
}

const Pass* Session::failed_pass() const {
  if (!trace_ || trace_->snapshots.size() > trace_->route.size()) return nullptr;
  return &trace_->route[trace_->snapshots.size() - 1];
}

const Pass* Session::pass() const {
  if (!trace_) return nullptr;
  const Pass* failed = failed_pass();
  return failed != nullptr && failed->name == pass_ ? failed : snapshot()->pass;
}

void Session::go_to_pass(const std::string& name) {
  const Pass* before = pass();
  pass_ = name;
  sought_words_.clear();
  if (pass() != before) Q_EMIT cursor_changed();
}

void Session::step(int count) {
  if (!trace_) return;
  const int last = static_cast<int>(trace_->snapshots.size()) - 1;
  const bool on_failed_pass = pass() != snapshot()->pass;
  if (on_failed_pass && count >= 0) return;
  go_to_pass(trace_->snapshots[std::clamp(pass_index() + (on_failed_pass ? 1 : 0) + count, 0, last)].name);
}

std::vector<std::string> Session::kernel_names() const {
  std::vector<std::string> names;
  if (!trace_) return names;
  const Snapshot& last = trace_->snapshots.back();
  for (const Kernel& kernel : last.program.kernels) names.push_back(kernel.name);
  if (names.empty() && last.facts) {
    for (const KernelFacts& kernel : last.facts->kernels) names.push_back(kernel.name);
  }
  return names;
}

std::string Session::kernel_name() const {
  const std::vector<std::string> names = kernel_names();
  if (names.empty()) return {};
  return std::ranges::count(names, kernel_) > 0 ? kernel_ : names.front();
}

void Session::go_to_kernel(const std::string& name) {
  const std::string before = kernel_name();
  kernel_ = name;
  if (kernel_name() == before) return;
  Q_EMIT kernel_chosen();
  Q_EMIT cursor_changed();
}

void Session::select(Selection selection) {
  if (selection == selection_) return;
  selection_ = std::move(selection);
  sought_words_.clear();
  if (trace_ && !selection_.empty()) {
    std::vector<std::string> holders = kernels_holding(selection_, snapshot()->program);
    // The early passes have no kernels yet.
    if (holders.empty()) holders = kernels_holding(selection_, trace_->snapshots.back().program);
    if (!holders.empty() && std::ranges::count(holders, kernel_name()) == 0) go_to_kernel(holders.front());
  }
  Q_EMIT highlight_changed();
  Q_EMIT selected();
}

void Session::hover(Selection selection) {
  if (selection == hovered_) return;
  hovered_ = std::move(selection);
  Q_EMIT highlight_changed();
}

Highlight Session::highlight(const Origin& origin) const {
  if (selection_.relates_to(origin)) return Highlight::Pinned;
  return hovered_.relates_to(origin) ? Highlight::Hovered : Highlight::None;
}

Highlight Session::highlight(SourceRange range) const {
  if (selection_.relates_to(range)) return Highlight::Pinned;
  return hovered_.relates_to(range) ? Highlight::Hovered : Highlight::None;
}

bool Session::idle() const {
  return !compiling() && !runs_->busy();
}

}  // namespace stepwell
