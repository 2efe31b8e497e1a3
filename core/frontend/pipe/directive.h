#pragma once

#include <string>
#include <vector>

#include "core/frontend/pipe/environment.h"

namespace stepwell::pipe_frontend {

/// A loop's name as a directive gives it.
struct LoopName {
  std::string text;
  SourceRange where;
};

/// One call in a chain of directives, with readers for its arguments. A braced list counts as its items.
class Directive {
 public:
  /// `usage` shows how to write it, in refusals.
  Directive(Environment& environment, const Syntax& call, std::string_view usage);

  [[nodiscard]] std::string_view name() const { return call_.text; }
  [[nodiscard]] SourceRange where() const { return call_.text_where.through(call_.where); }
  /// As the user wrote it, from the dot on.
  [[nodiscard]] std::string text() const;

  [[nodiscard]] size_t count() const { return args_.size(); }
  [[nodiscard]] const Syntax& arg(size_t index) const { return *args_[index]; }
  /// The length of the first argument, if that is a list.
  [[nodiscard]] std::optional<size_t> list_length() const;
  void need(bool right_count) const;

  /// Takes `DeviceAPI::…` off the end of the arguments.
  void take_device();
  /// Then `TailStrategy::…` likewise.
  std::vector<Tail> take_tails();
  /// Then `true` or `false`.
  void take_flag();
  /// The position among `choices` of an argument such as `MemoryType::Heap`.
  [[nodiscard]] size_t choice(size_t index, const std::vector<std::string>& choices) const;

  /// False for a number, a const, a param or arithmetic.
  [[nodiscard]] bool could_name_a_loop(size_t index) const;
  [[nodiscard]] LoopName loop(size_t index) const;
  [[nodiscard]] LoopName new_loop(size_t index) const;
  /// Which argument of the function's first definition this names.
  [[nodiscard]] int dimension(size_t index, const Function& function) const;
  /// An integer of consts and params.
  [[nodiscard]] Expr size(size_t index, std::string_view what) const;
  /// One that is not too large to round a range up to.
  [[nodiscard]] Expr factor(size_t index, std::string_view what = "a split factor") const;

 private:
  void add_argument(const Syntax& syntax);
  [[nodiscard]] bool ends_with_option(std::string_view kind) const;

  Environment& environment_;
  const Syntax& call_;
  std::string_view usage_;
  std::vector<const Syntax*> args_;
};

}  // namespace stepwell::pipe_frontend
