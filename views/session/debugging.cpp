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
  Q_EMIT breakpoints_changed();
}

void Debugging::clear_breakpoints() {
  breakpoints_.clear();
  Q_EMIT breakpoints_changed();
}

std::vector<bool> Debugging::stops_among(const std::vector<Stmt>& statements) const {
  const auto acts = [](const Stmt& stmt) { return stmt.as<Store>() != nullptr || stmt.as<Barrier>() != nullptr; };
  std::vector<bool> stops(statements.size());
  for (const Selection& breakpoint : breakpoints_) {
    const auto acts_there = [&](const Stmt& stmt) { return acts(stmt) && breakpoint.holds(stmt.origin()); };
    const bool only_acts = breakpoint.origins.empty() && std::ranges::any_of(statements, acts_there);
    for (size_t i = 0; i < statements.size(); ++i) {
      if (breakpoint.holds(statements[i].origin()) && (acts(statements[i]) || !only_acts)) stops[i] = true;
    }
  }
  return stops;
}

void Debugging::set_focus(Focus focus) {
  focus_ = std::move(focus);
  Q_EMIT focused();
}

void Debugging::set_marks(std::vector<Mark> marks) {
  if (marks == marks_) return;
  marks_ = std::move(marks);
  Q_EMIT marks_changed();
}

void Debugging::follow_trace() {
  const std::shared_ptr<const Trace> before = std::exchange(trace_, session_.trace());
  if (before == trace_) return;
  focus_ = {};
  if (!before || !trace_ || breakpoints_.empty()) return;
  for (Selection& breakpoint : breakpoints_) breakpoint = carry_over(breakpoint, *before, *trace_);
  std::erase_if(breakpoints_, [](const Selection& breakpoint) { return breakpoint.empty(); });
  Q_EMIT breakpoints_changed();
}

}  // namespace stepwell
