#include "core/lesson/lesson.h"

#include <algorithm>
#include <filesystem>

#include "core/device/resources.h"
#include "core/support/table.h"
#include "core/support/text.h"

namespace stepwell {

bool Goal::is_met_by(int64_t value) const {
  return value == bound ||
         (relation == Relation::AtMost ? value < bound : relation == Relation::AtLeast && value > bound);
}

std::string Goal::wanted() const {
  return (relation == Relation::AtMost    ? "at most "
          : relation == Relation::AtLeast ? "at least "
                                          : "exactly ") +
         with_commas(bound);
}

const SourceFile* Lesson::program(std::string_view name) const {
  const auto found = std::ranges::find(programs, name, &SourceFile::path);
  return found == programs.end() ? nullptr : &*found;
}

int line_with(std::string_view words, std::string_view text) {
  const size_t place = words.empty() ? std::string_view::npos : text.find(words);
  return place == std::string_view::npos ? 0 : 1 + static_cast<int>(std::ranges::count(text.substr(0, place), '\n'));
}

std::vector<std::string> shipped_lessons() {
  std::vector<std::string> paths;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(shipped_folder("resources/lessons"), ignored)) {
    if (entry.path().extension() == ".md") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

std::string find_lesson(const std::string& name) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(name, ignored) || name.find_first_of("/.") != std::string::npos) return name;
  std::vector<std::string> names;
  for (const std::string& path : shipped_lessons()) {
    const std::string stem = std::filesystem::path(path).stem();
    names.push_back(stem.substr(stem.find('-') + 1));
    if (name == stem || name == names.back() || name == std::to_string(names.size())) return path;
  }
  throw refusal({}, "there is no lesson '{}'", name).help("name a Markdown file, or one of " + join(names, ", "));
}

}  // namespace stepwell
