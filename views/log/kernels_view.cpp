#include "views/log/kernels_view.h"

#include <QHeaderView>
#include <QLineEdit>
#include <QListWidget>
#include <QPushButton>
#include <QRegularExpression>
#include <QSplitter>
#include <QTreeWidget>

#include "views/common/controls.h"
#include "views/problems/message_list.h"

namespace stepwell {

KernelsView::KernelsView(LogCursor& cursor, Session& session, Theme& theme)
    : View(session, theme, nullptr),
      cursor_(cursor),
      sizes_(new QLineEdit),
      open_halides_(new QPushButton("Debug Halide's result")),
      table_(new QTreeWidget),
      findings_(new QListWidget) {
  sizes_->setObjectName("sizes");
  sizes_->setAccessibleName("Sizes");
  sizes_->setToolTip("NAME=VALUE, for any of the pipeline's sizes and scalars. Stepwell chooses the others");
  sizes_->setMinimumWidth(380);
  auto* open = new QPushButton("Step through Stepwell's passes");
  open->setObjectName("open lifted");
  open->setToolTip("Open the loops from before Halide's step in the main window");
  open_halides_->setObjectName("open halide's");
  open_halides_->setToolTip(
      "Open Halide's own kernels as loop IR in the main window, to check them and step their threads");
  table_->setAccessibleName("Each kernel's launch");
  table_->setHeaderLabels({"", "Halide", "Stepwell"});
  table_->setRootIsDecorated(false);
  table_->header()->setSectionResizeMode(QHeaderView::Stretch);
  findings_->setAccessibleName("Findings");
  findings_->setWordWrap(true);
  findings_->setSpacing(5);
  findings_->setIconSize({15, 15});
  findings_->setSelectionMode(QAbstractItemView::NoSelection);
  auto* columns = new QSplitter;
  columns->setHandleWidth(1);
  columns->addWidget(table_);
  columns->addWidget(findings_);
  columns->setSizes({4200, 5800});
  stack_in(content(), {make_bar({make_label("Sizes", "muted"), sizes_, nullptr, open, open_halides_}), columns}, 1);
  connect(sizes_, &QLineEdit::returnPressed, this, &KernelsView::read_sizes);
  connect(open, &QPushButton::clicked, this, [this] {
    if (review_) Q_EMIT open_requested(review_->unfused, options_);
  });
  connect(open_halides_, &QPushButton::clicked, this, [this] {
    Q_EMIT open_requested({review_->pipeline + ".halide.loop", print(*review_->halides_program).text},
                          {.architecture = options_.architecture});
  });
  connect(&cursor, &LogCursor::moved, this, &KernelsView::follow_cursor);
}

void KernelsView::set_options(CompileOptions options) {
  options_ = std::move(options);
  options_.function.clear();
  QStringList pairs;
  for (const auto& [name, value] : options_.values) pairs << to_qt(name) + '=' + to_qt(value);
  sizes_->setText(pairs.join(' '));
  if (pipeline_) start();
}

void KernelsView::read_sizes() {
  static const QRegularExpression pair(R"(([^\s,=]+)(?:\s*=\s*([^\s,]*))?)");
  CompileOptions options = options_;
  options.values.clear();
  for (const QRegularExpressionMatch& match : pair.globalMatch(sizes_->text()))
    options.values[match.captured(1).toStdString()] = match.captured(2).toStdString();
  set_options(options);
}

void KernelsView::follow_cursor() {
  const History& history = *cursor_.history();
  if (cursor_.dump() < 0 || history.log().dumps[cursor_.dump()].format != LogFormat::Halide) return;
  const int pipeline = history.log().dumps[cursor_.dump()].subject;
  if (pipeline_ && &pipeline_->log() == &history.log() && pipeline_->function() == pipeline) return;
  const bool is_another = pipeline_ && pipeline_->function() != pipeline;
  pipeline_ = history.of_function(pipeline);
  review_.reset();
  // Its sizes have other names.
  is_another ? set_options({.architecture = options_.architecture}) : start();
}

void KernelsView::start() {
  verdict_.reset();
  failure_.reset();
  const auto work = [this, pipeline = *pipeline_, compile = session().compiler(),
                     compiling = options_](const Job::Context& context) {
    ReviewOptions options{compile, compiling, {.cancellation = context.cancellation}};
    options.compiling.cancellation = context.cancellation;
    const auto review = std::make_shared<const HalideReview>(pipeline, options);
    context.deliver_early([this, review, compiling] {
      review_ = review;
      session().open(review->unfused, compiling);
      session().go_to_pass("guard-threads");
      invalidate();
    });
    context.report("Simulating the kernels", -1);
    return [this, verdict = review->check(options).result] {
      verdict_ = verdict;
      invalidate();
    };
  };
  job_.start("Lifting the kernels", work, [this](const Error& error) {
    failure_ = error;
    if (!review_) session().open({});
    invalidate();
  });
  invalidate();
}

void KernelsView::refresh() {
  if (!review_ && !failure_) return show_empty().explain("Lifting the kernels…", {});
  if (!review_ && options_.values.empty()) return show_empty().explain("No kernel was lifted", failure_->what());
  show_content();
  open_halides_->setEnabled(review_ && review_->halides_program);
  show_kernels();
  show_findings();
}

void KernelsView::show_kernels() {
  table_->clear();
  if (!review_) return;
  QStringList values;
  for (const Param& param : review_->trace->snapshots.front().program.params)
    values << to_qt(param.var.name() + "=" + to_string(param.value));
  sizes_->setPlaceholderText(values.empty() ? "This pipeline's sizes are fixed" : values.join(' '));
  QFont bold = table_->font();
  bold.setWeight(QFont::DemiBold);
  for (const KernelReview& kernel : review_->kernels) {
    (new QTreeWidgetItem(table_, {to_qt(" kernel " + kernel.name)}))->setFont(0, bold);
    for (const auto& [label, halides, own] : kernel.rows()) {
      auto* row = new QTreeWidgetItem(table_, {to_qt("    " + label), to_qt(halides), to_qt(own)});
      for (int column = 0; halides == own && column < 3; ++column) row->setForeground(column, theme().colours().muted);
    }
  }
}

void KernelsView::show_findings() {
  findings_->clear();
  const auto add = [&](const QIcon& icon, const std::string& text) {
    new QListWidgetItem(icon, to_qt(text), findings_);
  };
  if (failure_) {
    const std::string& help = failure_->diagnostic.help;
    add(icon_of(Severity::Error, theme()), failure_->diagnostic.message + (help.empty() ? "" : "; " + help));
  }
  if (!review_) return;
  if (verdict_) {
    add(verdict_->verdict == Verdict::Ok
            ? theme().icon("check", &Colours::success)
            : icon_of(verdict_->verdict == Verdict::Fault ? Severity::Error : Severity::Warning, theme()),
        review_->summary_of(*verdict_));
  }
  for (const Severity severity : {Severity::Warning, Severity::Note}) {
    for (const Remark& remark : review_->remarks) {
      if (remark.severity == severity) add(icon_of(severity, theme()), remark.message);
    }
  }
  for (const KernelReview& kernel : review_->kernels) {
    if (kernel.why_not_halide == kernel.why_not_stepwell) continue;
    if (!kernel.halide)
      add(icon_of(Severity::Warning, theme()), "Halide's " + kernel.name + " is not known: " + kernel.why_not_halide);
    if (!kernel.stepwell)
      add(icon_of(Severity::Warning, theme()), "Stepwell has no " + kernel.name + ": " + kernel.why_not_stepwell);
  }
}

}  // namespace stepwell
