#include "core/lesson/grade.h"

#include <algorithm>

#include "core/exec/compare.h"
#include "core/exec/simulator.h"
#include "core/lesson/figures.h"
#include "core/support/table.h"

namespace stepwell {
namespace {

const Program& as_written(const Trace& trace) {
  if (trace.failure) throw Error(*trace.failure);
  return trace.snapshots.front().program;
}

void require_same_outputs(const RunResult& run, const std::vector<NamedArray>& right) {
  for (const NamedArray& own : right) {
    const Array* got = run.find_output(own.name);
    if (got == nullptr || got->type != own.array.type || got->extents != own.array.extents)
      throw refusal({}, "the output {} must keep its name, its type and its size", own.name);
    if (const std::optional<Finding> wrong = compare_arrays(own.name, *got, own.array, native_tolerance))
      throw refusal({}, "the output is not the same: {}", wrong->message);
  }
}

}  // namespace

std::string GoalResult::text() const {
  return fmt::format("{}: {}, and the goal is {}", find_figure(goal.figure)->meaning,
                     value ? with_commas(*value) : "it varies", goal.wanted());
}

std::string_view to_string(Grade::Mark mark) {
  return mark == Grade::Mark::Pass ? "pass" : mark == Grade::Mark::Fail ? "fail" : "unknown";
}

Grader::Grader(const Lesson& lesson, Compiler compile, RunOptions run)
    : compile_(std::move(compile)), run_(std::move(run)) {
  if (!lesson.exercise) throw refusal({}, "this lesson has no exercise").help("give its last step a goal");
  goals_ = lesson.exercise->goals;
  options_ = lesson.steps.back().options;
  options_.cancellation = run_.cancellation;
  const SourceFile& reference = *lesson.program(lesson.exercise->reference);
  try {
    const Trace trace = compile_(reference, {.values = options_.values, .cancellation = run_.cancellation});
    const Program& program = as_written(trace);
    inputs_ = complete_inputs(program);
    RunResult result = simulate(program, inputs_, run_);
    result.throw_if_faulty();
    right_ = std::move(result.outputs);
    for (const Param& param : program.params) options_.values[param.var.name()] = to_string(param.value);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Refused && error.kind != ErrorKind::Fault) throw;
    throw refusal(lesson.steps.back().where, "{} cannot give the right outputs: {}", reference.path, error.what())
        .help("name a program that can with 'reference:'");
  }
}

Grade Grader::grade(const SourceFile& solution) const {
  try {
    return judge(solution);
  } catch (const Error& error) {
    if (error.kind == ErrorKind::Cancelled || error.kind == ErrorKind::Internal) throw;
    return {error.kind == ErrorKind::Budget ? Grade::Mark::Unknown : Grade::Mark::Fail, error.diagnostic};
  }
}

Grade Grader::judge(const SourceFile& solution) const {
  const Trace trace = compile_(solution, options_);
  const Inputs inputs = complete_inputs(as_written(trace), inputs_);
  const CheckResult checked = check(trace, inputs, run_);
  if (checked.verdict == Verdict::Fault) return {Grade::Mark::Fail, first_fault(checked.findings)->diagnostic()};
  if (checked.verdict != Verdict::Ok) throw Error(ErrorKind::Budget, {}, checked.reason);
  const RunResult run = simulate(trace.result().program, inputs, run_);
  // `check` forgives a bad access under data that is made up, as the exercise's is.
  run.throw_if_faulty();
  require_same_outputs(run, right_);
  Grade grade;
  for (const Goal& goal : goals_) grade.goals.push_back({goal, find_figure(goal.figure)->measure(trace, run)});
  if (std::ranges::all_of(grade.goals, &GoalResult::is_met)) grade.mark = Grade::Mark::Pass;
  return grade;
}

}  // namespace stepwell
