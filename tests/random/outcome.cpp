#include "tests/random/outcome.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "core/frontend/pipe/syntax.h"
#include "core/ir/type.h"
#include "core/support/text.h"

namespace stepwell::random_programs {
namespace {

using pipe_frontend::Statement;
using pipe_frontend::Syntax;
using NameSet = std::set<std::string_view>;

constexpr std::array<std::string_view, 4> status_names = {"right", "refused", "undecided", "fault"};

void collect_variables(const Syntax& syntax, NameSet& names) {
  if (syntax.kind == Syntax::Kind::Name) names.insert(syntax.text);
  if (syntax.kind == Syntax::Kind::Qualified) return;
  for (const Syntax& part : syntax.parts) collect_variables(part, names);
}

NameSet names_in(const std::string& program) {
  NameSet names = {"_0", "_1", "_2"};
  try {
    for (const Statement& statement : pipe_frontend::parse_syntax(program)) {
      names.insert(statement.token.text);
      collect_variables(statement.value, names);
      for (const Syntax& part : statement.list) {
        names.insert(part.text);
        collect_variables(part, names);
      }
    }
  } catch (const Error&) {
    return {};
  }
  return names;
}

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

/// A word goes on over the dots of `r.x` and `f.in`.
size_t word_length(std::string_view text) {
  size_t length = 0;
  while (length < text.size() &&
         (is_word_character(text[length]) ||
          (length > 0 && length + 1 < text.size() && text[length] == '.' && is_word_character(text[length + 1]))))
    ++length;
  return length;
}

bool is_particular(std::string_view word, const NameSet& names) {
  return std::isdigit(static_cast<unsigned char>(word[0])) != 0 ||
         std::ranges::any_of(types::all, [&](Type type) { return to_string(type) == word; }) ||
         names.contains(word.substr(0, word.find_first_of("._", 1)));
}

/// Whether text between two spaces is a part of an expression, and not of the sentence around it.
bool is_symbolic(std::string_view text, const NameSet& names) {
  while (!text.empty()) {
    const size_t length = word_length(text);
    const bool is_call = text.substr(length).starts_with('(');
    if (length > 0 && !is_call && !is_particular(text.substr(0, length), names)) return false;
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return true;
}

std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return text.empty() ? "-" : text;
}

}  // namespace

std::string_view to_string(Outcome::Status status) {
  return status_names[static_cast<size_t>(status)];
}

std::string to_line(const Outcome& outcome) {
  return fmt::format("{}\t{}\t{}\t{}", to_string(outcome.status), on_one_line(outcome.kind),
                     on_one_line(outcome.detail), on_one_line(join(outcome.features, ",")));
}

Outcome outcome_from_line(std::string_view line) {
  std::vector<std::string> fields = split(line, '\t');
  const auto* status = fields.size() == 4 ? std::ranges::find(status_names, fields[0]) : status_names.end();
  if (status == status_names.end()) throw refusal({}, "this is not the outcome of a program: {}", line);
  std::ranges::replace(fields, std::string("-"), std::string());
  return {static_cast<Outcome::Status>(status - status_names.begin()), fields[1], fields[2], split(fields[3], ',')};
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const std::string_view part : split_at(text, {&separator, 1}))
    if (!part.empty()) parts.emplace_back(part);
  return parts;
}

std::string generalize(std::string_view message, const std::string& program) {
  const NameSet names = names_in(program);
  std::vector<std::string> words;
  for (std::string word : split(message, ' ')) {
    const size_t end = word.ends_with("'s") ? word.size() - 2 : word.find_last_not_of(",:;") + 1;
    if (is_symbolic(word.substr(0, end), names)) {
      word.replace(0, end, "_");
      if (!words.empty() && (words.back() == "_" || words.back() == "_,")) words.pop_back();
    }
    words.push_back(word);
  }
  return join(words, " ");
}

}  // namespace stepwell::random_programs
