#pragma once

#include <span>

#include "app/cli/options.h"

namespace stepwell::cli {

struct CommandHelp {
  Command command;
  const char* name;
  const char* summary;
  /// What follows the options in `stepwell NAME --help`.
  const char* examples;
};

std::span<const CommandHelp> command_help();

/// What follows the list of commands in `stepwell --help`.
const char* general_help();

}  // namespace stepwell::cli
