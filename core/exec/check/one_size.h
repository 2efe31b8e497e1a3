#pragma once

#include "core/exec/check.h"
#include "core/exec/meter.h"

namespace stepwell::exec {

enum class SizesFrom {
  User,
  /// The program need not be meant for them. A refusal is then no error, and a bad access by the source is no fault.
  Check,
};

/// Runs every snapshot on these inputs. With SizesFrom::Check, the verdict is NotRunnable if the program turns them
/// down.
CheckResult check_one_size(const Trace& trace, const Inputs& inputs, SizesFrom sizes, const RunOptions& options,
                           Meter& meter);

/// Whether two runs show the same thing.
bool repeats(const Finding& later, const Finding& earlier);

/// Sets the verdict, the first bad pass and the reason from those of the snapshots, and puts faults before notes.
void conclude(CheckResult& result, const Trace& trace);

}  // namespace stepwell::exec
