#include "core/lesson/grade.h"

#include <algorithm>
#include <filesystem>

#include "app/cli/commands.h"
#include "app/cli/json_parts.h"
#include "core/support/text.h"
#include "passes/compile.h"

namespace stepwell::cli {
namespace {

/// A folder stands for its files, at any depth, in the exercise's language.
std::vector<std::string> solutions_in(const std::string& path, const std::filesystem::path& extension) {
  std::error_code problem;
  if (!std::filesystem::is_directory(path, problem)) return {path};
  std::vector<std::string> paths;
  for (std::filesystem::recursive_directory_iterator entry(path, problem), end; !problem && entry != end;
       entry.increment(problem)) {
    if (entry->path().extension() == extension) paths.push_back(entry->path());
  }
  if (problem) throw refusal({}, "cannot read all of '{}': {}", path, problem.message());
  if (paths.empty()) throw refusal({}, "'{}' has no {} file", path, extension.string());
  std::ranges::sort(paths);
  return paths;
}

/// One file that cannot be read must not stop a whole class's marks.
Grade grade_file(const Grader& grader, const std::string& path, bool is_alone) {
  try {
    std::error_code ignored;
    if (!is_alone && !std::filesystem::is_regular_file(path, ignored)) throw refusal({}, "this is no plain file");
    return grader.grade(SourceFile::read(path));
  } catch (const Error& error) {
    if (is_alone) throw;
    return {error.kind == ErrorKind::Refused ? Grade::Mark::Fail : Grade::Mark::Unknown, error.diagnostic};
  }
}

std::string grade_text(const std::string& path, const Grade& grade, const Console& console) {
  std::string text =
      fmt::format("{}: {}\n", path,
                  console.styled(grade.mark == Grade::Mark::Pass ? style::good : style::bad, to_string(grade.mark)));
  if (const std::optional<Diagnostic>& problem = grade.problem)
    text += fmt::format("  {}{}\n", problem->where.known() ? fmt::format("line {}: ", problem->where.line) : "",
                        problem->message);
  for (const GoalResult& goal : grade.goals)
    text += fmt::format("  {:8}{}\n", goal.is_met() ? "met" : "missed", goal.text());
  return text;
}

Json describe_grade(const std::string& path, const Grade& grade) {
  const auto describe_goal = [](const GoalResult& own) {
    return Json{{"figure", own.goal.figure},
                {"wanted", own.goal.wanted()},
                {"value", or_null(own.value)},
                {"met", own.is_met()}};
  };
  return {{"file", path},
          {"mark", to_string(grade.mark)},
          {"problem", grade.problem ? Json(grade.problem->message) : Json()},
          {"line", grade.problem && grade.problem->where.known() ? Json(grade.problem->where.line) : Json()},
          {"goals", array_of(grade.goals, describe_goal)}};
}

}  // namespace

int grade_solutions(const Options& options, Console& console) {
  console.set_source(SourceFile::read(find_lesson(options.lesson)));
  const Lesson lesson = Lesson::parse(console.source());
  const Grader grader(lesson, compile, {.budget = options.budget});
  const SourceFile& start = *lesson.program(lesson.steps.back().file);
  if (options.solution.empty()) {
    console.print(options.json ? finish({{"lesson", lesson.title}, {"file", start.path}, {"text", start.text}})
                               : start.text);
    return 0;
  }
  const std::vector<std::string> paths = solutions_in(options.solution, std::filesystem::path(start.path).extension());
  Json grades = Json::array();
  std::map<Grade::Mark, int> counts;
  for (const std::string& path : paths) {
    const Grade grade = grade_file(grader, path, path == options.solution);
    ++counts[grade.mark];
    grades.push_back(describe_grade(path, grade));
    if (!options.json) console.print(grade_text(path, grade, console));
  }
  if (options.json) console.print(finish({{"lesson", lesson.title}, {"solutions", grades}}));
  if (!options.json && paths.size() > 1)
    console.print(
        fmt::format("\n{} of {} pass.\n", counts[Grade::Mark::Pass], count_of(std::ssize(paths), "solution")));
  if (counts[Grade::Mark::Fail] > 0) return static_cast<int>(ErrorKind::Fault);
  return counts[Grade::Mark::Unknown] > 0 ? static_cast<int>(ErrorKind::Budget) : 0;
}

}  // namespace stepwell::cli
