#include "views/prefetch/prefetch_view.h"

#include <QComboBox>
#include <QLabel>
#include <QSpinBox>

#include "views/prefetch/prefetch_picture.h"

namespace stepwell {

PrefetchView::PrefetchView(Session& session, Theme& theme, QWidget* parent)
    : DrawnView("prefetch", session, theme, parent), chooser_(new QComboBox) {
  chooser_->setObjectName("site");
  chooser_->setToolTip("The prefetch to draw");
  chooser_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  add_control(chooser_, "Prefetch");
  connect(chooser_, &QComboBox::activated, this, [this](int site) {
    choose_site(site);
    invalidate();
  });
  connect(&session, &Session::opened, this, [this] {
    canvas().redraw();
    job_.cancel();
    report_.reset();
    wish_ = started_ = {};
    viewport_.fit();
  });
  connect(&session, &Session::selected, this, [this] {
    seeks_selection_ = true;
    invalidate();
  });
  canvas().on_arrow = [this](int across, int down) {
    if (report_) set_index(report_->use.from, report_->use.loops[report_->use.from].value + across + down);
  };
}

void PrefetchView::choose_site(int site) {
  if (site != wish_.site) wish_ = {wish_.trace, site};
}

void PrefetchView::set_index(int depth, int64_t value) {
  wish_.values[depth] = value;
  invalidate();
}

void PrefetchView::rebuild() {
  const std::shared_ptr<const Trace>& trace = session().trace();
  if (!trace) return show_empty().explain_no_trace(session());
  if (std::exchange(wish_.trace, trace) != trace) sites_ = find_prefetches(*trace);
  if (sites_.empty()) return explain_no_prefetch();
  if (wish_.site >= std::ssize(sites_)) choose_site(0);
  QStringList titles;
  const bool seeks = std::exchange(seeks_selection_, false);
  for (const PrefetchSite& site : sites_) {
    if (seeks && session().selection().relates_to(site.origin)) choose_site(static_cast<int>(titles.size()));
    titles << to_qt(site.title);
  }
  set_choices(*chooser_, titles, wish_.site);
  if (wish_ != started_) start();
}

void PrefetchView::explain_no_prefetch() {
  job_.cancel();
  started_ = {};
  const auto injected = std::ranges::find(wish_.trace->snapshots, "inject-prefetch", &Snapshot::name);
  if (injected != wish_.trace->snapshots.end() && !injected->remarks.empty() && !wish_.trace->failure)
    return show_empty().explain("No prefetch is left", to_qt(injected->remarks.front().message));
  if (wish_.trace->failure)
    return show_empty().explain("There is no prefetch: lowering stopped early", wish_.trace->failure->what());
  show_empty().explain(
      "This program has no prefetch",
      "In a pipeline, out.prefetch(in, y, y, 2) fetches the part of its input that out will read two rows "
      "later. Its cache lines are then drawn here, beside those that the later row touches.",
      "Open row_prefetch.pipe", [this] { Q_EMIT session().sample_wanted("row_prefetch.pipe"); });
}

/// The last picture stays until the new one is ready, so that typing does not make the view flicker.
void PrefetchView::start() {
  started_ = wish_;
  if (!report_) show_content();
  const auto work = [this, wish = wish_, site = sites_[wish_.site]](const Job::Context& context) {
    const Program& program = wish.trace->after("flatten-storage").program;
    return [this, report = std::make_shared<const PrefetchReport>(program, site, wish.values, context.cancellation)] {
      canvas().redraw();
      report_ = report;
      show_loops();
      show_content();
    };
  };
  job_.start("Listing cache lines", work, [this](const Error& error) {
    canvas().redraw();
    report_.reset();
    show_empty().explain_failure("No picture", error, [this] {
      wish_ = started_ = {};
      invalidate();
    });
  });
}

void PrefetchView::show_loops() {
  const std::vector<PrefetchUse::Loop>& loops = report_->use.loops;
  while (editors_.size() < loops.size()) {
    const int depth = static_cast<int>(editors_.size());
    auto* value = new QSpinBox;
    value->setObjectName(QString("loop.%1").arg(depth));
    value->setKeyboardTracking(false);
    connect(value, &QSpinBox::valueChanged, this, [this, depth](int index) { set_index(depth, index); });
    editors_.push_back({add_control(value, "loop"), value});
  }
  for (size_t depth = 0; depth < editors_.size(); ++depth) {
    const auto [control, value] = editors_[depth];
    control->setVisible(depth < loops.size());
    if (depth >= loops.size()) continue;
    const PrefetchUse::Loop& loop = loops[depth];
    const QSignalBlocker quiet(value);
    control->findChild<QLabel*>()->setText(to_qt(loop.name));
    value->setRange(static_cast<int>(loop.begin), static_cast<int>(std::max(loop.end - 1, loop.begin)));
    value->setValue(static_cast<int>(loop.value));
    value->setAccessibleName(to_qt("The index of " + loop.name));
  }
}

std::string PrefetchView::subject() const {
  return report_ ? fmt::format("the prefetch of {} at {}", report_->use.buffer.name(), report_->use.iteration(0)) : "";
}

void PrefetchView::draw(Frame& frame) {
  if (report_)
    draw_prefetch(frame, *report_, viewport_, [this](int64_t index) { set_index(report_->use.from, index); });
}

}  // namespace stepwell
