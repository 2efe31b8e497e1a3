// passes, show, diff and find, for a log.

#include <algorithm>
#include <filesystem>

#include "app/cli/diff_text.h"
#include "app/cli/json.h"
#include "app/cli/log_commands.h"
#include "core/log/text_diff.h"
#include "core/support/table.h"
#include "core/support/text.h"

namespace stepwell::cli {
namespace {

using Change = History::Change;

TextDiff diff_of(const History& history, int dump, History::Texts& texts) {
  return {history.log().dumps[dump].format, std::move(texts.before), std::move(texts.after)};
}

std::string dumps_text(const History& history, const std::vector<DumpChange>& changes, const Console& console) {
  constexpr size_t widest_column = 60;
  const Log& log = history.log();
  size_t name_width = 0;
  size_t function_width = 0;
  for (const LogPass& pass : log.passes) name_width = std::max(name_width, std::min(pass.name.size(), widest_column));
  for (const LogFunction& own : log.functions)
    function_width = std::max(function_width, std::min(own.name.size(), widest_column));
  name_width += log.dumps[0].is_before && !log.has_only_befores ? 13 : 6;
  std::string text = console.styled(style::heading, fmt::format("A log of {}, with {}", log.compilers(),
                                                                count_of(std::ssize(log.dumps), "dump"))) +
                     "\n";
  const auto add_cell = [&](std::string_view cell, size_t width) {
    text.append(cell).append(std::max(width, cell.size()) - cell.size() + 2, ' ');
  };
  for (const DumpChange& own : changes) {
    const int subject = log.dumps[own.dump].subject;
    const std::string number = std::to_string(own.dump + 1);
    text.append(std::max<size_t>(number.size(), 6) - number.size(), ' ');
    add_cell(number, 0);
    add_cell(log.name_of(own.dump), name_width);
    if (log.functions.size() > 1)
      add_cell(subject < 0 ? "(module)" : std::string_view(log.functions[subject].name),
               std::max<size_t>(function_width, 8));
    text.append(own.describe(log)) += '\n';
  }
  const bool has_counts = is_small(log);
  return text + "\n" +
         console.styled(
             style::faint,
             has_counts ? "Lines are + added, - removed and ~ changed. Renumbered values are no change."
                        : "This log is large, so only `stepwell diff` counts lines, and tells where there is a ?.") +
         "\n";
}

}  // namespace

int list_dumps(const History& history, const Options& options, Console& console) {
  std::vector<DumpChange> changes = changes_in(history, is_small(history.log()));
  if (options.only_changed) std::erase_if(changes, [](const DumpChange& own) { return own.change == Change::No; });
  console.print(options.json ? dumps_json(history, changes) : dumps_text(history, changes, console));
  return 0;
}

int show_dump(const History& history, const Options& options, Console& console) {
  const Log& log = history.log();
  const auto last = std::find_if(history.dumps().rbegin(), history.dumps().rend() - 1,
                                 [&](int dump) { return log.dumps[dump].kind != DumpKind::Missing; });
  const int dump = options.pass.empty() ? *last : history.find(options.pass);
  const std::string text = history.result_of(dump);
  if (log.dumps[dump].kind == DumpKind::Missing) console.note("the log has no text for " + log.name_of(dump));
  console.print(options.json ? show_json(log.name_of(dump), text) : text);
  return 0;
}

int diff_dump(const History& history, const Options& options, Console& console) {
  const Log& log = history.log();
  const int dump = history.find(options.pass);
  const int from = options.from_pass.empty() ? -1 : history.find(options.from_pass);
  History::Texts texts = history.texts_of(dump, from);
  const TextDiff change = diff_of(history, dump, texts);
  const std::string from_name = from < 0 ? "" : log.name_of(from);
  if (options.json) {
    console.print(dump_diff_json(from_name, log.name_of(dump), change, texts.note));
    return 0;
  }
  const int subject = history.function() >= 0 ? history.function() : log.dumps[dump].subject;
  const std::string title = (from < 0 ? "" : "From " + from_name + " to ") + log.name_of(dump) +
                            (subject < 0 ? "" : ", on " + log.functions[subject].name);
  std::string text = console.styled(style::heading, title) + "\n" + (texts.note.empty() ? "" : texts.note + "\n");
  const std::string renumbered = change.renumbered > 0 ? fmt::format("; {} only renumbered", change.renumbered) : "";
  if (!change.diff.empty()) {
    text += fmt::format("{} added, {} removed, {} changed{}\n\n", count_of(change.diff.added, "line"),
                        change.diff.removed, change.diff.changed, renumbered);
    text += diff_text(change.before, change.after, change.diff, options.context, console);
  } else if (texts.has_both) {
    text += "No change" + renumbered + ".\n";
  }
  console.print(text);
  return 0;
}

int find_in_log(const History& history, const Options& options, Console& console) {
  const Log& log = history.log();
  std::vector<History::Sighting> sightings = history.search(options.words);
  std::erase_if(sightings, [](const History::Sighting& own) { return own.lines == own.lines_before; });
  if (options.json) {
    console.print(sightings_json(log, sightings));
    return 0;
  }
  if (sightings.empty()) {
    console.print(fmt::format("No dump has '{}'.\n", options.words));
    return 0;
  }
  std::string text = console.styled(style::heading, "It first appears after " + log.name_of(sightings[0].dump)) + "\n";
  const std::string first = history.result_of(sightings[0].dump);
  for (const std::string_view line : lines_of(first)) {
    if (line.find(options.words) == std::string_view::npos) continue;
    text += fmt::format("  {}\n\n", line.substr(line.find_first_not_of(' ') % (line.size() + 1)));
    break;
  }
  Table table("><<<");
  for (const History::Sighting& own : sightings) {
    const int subject = log.dumps[own.dump].subject;
    table.add_row({std::to_string(own.dump + 1), log.name_of(own.dump),
                   subject < 0 ? "(module)" : log.functions[subject].name,
                   own.lines == 0 ? "gone" : "on " + count_of(own.lines, "line")});
  }
  console.print(text + table.text("  "));
  return 0;
}

std::optional<int> try_as_log(Options& options, Console& console) {
  console.set_source({.path = options.file});
  std::error_code ignored;
  if (std::filesystem::is_character_file(options.file, ignored)) return std::nullopt;
  const auto log = std::make_shared<const Log>(Log::open(options.file));
  if (!log->is_log()) {
    if (options.command == Command::Find || !options.dump.empty())
      throw refusal({}, "'{}' is no log of Halide, MLIR or LLVM", options.file);
    if (log->file->is_copy())
      options.source =
          SourceFile::from_text(options.file, log->file->read(0, std::min<uint64_t>(log->file->size(), 32 << 20)));
    return std::nullopt;
  }
  const History history(log, log->find_function(options.function));
  for (const std::string& note : log->notes) console.diagnose({Severity::Warning, {}, note});
  if (history.dumps().empty()) throw refusal({}, "the log has no dump of {}", options.function);
  switch (options.dump.empty() ? options.command : Command::Run) {
    case Command::Passes: return list_dumps(history, options, console);
    case Command::Show: return show_dump(history, options, console);
    case Command::Diff: return diff_dump(history, options, console);
    case Command::Find: return find_in_log(history, options, console);
    case Command::Report: return report_log(history, options, console);
    case Command::Check: return check_log(history, options, console);
    default: break;
  }
  if (options.applies) throw refusal({}, "--apply cannot write into a log");
  if (options.dump.empty() && log->dumps[history.dumps()[0]].format != LogFormat::Halide)
    throw refusal({}, "'{}' is a log, with many versions of the program", options.file)
        .help("choose one with --dump PASS");
  const int dump = options.dump.empty() ? unfused_dump(history) : history.find(options.dump);
  options.source = program_of(history, dump);
  options.function = entry_of(history, dump);
  return std::nullopt;
}

}  // namespace stepwell::cli
