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
  /// One on a line of the source stops at the line's stores, not at each of its lets and guards.
  [[nodiscard]] bool stops_at(const Stmt& stmt) const;

  /// It has no actors if there is none. A new trace ends it.
  [[nodiscard]] const Focus& focus() const { return focus_; }
  void set_focus(Focus focus);

  /// Whether the debugger stands at this line of a listing, counted from 1. That tells unrolled copies apart.
  [[nodiscard]] bool stands_at(const Origin& origin, int line) const { return origin == statement_ && line == line_; }
  /// A null statement is nowhere.
  void stand_at(Origin statement, int line);

 Q_SIGNALS:
  /// The breakpoints, or where the debugger stands.
  void marks_changed();
  void focused();

 private:
  void follow_trace();

  Session& session_;
  /// What the breakpoints' origins belong to.
  std::shared_ptr<const Trace> trace_;
  std::vector<Selection> breakpoints_;
  Focus focus_;
  Origin statement_;
  int line_ = 0;
};

}  // namespace stepwell
