#include "core/trace/source_options.h"

#include <algorithm>

#include "core/support/text.h"

namespace stepwell {
namespace {

constexpr std::string_view marker = "// stepwell:";

/// None for any other line, even a comment that starts with the marker.
std::vector<std::string_view> flags_in(std::string_view line) {
  if (!line.starts_with(marker)) return {};
  std::vector<std::string_view> words = split_at(line.substr(marker.size()), " ");
  std::erase(words, "");
  return !words.empty() && words[0].starts_with("--") ? words : std::vector<std::string_view>();
}

void check_option(const std::string& name, std::span<const Pass> route, SourceRange where) {
  std::vector<std::string> known;
  for (const Pass& pass : route) {
    for (const PassOption& option : pass.options) known.push_back(pass.name + "." + option.key);
  }
  if (std::ranges::count(known, name) == 0)
    throw refusal(where, "there is no pass option '{}'", name).help(did_you_mean(name, known));
  if (name == "schedule.load")
    throw refusal(where, "a source file cannot name another to load").help("pass it with --option");
}

}  // namespace

PassOptions read_source_options(const SourceFile& source, std::span<const Pass> route) {
  PassOptions options;
  if (source.text.find(marker) == std::string::npos) return options;
  int number = 0;
  for (const std::string_view line : lines_of(source.text)) {
    const SourceRange where{++number, 1, number, static_cast<int>(marker.size()) + 1};
    const std::vector<std::string_view> words = flags_in(line);
    for (size_t i = 0; i < words.size(); i += 2) {
      const size_t equals = i + 1 < words.size() ? words[i + 1].find('=') : std::string_view::npos;
      if (words[i] != "--option" || equals == std::string_view::npos) {
        throw refusal(where, "a source file can set only pass options, not '{}'", words[i])
            .help("write // stepwell: --option PASS.KEY=VALUE");
      }
      const std::string name(words[i + 1].substr(0, equals));
      check_option(name, route, where);
      options[name] = words[i + 1].substr(equals + 1);
    }
  }
  return options;
}

std::string with_source_options(const SourceFile& source, std::span<const Pass> route, PassOptions options) {
  options.merge(read_source_options(source, route));
  std::string comment(marker);
  for (const auto& [name, value] : options) {
    check_option(name, route, {});
    if (value.find_first_of(" \n") != std::string::npos)
      throw refusal({}, "the value of {} cannot be kept in a comment", name);
    comment += fmt::format(" --option {}={}", name, value);
  }
  std::string text;
  for (const std::string_view line : lines_of(source.text)) {
    text += (flags_in(line).empty() ? std::string(line) : std::exchange(comment, "")) + "\n";
  }
  return comment.empty() ? text : text + comment + "\n";
}

}  // namespace stepwell
