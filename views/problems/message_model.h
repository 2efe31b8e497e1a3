#pragma once

#include <vector>

#include "views/session/debugging.h"
#include "views/session/session.h"

namespace stepwell {

/// A remark, an error or a finding, with where a click on it leads.
struct Message {
  /// The notes and the help, one to a line.
  [[nodiscard]] std::string detail() const;
  /// Goes to its pass, pins what it is about, and shows its threads if it has any.
  void follow(Session& session) const;

  Diagnostic diagnostic;
  /// The pass that reported it; may be empty.
  std::string pass;
  Selection selection;
  /// The threads of a finding.
  Focus focus;
};

/// The remarks of the current pass.
std::vector<Message> reasons_of(const Session& session);

/// The errors of the newest compilation and run, what the newest run and check found, and every pass's warnings.
/// Errors come first. All positions are in the newest text, so a stale trace adds nothing.
std::vector<Message> problems_of(const Session& session);

}  // namespace stepwell
