#include "views/session/debugging.h"

#include <algorithm>

#include "views/session/session.h"

namespace stepwell {
namespace {

bool covers(const Selection& breakpoint, const Selection& chosen) {
  if (chosen.origins.empty()) return breakpoint.where().line == chosen.source.line;
  return breakpoint.origins.empty() ? breakpoint.source.line == chosen.where().line : breakpoint == chosen;
}

}  // namespace

Debugging::Debugging(Session& session) : session_(session) {
  connect(&session, &Session::trace_changed, this, &Debugging::follow_trace);
  connect(&session, &Session::opened, this, &Debugging::clear_breakpoints);
}

void Debugging::toggle_breakpoint(const Selection& selection) {
  if (selection.empty()) return;
  if (std::erase_if(breakpoints_, [&](const Selection& each) { return covers(each, selection); }) == 0) {
    breakpoints_.push_back(selection);
  }
  Q_EMIT marks_changed();
}

void Debugging::clear_breakpoints() {
  breakpoints_.clear();
  Q_EMIT marks_changed();
}

bool Debugging::stops_at(const Stmt& stmt) const {
  return std::ranges::any_of(breakpoints_, [&](const Selection& breakpoint) {
    if (breakpoint.origins.empty()) {
      const bool acts = stmt.as<Store>() != nullptr || stmt.as<Barrier>() != nullptr;
      const SourceRange where = stmt.where();
      return acts && where.line <= breakpoint.source.line &&
             breakpoint.source.line <= std::max(where.line, where.end_line);
    }
    return std::ranges::count(breakpoint.origins, stmt.origin()) > 0;
  });
}

void Debugging::set_focus(Focus focus) {
  focus_ = std::move(focus);
  Q_EMIT focused();
}

void Debugging::stand_at(Origin statement, int line) {
  if (stands_at(statement, line)) return;
  statement_ = std::move(statement);
  line_ = line;
  Q_EMIT marks_changed();
}

void Debugging::follow_trace() {
  const std::shared_ptr<const Trace> before = std::exchange(trace_, session_.trace());
  if (before == trace_) return;
  focus_ = {};
  if (!before || !trace_ || breakpoints_.empty()) return;
  for (Selection& breakpoint : breakpoints_) breakpoint = carry_over(breakpoint, *before, *trace_);
  std::erase_if(breakpoints_, [](const Selection& breakpoint) { return breakpoint.empty(); });
  Q_EMIT marks_changed();
}

}  // namespace stepwell
