#include "views/code/code_view.h"

#include <QSplitter>
#include <QToolButton>

#include "core/support/text.h"
#include "views/canvas/quantities.h"
#include "views/code/resources_bar.h"
#include "views/common/controls.h"
#include "views/common/mode_buttons.h"
#include "views/text/text_pane.h"

namespace stepwell {
namespace {

constexpr int patience_milliseconds = 40;

}  // namespace

CodeView::CodeView(Session& session, Theme& theme, QWidget* parent)
    : View(session, theme, parent),
      languages_(new ModeButtons({{"llvm", "LLVM IR", "What the PTX is made from"},
                                  {"cuda", "CUDA C++", "The same kernel, to read or to take away"},
                                  {"mlir", "MLIR", "The whole program in the gpu dialect"}},
                                 [this] {
                                   trace_.reset();
                                   invalidate();
                                 })),
      machines_(new ModeButtons(
          {{"ptx", "PTX", "What the driver is given"}, {"sass", "SASS", "What ptxas makes of it, through nvdisasm"}},
          [this] {
            trace_.reset();
            invalidate();
          })),
      everything_(make_tool_button({}, "Also show line information, metadata and comments")),
      resources_(new ResourcesBar) {
  everything_->setText("Show metadata");
  everything_->setCheckable(true);
  auto* columns = new QSplitter;
  columns->setHandleWidth(1);
  columns->addWidget(build(source_, languages_, nullptr));
  columns->addWidget(build(ptx_, machines_, everything_));
  source_.pane->offer_copy("Copy the Whole File", [this] { return code_ ? code_->whole_source : ""; });
  ptx_.pane->offer_copy("Copy All of It", [this] { return code_ ? code_->ptx.text : ""; });
  columns->setSizes({5500, 4500});
  stack_in(content(), {columns, resources_}, 0);
  setFocusProxy(ptx_.pane);
  patience_.setSingleShot(true);
  patience_.setInterval(patience_milliseconds);
  connect(&patience_, &QTimer::timeout, this, &CodeView::show_what_is_ready);
  connect(everything_, &QToolButton::clicked, this, &CodeView::show_code);
  connect(&session, &Session::opened, this, [this] {
    code_.reset();
    resources_->clear();
  });
}

QWidget* CodeView::build(Column& column, QWidget* title, QWidget* extra) {
  column.pane = new TextPane(session(), theme());
  column.caption = new ElidedLabel;
  connect(&session(), &Session::selected, this, [this, &column] {
    if (isVisible() && !column.pane->selecting()) column.pane->reveal(session().selection());
  });
  auto* widget = new QWidget;
  stack_in(widget, {make_bar({title, column.caption, nullptr, extra}), column.pane}, 1);
  return widget;
}

Language CodeView::language() const {
  return std::array{Language::Llvm, Language::Cuda, Language::Mlir}[languages_->current()];
}

/// Something may have been pinned while the view was hidden.
void CodeView::showEvent(QShowEvent* event) {
  View::showEvent(event);
  for (const Column* column : {&source_, &ptx_}) column->pane->reveal(session().selection());
}

void CodeView::refresh() {
  const std::shared_ptr<const Trace>& trace = session().trace();
  const Kernel* kernel =
      trace && !trace->failure ? trace->result().program.find_kernel(session().kernel_name()) : nullptr;
  if (kernel == nullptr) {
    job_.cancel();
    trace_.reset();
    code_.reset();
    resources_->clear();
    if (!trace) return show_empty().explain_no_trace(session());
    if (trace->failure) return show_empty().explain("No code: lowering stopped early", trace->failure->what());
    return show_empty().explain_no_kernel(session());
  }
  if (trace != trace_ || kernel->name != kernel_) generate(*kernel);
  resources_->show_kernel(trace, kernel->name);
  show_captions();
}

void CodeView::generate(const Kernel& kernel) {
  trace_ = session().trace();
  if (kernel.name != kernel_) code_.reset();
  kernel_ = kernel.name;
  early_.reset();
  patience_.start();
  if (!code_) show_empty().explain("Generating code…", {});
  const auto work = [this, trace = trace_, name = kernel_, wanted = language(),
                     with_sass = machines_->current() == 1](const Job::Context& context) {
    const auto source_ready = [&](const KernelTexts& texts) {
      context.deliver_early([this, early = std::make_shared<const KernelTexts>(texts)] {
        early_ = early;
        if (!patience_.isActive()) show_what_is_ready();
      });
    };
    auto code = std::make_shared<const KernelTexts>(
        generate_texts(*trace, name, wanted, with_sass, context.cancellation, source_ready));
    return [this, code] {
      source_outdated_ = ptx_outdated_ = false;
      adopt(code);
    };
  };
  job_.start("Generating code", work, [this](const Error& error) { explain_failure(error); });
}

void CodeView::show_what_is_ready() {
  if (!job_.busy()) return;
  source_outdated_ = !early_;
  ptx_outdated_ = true;
  if (!early_) return show_code();
  KernelTexts mixed = *early_;
  if (code_) mixed.ptx = code_->ptx;
  adopt(std::make_shared<const KernelTexts>(std::move(mixed)));
}

void CodeView::adopt(std::shared_ptr<const KernelTexts> code) {
  const std::shared_ptr<const KernelTexts> before = std::exchange(code_, std::move(code));
  show_code();
  const auto start_reading = [this](TextPane& pane) {
    if (!pane.reveal(session().selection())) pane.scroll_to(0);
  };
  if (!source_.pane->reveal_words() && (!before || before->language != code_->language)) start_reading(*source_.pane);
  if (!before || before->ptx.text.empty() || before->is_sass != code_->is_sass) start_reading(*ptx_.pane);
}

/// The buttons are out of sight now, so it offers the other language if that may fare better.
void CodeView::explain_failure(const Error& error) {
  code_.reset();
  const QString title = "No code: " + to_qt(error.diagnostic.message);
  const QString help = to_qt(error.diagnostic.help);
  if (language() != Language::Llvm) {
    show_empty().explain(title, help, "Show the LLVM IR", [this] { languages_->choose(0); });
  } else if (error.kind == ErrorKind::Missing) {
    show_empty().explain(title, help, "Show the CUDA C++", [this] { languages_->choose(1); });
  } else {
    show_empty().explain(title, help, "Try again", [this] {
      trace_.reset();
      invalidate();
    });
  }
}

void CodeView::show_code() {
  if (!code_ || !trace_) return;
  show_content();
  source_.pane->set_page(page_of(code_->source, code_->language, everything_->isChecked()));
  why_no_ptx_ = {"// " + code_->why_no_ptx + "\n", {SourceRange()}};
  const bool is_missing = !code_->why_no_ptx.empty();
  ptx_.pane->set_page(
      page_of(is_missing ? why_no_ptx_ : code_->ptx, Language::Ptx, is_missing || everything_->isChecked()));
  show_captions();
}

void CodeView::show_captions() {
  if (!code_ || !trace_) return;
  const auto caption = [&](const Column& column, std::string_view stage) {
    const std::string size = count_of(count_instructions(column.pane->page()), "instruction");
    return to_qt(fmt::format("{} · {} · {}", kernel_title(kernel_), stage, size));
  };
  source_.caption->setText(
      code_->language == Language::Llvm
          ? caption(source_, "after all passes and LLVM's O3")
          : to_qt(fmt::format("{} · after all passes · the PTX comes from the LLVM IR",
                              code_->language == Language::Mlir ? "all kernels" : kernel_title(kernel_))));
  ptx_.caption->setText(code_->why_no_ptx.empty() ? caption(ptx_, trace_->architecture->name)
                                                  : to_qt("none: " + code_->why_no_ptx));
  if (source_outdated_) source_.caption->setText("generating…");
  if (ptx_outdated_) ptx_.caption->setText("generating…");
  if (session().stale()) ptx_.caption->setText(stale_notice);
  source_.pane->set_dimmed(session().stale() || source_outdated_);
  ptx_.pane->set_dimmed(session().stale() || ptx_outdated_);
  set_faded(*resources_, session().stale());
}

}  // namespace stepwell
