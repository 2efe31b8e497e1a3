// The command line of the random programs. docs/development.md shows its use.

#include <CLI/CLI.hpp>

#include "core/device/toolkit.h"
#include "core/support/error.h"
#include "tests/random/generator.h"
#include "tests/random/shrink.h"
#include "tests/random/survey.h"

namespace stepwell::random_programs {
namespace {

using Status = Outcome::Status;

struct RunArguments {
  uint32_t first = 0;
  uint32_t count = 0;
  std::string log;
  std::vector<std::string> again;
  std::string folder;
  bool without_ptx = false;
  int jobs = 1;
};

/// Writes the first seed of each kind of fault, shrunk.
void save_faults(const Survey& outcomes, const std::string& folder) {
  for (const auto& [kind, seeds] : seeds_by_kind(outcomes, Status::Fault)) {
    const std::string path = fmt::format("{}/seed{}.pipe", folder, seeds.front());
    write_file(path, fmt::format("// {}\n{}", kind, shrink_keeping_outcome(generate(seeds.front()))));
    fmt::print("{}: {}\n", path, kind);
    std::fflush(stdout);
  }
}

int run_seeds(const RunArguments& arguments) {
  if (!arguments.without_ptx && find_toolkit().ptxas.empty())
    fmt::print("There is no ptxas, so PTX is not assembled.\n");
  const Survey logged = arguments.log.empty() ? Survey() : read_log(arguments.log);
  Survey outcomes;
  std::vector<uint32_t> seeds;
  for (uint32_t i = 0; i < arguments.count; ++i) {
    const auto known = logged.find(arguments.first + i);
    if (known == logged.end() || std::ranges::count(arguments.again, to_string(known->second.status)) > 0) {
      seeds.push_back(arguments.first + i);
    } else {
      outcomes.insert(*known);
    }
  }
  // In parts, so that an interruption loses little.
  const size_t part = size_t{100} * arguments.jobs;
  for (size_t done = 0; done < seeds.size(); done += part) {
    Survey more = survey(std::span(seeds).subspan(done, std::min(part, seeds.size() - done)),
                         {.with_ptx = !arguments.without_ptx}, arguments.jobs);
    if (!arguments.log.empty()) append_to_log(arguments.log, more);
    outcomes.merge(more);
  }
  fmt::print("{}", summarize(outcomes));
  if (!arguments.folder.empty()) save_faults(outcomes, arguments.folder);
  return seeds_by_kind(outcomes, Status::Fault).empty() ? 0 : 1;
}

int try_file(const std::string& path) {
  const Outcome outcome = try_program(read_file(path));
  fmt::print("{}\n", to_line(outcome));
  return outcome.status == Status::Fault ? 1 : 0;
}

int shrink_file(const std::string& path) {
  const std::string text = read_file(path);
  if (try_program(text).status == Status::Right) throw refusal({}, "{} is right, so there is no failure to keep", path);
  fmt::print("{}", shrink_keeping_outcome(text));
  return 0;
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Tries Stepwell on random pipelines and schedules. Exits with 1 if it finds a fault.");
  app.require_subcommand(1);

  RunArguments arguments;
  CLI::App* run = app.add_subcommand("run", "Try a range of seeds, and tabulate the outcomes");
  run->add_option("first", arguments.first)->required();
  run->add_option("count", arguments.count)->required();
  run->add_option("--log", arguments.log, "Add the outcomes to this file, and skip the seeds that it has");
  run->add_option("--again", arguments.again, "Do not skip logged seeds with these outcomes")
      ->delimiter(',')
      ->check(CLI::IsMember({"right", "refused", "undecided", "fault"}));
  run->add_option("--shrink-into", arguments.folder, "Write a small .pipe for each kind of fault to this folder")
      ->check(CLI::ExistingDirectory);
  run->add_flag("--no-ptx", arguments.without_ptx, "Neither generate PTX nor assemble it");
  run->add_option("--jobs", arguments.jobs, "Processes at a time")->check(CLI::Range(1, 256));

  uint32_t seed = 0;
  CLI::App* print = app.add_subcommand("print", "Print the program of a seed");
  print->add_option("seed", seed)->required();

  std::string path;
  CLI::App* trial = app.add_subcommand("try", "Print the outcome of one .pipe file");
  trial->add_option("file", path)->required();
  app.add_subcommand("shrink", "Print a small .pipe with the same fault or refusal")
      ->add_option("file", path)
      ->required();

  CLI11_PARSE(app, argc, argv);
  if (*run) return run_seeds(arguments);
  if (!*print) return *trial ? try_file(path) : shrink_file(path);
  fmt::print("{}", generate(seed));
  return 0;
}

}  // namespace
}  // namespace stepwell::random_programs

int main(int argc, char** argv) {
  try {
    return stepwell::random_programs::run_command_line(argc, argv);
  } catch (const stepwell::Error& error) {
    fmt::print(stderr, "random_programs: {}\n", error.what());
    return static_cast<int>(error.kind);
  }
}
