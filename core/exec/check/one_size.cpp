#include "core/exec/check/one_size.h"

#include <algorithm>
#include <thread>

#include "core/analysis/tasks.h"
#include "core/exec/check/reassociation.h"
#include "core/exec/check/steering.h"
#include "core/exec/sim/simulated_device.h"
#include "core/ir/traverse.h"

namespace stepwell::exec {
namespace {

/// Whether one is, or was made from, the other. A null origin matches only another.
bool related(const Origin& a, const Origin& b) {
  return a == b || descends_from(a, b) || descends_from(b, a);
}

int count_requirements(const Program& program) {
  int count = 0;
  for_each_stmt(program.body, [&](const Stmt& stmt) { count += stmt.as<Require>() != nullptr ? 1 : 0; });
  return count;
}

bool has_thread_loops(const Program& program) {
  return any_stmt(program.body, [](const Stmt& stmt) {
    return stmt.as<For>() != nullptr && stmt.as<For>()->kind == LoopKind::GpuThread;
  });
}

/// Right outputs, and how near a snapshot must come to them.
struct Expected {
  Tolerance tolerance;
  std::vector<NamedArray> outputs;
};

class Checker {
 public:
  Checker(const Trace& trace, const Inputs& inputs, SizesFrom sizes, const RunOptions& options, Meter& meter)
      : trace_(trace),
        inputs_(inputs),
        invented_(sizes == SizesFrom::Check),
        options_(options),
        meter_(meter),
        errors_(trace.snapshots.size()) {
    options_.architecture = trace.architecture;
    options_.checks = true;
    options_.keep_intermediates = false;
    // The snapshots are spread over the cores instead, so atomic sums come out the same every time.
    workers_ = worker_count(options);
    options_.workers = 1;
    options_.progress = nullptr;
  }

  CheckResult run() {
    choose_snapshots();
    if (!to_run_.empty()) {
      run_snapshot(to_run_.front());
      if (has_reference_ && unfit_because_.empty()) run_the_rest();
    }
    if (invented_) excuse_what_is_refused_later();
    settle_snapshots();
    conclude(result_, trace_);
    if (!unfit_because_.empty() && result_.verdict != Verdict::Fault) {
      result_.verdict = Verdict::NotRunnable;
      result_.reason = unfit_because_;
    }
    return std::move(result_);
  }

 private:
  void choose_snapshots() {
    for (size_t i = 0; i < trace_.snapshots.size(); ++i) {
      const Program& program = trace_.snapshots[i].program;
      SnapshotCheck& row = result_.snapshots.emplace_back(SnapshotCheck{.name = trace_.snapshots[i].name});
      row.reused = i > 0 && same_code(program, trace_.snapshots[i - 1].program);
      if (has_pending_bounds(program)) {
        row.verdict = Verdict::NotRunnable;
        row.reason = "its bounds are not known yet";
      } else if (!row.reused) {
        row.reason = "there is no reference to compare it with";
        to_run_.push_back(i);
      }
    }
  }

  void run_the_rest() {
    std::atomic<size_t> next = 1;
    const auto work = [&] {
      for (size_t place = next++; place < to_run_.size(); place = next++) run_snapshot(to_run_[place]);
    };
    const size_t workers = std::min<size_t>(workers_, to_run_.size() - 1);
    {
      std::vector<std::jthread> helpers;
      while (helpers.size() + 1 < workers) helpers.emplace_back(work);
      work();
    }
    // Snapshots that ran side by side shared the memory budget. One that found no room may fit by itself.
    for (const size_t index : to_run_) {
      const std::optional<Error>& error = errors_[index];
      if (workers > 1 && error && error->kind == ErrorKind::Budget && !meter_.out_of_time()) run_snapshot(index);
    }
  }

  void run_snapshot(size_t index) noexcept {
    const Snapshot& snapshot = trace_.snapshots[index];
    errors_[index].reset();
    try {
      if (!invented_)
        meter_.report(snapshot.name, static_cast<double>(finished_) / static_cast<double>(to_run_.size()));
      RunResult run = simulate(snapshot.program, inputs_, options_, meter_);
      if (index == to_run_.front()) {
        adopt_reference(snapshot, run);
      } else {
        compare(snapshot, run);
      }
      try_other_interleavings(snapshot, run.findings);
      SnapshotCheck& row = result_.snapshots[index];
      row.verdict = first_fault(run.findings) != nullptr ? Verdict::Fault : Verdict::Ok;
      row.reason.clear();
      row.findings = std::move(run.findings);
      ++finished_;
    } catch (const Error& error) {
      errors_[index] = error;
    } catch (const std::bad_alloc&) {
      errors_[index] = Error(ErrorKind::Budget, {}, "this machine ran out of memory");
    } catch (const std::exception& error) {
      errors_[index] = internal_error("{}", error.what());
    }
  }

  /// Races show in any order, but a deadlock or a wrong result may need a particular one.
  void try_other_interleavings(const Snapshot& snapshot, std::vector<Finding>& findings) const {
    constexpr uint32_t interleavings = 4;
    if (!has_tasks(snapshot.program.body)) return;
    RunOptions options = options_;
    while (++options.interleaving < interleavings && first_fault(findings) == nullptr && reference_is_sound_) {
      RunResult run = simulate(snapshot.program, inputs_, options, meter_);
      compare(snapshot, run);
      std::ranges::copy_if(run.findings, std::back_inserter(findings), &Finding::is_fault);
    }
  }

  /// Random data may be nothing that the program was written for, so a bad access that it steers is no fault.
  void adopt_reference(const Snapshot& snapshot, RunResult& run) {
    if (first_fault(run.findings) != nullptr) {
      const std::set<AccessKey> steered = accesses_steered_by(snapshot.program, inputs_.random);
      for (const Finding& finding : run.findings) {
        if (finding.kind != FindingKind::OutOfBounds) continue;
        if (steered.contains({finding.origin.get(), finding.buffer})) excused_.push_back(finding);
      }
      excuse(run.findings);
    }
    if (invented_) excuse_the_source(run.findings);
    reference_is_sound_ = first_fault(run.findings) == nullptr;
    has_reference_ = true;
    if (const std::optional<Program> written = as_written(snapshot.program); written && reference_is_sound_) {
      compare_with_definitions(*written, run);
    }
    const std::map<std::string, Tolerance> loose =
        reassociated_outputs(snapshot.program, param_bindings(snapshot.program, inputs_));
    for (NamedArray& output : run.outputs) {
      const auto found = loose.find(output.name);
      expected_.push_back({found == loose.end() ? simulated_tolerance : found->second, {}});
      expected_.back().outputs.push_back(std::move(output));
    }
  }

  /// `rfactor` and `in` act before the first snapshot, so this is the only test of them.
  void compare_with_definitions(const Program& written, RunResult& run) {
    // A long sum in the order written loses so many digits that it is no measure of the factored one.
    constexpr double loosest_useful = 1e-3;
    const std::map<std::string, Tolerance> loose = reassociated_outputs(written, param_bindings(written, inputs_));
    for (const NamedArray& right : simulate(written, inputs_, options_, meter_).outputs) {
      const Tolerance tolerance = loose.contains(right.name) ? loose.at(right.name) : simulated_tolerance;
      if (tolerance.f64 > loosest_useful) continue;
      for (Finding& finding : compare_outputs(written, run.outputs, {right}, tolerance)) {
        finding.message += " by its definitions, before rfactor and in rewrote them";
        finding.element.reset();
        run.findings.push_back(std::move(finding));
      }
    }
  }

  void excuse_the_source(std::vector<Finding>& findings) {
    for (Finding& finding : findings) {
      const bool is_bad_access = finding.kind == FindingKind::OutOfBounds || finding.kind == FindingKind::Uninitialized;
      if (!is_bad_access || !finding.is_fault()) continue;
      finding.severity = Severity::Note;
      finding.help = "check made these sizes up; if the program is meant for them, this is a fault";
      unfit_because_ = "the source itself makes a bad access";
    }
  }

  /// The requirements on sizes come from a pass. Before it, a snapshot runs at sizes that the program refuses.
  void excuse_what_is_refused_later() {
    const auto refused = std::ranges::find_if(
        to_run_, [&](size_t index) { return errors_[index] && errors_[index]->kind == ErrorKind::Refused; });
    if (refused == to_run_.end()) return;
    const int required = count_requirements(trace_.snapshots[*refused].program);
    for (auto index = to_run_.begin(); index != refused; ++index) {
      SnapshotCheck& row = result_.snapshots[*index];
      if (row.verdict != Verdict::Fault || count_requirements(trace_.snapshots[*index].program) >= required) continue;
      row = {row.name, Verdict::NotRunnable, false, errors_[*refused]->diagnostic.message};
    }
  }

  /// Runs the snapshot again, for who wrote the first wrong element.
  void name_writer(const Program& program, Finding& mismatch) {
    RunOptions watching = options_;
    watching.checks = false;
    watching.watched_element = mismatch.element;
    try {
      const RunResult run = simulate(program, inputs_, watching, meter_);
      const std::optional<Actor>& writer = std::ranges::find(run.outputs, mismatch.buffer, &NamedArray::name)->writer;
      mismatch.message += writer ? fmt::format("; {} wrote it{}", to_string(*writer), on_line(writer->statement))
                                 : "; nothing wrote it";
      if (writer) mismatch.actors = {*writer};
    } catch (const Error& error) {
      if (error.kind != ErrorKind::Budget) throw;
    }
  }

  void excuse(std::vector<Finding>& findings) const {
    for (Finding& finding : findings) {
      if (std::ranges::none_of(excused_, [&](const Finding& known) { return repeats(finding, known); })) continue;
      finding.severity = Severity::Note;
      finding.help = "the index comes from random data; give real data with --input to check it";
    }
  }

  void compare(const Snapshot& snapshot, RunResult& run) const {
    excuse(run.findings);
    if (!reference_is_sound_) return;  // Its outputs are not the right ones.
    for (const auto& [tolerance, outputs] : expected_) {
      for (Finding& finding : compare_outputs(snapshot.program, run.outputs, outputs, tolerance)) {
        run.findings.push_back(std::move(finding));
      }
    }
  }

  [[nodiscard]] bool fuses_threads(size_t index) const {
    return index > 0 && has_thread_loops(trace_.snapshots[index - 1].program) &&
           !has_thread_loops(trace_.snapshots[index].program);
  }

  void settle_snapshots() {
    bool faulty = false;
    for (size_t i = 0; i < result_.snapshots.size(); ++i) {
      SnapshotCheck& row = result_.snapshots[i];
      if (const std::optional<Error>& error = errors_[i]) {
        // A refusal that follows a fault may be its effect, and must not hide it.
        const bool is_refusal = error->kind == ErrorKind::Refused;
        if (error->kind != ErrorKind::Budget && !(is_refusal && (faulty || invented_))) throw Error(*error);
        row.reason = error->diagnostic.message;
        if (is_refusal && invented_ && unfit_because_.empty()) unfit_because_ = row.reason;
      }
      if (!unfit_because_.empty() && row.verdict == Verdict::Unknown) row.verdict = Verdict::NotRunnable;
      for (Finding& finding : row.findings) {
        const auto known =
            std::ranges::find_if(result_.findings, [&](const Finding& earlier) { return repeats(finding, earlier); });
        finding.pass = known == result_.findings.end() ? row.name : known->pass;
        if (known != result_.findings.end()) continue;
        if (finding.element) name_writer(trace_.snapshots[i].program, finding);
        if (finding.kind == FindingKind::Race && finding.is_fault() && !finding.help.empty() && fuses_threads(i))
          finding.help += "; until this pass, the end of each thread loop stood in for it";
        result_.findings.push_back(finding);
      }
      if (row.reused) {
        const SnapshotCheck& before = result_.snapshots[i - 1];
        row = {row.name, before.verdict, true, before.reason, before.findings};
      }
      faulty |= row.verdict == Verdict::Fault;
    }
  }

  const Trace& trace_;
  const Inputs& inputs_;
  bool invented_;
  /// For each snapshot's run; the meter has the caller's.
  RunOptions options_;
  Meter& meter_;
  int workers_ = 1;
  CheckResult result_;
  /// The snapshots that can run, and differ from the one before. The first is the reference.
  std::vector<size_t> to_run_;
  std::vector<std::optional<Error>> errors_;
  std::atomic<size_t> finished_ = 0;
  bool has_reference_ = false;
  std::vector<Expected> expected_;
  bool reference_is_sound_ = false;
  std::vector<Finding> excused_;
  /// Why sizes that `check` made up do not suit the program, if they do not.
  std::string unfit_because_;
};

}  // namespace

bool repeats(const Finding& later, const Finding& earlier) {
  return later.kind == earlier.kind && later.severity == earlier.severity && later.buffer == earlier.buffer &&
         (related(later.origin, earlier.origin) || later.where() == earlier.where());
}

void conclude(CheckResult& result, const Trace& trace) {
  std::vector<Finding> notes;
  std::ranges::remove_copy_if(result.findings, std::back_inserter(notes), &Finding::is_fault);
  std::erase_if(result.findings, [](const Finding& finding) { return !finding.is_fault(); });
  result.findings.insert(result.findings.end(), notes.begin(), notes.end());
  const auto first_with = [&](Verdict verdict) {
    return std::ranges::find(result.snapshots, verdict, &SnapshotCheck::verdict);
  };
  result.verdict = Verdict::Unknown;
  result.reason.clear();
  if (const auto bad = first_with(Verdict::Fault); bad != result.snapshots.end()) {
    result.verdict = Verdict::Fault;
    result.first_bad_pass = bad->name;
  } else if (const auto unknown = first_with(Verdict::Unknown); unknown != result.snapshots.end()) {
    result.reason = fmt::format("{} was not checked: {}", unknown->name, unknown->reason);
  } else if (trace.failure) {
    result.reason = fmt::format("lowering stopped after {}: {}", trace.snapshots.back().name, trace.failure->what());
  } else if (first_with(Verdict::Ok) == result.snapshots.end()) {
    result.reason = "no snapshot can run";
  } else {
    result.verdict = Verdict::Ok;
  }
}

CheckResult check_one_size(const Trace& trace, const Inputs& inputs, SizesFrom sizes, const RunOptions& options,
                           Meter& meter) {
  return Checker(trace, inputs, sizes, options, meter).run();
}

}  // namespace stepwell::exec
