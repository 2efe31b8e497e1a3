#include "views/code/code_view.h"

#include <QSplitter>
#include <QToolButton>

#include "core/support/text.h"
#include "views/common/controls.h"
#include "views/common/mode_buttons.h"
#include "views/text/text_pane.h"

namespace stepwell {

CodeView::CodeView(Session& session, Theme& theme, QWidget* parent)
    : View(session, theme, parent),
      languages_(new ModeButtons({{"llvm", "LLVM IR", "What the PTX is made from"},
                                  {"cuda", "CUDA C++", "The same kernel, to read or to take away"}},
                                 [this] {
                                   trace_.reset();
                                   invalidate();
                                 })),
      everything_(make_tool_button({}, "Also show line information, metadata and comments")) {
  everything_->setText("Show metadata");
  everything_->setCheckable(true);
  auto* columns = new QSplitter;
  columns->setHandleWidth(1);
  columns->addWidget(build(source_, languages_, nullptr));
  columns->addWidget(build(ptx_, make_label("PTX", "title"), everything_));
  source_.pane->offer_copy("Copy the Whole File", [this] { return code_ ? code_->whole_source : ""; });
  ptx_.pane->offer_copy("Copy All of the PTX", [this] { return code_ ? code_->ptx.text : ""; });
  columns->setSizes({5500, 4500});
  stack_in(content(), {columns}, 0);
  setFocusProxy(ptx_.pane);
  connect(everything_, &QToolButton::clicked, this, &CodeView::show_code);
  connect(&session, &Session::opened, this, [this] { code_.reset(); });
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
  return languages_->current() == 0 ? Language::Llvm : Language::Cuda;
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
    if (!trace) return show_empty().explain_no_trace(session());
    if (trace->failure) return show_empty().explain("No code: lowering stopped early", trace->failure->what());
    return show_empty().explain("This program has no kernels",
                                "Put a stage on the GPU with gpu_tile, or with gpu_blocks and gpu_threads.");
  }
  if (trace != trace_ || kernel->name != kernel_) generate(*kernel);
  for (const Column* column : {&source_, &ptx_}) column->pane->set_dimmed(session().stale());
}

void CodeView::generate(const Kernel& kernel) {
  trace_ = session().trace();
  if (kernel.name != kernel_) code_.reset();
  kernel_ = kernel.name;
  // After an edit the old code stays until the new is ready, so that typing does not make the view flicker.
  if (!code_) show_empty().explain("Generating code…", {});
  const auto work = [this, trace = trace_, name = kernel_, wanted = language()](const Job::Context& context) {
    auto code = std::make_shared<const KernelTexts>(generate_texts(*trace, name, wanted, context.cancellation));
    return [this, code] {
      const std::shared_ptr<const KernelTexts> before = std::exchange(code_, code);
      show_code();
      for (const Column* column : {&source_, &ptx_}) {
        const bool fresh = !before || (column == &source_ && before->language != code->language);
        if (fresh && !column->pane->reveal(session().selection())) column->pane->scroll_to(0);
      }
    };
  };
  job_.start("Generating code", work, [this](const Error& error) { explain_failure(error); });
}

/// The buttons are out of sight now, so it offers the other language if that may fare better.
void CodeView::explain_failure(const Error& error) {
  code_.reset();
  const QString title = "No code: " + to_qt(error.diagnostic.message);
  const QString help = to_qt(error.diagnostic.help);
  if (language() == Language::Cuda) {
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
  ptx_.pane->set_page(page_of(code_->ptx, Language::Ptx, everything_->isChecked()));
  const auto caption = [&](const Column& column, std::string_view stage) {
    const std::string size = count_of(count_instructions(column.pane->page()), "instruction");
    return to_qt(fmt::format("kernel {} · {} · {}", kernel_, stage, size));
  };
  source_.caption->setText(
      code_->language == Language::Llvm
          ? caption(source_, "after all passes and LLVM's O3")
          : to_qt(fmt::format("kernel {} · after all passes · the PTX comes from the LLVM IR", kernel_)));
  ptx_.caption->setText(code_->why_no_ptx.empty() ? caption(ptx_, trace_->architecture->name)
                                                  : to_qt("none: " + code_->why_no_ptx));
}

}  // namespace stepwell
