#pragma once

#include <QObject>
#include <map>

#include "core/exec/finding.h"
#include "views/session/selection.h"

namespace stepwell {

class Session;

/// Threads to look at in the debugger: those of a finding, or the one that wrote an element.
struct Focus {
  /// The first one's block is shown.
  std::vector<Actor> actors;
  std::string message;
  /// Values of params that differ from the session's, as in Finding::sizes.
  std::map<std::string, Scalar> sizes;
  bool is_fault = false;
};

/// What the other views share with the debugger.
class Debugging : public QObject {
  Q_OBJECT

 public:
  explicit Debugging(Session& session);

  /// Each is a statement of the IR or a line of the source. They survive edits.
  [[nodiscard]] const std::vector<Selection>& breakpoints() const { return breakpoints_; }
  /// Removes the breakpoints that the selection has, or else adds one.
  void toggle_breakpoint(const Selection& selection);
  void clear_breakpoints();
  /// For each of a kernel's statements. A line of the source stops at its stores and barriers, if it has any.
  [[nodiscard]] std::vector<bool> stops_among(const std::vector<Stmt>& statements) const;

  /// It has no actors if there is none. A new trace ends it.
  [[nodiscard]] const Focus& focus() const { return focus_; }
  void set_focus(Focus focus);

  /// A sign beside one line of the IR. Its number, from 1, tells unrolled copies apart.
  struct Mark {
    Origin statement;
    int line = 0;
    /// A thread of the focus, or `here`.
    char letter = 0;

    bool operator==(const Mark&) const = default;
  };
  /// Where the debugger stands.
  static constexpr char here = '>';
  [[nodiscard]] const std::vector<Mark>& marks() const { return marks_; }
  void set_marks(std::vector<Mark> marks);

 Q_SIGNALS:
  void breakpoints_changed();
  void marks_changed();
  void focused();

 private:
  void follow_trace();

  Session& session_;
  /// What the breakpoints' origins belong to.
  std::shared_ptr<const Trace> trace_;
  std::vector<Selection> breakpoints_;
  Focus focus_;
  std::vector<Mark> marks_;
};

}  // namespace stepwell
