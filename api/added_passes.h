#pragma once

// Passes from outside Stepwell, and their places on its routes.

#include <string>
#include <vector>

#include "core/trace/driver.h"
#include "stepwell/plugin.h"

namespace stepwell {

/// Runs the library's code, and never unloads it. Refuses a file that is not a plugin.
std::vector<api::Pass> load_plugin(const std::string& path);

/// `compile`, with these passes too. Refuses one whose name is taken, or that cannot stand where it asks to.
Compiler compiler_with(const std::vector<api::Pass>& passes);

/// `--plugin`.
Compiler compiler_with_plugins(const std::vector<std::string>& paths);

}  // namespace stepwell
