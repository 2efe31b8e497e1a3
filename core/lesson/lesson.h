#pragma once

// A lesson is one Markdown file, with its programs inside. docs/teaching.md gives the format.

#include <optional>
#include <string>
#include <vector>

#include "core/trace/driver.h"

namespace stepwell {

/// `shared_bytes <= 1024`
struct Goal {
  enum class Relation { AtMost, Exactly, AtLeast };

  [[nodiscard]] bool is_met_by(int64_t value) const;
  /// "at most 1,024".
  [[nodiscard]] std::string wanted() const;

  std::string figure;
  Relation relation = Relation::AtMost;
  int64_t bound = 0;
};

struct LessonStep {
  std::string title;
  /// Markdown.
  std::string text;
  SourceRange where;
  /// The name of one of the lesson's programs. It and the pass stay from the step before.
  std::string file;
  std::string pass = "source";
  /// "NAME" or "NAME:MODE"; may be empty.
  std::string view;
  /// Words of the program; the first line that has them is pinned.
  std::string highlight;
  /// Words of the IR or of generated code, to scroll to.
  std::string show;
  CompileOptions options;
};

struct Exercise {
  /// The program whose outputs are the right ones, by its name.
  std::string reference;
  std::vector<Goal> goals;
  std::vector<std::string> hints;
};

struct Lesson {
  /// Refuses a mistake at its line.
  static Lesson parse(const SourceFile& source);

  /// Null if it has none of this name.
  [[nodiscard]] const SourceFile* program(std::string_view name) const;

  std::string title;
  std::vector<SourceFile> programs;
  /// Never empty.
  std::vector<LessonStep> steps;
  /// It is the last step, whose file is the starting point.
  std::optional<Exercise> exercise;
};

/// From 1, or 0 if no line has the words.
int line_with(std::string_view words, std::string_view text);

/// The paths of the lessons that come with Stepwell, in their order.
std::vector<std::string> shipped_lessons();
/// Takes a path, or the name or number of a shipped lesson: "banks", "6". Refuses any other.
std::string find_lesson(const std::string& name);

}  // namespace stepwell
