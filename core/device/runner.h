#pragma once

#include "core/device/process.h"
#include "core/device/protocol.h"

namespace stepwell {

/// `stepwell-run`, in the folder of the running program.
std::string runner_path();

/// Starts the runner and returns its reply, whose failure it does not throw.
///
/// `launcher` is shell text of the user's own. Over ssh the runner is copied to ~/.cache/stepwell if this version is
/// not there. Behind any other it is sought on the PATH, to which its local folder is added, and then at its local
/// path.
Reply ask_runner(const Request& request, const std::string& launcher, ChildWatcher watch);

}  // namespace stepwell
