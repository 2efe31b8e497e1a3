#pragma once

#include "core/exec/check.h"
#include "core/lesson/lesson.h"

namespace stepwell {

struct GoalResult {
  /// "bytes of shared memory a block: 1,280, and the goal is at most 1,024"
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_met() const { return value && goal.is_met_by(*value); }

  Goal goal;
  /// Empty if it varies from launch to launch.
  Size value;
};

struct Grade {
  enum class Mark { Pass, Fail, Unknown };

  Mark mark = Mark::Fail;
  /// Why the solution is refused, is wrong, or could not be judged. Its place is in the solution.
  std::optional<Diagnostic> problem;
  /// Only of a solution that is right.
  std::vector<GoalResult> goals;
};

std::string_view to_string(Grade::Mark mark);

/// Judges solutions of one lesson's exercise, with the lesson's sizes and options.
class Grader {
 public:
  /// Runs the reference. Refuses a lesson without an exercise, or whose reference is faulty. The budget is for each
  /// run.
  Grader(const Lesson& lesson, Compiler compile, RunOptions run);

  /// Throws only on cancellation, or for a bug in Stepwell.
  [[nodiscard]] Grade grade(const SourceFile& solution) const;

 private:
  [[nodiscard]] Grade judge(const SourceFile& solution) const;

  Compiler compile_;
  RunOptions run_;
  CompileOptions options_;
  std::vector<Goal> goals_;
  Inputs inputs_;
  std::vector<NamedArray> right_;
};

}  // namespace stepwell
