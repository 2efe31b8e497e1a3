#include <algorithm>
#include <chrono>

#include "core/exec/compare.h"
#include "core/exec/input_files.h"
#include "core/exec/simulator.h"
#include "core/log/review.h"
#include "core/log/symbols.h"

namespace stepwell {
namespace {

/// The program as it is written, before any of Stepwell's decisions.
Program imported(const SourceFile& source, const History& history, const ReviewOptions& options) {
  CompileOptions compiling = options.compiling;
  if (history.function() >= 0) compiling.function = history.log().functions[history.function()].name;
  const Trace trace = options.compile(source, compiling);
  if (trace.snapshots.empty()) throw Error(*trace.failure);
  return trace.after("import-mlir").program;
}

class DumpChecker {
 public:
  DumpChecker(const History& history, const ReviewOptions& options) : history_(history), options_(options) {}

  LogCheck check() {
    CheckResult& result = done_.result;
    if (history_.function() >= 0 && history_.log().functions[history_.function()].has_namesakes)
      throw refusal({}, "several modules have a function named {}", entry());
    for (int dump = 0; dump < std::ssize(history_.log().dumps); ++dump) {
      if (concerns(dump)) result.snapshots.push_back(check_dump(dump));
      if (!result.first_bad_pass.empty() || !result.reason.empty()) break;
    }
    if (!result.first_bad_pass.empty()) result.verdict = Verdict::Fault;
    if (result.first_bad_pass.empty() && result.reason.empty()) result.verdict = Verdict::Ok;
    if (!reference_ && result.verdict == Verdict::Ok) {
      throw refusal({}, "no dump of this log can be run")
          .note(result.snapshots.empty() ? "it has no MLIR"
                                         : result.snapshots[0].name + ": " + result.snapshots[0].reason);
    }
    return std::move(done_);
  }

  /// Whether there was a second program to compare with the first, or nothing else to run.
  [[nodiscard]] bool says_something() const { return runs_ > 1 || refusals_ == 0; }

 private:
  [[nodiscard]] const std::string& entry() const { return history_.log().functions[history_.function()].name; }

  /// A pass on a callee or a kernel can change the function's results too.
  [[nodiscard]] bool concerns(int dump) const {
    const Dump& own = history_.log().dumps[dump];
    const bool is_used = own.subject >= 0 && used_.contains(history_.log().functions[own.subject].name);
    return own.format == LogFormat::Mlir && own.kind == DumpKind::Text &&
           (is_used || std::ranges::binary_search(history_.dumps(), dump));
  }

  SnapshotCheck check_dump(int dump) {
    SnapshotCheck own{history_.log().name_of(dump)};
    SourceFile source = program_of(history_, dump);
    if (!done_.result.snapshots.empty() && source.text == done_.source.text) {
      const SnapshotCheck& last = done_.result.snapshots.back();
      return {own.name, last.verdict, true, last.reason};
    }
    done_.source = std::move(source);
    if (history_.function() >= 0) used_ = symbols_reached_from(entry(), done_.source.text);
    try {
      run(own);
      ++runs_;
    } catch (const Error& error) {
      ++refusals_;
      if (error.kind != ErrorKind::Refused && error.kind != ErrorKind::Budget) throw;
      own.verdict = error.kind == ErrorKind::Refused ? Verdict::NotRunnable : Verdict::Unknown;
      own.reason = error.diagnostic.message;
      if (own.verdict == Verdict::Unknown) done_.result.reason = own.reason;
    }
    return own;
  }

  void run(SnapshotCheck& own) {
    RunOptions run = options_.run;
    run.budget.seconds -= std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    if (run.budget.seconds <= 0) throw Error(ErrorKind::Budget, {}, "the time budget ran out");
    const Program program = imported(done_.source, history_, options_);
    Inputs inputs = load_inputs(program, {.files = options_.input_files,
                                          .values = options_.compiling.values,
                                          .seed = options_.seed,
                                          .memory_bytes = run.budget.memory_bytes});
    // A pass may change what the front end guesses of the sizes.
    if (reference_) {
      for (auto& [name, value] : inputs.params) value = sizes_.contains(name) ? sizes_[name] : value;
      inputs = with_sizes(program, inputs, inputs.params, run.budget.memory_bytes);
    }
    RunResult result = simulate(program, inputs, run);
    own.findings = result.findings;
    if (reference_ && first_fault(own.findings) == nullptr) {
      for (const NamedArray& right : *reference_) {
        const Array* got = result.find_output(right.name);
        if (got == nullptr && inputs.arrays.contains(right.name)) got = &inputs.arrays.at(right.name);
        if (got == nullptr || got->type != right.array.type || got->extents != right.array.extents)
          throw refusal({}, "its arguments are not those of the first dump");
        if (auto wrong = compare_arrays(right.name, *got, right.array, native_tolerance))
          own.findings.push_back(*wrong);
      }
    }
    own.verdict = first_fault(own.findings) != nullptr ? Verdict::Fault : Verdict::Ok;
    if (own.verdict == Verdict::Fault) {
      done_.result.first_bad_pass = own.name;
      done_.result.findings = own.findings;
      for (Finding& finding : done_.result.findings) finding.pass = own.name;
    }
    if (reference_) return;
    // What the first dump only reads must stay as it is too.
    reference_ = result.outputs;
    for (auto& [name, array] : inputs.arrays) {
      if (result.find_output(name) == nullptr) reference_->push_back({name, std::move(array)});
    }
    sizes_ = inputs.params;
  }

  const History& history_;
  const ReviewOptions& options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<std::vector<NamedArray>> reference_;
  std::map<std::string, Scalar> sizes_;
  std::set<std::string> used_;
  int runs_ = 0;
  int refusals_ = 0;
  LogCheck done_;
};

}  // namespace

LogCheck check_mlir_dumps(const History& history, const ReviewOptions& options) {
  // Without a choice it is each function in turn, up to the first with a fault.
  const std::vector<LogFunction>& functions = history.log().functions;
  const bool is_one = history.function() >= 0 || functions.empty();
  std::optional<LogCheck> last;
  std::optional<Error> refused;
  std::vector<SnapshotCheck> dumps;
  bool says_something = false;
  for (int function = 0; function < (is_one ? 1 : std::ssize(functions)); ++function) {
    try {
      const History own = is_one ? history : history.of_function(function);
      DumpChecker checker(own, options);
      last = checker.check();
      says_something |= checker.says_something();
      for (SnapshotCheck& dump : last->result.snapshots) {
        if (!is_one) dump.name += " of " + functions[function].name;
        dumps.push_back(std::move(dump));
      }
      if (last->result.verdict != Verdict::Ok) break;
    } catch (const Error& error) {
      if (error.kind != ErrorKind::Refused || is_one) throw;
      if (!refused) refused = error;
      dumps.push_back({functions[function].name, Verdict::NotRunnable, false, error.diagnostic.message});
    }
  }
  if (!last) throw Error(*refused);
  last->result.snapshots = std::move(dumps);
  if (last->result.verdict == Verdict::Ok && !says_something) {
    last->result.verdict = Verdict::Unknown;
    last->result.reason = "only one version of the program could be run, so nothing was compared";
  }
  return std::move(*last);
}

}  // namespace stepwell
