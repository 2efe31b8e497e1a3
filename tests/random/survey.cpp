#include "tests/random/survey.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <mutex>
#include <thread>

#include "core/device/process.h"
#include "core/support/error.h"
#include "core/support/files.h"
#include "core/support/table.h"
#include "tests/random/features.h"
#include "tests/random/generator.h"

namespace stepwell::random_programs {
namespace {

using Status = Outcome::Status;

constexpr size_t batch_size = 25;
constexpr std::string_view log_header = "stepwell-random-log 1";

std::string share(size_t count, size_t total) {
  return fmt::format("{:.1f}%", total == 0 ? 0.0 : 100.0 * count / total);
}

size_t count_with(const Survey& outcomes, Status status) {
  return std::ranges::count(outcomes, status, [](const auto& entry) { return entry.second.status; });
}

std::string table_of_features(const Survey& outcomes) {
  std::map<std::string, size_t> counts;
  for (const auto& [seed, outcome] : outcomes)
    for (const std::string& feature : outcome.features) ++counts[feature];
  Table table(">><");
  for (const std::string& feature : every_feature())
    table.add_row({with_commas(counts[feature]), share(counts[feature], count_with(outcomes, Status::Right)), feature});
  return "\nOf the right programs, these have\n" + table.text("  ");
}

std::string table_of_kinds(const Survey& outcomes, Status status, std::string_view title) {
  std::multimap<size_t, std::vector<std::string>, std::greater<>> rows;
  for (const auto& [kind, seeds] : seeds_by_kind(outcomes, status))
    rows.insert({seeds.size(), {with_commas(seeds.size()), fmt::format("seed {}", seeds.front()), kind}});
  Table table("><<");
  for (const auto& [count, row] : rows) table.add_row(row);
  return rows.empty() ? "" : fmt::format("\n{}\n{}", title, table.text("  "));
}

}  // namespace

Survey survey(std::span<const uint32_t> seeds, const TrialOptions& options, int jobs) {
  Survey outcomes;
  std::mutex lock;
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t first = 0; (first = next.fetch_add(batch_size)) < seeds.size();) {
      std::vector<std::string> texts;
      for (const uint32_t seed : seeds.subspan(first, std::min(batch_size, seeds.size() - first)))
        texts.push_back(generate(seed));
      const std::vector<Outcome> batch = try_programs(texts, options);
      const std::lock_guard guard(lock);
      for (size_t i = 0; i < batch.size(); ++i) outcomes[seeds[first + i]] = batch[i];
    }
  };
  std::vector<std::jthread> helpers;
  while (static_cast<int>(helpers.size()) + 1 < jobs) helpers.emplace_back(work);
  work();
  helpers.clear();
  return outcomes;
}

std::map<std::string, std::vector<uint32_t>> seeds_by_kind(const Survey& outcomes, Status status) {
  std::map<std::string, std::vector<uint32_t>> seeds;
  for (const auto& [seed, outcome] : outcomes)
    if (outcome.status == status) seeds[outcome.kind].push_back(seed);
  return seeds;
}

std::string summarize(const Survey& outcomes) {
  Table totals(">><");
  for (const Status status : {Status::Right, Status::Refused, Status::Undecided, Status::Fault}) {
    const size_t count = count_with(outcomes, status);
    totals.add_row({with_commas(count), share(count, outcomes.size()), std::string(to_string(status))});
  }
  return fmt::format("{} programs\n{}", with_commas(outcomes.size()), totals.text("  ")) + table_of_features(outcomes) +
         table_of_kinds(outcomes, Status::Refused, "Reasons for refusal") +
         table_of_kinds(outcomes, Status::Undecided, "Undecided") + table_of_kinds(outcomes, Status::Fault, "Faults");
}

Survey read_log(const std::string& path) {
  Survey outcomes;
  if (access(path.c_str(), F_OK) != 0) return outcomes;
  const std::vector<std::string> lines = split(read_file(path), '\n');
  if (!lines.empty() && lines.front() != log_header) throw refusal({}, "{} does not start with '{}'", path, log_header);
  for (size_t i = 1; i < lines.size(); ++i) {
    const std::string_view line = lines[i];
    uint32_t seed = 0;
    const auto [rest, error] = std::from_chars(line.begin(), line.end(), seed);
    if (error != std::errc()) throw refusal({}, "line {} of {} does not start with a seed", i + 1, path);
    outcomes[seed] = outcome_from_line({rest, line.end()});
  }
  return outcomes;
}

void append_to_log(const std::string& path, const Survey& outcomes) {
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT, 0666);
  std::string text = lseek(file, 0, SEEK_END) == 0 ? fmt::format("{}\n", log_header) : "";
  for (const auto& [seed, outcome] : outcomes) text += fmt::format("{}\t{}\n", seed, to_line(outcome));
  const bool written = file >= 0 && write_all(file, text);
  close(file);
  if (!written) throw refusal({}, "cannot write {}", path);
}

}  // namespace stepwell::random_programs
