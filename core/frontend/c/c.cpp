#include "core/frontend/c/c.h"

#include <algorithm>

#include "core/frontend/c/left_out.h"
#include "core/frontend/c/translator.h"
#include "core/support/own_module.h"
#include "core/support/text.h"

namespace stepwell {
namespace c {

void walk(const Node& node, FunctionRef<bool(const Node&)> action) {
  if (!action(node)) return;
  for (const Node& child : node.children) walk(child, action);
}

bool holds_region(const Node& node) {
  return node.kind == Node::Kind::Region || std::ranges::any_of(node.children, holds_region);
}

namespace {

bool is_written(const Argument& argument) {
  return argument.direction != Direction::Input;
}

/// A function that writes nothing that its caller could see, such as `main`, is there for the region's own arrays.
void show_local_arrays(const Program& program, Lessons& lessons) {
  if (std::ranges::any_of(program.arguments, is_written)) return;
  for (const Variable* variable : lessons.written_in_region) {
    if (variable->type->kind == CType::Kind::Array) lessons.outputs.insert(variable);
  }
}

/// Whether a scalar needs memory, or a statement can be translated, shows only on trying. So it tries until nothing new
/// is learnt.
CFunction translate(const Function& function, Lessons& lessons, const Cancellation& cancellation) {
  while (true) {
    const size_t known = lessons.size();
    try {
      CFunction result = Translator(function, lessons, cancellation).run();
      if (lessons.size() == known) show_local_arrays(result.program, lessons);
      if (lessons.size() == known) return result;
    } catch (const Error& error) {
      if (error.kind != ErrorKind::Refused || lessons.size() == known) throw;
    }
  }
}

void warn_of_left_out_code(const Lessons& lessons, std::vector<Remark>& remarks) {
  std::map<int, const Diagnostic*> by_line;
  for (const auto& [statement, reason] : lessons.left_out) by_line.emplace(statement->where.line, &reason);
  if (by_line.empty()) return;
  std::vector<std::string> lines;
  lines.reserve(by_line.size());
  for (const auto& [line, reason] : by_line) lines.push_back(std::to_string(line));
  const Diagnostic& first = *by_line.begin()->second;
  remarks.push_back({Severity::Warning,
                     fmt::format("outside the region, the statement{} {} {} not run, so arguments stay as the caller "
                                 "gave them, and the locals shared with the rest are inputs and outputs; here, {}",
                                 lines.size() > 1 ? "s on lines" : " on line", list_of(lines),
                                 lines.size() > 1 ? "are" : "is", first.message),
                     first.where});
}

void note_distinct_arguments(const Program& program, std::vector<Remark>& remarks) {
  const auto written = std::ranges::find_if(program.arguments, is_written);
  if (program.arguments.size() < 2 || written == program.arguments.end()) return;
  std::vector<std::string> names;
  names.reserve(program.arguments.size());
  for (const Argument& argument : program.arguments) names.push_back(argument.buffer.name());
  remarks.push_back({Severity::Note,
                     fmt::format("the arguments {} are assumed not to overlap in memory", list_of(names)),
                     written->origin->source,
                     {written->origin}});
}

}  // namespace
}  // namespace c

CFunction read_c(const SourceFile& source, const CompileOptions& options, FunctionChoice& choice) {
  c::Function function;
  static const auto parse =
      *static_cast<decltype(&c::parse)*>(load_own_module("stepwell-clang.so", "stepwell_parse_c", "the C reader"));
  parse(source, options, choice, function);
  c::Lessons lessons{.written_in_region = c::written_in_region(function)};
  CFunction result = c::translate(function, lessons, options.cancellation);
  result.remarks.insert(result.remarks.begin(), function.remarks.begin(), function.remarks.end());
  c::warn_of_left_out_code(lessons, result.remarks);
  c::note_distinct_arguments(result.program, result.remarks);
  return result;
}

}  // namespace stepwell
