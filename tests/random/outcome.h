#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stepwell::random_programs {

/// What became of one program.
struct Outcome {
  enum class Status {
    Right,      ///< every check passed
    Refused,    ///< with an error that points into the source
    Undecided,  ///< the simulator ran out of its budget
    Fault,      ///< anything else: a bug in Stepwell
  };
  Status status = Status::Right;
  /// The reason or the fault without its names and numbers, so that like cases have the same text.
  std::string kind;
  /// The message in full.
  std::string detail;
  /// For a program that was lowered: the parts of the compiler that it reached.
  std::vector<std::string> features;

  bool operator==(const Outcome&) const = default;
};

std::string_view to_string(Outcome::Status status);

/// The fields, parted by tabs, with no line end.
std::string to_line(const Outcome& outcome);
/// Refuses a line that to_line did not write.
Outcome outcome_from_line(std::string_view line);

/// The non-empty parts.
std::vector<std::string> split(std::string_view text, char separator);

/// `message`, with _ for each number, type, expression and name of `program`'s.
std::string generalize(std::string_view message, const std::string& program);

}  // namespace stepwell::random_programs
