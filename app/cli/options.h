#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/exec/run.h"

namespace stepwell::cli {

enum class Command {
  Help,
  Passes,
  Show,
  Diff,
  Report,
  Run,
  Check,
  Emit,
  Compare,
  Tune,
  Find,
  Capture,
  Grade,
  Export,
  Devices,
  Ide
};
enum class ColourChoice { Auto, Always, Never };

/// What only one side of `compare` is lowered with.
struct SideOptions {
  std::map<std::string, std::string> values;
  std::map<std::string, std::string> pass_options;
  std::set<std::string> skip;
};

/// Everything that the command line can say. An empty string is an option that was not given.
struct Options {
  Command command = Command::Help;
  /// What Command::Help prints: the help or the version.
  std::string message;
  std::string file;
  /// The program, where it is not simply that file's text.
  std::optional<SourceFile> source;
  bool json = false;
  ColourChoice colour = ColourChoice::Auto;

  // How to compile.
  std::map<std::string, std::string> values;
  std::map<std::string, std::string> inputs;
  std::map<std::string, std::string> pass_options;
  std::set<std::string> skip;
  std::vector<std::string> plugins;
  std::string architecture;
  std::string launcher;
  int gpu = 0;
  std::vector<std::string> include_folders;
  std::vector<std::string> definitions;
  std::string function;

  /// `--after`, or the pass that `diff` names.
  std::string pass;

  // diff
  std::string from_pass;
  int context = 3;

  // run, check and emit
  std::string target = "auto";
  std::map<std::string, std::string> outputs;
  Budget budget;
  uint64_t seed = default_seed;
  bool unchecked = false;
  bool counters = false;
  bool occupancy = false;
  int workers = 0;
  int repeats = 1;
  uint32_t interleaving = 0;
  std::string timeline_path;
  std::string format;
  std::string output_path;

  bool flushes_l2 = false;
  bool without_ncu = false;

  // compare
  std::string second_file;
  std::array<SideOptions, 2> sides;

  // tune
  std::map<std::string, std::string> sweeps;
  std::string csv_path;
  bool applies = false;

  // export
  bool without_run = false;

  // grade
  std::string lesson;
  std::string solution;

  // Logs.
  std::string dump;
  bool only_changed = false;
  std::string words;
  std::vector<std::string> command_words;
  bool without_window = false;

  /// ide: all of its arguments, as given.
  std::vector<std::string> window_arguments;
};

/// `arguments` leaves out the program's name. Refuses what it cannot understand, with a suggestion.
Options parse_options(const std::vector<std::string>& arguments);

}  // namespace stepwell::cli
