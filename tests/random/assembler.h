#pragma once

#include <string>
#include <vector>

namespace stepwell::random_programs {

/// For each PTX module, what ptxas has against it, or nothing. Empty modules pass, and so do all if there is no ptxas.
/// Starting ptxas costs as much as a kernel does, so they are assembled together unless that fails.
std::vector<std::string> complaints_of_ptxas(const std::vector<std::string>& modules);

}  // namespace stepwell::random_programs
