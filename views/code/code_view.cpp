#include "views/code/code_view.h"

#include <QSplitter>
#include <QToolButton>

#include "core/support/text.h"
#include "views/common/controls.h"
#include "views/text/text_pane.h"

namespace stepwell {

CodeView::CodeView(Session& session, Theme& theme, QWidget* parent)
    : View(session, theme, parent),
      everything_(make_tool_button({}, "Also show line information, metadata and comments")) {
  everything_->setText("Show metadata");
  everything_->setCheckable(true);
  auto* columns = new QSplitter;
  columns->setHandleWidth(1);
  columns->addWidget(build(llvm_, "LLVM IR", nullptr));
  columns->addWidget(build(ptx_, "PTX", everything_));
  columns->setSizes({5500, 4500});
  stack_in(content(), {columns}, 0);
  setFocusProxy(ptx_.pane);
  connect(everything_, &QToolButton::clicked, this, &CodeView::show_code);
  connect(&session, &Session::opened, this, [this] { code_.reset(); });
}

QWidget* CodeView::build(Column& column, const QString& title, QWidget* extra) {
  column.pane = new TextPane(session(), theme());
  column.caption = new ElidedLabel;
  column.pane->offer_copy("Copy All of the " + title,
                          [this, &column] { return code_ ? (*code_.*column.text).text : ""; });
  connect(&session(), &Session::selected, this, [this, &column] {
    if (isVisible() && !column.pane->selecting()) column.pane->reveal(session().selection());
  });
  auto* widget = new QWidget;
  stack_in(widget, {make_bar({make_label(title, "title"), column.caption, nullptr, extra}), column.pane}, 1);
  return widget;
}

/// Something may have been pinned while the view was hidden.
void CodeView::showEvent(QShowEvent* event) {
  View::showEvent(event);
  for (const Column* column : {&llvm_, &ptx_}) column->pane->reveal(session().selection());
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
  for (const Column* column : {&llvm_, &ptx_}) column->pane->set_dimmed(session().stale());
}

void CodeView::generate(const Kernel& kernel) {
  trace_ = session().trace();
  if (kernel.name != kernel_) code_.reset();
  kernel_ = kernel.name;
  // After an edit the old code stays until the new is ready, so that typing does not make the view flicker.
  if (!code_) show_empty().explain("Generating code…", {});
  const auto work = [this, trace = trace_, name = kernel_](const Job::Context& context) {
    const CodeOptions options{trace->source.path, true, context.cancellation, name};
    auto code = std::make_shared<const KernelCode>(
        generate_kernel_code(trace->result().program, *trace->architecture, options));
    return [this, code] {
      const bool first = std::exchange(code_, code) == nullptr;
      show_code();
      for (const Column* column : {&llvm_, &ptx_}) {
        if (first && !column->pane->reveal(session().selection())) column->pane->scroll_to(0);
      }
    };
  };
  job_.start("Generating code", work, [this](const Error& error) {
    code_.reset();
    show_empty().explain("No code: " + to_qt(error.diagnostic.message), to_qt(error.diagnostic.help), "Try again",
                         [this] {
                           trace_.reset();
                           invalidate();
                         });
  });
}

void CodeView::show_code() {
  if (!code_ || !trace_) return;
  show_content();
  for (const Column* column : {&llvm_, &ptx_}) {
    column->pane->set_page(page_of(*code_.*column->text, column->language, everything_->isChecked()));
    const std::string_view stage = column == &llvm_ ? "after all passes and LLVM's O3" : trace_->architecture->name;
    const std::string size = count_of(count_instructions(column->pane->page()), "instruction");
    column->caption->setText(to_qt(fmt::format("kernel {} · {} · {}", kernel_, stage, size)));
  }
}

}  // namespace stepwell
