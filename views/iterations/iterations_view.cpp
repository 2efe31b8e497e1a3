#include "views/iterations/iterations_view.h"

#include <QComboBox>

#include "views/graph/graph_model.h"
#include "views/iterations/iterations_picture.h"
#include "views/iterations/slice_bar.h"
#include "views/session/polyhedral_snapshots.h"

namespace stepwell {
IterationsView::IterationsView(Session& session, Theme& theme, QWidget* parent)
    : DrawnView("iterations", session, theme, parent), bar_(new SliceBar), sides_(new QComboBox) {
  add_controls();
  canvas().installEventFilter(this);
  connect(&session, &Session::opened, this, [this] {
    start_afresh();
    choice_ = {};
  });
  // Also while hidden: of a pin and a kernel, the later choice counts.
  connect(&session, &Session::kernel_chosen, this, [this] { seeks_selection_ = false; });
  connect(&session, &Session::selected, this, [this] {
    seeks_selection_ = true;
    invalidate();
  });
}

void IterationsView::add_controls() {
  add_control(bar_);
  sides_->setObjectName("side");
  sides_->setToolTip("How many values of each of the two loops to draw");
  sides_->addItem("what fits", 0);
  for (const int side : {4, 8, 16, 32, 64}) sides_->addItem(QString("%1×%1").arg(side), side);
  add_control(sides_, "Show");
  connect(sides_, &QComboBox::activated, this, [this] {
    viewport_.fit();
    invalidate();
  });
  bar_->on_statement = [this](int statement) {
    if (!model_) return;
    const std::shared_ptr<const LoopNests> nests = model_->nests;
    choose_statement(statement);
    session().select(Selection::of(nests->statements[statement].origin));
    if (!nests->kernels[statement].empty()) session().go_to_kernel(nests->kernels[statement]);
    invalidate();
  };
  bar_->on_plane = [this](int down, int across) {
    choice_ = {choice_.statement, down, across};
    invalidate();
  };
  bar_->on_value = [this](int loop, int value) {
    // The other loops stay where they are.
    choice_.values.insert(placed_.fixed.begin(), placed_.fixed.end());
    choice_.values[loop] = value;
    invalidate();
  };
  canvas().on_arrow = [this](int across, int down) {
    if (!model_) return;
    const int loop = across != 0 ? model_->slice.across : model_->slice.down;
    if (placed_.fixed.contains(loop)) bar_->on_value(loop, static_cast<int>(placed_.fixed[loop]) + across + down);
  };
}

void IterationsView::start_afresh() {
  canvas().redraw();
  job_.cancel();
  model_.reset();
  wish_ = shown_ = {};
  kernel_.clear();
  seeks_selection_ = true;
}

void IterationsView::showEvent(QShowEvent* event) {
  DrawnView::showEvent(event);
  if (wish_.snapshot == nullptr) invalidate();
}

void IterationsView::hideEvent(QHideEvent* /*event*/) {
  if (busy()) wish_ = {};
  job_.cancel();
}

bool IterationsView::eventFilter(QObject* /*canvas*/, QEvent* event) {
  if (event->type() == QEvent::Resize && side() != choice_.side) invalidate();
  return false;
}

int IterationsView::side() const {
  const int chosen = sides_->currentData().toInt();
  return chosen > 0 ? chosen : side_that_fits(canvas().picture_size().toSize());
}

void IterationsView::choose_statement(int statement) {
  if (statement != choice_.statement) choice_ = {statement};
}

void IterationsView::follow_cursor() {
  if (!model_ || shown_.trace != session().trace()) return;
  const LoopNests& nests = *model_->nests;
  const std::string before = std::exchange(kernel_, session().kernel_name());
  if (before != kernel_ && !kernel_.empty()) choose_statement(nests.statement_in(kernel_, choice_.statement));
  if (std::exchange(seeks_selection_, false))
    choose_statement(nests.statement_for(session().selection(), choice_.statement));
}

void IterationsView::rebuild() {
  const std::shared_ptr<const Trace>& trace = session().trace();
  const Snapshot* snapshot = trace ? model_to_show(*trace, *session().snapshot(), "extract-scop") : nullptr;
  if (snapshot == nullptr) {
    start_afresh();
    return trace ? show_empty().explain_no_model(session(), "Open wavefront.c",
                                                 [this] { Q_EMIT session().sample_wanted("wavefront.c"); })
                 : show_empty().explain_no_trace(session());
  }
  follow_cursor();
  choice_.side = side();
  set_model_notice(*snapshot);
  if (const Wish wish = {trace, snapshot, choice_}; wish != wish_) start(wish);
  if (model_ && snapshot == session().snapshot()) offer_smaller_tiles();
}

/// The last picture stays until the new one is ready, so that stepping and typing do not make the view flicker.
void IterationsView::start(const Wish& wish) {
  wish_ = wish;
  if (!model_) show_content();
  const bool is_same_trace = model_ && wish.trace == shown_.trace;
  const auto work = [this, wish, kernel = session().kernel_name(), known = is_same_trace ? model_->nests : nullptr,
                     placed = is_same_trace && wish.choice == shown_.choice ? std::optional(placed_) : std::nullopt](
                        const Job::Context& context) {
    const Trace& trace = *wish.trace;
    const auto nests = known ? known
                             : std::make_shared<const LoopNests>(
                                   last_with_model(trace, trace.snapshots.back())->program.polyhedral, trace.source);
    Wish met = wish;
    Choice& choice = met.choice;
    if (choice.statement < 0 || choice.statement >= std::ssize(nests->statements))
      choice = {.statement = nests->statement_in(kernel, nests->deepest()), .side = choice.side};
    context.cancellation.check();
    const SliceRequest request =
        placed ? *placed : nests->placed({choice.statement, choice.across, choice.down, choice.values, choice.side});
    context.cancellation.check();
    return [this, met, request, model = std::make_shared<const Iterations>(nests, trace, *wish.snapshot, request)] {
      canvas().redraw();
      model_ = model;
      placed_ = request;
      wish_ = shown_ = met;
      choice_ = met.choice;
      subject_ = fmt::format("iterations of {}: {} after {}", model->statement().name,
                             shortened(model->statement().text, 60), met.snapshot->name);
      bar_->show_slice(*model);
      show_content();
      invalidate();
    };
  };
  job_.start("Listing iterations", work, [this](const Error& error) {
    canvas().redraw();
    model_.reset();
    show_empty().explain_failure("No iterations", error, [this] {
      wish_ = {};
      choice_ = {};
      invalidate();
    });
  });
}

/// The usual tiles are far larger than what can be drawn point by point.
void IterationsView::offer_smaller_tiles() {
  const std::map<std::string, std::string>& options = session().options().pass_options;
  if (!model_->has_tiles() || !model_->slice.is_cut || options.contains("tile.sizes") || sides_->currentIndex() != 0)
    return;
  const std::string small = std::to_string(choice_.side > 6 ? 4 : 3);
  set_notice({}, to_qt("Try tiles of " + small), [this, small] { session().set_pass_option("tile.sizes", small); });
}

void IterationsView::draw(Frame& frame) {
  if (model_) draw_iterations(frame, *model_, viewport_);
}

}  // namespace stepwell
