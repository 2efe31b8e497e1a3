#pragma once

// Link stepwell_sim.

#include <string>
#include <vector>

#include "core/exec/run.h"
#include "core/trace/trace.h"

namespace stepwell {

enum class Verdict { Ok, Fault, Unknown, NotRunnable };

/// "ok", "fault", "unknown" or "not runnable".
std::string_view to_string(Verdict verdict);

struct SnapshotCheck {
  std::string name;
  Verdict verdict = Verdict::Unknown;
  /// Whether the verdict is that of the snapshot before, which is the same program.
  bool reused = false;
  /// Why it is Unknown or NotRunnable, or the sizes of a Fault that the user's own do not show.
  std::string reason;
  std::vector<Finding> findings;
};

/// Sizes that `check` tried besides the user's own.
struct SizeTrial {
  std::map<std::string, Scalar> sizes;
  /// NotRunnable if the program refuses them, or its source is not meant for them.
  Verdict verdict = Verdict::Unknown;
  /// Why it is Unknown or NotRunnable.
  std::string reason;
};

struct CheckResult {
  /// Never NotRunnable. Ok only if lowering finished, and every runnable snapshot ran to its end and agreed.
  Verdict verdict = Verdict::Unknown;
  /// The first snapshot with a fault, or empty.
  std::string first_bad_pass;
  /// Why it is Unknown.
  std::string reason;
  /// Each once, from the first snapshot that shows it; faults before notes.
  std::vector<Finding> findings;
  /// One for each snapshot of the trace, with the worst of its verdicts over all sizes.
  std::vector<SnapshotCheck> snapshots;
  std::vector<SizeTrial> trials;

  /// Whether the source made a bad access, which counts only as a note because `check` made up the sizes or the data.
  [[nodiscard]] bool excused_bad_access() const;
};

/// Runs every snapshot with all checks, and compares its outputs with those of the first that can run.
/// It does so again with awkward values of Inputs::unpinned.
/// The budget is for the whole check, and spending it gives Unknown. Throws on cancellation, on the trace's failure if
/// it has no snapshots, and where the program refuses these inputs. The architecture is the trace's.
CheckResult check(const Trace& trace, const Inputs& inputs, const RunOptions& options = {});

}  // namespace stepwell
