#include "tests/random/shrink.h"

#include <charconv>
#include <set>
#include <utility>

#include "core/frontend/pipe/syntax.h"
#include "tests/random/generator.h"
#include "tests/random/trial.h"

namespace stepwell::random_programs {
namespace {

using pipe_frontend::Statement;
using pipe_frontend::Syntax;

struct Edit {
  size_t begin = 0;
  size_t end = 0;
  std::string replacement;
};

/// The edits worth trying on one text, the largest first.
class EditFinder {
 public:
  explicit EditFinder(const std::string& text) : text_(text) {
    for (size_t i = 0; i < text.size(); ++i)
      if (text[i] == '\n') line_starts_.push_back(i + 1);
  }

  std::vector<Edit> find() && {
    if (const size_t start = text_.find(options_marker); start != std::string::npos)
      edits_.push_back({start, text_.find('\n', start) + 1});
    // From the end, since a statement can go only when those that use it have gone.
    const std::vector<Statement> statements = pipe_frontend::parse_syntax(text_);
    for (size_t i = statements.size(); i-- > 0;) drop(statements[i]);
    for (size_t i = statements.size(); i-- > 0;) {
      simplify(statements[i].value);
      for (const Syntax& part : statements[i].list) simplify(part);
    }
    for (const Statement& statement : statements) bypass(statement, statements);
    return std::move(edits_);
  }

 private:
  [[nodiscard]] Edit over(SourceRange where, std::string replacement = {}) const {
    return {line_starts_[where.line - 1] + where.column - 1, line_starts_[where.end_line - 1] + where.end_column - 1,
            std::move(replacement)};
  }

  [[nodiscard]] std::string text_of(const Syntax& syntax) const {
    const Edit span = over(syntax.where);
    return text_.substr(span.begin, span.end - span.begin);
  }

  void drop(const Statement& statement) {
    Edit edit = over(statement.where);
    if (text_[edit.end] == '\n') ++edit.end;
    edits_.push_back(edit);
    if (statement.kind == Statement::Kind::Param) edits_.push_back({edit.begin, edit.begin + 5, "const"});
  }

  void lower(const Syntax& number) {
    int value = 0;
    std::from_chars(number.text.begin(), number.text.end(), value);
    for (const int smaller : {1, value / 2, value - 1})
      if (smaller > 0 && smaller < value) edits_.push_back(over(number.where, std::to_string(smaller)));
  }

  void simplify(const Syntax& syntax) {
    using Kind = Syntax::Kind;
    if (!syntax.where.known() || syntax.kind == Kind::Member || syntax.kind == Kind::Qualified) return;
    if (syntax.kind == Kind::Number) lower(syntax);
    if (syntax.kind == Kind::Method) {
      edits_.push_back(over(syntax.where, text_of(syntax.parts.front())));
      if (syntax.parts.back().kind == Kind::Qualified) {
        const size_t end = over(syntax.where).end - 1;
        edits_.push_back({text_.rfind(',', end), end});
      }
    } else if (!syntax.parts.empty()) {
      edits_.push_back(over(syntax.where, "1"));
      for (const Syntax& part : syntax.parts) edits_.push_back(over(syntax.where, text_of(part)));
    }
    for (const Syntax& part : syntax.parts) simplify(part);
  }

  /// Makes each call to a function call an earlier one, so that the middle of a chain can go.
  void bypass(const Statement& statement, const std::vector<Statement>& statements) {
    std::vector<std::string_view> earlier;
    for (const Statement* before = statements.data(); before != &statement; ++before) {
      if (before->kind != Statement::Kind::Definition) continue;
      const std::string_view name = before->list.front().text;
      if (earlier.empty() || earlier.back() != name) earlier.push_back(name);
    }
    redirect(statement.value, earlier);
  }

  void redirect(const Syntax& syntax, const std::vector<std::string_view>& functions) {
    for (size_t i = 1; i < functions.size() && syntax.kind == Syntax::Kind::Call; ++i)
      if (functions[i] == syntax.text) edits_.push_back(over(syntax.text_where, std::string(functions[i - 1])));
    for (const Syntax& part : syntax.parts) redirect(part, functions);
  }

  const std::string& text_;
  std::vector<size_t> line_starts_ = {0};
  std::vector<Edit> edits_;
};

bool is_well_formed(const std::string& text) {
  try {
    pipe_frontend::parse_syntax(text);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::string shrink(std::string text, FunctionRef<bool(const std::string&)> still_fails) {
  std::set<std::string> tried = {text};
  for (bool shrank = is_well_formed(text); std::exchange(shrank, false);) {
    std::vector<Edit> edits = EditFinder(text).find();
    for (size_t next = 0; next < edits.size();) {
      std::string smaller = text;
      smaller.replace(edits[next].begin, edits[next].end - edits[next].begin, edits[next].replacement);
      if (tried.insert(smaller).second && is_well_formed(smaller) && still_fails(smaller)) {
        text = std::move(smaller);
        edits = EditFinder(text).find();
        shrank = true;
      } else {
        ++next;
      }
    }
  }
  return text;
}

std::string shrink_keeping_outcome(const std::string& text) {
  const Outcome first = try_program(text);
  const TrialOptions options{.with_ptx = needs_ptx(first) && try_program(text, {.with_ptx = false}).kind != first.kind};
  return shrink(text, [&](const std::string& smaller) {
    const Outcome outcome = try_program(smaller, options);
    return outcome.status == first.status && outcome.kind == first.kind;
  });
}

}  // namespace stepwell::random_programs
