// The only file that includes CLI11.

#include "app/cli/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include "app/cli/help.h"
#include "core/support/text.h"

namespace stepwell::cli {
namespace {

using Handler = std::function<void(const std::string&)>;

std::string suggest_or_list(const std::string& name, const std::vector<std::string>& choices) {
  const std::string suggestion = did_you_mean(name, choices);
  return suggestion.empty() ? "the choices are " + join(choices, ", ") : suggestion;
}

/// The index of `text` among the choices.
size_t parse_choice(const std::string& flag, const std::string& text, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end()) throw refusal({}, "{} cannot be '{}'", flag, text).help(suggest_or_list(text, choices));
  return found - choices.begin();
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (problem != std::errc() || end != text.data() + text.size()) return {};
  return number;
}

template <class Number>
Number parse_count(const std::string& flag, const std::string& text) {
  const std::optional<Number> count = parse_number<Number>(text);
  if (!count || text.starts_with('-')) {
    throw refusal({}, "{} needs a whole number from 0 to {}, not '{}'", flag, std::numeric_limits<Number>::max(), text);
  }
  return *count;
}

int parse_up_to(const std::string& flag, const std::string& text, int most) {
  const int count = parse_number<int>(text).value_or(0);
  if (count < 1 || count > most) throw refusal({}, "{} needs a whole number from 1 to {}, not '{}'", flag, most, text);
  return count;
}

double parse_seconds(const std::string& text) {
  // Longer than this would overflow a clock that counts nanoseconds.
  constexpr double longest = 1e9;
  const double seconds = parse_number<double>(text).value_or(0);
  if (seconds > 0) return std::min(seconds, longest);
  throw refusal({}, "--max-seconds needs a number above 0, not '{}'", text);
}

size_t parse_bytes(const std::string& text) {
  constexpr double largest = 0x1p60;
  const size_t unit_at = std::min(text.size(), text.find_first_not_of("0123456789."));
  const double count = parse_number<double>(std::string_view(text).substr(0, unit_at)).value_or(0);
  const std::string unit = CLI::detail::to_lower(text.substr(unit_at));
  double scale = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    scale *= 1024;
    if (count > 0 && (unit == prefix || unit == prefix + "b" || unit == prefix + "ib")) {
      return static_cast<size_t>(std::min(count * scale, largest));
    }
  }
  throw refusal({}, "--max-memory needs a size with a unit, not '{}'", text).help("write it as in 512M or 8G");
}

bool takes_file(Command command) {
  return command != Command::Devices && command != Command::Capture && command != Command::Grade;
}

/// Declares one command's options, each of which writes into `options` when it is met.
class Declarations {
 public:
  Declarations(CLI::App& app, Options& options) : app_(app), options_(options) {}

  void declare(Command command) {
    if (takes_file(command)) {
      app_.add_option("FILE", options_.file, "A .pipe, .c, .mlir or .loop file, or a log; - for standard input")
          ->type_name("")
          ->required();
    }
    declare_own(command);
    if (command != Command::Find && command != Command::Capture && command != Command::Grade) declare_lowering(command);
    app_.add_flag("--json", options_.json, "Print one JSON object, for errors too");
    value("--color", "WHEN", "auto, always or never; auto colours a terminal unless NO_COLOR is set",
          [&options = options_](const std::string& when) {
            options.colour = static_cast<ColourChoice>(parse_choice("--color", when, {"auto", "always", "never"}));
          });
  }

 private:
  void declare_lowering(Command command) {
    if (command != Command::Devices) declare_compiling();

    const bool times = command == Command::Run || command == Command::Compare || command == Command::Tune;
    if (times || command == Command::Check || command == Command::Emit) declare_running();
    if (times) declare_timing(command);
    text("--launcher", "COMMAND", "What to put in front of stepwell-run, such as 'ssh host'", options_.launcher);
    value("--gpu", "NUMBER", "Which GPU, as `stepwell devices` numbers them (default 0)",
          [&options = options_](const std::string& number) { options.gpu = parse_count<int>("--gpu", number); });
  }

  void declare_own(Command command) {
    Options& options = options_;
    switch (command) {
      case Command::Passes:
        app_.add_flag("--changed", options.only_changed, "Leave out those that change nothing");
        break;
      case Command::Find:
        app_.add_option("TEXT", options.words, "The text to look for, as it is")->type_name("")->required();
        text("--function", "NAME", "Only in this function or pipeline", options.function);
        break;
      case Command::Capture:
        text("-o", "LOG", "Keep the log in this file, not in a temporary one", options.output_path);
        app_.add_flag("--no-window", options.without_window, "List the passes, even if there is a display");
        break;
      case Command::Export:
        text("-o", "OUT", "The HTML file to write", options.output_path);
        text("--on", "TARGET", "auto (default), cuda, sim or cpu", options.target);
        app_.add_flag("--no-run", options.without_run, "Do not run the program");
        break;
      case Command::Grade:
        app_.add_option("LESSON", options.lesson, "A lesson's file, or the name or number of one of Stepwell's")
            ->type_name("")
            ->required();
        app_.add_option("SOLUTION", options.solution, "A file or a folder; with none, print the starting point")
            ->type_name("");
        declare_budget();
        break;
      case Command::Report:

        app_.add_flag("--occupancy", options.occupancy,
                      "Also run ptxas, for each kernel's registers, spills and occupancy");
        [[fallthrough]];
      case Command::Show: text("--after", "PASS", "Stop after this pass, or at 'source'", options.pass); break;
      case Command::Diff:
        app_.add_option("PASS", options.pass, "The pass whose change to show")->type_name("")->required();
        text("--from", "PASS", "Compare with the IR after this pass, not after the one before", options.from_pass);
        value("-U,--context", "LINES", "Unchanged lines around each change (default 3)",
              [&options](const std::string& lines) { options.context = parse_count<int>("--context", lines); });
        break;
      case Command::Run:

        text("--after", "PASS", "Run the IR as it is after this pass", options.pass);
        pairs("--output", "NAME=FILE", "Write an array as .npy, .png or .jpg", options.outputs);
        value("--workers", "COUNT", "Threads at work at once (default: one for each core)",
              [&options](const std::string& count) { options.workers = parse_up_to("--workers", count, 1024); });
        value("--repeat", "COUNT", "On the CPU, run it this many times, and give the median",
              [&options](const std::string& count) { options.repeats = parse_up_to("--repeat", count, 1'000'000); });
        text("--timeline", "FILE", "On the CPU, write what each worker did as Chrome trace JSON",
             options.timeline_path);
        value("--interleaving", "NUMBER", "In the simulator, another order for the host's tasks (default 0)",
              [&options](const std::string& number) {
                options.interleaving = parse_count<uint32_t>("--interleaving", number);
              });
        app_.add_flag("--counters", options.counters, "In the simulator, list the counters of each source line");
        break;
      case Command::Compare:
        app_.add_option("B", options.second_file, "The other file; by default the same one")->type_name("");
        declare_side("-a", options.sides[0]);
        declare_side("-b", options.sides[1]);
        value("-U,--context", "LINES", "Unchanged lines around each difference in the IR (default 3)",
              [&options](const std::string& lines) { options.context = parse_count<int>("--context", lines); });
        break;
      case Command::Tune:
        pairs("--sweep", "NAME=A,B,C", "Try these values of a const, a param or a PASS.KEY", options.sweeps);
        text("--csv", "FILE", "Write the table to this file too", options.csv_path);
        app_.add_flag("--apply", options.applies, "Write the best values into the source file");
        break;
      case Command::Emit:
        value("--as", "FORMAT", "ptx, sass, llvm, cuda, mlir, bundle, schedule or cpu",
              [&options](const std::string& format) {
                parse_choice("--as", format, {"ptx", "sass", "llvm", "cuda", "mlir", "bundle", "schedule", "cpu"});
                options.format = format;
              });
        text("-o", "OUT", "Write to this file, not to standard output", options.output_path);
        break;
      default: break;
    }
  }

  void declare_side(const std::string& suffix, SideOptions& side) {
    pairs("--set" + suffix, "NAME=VALUE", "As --set, for this side only", side.values);
    pairs("--option" + suffix, "PASS.KEY=VALUE", "As --option, for this side only", side.pass_options);
    value("--skip" + suffix, "PASS", "As --skip, for this side only",
          [&side](const std::string& pass) { side.skip.insert(pass); });
  }

  void declare_timing(Command command) {
    text("--on", "TARGET", "auto (default), cuda, sim or cpu", options_.target);
    app_.add_flag("--no-checks", options_.unchecked,
                  "Do not look for races in the simulator, or check a GPU's results");
    app_.add_flag("--flush-l2", options_.flushes_l2, "On a GPU, empty the L2 cache before each launch");
    if (command != Command::Tune)
      app_.add_flag("--no-ncu", options_.without_ncu, "On a GPU, do not also run it under ncu");
  }

  void declare_compiling() {
    pairs("--set", "NAME=VALUE", "Set a param or a const", options_.values);
    pairs("--input", "NAME=FILE", "Read an array from .npy, PNG or JPEG; its shape may set params", options_.inputs);
    value("--skip", "PASS", "Leave out a pass",
          [&skip = options_.skip](const std::string& pass) { skip.insert(pass); });
    pairs("--option", "PASS.KEY=VALUE", "Configure a pass", options_.pass_options);
    value("--plugin", "FILE", "Load a library that adds passes of its own",
          [&plugins = options_.plugins](const std::string& path) { plugins.push_back(path); });
    text("--arch", "ARCH", "Such as sm_80; by default the local GPU's, else sm_90", options_.architecture);
    value("-I", "DIR", "For C: look for headers here too",
          [&folders = options_.include_folders](const std::string& folder) { folders.push_back(folder); });
    value("-D", "NAME[=VALUE]", "For C: define a macro",
          [&macros = options_.definitions](const std::string& macro) { macros.push_back(macro); });
    text("--function", "NAME", "For C, MLIR and logs: the function, if there are several", options_.function);
    text("--dump", "PASS", "For a log: take this dump as the program", options_.dump);
  }

  void declare_running() {
    Options& options = options_;
    value("--seed", "NUMBER", "For inputs that are random data (default 1)",
          [&options](const std::string& seed) { options.seed = parse_count<uint64_t>("--seed", seed); });
    declare_budget();
  }

  void declare_budget() {
    Options& options = options_;
    value("--max-seconds", "SECONDS", "The time budget (default 60)",
          [&options](const std::string& seconds) { options.budget.seconds = parse_seconds(seconds); });
    value("--max-memory", "SIZE", "The memory budget (default 4G)",
          [&options](const std::string& size) { options.budget.memory_bytes = parse_bytes(size); });
  }

  /// An option that may be repeated; `handle` gets each value in turn.
  void value(const std::string& flag, const char* placeholder, const char* description, const Handler& handle) {
    const auto each = [flag, placeholder, handle](const CLI::results_t& values) {
      for (const std::string& given : values) {
        // CLI11 takes the next word as the value, even where it is an option.
        if (given.empty() || given.starts_with("--")) throw refusal({}, "{} needs a value: {}", flag, placeholder);
        handle(given);
      }
      return true;
    };
    app_.add_option(flag, each, description)->type_name(placeholder)->take_all();
  }

  void text(const std::string& flag, const char* placeholder, const char* description, std::string& into) {
    value(flag, placeholder, description, [&into](const std::string& given) { into = given; });
  }

  void pairs(const std::string& flag, const char* placeholder, const char* description,
             std::map<std::string, std::string>& into) {
    value(flag, placeholder, description, [flag, placeholder, &into](const std::string& pair) {
      const size_t equals = pair.find('=');
      if (equals == 0 || equals == std::string::npos || equals + 1 == pair.size()) {
        throw refusal({}, "{} needs {}, not '{}'", flag, placeholder, pair);
      }
      const std::string given = pair.substr(equals + 1);
      const auto [entry, fresh] = into.emplace(pair.substr(0, equals), given);
      if (!fresh && entry->second != given) {
        throw refusal({}, "{} names {} twice, with '{}' and with '{}'", flag, entry->first, entry->second, given);
      }
    });
  }

  CLI::App& app_;
  Options& options_;
};

const CommandHelp& find_command(const std::string& name) {
  std::vector<std::string> names;
  for (const CommandHelp& help : command_help()) {
    if (help.name == name) return help;
    names.emplace_back(help.name);
  }
  if (name.starts_with('-') && name != "-") {
    throw refusal({}, "a command must come before '{}'", name).help("`stepwell --help` lists the commands");
  }
  const bool like_a_file = name.find_first_of("./") != std::string::npos;
  throw refusal({}, "there is no command '{}'", name)
      .help(like_a_file ? "a command comes before the file, as in `stepwell report FILE` or `stepwell ide FILE`"
                        : suggest_or_list(name, names));
}

std::string see_help(const CommandHelp& help) {
  return fmt::format("see `stepwell {} --help`", help.name);
}

void refuse_leftovers(const CLI::App& app, const CommandHelp& help) {
  std::vector<std::string> words = app.remaining();
  std::erase(words, "--");
  if (words.empty()) return;
  const auto flag = std::ranges::find_if(words, [](const std::string& word) { return word.starts_with('-'); });
  if (flag == words.end()) throw refusal({}, "{} did not expect '{}'", help.name, words[0]).help(see_help(help));
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  const std::string name = flag->substr(0, flag->find('='));
  const std::string suggestion = did_you_mean(name, known);
  throw refusal({}, "{} has no option '{}'", help.name, name).help(suggestion.empty() ? see_help(help) : suggestion);
}

void refuse_omissions(const Options& options, const CommandHelp& help) {
  if (options.file.empty() && takes_file(help.command)) {
    throw refusal({}, "{} needs a FILE", help.name).help(fmt::format("`stepwell {} --help` has examples", help.name));
  }
  if (help.command == Command::Diff && options.pass.empty()) {
    throw refusal({}, "diff needs a PASS after the file").help("`stepwell passes FILE` lists them");
  }
  if (help.command == Command::Grade && options.lesson.empty())
    throw refusal({}, "grade needs a LESSON").help("as in `stepwell grade banks mine.pipe`");
  if (help.command == Command::Export && options.output_path.empty())
    throw refusal({}, "export needs a file to write").help("add -o trace.html");
  if (help.command == Command::Find && options.words.empty()) throw refusal({}, "find needs a TEXT after the file");
  if (help.command == Command::Capture && options.command_words.empty())
    throw refusal({}, "capture needs a command after --").help("as in `stepwell capture -- python3 blur.py`");
  if (help.command == Command::Emit && options.format.empty()) {
    throw refusal({}, "emit needs a format").help("add --as ptx, --as llvm, --as cuda, --as mlir or --as bundle");
  }
}

std::string overview() {
  std::string text = "Stepwell shows how a pipeline is lowered to GPU kernels, one pass at a time, and runs it.\n\n";
  text += "Usage: stepwell COMMAND [FILE] [OPTIONS]\n       stepwell --version\n\nCommands:\n";
  for (const CommandHelp& help : command_help()) text += fmt::format("  {:8} {}\n", help.name, help.summary);
  return text + "\n" + general_help() + "\n";
}

}  // namespace

Options parse_options(const std::vector<std::string>& arguments) {
  if (arguments.empty()) throw refusal({}, "no command was given").help("`stepwell --help` lists the commands");
  const std::string& first = arguments[0];
  if (first == "--version") return {.message = "stepwell " STEPWELL_VERSION "\n"};
  const auto is_help = [](const std::string& word) { return word == "--help" || word == "-h" || word == "help"; };
  if (is_help(first)) {
    return arguments.size() > 1 && !is_help(arguments[1]) ? parse_options({arguments[1], "--help"})
                                                          : Options{.message = overview()};
  }

  const CommandHelp& help = find_command(first);
  if (help.command == Command::Ide) {  // The window reads its own options.
    if (std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") > 0) {
      return {.message =
                  fmt::format("{}\nUsage: stepwell ide [OPTIONS] [FILE...]\n\n{}\n", help.summary, help.examples)};
    }
    return {.command = Command::Ide, .window_arguments = {arguments.begin() + 1, arguments.end()}};
  }
  Options options{.command = help.command};
  CLI::App app(help.summary, "stepwell " + first);
  app.footer(help.examples)->allow_extras()->get_formatter()->column_width(28);
  app.get_formatter()->label("REQUIRED", "");
  Declarations(app, options).declare(help.command);
  const auto own_end = help.command == Command::Capture ? std::ranges::find(arguments, "--") : arguments.end();
  if (own_end != arguments.end()) options.command_words = {own_end + 1, arguments.end()};
  try {
    app.parse(std::vector<std::string>(std::make_reverse_iterator(own_end),
                                       arguments.rend() - 1));  // CLI11 takes them last first.
  } catch (const CLI::CallForHelp&) {
    std::string text = app.help();
    // CLI11 never sees those words.
    if (help.command == Command::Capture) text.insert(text.find('\n', text.find("Usage:")), " -- COMMAND...");
    return {.message = text};
  } catch (const CLI::RequiredError&) {
    refuse_leftovers(app, help);
    refuse_omissions(options, help);
  } catch (const CLI::ArgumentMismatch&) {  // Any option may be repeated, so only the last word can lack its value.
    throw refusal({}, "{} needs a value", arguments.back()).help(see_help(help));
  } catch (const CLI::ParseError& error) {
    throw refusal({}, "{}", error.what()).help(see_help(help));
  }
  refuse_leftovers(app, help);
  refuse_omissions(options, help);
  return options;
}

}  // namespace stepwell::cli
