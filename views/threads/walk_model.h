#pragma once

#include "core/exec/recording.h"
#include "core/support/function_ref.h"
#include "core/trace/trace.h"
#include "views/session/selection.h"

namespace stepwell {

/// A place in one block's recording, and the ways to move it. A step is shown as it is once it has been taken.
class Walk {
 public:
  /// The recording must have steps. It is of `snapshot`, which is one of the trace's.
  Walk(std::shared_ptr<const Trace> trace, const Snapshot& snapshot, Recording recording);

  [[nodiscard]] const Recording& recording() const { return recording_; }
  [[nodiscard]] int step_count() const { return static_cast<int>(recording_.steps.size()); }
  [[nodiscard]] const Stmt& statement_of(int step) const;
  /// As the listing has it.
  [[nodiscard]] const std::string& text_of(int step) const { return texts_[recording_.steps[step].statement]; }
  /// In the listing, from 1.
  [[nodiscard]] int line_of(int step) const { return lines_[recording_.steps[step].statement]; }
  /// The elements in a row of this buffer as the source sees it, or 0 if it has no rows.
  [[nodiscard]] int64_t row_length(int buffer) const { return row_lengths_[buffer]; }

  [[nodiscard]] int position() const { return position_; }
  [[nodiscard]] const Recording::Step& step() const { return recording_.steps[position_]; }
  [[nodiscard]] const Stmt& statement() const { return statement_of(position_); }
  /// Stops at either end.
  void go_to(int step);
  /// To the nearest step in this direction, 1 or -1, that passes the test. If there is none: to the end, and false.
  bool go_until(int direction, FunctionRef<bool(int step)> test);
  /// To the first step of the nearest relative of the selection, and by choice one that touches memory. False if there
  /// is none.
  bool go_to(const Selection& selection);
  /// The first step in which the actor does what it did, and the thread that does it.
  [[nodiscard]] std::optional<std::pair<int, int>> find(const Actor& actor) const;

  [[nodiscard]] bool is_active(int thread) const;

  struct Variable {
    std::string name;
    /// Empty if the thread did not run its definition.
    std::string value;
    /// Whether the present step has set it.
    bool is_new = false;
  };
  /// Those in scope, the innermost first.
  [[nodiscard]] std::vector<Variable> variables(int thread) const;

 private:
  void name_variables();

  std::shared_ptr<const Trace> trace_;
  Recording recording_;
  /// By statement.
  std::vector<std::string> texts_;
  std::vector<int> lines_;
  /// By variable.
  std::vector<std::string> names_;
  std::vector<std::vector<const Recording::Binding*>> bindings_;
  /// By buffer.
  std::vector<int64_t> row_lengths_;
  int position_ = 0;
};

/// The thread's place in the list, if it is there.
std::optional<int> place_of(const ThreadList& threads, int thread);

}  // namespace stepwell
