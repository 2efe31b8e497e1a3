#include "views/problems/problems_view.h"

#include "core/support/text.h"
#include "views/common/controls.h"
#include "views/session/runs.h"

namespace stepwell {

ProblemsView::ProblemsView(Session& session, Theme& theme, QWidget* parent)
    : View(session, theme, parent), list_(new MessageList(session, theme)) {
  stack_in(content(), {list_}, 0);
  setFocusProxy(list_);
  connect(&session.runs(), &Runs::changed, this, &ProblemsView::invalidate);
}

void ProblemsView::refresh() {
  list_->set_messages(problems_of(session()));
  Runs& runs = session().runs();
  if (!list_->messages().empty()) {
    show_content();
  } else if (!session().trace()) {
    show_empty().explain_no_trace(session());
  } else if (const CheckRecord* check = runs.current_check()) {
    const auto others = std::ranges::count(check->result.trials, Verdict::Ok, &SizeTrial::verdict);
    show_empty().explain(
        "The check passed",
        "On the simulator, every pass that can run gave the same results, with no race and no bad access" +
            to_qt(others == 0 ? "." : ", for these sizes and " + count_of(others, "awkward other") + "."));
  } else {
    show_empty().explain(
        "No errors or warnings, but not checked yet",
        "A check runs the program after every pass, and looks for races, bad accesses and wrong results.", "Check (F6)",
        [&runs] { runs.check(); });
  }
}

}  // namespace stepwell
