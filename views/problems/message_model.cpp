#include "views/problems/message_model.h"

#include <algorithm>

#include "core/support/text.h"
#include "views/session/runs.h"

namespace stepwell {
namespace {

/// A warning reads "what is slow; what to do", and its remedy gets a line of its own, as an error's does.
Message message_of(const Remark& remark, const std::string& pass) {
  Diagnostic diagnostic = {remark.severity, remark.where, remark.message};
  if (const size_t cut = remark.message.find("; "); cut != std::string::npos && remark.severity == Severity::Warning) {
    diagnostic.help = remark.message.substr(cut + 2);
    diagnostic.message.resize(cut);
  }
  return {std::move(diagnostic), pass, Selection::of(remark)};
}

Message message_of(const Error& error, const std::string& pass = {}) {
  return {error.diagnostic, pass, {.source = error.diagnostic.where}};
}

Message message_of(const Finding& finding, const std::string& pass) {
  Message message{finding.diagnostic(), pass, Selection::of(finding.origin)};
  for (const Actor& actor : finding.actors) {
    std::vector<Origin>& origins = message.selection.origins;
    if (actor.statement && std::ranges::count(origins, actor.statement) == 0) origins.push_back(actor.statement);
    if (!actor.kernel.empty()) message.focus.actors.push_back(actor);
  }
  message.focus.message = finding.message;
  message.focus.sizes = finding.sizes;
  message.focus.is_fault = finding.is_fault();
  return message;
}

std::string failed_pass(const Session& session) {
  return session.stale() || session.failed_pass() == nullptr ? "" : session.failed_pass()->name;
}

void add_findings(const Session& session, std::vector<Message>& messages) {
  if (const CheckRecord* check = session.runs().current_check()) {
    for (const Finding& finding : check->result.findings) messages.push_back(message_of(finding, finding.pass));
    if (check->result.verdict == Verdict::Unknown) {
      messages.push_back({{Severity::Warning, {}, "the check could not tell: " + check->result.reason}});
    }
  }
  const std::shared_ptr<const RunRecord> run = session.runs().latest();
  if (run && run->trace == session.trace()) {
    for (const Finding& finding : run->execution.result.findings) {
      messages.push_back(message_of(finding, run->execution.snapshot));
    }
    for (const Remark& remark : run->execution.advice) messages.push_back(message_of(remark, {}));
  }
}

}  // namespace

std::string Message::detail() const {
  std::vector<std::string> lines;
  lines.reserve(diagnostic.notes.size() + 1);
  for (const std::string& note : diagnostic.notes) lines.push_back("note: " + note);
  if (!diagnostic.help.empty()) lines.push_back("help: " + diagnostic.help);
  return join(lines, "\n");
}

void Message::follow(Session& session) const {
  if (!pass.empty()) session.go_to_pass(pass);
  session.select(selection);
  if (!focus.actors.empty()) session.debugging().set_focus(focus);
}

std::vector<Message> reasons_of(const Session& session) {
  std::vector<Message> messages;
  if (const Snapshot* snapshot = session.snapshot()) {
    for (const Remark& remark : snapshot->remarks) messages.push_back(message_of(remark, {}));
  }
  return messages;
}

std::vector<Message> problems_of(const Session& session) {
  std::vector<Message> all;
  if (session.failure()) all.push_back(message_of(*session.failure(), failed_pass(session)));
  if (session.input_failure()) all.push_back(message_of(*session.input_failure()));
  if (session.runs().failure()) all.push_back(message_of(*session.runs().failure()));
  if (session.trace() && !session.stale()) {
    add_findings(session, all);
    for (const Snapshot& snapshot : session.trace()->snapshots) {
      for (const Remark& remark : snapshot.remarks) {
        if (remark.severity != Severity::Note) all.push_back(message_of(remark, snapshot.name));
      }
    }
  }
  // A run fails for the reason that compilation did, and finds what a check found.
  std::set<std::pair<int, std::string>> seen;
  std::vector<Message> distinct;
  for (const Severity severity : {Severity::Error, Severity::Warning, Severity::Note}) {
    for (const Message& message : all) {
      const Diagnostic& diagnostic = message.diagnostic;
      if (diagnostic.severity == severity && seen.emplace(diagnostic.where.line, diagnostic.message).second)
        distinct.push_back(message);
    }
  }
  return distinct;
}

}  // namespace stepwell
