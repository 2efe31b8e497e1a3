// Lesson::parse. Only headings and fences are read here; the window draws the rest of the Markdown.

#include <algorithm>
#include <charconv>

#include "core/lesson/figures.h"
#include "core/lesson/lesson.h"
#include "core/support/files.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

constexpr std::string_view version_line = "<!-- stepwell-lesson 1 -->";
constexpr size_t none = std::string_view::npos;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\n") + 1);
}

std::string suggestion_for(std::string_view name, const std::vector<std::string>& known) {
  const std::string suggestion = did_you_mean(name, known);
  return suggestion.empty() ? "there are " + join(known, ", ") : suggestion;
}

class Parser {
 public:
  explicit Parser(const SourceFile& source) : lines_(lines_of(source.text)) {}

  Lesson parse() {
    if (lines_.empty() || trimmed(lines_[0]) != version_line) {
      const bool is_newer = !lines_.empty() && lines_[0].starts_with("<!-- stepwell-lesson ");
      throw refusal(here(), "{}", is_newer ? "this lesson is in a format of a newer Stepwell" : "this is no lesson")
          .help(fmt::format("a lesson starts with the line {}", version_line));
    }
    for (at_ = 1; at_ < lines_.size(); ++at_) read_line(lines_[at_]);
    if (lesson_.title.empty()) throw refusal({1, 1}, "this lesson has no title").help("add a line such as '# Halos'");
    if (lesson_.steps.empty()) throw refusal({1, 1}, "this lesson has no steps").help("each starts with '## '");
    lesson_.steps[0].text.insert(0, introduction_);
    check_references();
    return std::move(lesson_);
  }

 private:
  [[nodiscard]] SourceRange here() const { return {static_cast<int>(at_) + 1, 1}; }
  std::string& text() { return lesson_.steps.empty() ? introduction_ : lesson_.steps.back().text; }

  void read_line(std::string_view line) {
    if (line.starts_with("```")) return read_fence(line);
    if (line.starts_with("## ")) return begin_step(trimmed(line.substr(3)));
    if (line.starts_with("# ") && lesson_.title.empty()) {
      lesson_.title = trimmed(line.substr(2));
    } else {
      text().append(line) += '\n';
    }
  }

  void begin_step(std::string_view title) {
    if (lesson_.exercise) throw refusal(here(), "the exercise must be the last step");
    LessonStep step{.title = std::string(title), .where = here()};
    if (!lesson_.steps.empty()) {
      step.file = lesson_.steps.back().file;
      step.pass = lesson_.steps.back().pass;
    }
    lesson_.steps.push_back(std::move(step));
  }

  void read_fence(std::string_view opening) {
    const SourceRange where = here();
    const std::string_view fence = opening.substr(0, opening.find_first_not_of('`'));
    const std::string_view label = trimmed(opening.substr(fence.size()));
    std::string body;
    for (++at_; at_ < lines_.size() && !lines_[at_].starts_with(fence); ++at_) {
      if (label == "step" && !trimmed(lines_[at_]).empty()) read_setting(lines_[at_]);
      body.append(lines_[at_]) += '\n';
    }
    if (at_ == lines_.size()) throw refusal(where, "this block is never closed");
    if (const size_t name = label.find("file="); name != none) {
      add_program({std::string(label.substr(name + 5)), std::move(body)}, where);
    } else if (label != "step") {
      text() += fmt::format("{}\n{}{}\n", opening, body, fence);
    }
  }

  void add_program(SourceFile program, SourceRange where) {
    const std::array extensions = {".pipe", ".c", ".mlir", ".loop"};
    if (program.path.find('/') != none || std::ranges::count(extensions, extension_of(program.path)) == 0)
      throw refusal(where, "'{}' is no name for a program", program.path)
          .help("end it in .pipe, .c, .mlir or .loop, with no folder");
    if (lesson_.program(program.path) != nullptr) throw refusal(where, "there is already a program {}", program.path);
    lesson_.programs.push_back(std::move(program));
  }

  void read_setting(std::string_view line) {
    if (lesson_.steps.empty()) throw refusal(here(), "this comes before the first step").help("start one with '## '");
    const size_t colon = line.find(':');
    const std::string_view key = trimmed(line.substr(0, colon));
    const std::string value(colon == none ? "" : trimmed(line.substr(colon + 1)));
    if (value.empty()) throw refusal(here(), "this needs the form 'key: value'");
    LessonStep& step = lesson_.steps.back();
    const std::map<std::string_view, std::string*> texts = {{"file", &step.file},
                                                            {"pass", &step.pass},
                                                            {"view", &step.view},
                                                            {"highlight", &step.highlight},
                                                            {"show", &step.show}};
    if (texts.contains(key)) {
      *texts.at(key) = value;
    } else if (key == "skip") {
      step.options.skip.insert(value);
    } else if (key == "set" || key == "option") {
      const size_t equals = value.find('=');
      if (equals == none) throw refusal(here(), "{} needs NAME=VALUE", key);
      (key == "set" ? step.options.values : step.options.pass_options)[std::string(trimmed(value.substr(0, equals)))] =
          trimmed(value.substr(equals + 1));
    } else {
      read_exercise_setting(key, value);
    }
  }

  void read_exercise_setting(std::string_view key, const std::string& value) {
    Exercise& exercise = lesson_.exercise ? *lesson_.exercise : lesson_.exercise.emplace();
    if (key == "goal") {
      exercise.goals.push_back(goal_of(value));
    } else if (key == "hint") {
      exercise.hints.push_back(value);
    } else if (key == "reference") {
      exercise.reference = value;
    } else {
      throw refusal(here(), "a step has no setting '{}'", key)
          .help(suggestion_for(key, {"file", "pass", "view", "highlight", "show", "set", "skip", "option", "goal",
                                     "hint", "reference"}));
    }
  }

  [[nodiscard]] Goal goal_of(std::string_view text) const {
    const size_t sign = std::min(text.find_first_of("<=>"), text.size());
    const std::string_view relation = text.substr(sign, 2);
    const std::string_view number = trimmed(text.substr(sign + relation.size()));
    Goal goal{std::string(trimmed(text.substr(0, sign))), relation == "<="   ? Goal::Relation::AtMost
                                                          : relation == ">=" ? Goal::Relation::AtLeast
                                                                             : Goal::Relation::Exactly};
    const auto [end, problem] = std::from_chars(number.begin(), number.end(), goal.bound);
    if (!relation.ends_with('=') || problem != std::errc() || end != number.end())
      throw refusal(here(), "a goal is a figure, then <=, == or >=, then a whole number")
          .help("as in 'shared_bytes <= 1024'");
    if (find_figure(goal.figure) != nullptr) return goal;
    std::vector<std::string> known;
    for (const LessonFigure& figure : lesson_figures()) known.emplace_back(figure.name);
    throw refusal(here(), "there is no figure '{}'", goal.figure).help(suggestion_for(goal.figure, known));
  }

  [[nodiscard]] const SourceFile& program_named(const std::string& name, SourceRange where) const {
    if (const SourceFile* found = lesson_.program(name)) return *found;
    throw refusal(where, "{}", name.empty() ? "this step names no file" : "the lesson has no program " + name)
        .help(
            "put one in a block that opens with ```pipe file=NAME.pipe, and say 'file: NAME.pipe' in a ```step block");
  }

  void check_references() {
    for (const LessonStep& step : lesson_.steps) {
      const SourceFile& program = program_named(step.file, step.where);
      if (!step.highlight.empty() && line_with(step.highlight, program.text) == 0)
        throw refusal(step.where, "no line of {} has '{}' to highlight", step.file, step.highlight);
    }
    if (!lesson_.exercise) return;
    const LessonStep& last = lesson_.steps.back();
    std::string& reference = lesson_.exercise->reference;
    reference = program_named(reference.empty() ? last.file : reference, last.where).path;
    if (lesson_.exercise->goals.empty())
      throw refusal(last.where, "this exercise has no goal").help("add one such as 'goal: kernels >= 1'");
  }

  std::vector<std::string_view> lines_;
  size_t at_ = 0;
  std::string introduction_;
  Lesson lesson_;
};

}  // namespace

Lesson Lesson::parse(const SourceFile& source) {
  return Parser(source).parse();
}

}  // namespace stepwell
