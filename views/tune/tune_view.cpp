#include "views/tune/tune_view.h"

#include <QPushButton>
#include <QSplitter>

#include "core/exec/input_files.h"
#include "core/run/write_back.h"
#include "core/support/text.h"
#include "views/tune/heat_map_picture.h"
#include "views/tune/sweep_table.h"

namespace stepwell {

TuneView::TuneView(Session& session, Theme& theme, QWidget* parent)
    : DrawnView("tune", session, theme, parent),
      start_(new QPushButton),
      apply_(new QPushButton),
      table_(new SweepTable) {
  add_controls();
  add_beside(table_);
  qobject_cast<QSplitter*>(table_->parentWidget())->setSizes({3500, 6500});
  connect(table_, &QTreeWidget::currentItemChanged, this, [this](QTreeWidgetItem* item) {
    clicked_ = SweepTable::point_of(item);
    invalidate();
  });
  connect(&session, &Session::opened, this, [this] {
    job_.cancel();
    failure_.reset();
    adopt(nullptr);
  });
}

void TuneView::add_controls() {
  auto* csv = new QPushButton("Save as CSV…");
  start_->setObjectName("sweep");
  apply_->setObjectName("apply");
  apply_->setToolTip("Write these values into the source; Undo takes them back");
  for (QPushButton* button : {start_, apply_, csv}) add_control(button);
  connect(start_, &QPushButton::clicked, this, [this] { busy() ? job_.abort() : start(); });
  connect(apply_, &QPushButton::clicked, this, &TuneView::apply);
  connect(csv, &QPushButton::clicked, this, &TuneView::ask_where_to_save_csv);
}

void TuneView::start() {
  const std::shared_ptr<const Trace> trace = session().trace();
  if (!trace || session().stale() || knobs_of(*trace).empty()) return;
  // A run at the same time would disturb the times.
  session().runs().cancel();
  source_ = trace->source.text;
  failure_.reset();
  const SweepRequest blank{trace->source, session().options(), knobs_of(*trace), session().runs().execute_options(),
                           session().compiler()};
  const auto work = [this, blank, trace, files = session().input_request()](const Job::Context& context) {
    SweepRequest request = blank;
    request.options.values.merge(implied_values(trace->snapshots.front().program, files));
    request.execution.run.cancellation = context.cancellation;
    request.load_inputs = [&](const Program& program, const auto& /*values*/) { return load_inputs(program, files); };
    request.on_point = [&](const Sweep& sweep) {
      context.report(fmt::format("Tuning: {} of {}", sweep.points.size(), sweep.total),
                     static_cast<double>(sweep.points.size()) / static_cast<double>(sweep.total));
      context.deliver_early([this, so_far = std::make_shared<const Sweep>(sweep)] { adopt(so_far); });
    };
    return [this, sweep = std::make_shared<const Sweep>(run_sweep(request))] { adopt(sweep); };
  };
  job_.start("Tuning", work, [this](const Error& error) {
    failure_ = error;
    invalidate();
  });
  adopt(nullptr);
}

void TuneView::adopt(std::shared_ptr<const Sweep> sweep) {
  canvas().redraw();
  sweep_ = std::move(sweep);
  map_ = sweep_ ? HeatMap(*sweep_) : HeatMap();
  if (sweep_) table_->show_sweep(*sweep_, theme().colours());
  if (!sweep_) clicked_ = -1;
  invalidate();
}

int TuneView::chosen() const {
  if (clicked_ >= 0) return clicked_;
  return sweep_ && sweep_->best() != nullptr ? static_cast<int>(sweep_->best() - sweep_->points.data()) : -1;
}

void TuneView::rebuild() {
  if (!sweep_) return explain_no_sweep();
  const int point = chosen();
  const bool is_legal = point >= 0 && sweep_->points[point].is_legal();
  start_->setText(busy() ? "Stop" : "Sweep again");
  apply_->setText(is_legal ? to_qt("Apply " + sweep_->describe(sweep_->points[point])) : "Apply");
  apply_->setEnabled(is_legal && session().trace() && !session().stale());
  table_->choose(point);
  const std::string done =
      fmt::format("{} of {}", sweep_->points.size(), count_of(static_cast<int64_t>(sweep_->total), "point"));
  if (busy()) {
    set_notice(to_qt(done + "…"));
  } else if (failure_) {
    set_notice(to_qt("Stopped after " + done +
                     (failure_->kind == ErrorKind::Cancelled ? "" : ": " + failure_->diagnostic.message)));
  } else if (session().source().text != source_) {
    set_notice("Stale: the program has changed");
  } else {
    set_notice(to_qt(sweep_->caveat()));
  }
  show_content();
}

void TuneView::explain_no_sweep() {
  if (!session().trace()) return show_empty().explain_no_trace(session());
  if (busy()) return show_empty().explain("Tuning…", {}, "Stop", [this] { job_.abort(); });
  if (failure_ && failure_->kind != ErrorKind::Cancelled)
    return show_empty().explain_failure("No sweep", *failure_, [this] { start(); });
  std::vector<std::string> lists;
  int64_t points = 1;
  for (const Knob& knob : knobs_of(*session().trace())) {
    lists.push_back(fmt::format("{} in {{{}}}", knob.name, join(knob.choices, ", ")));
    points = std::min(points * std::ssize(knob.choices), int64_t{INT32_MAX});
  }
  if (lists.empty())
    return show_empty().explain("This program has nothing to tune",
                                "Give a const its choices, as in const rows = 8 in {4, 8, 16};");
  show_empty().explain(to_qt("There are " + count_of(points, "combination") + " to try"),
                       to_qt(list_of(lists) + ". A GPU times each. Without one they are ranked by an estimate."),
                       "Start the sweep", [this] { start(); });
}

void TuneView::apply() {
  try {
    const SweepPoint& point = sweep_->points.at(chosen());
    const bool was_current = session().source().text == source_;
    const std::string text = with_values(*session().trace(), sweep_->knobs, point.values, session().compiler());
    CompileOptions options = session().options();
    for (const Knob& knob : sweep_->knobs) (knob.is_option() ? options.pass_options : options.values).erase(knob.name);
    if (was_current) source_ = text;
    session().rewrite(text, options, session().input_files());
  } catch (const Error& error) {
    show_error(this, "The values were not applied", error);
  }
}

void TuneView::save_csv(const QString& path) const {
  if (!sweep_) throw refusal({}, "there is no sweep any more");
  write_file(path.toStdString(), sweep_->as_csv());
}

void TuneView::ask_where_to_save_csv() {
  ask_and_save("sweep", "sweep", {"Table (*.csv)"}, [this](const QString& path) { save_csv(path); });
}

void TuneView::draw(Frame& frame) {
  if (!sweep_) return;
  draw_heat_map(frame, *sweep_, map_, chosen(), viewport_, [this](int point) {
    clicked_ = point;
    invalidate();
  });
}

}  // namespace stepwell
