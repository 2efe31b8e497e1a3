#include "core/exec/check.h"

#include <algorithm>
#include <thread>

#include "core/exec/check/reassociation.h"
#include "core/exec/check/steering.h"
#include "core/exec/sim/simulated_device.h"

namespace stepwell {
namespace {

/// Whether one is, or was made from, the other. A null origin matches only another.
bool related(const Origin& a, const Origin& b) {
  return a == b || descends_from(a, b) || descends_from(b, a);
}

/// Whether two snapshots show the same thing.
bool repeats(const Finding& later, const Finding& earlier) {
  return later.kind == earlier.kind && later.severity == earlier.severity && later.buffer == earlier.buffer &&
         (related(later.origin, earlier.origin) || later.where() == earlier.where());
}

/// Right outputs, and how near a snapshot must come to them.
struct Expected {
  Tolerance tolerance;
  std::vector<NamedArray> outputs;
};

class Checker {
 public:
  Checker(const Trace& trace, const Inputs& inputs, const RunOptions& options)
      : trace_(trace), inputs_(inputs), options_(options), meter_(options), errors_(trace.snapshots.size()) {
    options_.architecture = trace.architecture;
    options_.checks = true;
    options_.keep_intermediates = false;
    options_.progress = nullptr;
  }

  CheckResult run() {
    choose_snapshots();
    if (!to_run_.empty()) {
      run_snapshot(to_run_.front());
      if (has_reference_) run_the_rest();
    }
    settle_snapshots();
    conclude();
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
    const size_t workers = std::min<size_t>(exec::worker_count(options_), to_run_.size() - 1);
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
      meter_.report(snapshot.name, static_cast<double>(finished_) / static_cast<double>(to_run_.size()));
      RunResult run = exec::simulate(snapshot.program, inputs_, options_, meter_);
      if (index == to_run_.front()) {
        adopt_reference(snapshot, run);
      } else {
        compare(snapshot, run);
      }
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

  /// Random data may be nothing that the program was written for, so a bad access that it steers is no fault.
  void adopt_reference(const Snapshot& snapshot, RunResult& run) {
    if (first_fault(run.findings) != nullptr) {
      const std::set<exec::AccessKey> steered = exec::accesses_steered_by(snapshot.program, inputs_.random);
      for (const Finding& finding : run.findings) {
        if (finding.kind != FindingKind::OutOfBounds) continue;
        if (steered.contains({finding.origin.get(), finding.buffer})) excused_.push_back(finding);
      }
      excuse(run.findings);
    }
    reference_is_sound_ = first_fault(run.findings) == nullptr;
    has_reference_ = true;
    const std::map<std::string, Tolerance> loose =
        exec::reassociated_outputs(snapshot.program, param_bindings(snapshot.program, inputs_));
    for (NamedArray& output : run.outputs) {
      const auto found = loose.find(output.name);
      expected_.push_back({found == loose.end() ? simulated_tolerance : found->second, {}});
      expected_.back().outputs.push_back(std::move(output));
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

  void settle_snapshots() {
    bool faulty = false;
    for (size_t i = 0; i < result_.snapshots.size(); ++i) {
      SnapshotCheck& row = result_.snapshots[i];
      if (const std::optional<Error>& error = errors_[i]) {
        // A refusal that follows a fault may be its effect, and must not hide it.
        if (error->kind != ErrorKind::Budget && !(faulty && error->kind == ErrorKind::Refused)) throw Error(*error);
        row.reason = error->diagnostic.message;
      }
      for (Finding& finding : row.findings) {
        const auto known =
            std::ranges::find_if(result_.findings, [&](const Finding& earlier) { return repeats(finding, earlier); });
        finding.pass = known == result_.findings.end() ? row.name : known->pass;
        if (known == result_.findings.end()) result_.findings.push_back(finding);
      }
      if (row.reused) {
        const SnapshotCheck& before = result_.snapshots[i - 1];
        row = {row.name, before.verdict, true, before.reason, before.findings};
      }
      faulty |= row.verdict == Verdict::Fault;
    }
    std::vector<Finding> notes;
    std::ranges::remove_copy_if(result_.findings, std::back_inserter(notes), &Finding::is_fault);
    std::erase_if(result_.findings, [](const Finding& finding) { return !finding.is_fault(); });
    result_.findings.insert(result_.findings.end(), notes.begin(), notes.end());
  }

  void conclude() {
    const auto first_with = [&](Verdict verdict) {
      return std::ranges::find(result_.snapshots, verdict, &SnapshotCheck::verdict);
    };
    if (const auto bad = first_with(Verdict::Fault); bad != result_.snapshots.end()) {
      result_.verdict = Verdict::Fault;
      result_.first_bad_pass = bad->name;
    } else if (const auto unknown = first_with(Verdict::Unknown); unknown != result_.snapshots.end()) {
      result_.reason = fmt::format("{} was not checked: {}", unknown->name, unknown->reason);
    } else if (trace_.failure) {
      result_.reason =
          fmt::format("lowering stopped after {}: {}", trace_.snapshots.back().name, trace_.failure->what());
    } else if (to_run_.empty()) {
      result_.reason = "no snapshot can run";
    } else {
      result_.verdict = Verdict::Ok;
    }
  }

  const Trace& trace_;
  const Inputs& inputs_;
  /// For each snapshot's run; the meter has the caller's.
  RunOptions options_;
  Meter meter_;
  CheckResult result_;
  /// The snapshots that can run, and differ from the one before. The first is the reference.
  std::vector<size_t> to_run_;
  std::vector<std::optional<Error>> errors_;
  std::atomic<size_t> finished_ = 0;
  bool has_reference_ = false;
  std::vector<Expected> expected_;
  bool reference_is_sound_ = false;
  std::vector<Finding> excused_;
};

}  // namespace

std::string_view to_string(Verdict verdict) {
  switch (verdict) {
    case Verdict::Ok: return "ok";
    case Verdict::Fault: return "fault";
    case Verdict::Unknown: return "unknown";
    case Verdict::NotRunnable: break;
  }
  return "not runnable";
}

CheckResult check(const Trace& trace, const Inputs& inputs, const RunOptions& options) {
  if (trace.snapshots.empty() && trace.failure) throw Error(*trace.failure);
  return Checker(trace, inputs, options).run();
}

}  // namespace stepwell
