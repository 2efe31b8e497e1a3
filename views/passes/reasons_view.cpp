#include "views/passes/reasons_view.h"

#include "views/common/controls.h"

namespace stepwell {
namespace {

std::string why_no_remarks(const Snapshot& snapshot) {
  if (snapshot.pass == nullptr)
    return "No pass has run yet. Press F10 to take the first step, and Shift+F10 to go back.";
  if (snapshot.skipped) return "This pass is skipped. Tick it in the pass list to bring it back.";
  return snapshot.changed ? "This pass had no choices to make." : "This program gave the pass nothing to change.";
}

}  // namespace

ReasonsView::ReasonsView(Session& session, Theme& theme, QWidget* parent)
    : View(session, theme, parent), summary_(new ElidedLabel), list_(new MessageList(session, theme)) {
  stack_in(content(), {make_bar({make_label("Why", "title"), summary_, nullptr}), list_}, 1);
  setFocusProxy(list_);
}

void ReasonsView::refresh() {
  const Snapshot* snapshot = session().snapshot();
  if (snapshot == nullptr) return show_empty().explain("No reasons yet", "Each pass explains its decisions here.");
  show_content();
  summary_->setText(snapshot->pass ? to_qt(snapshot->pass->summary) : "Each pass explains its decisions here");
  if (session().stale()) summary_->setText(stale_notice);
  set_faded(*list_, session().stale());
  std::vector<Message> messages = reasons_of(session());
  if (messages.empty()) messages.push_back({{Severity::Note, {}, why_no_remarks(*snapshot)}});

  const Trace& trace = *session().trace();
  if (trace.failure && snapshot == &trace.snapshots.back()) {
    const Diagnostic& failure = trace.failure->diagnostic;
    messages.insert(
        messages.begin(),
        {{Severity::Error, failure.where, "The next pass stops: " + failure.message}, {}, {.source = failure.where}});
  }
  list_->set_messages(std::move(messages));
}

}  // namespace stepwell
