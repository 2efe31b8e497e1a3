#pragma once

#include <map>
#include <string>

#include "core/ir/program.h"

namespace stepwell {

/// Reads a `.pipe` file into a program that has a pipeline and no body yet.
/// `values` replaces the values of params and consts, by name; names that the file lacks are ignored.
Program parse_pipe(const SourceFile& source, const std::map<std::string, std::string>& values = {});

}  // namespace stepwell
