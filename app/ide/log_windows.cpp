#include "app/ide/log_windows.h"

#include <wordexp.h>

#include <QApplication>
#include <QDialog>
#include <QDialogButtonBox>
#include <QDir>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>

#include "core/log/capture.h"
#include "views/common/controls.h"

namespace stepwell {
namespace {

std::vector<std::string> words_of(const QString& command) {
  wordexp_t expanded;
  if (wordexp(command.toLocal8Bit().constData(), &expanded, WRDE_NOCMD) != 0)
    throw refusal({}, "this is not one plain command").help("quote what has ( ) | & ; < or >, or write sh -c '…'");
  std::vector<std::string> words(expanded.we_wordv, expanded.we_wordv + expanded.we_wordc);
  wordfree(&expanded);
  return words;
}

}  // namespace

LogWindows::LogWindows(Compiler compiler, Theme& theme, QWidget* main_window)
    : QObject(main_window),
      compiler_(std::move(compiler)),
      theme_(theme),
      main_window_(main_window),
      folder_(QDir::currentPath()) {}

LogWindows::~LogWindows() {
  for (const QPointer<LogWindow>& window : windows_) delete window;
}

LogWindow& LogWindows::open(const std::string& path, const Arguments& arguments) {
  windows_.removeAll(nullptr);
  const auto known = std::ranges::find(windows_, path, [](LogWindow* window) { return window->cursor().path(); });
  LogWindow* window = known != windows_.end() ? known->data() : new LogWindow(compiler_, theme_);
  if (known == windows_.end()) {
    windows_ << window;
    window->setAttribute(Qt::WA_DeleteOnClose);
    window->resize(main_window_->size());
    connect(window, &LogWindow::program_requested, this, &LogWindows::program_requested);
    connect(window, &LogWindow::open_requested, this, &LogWindows::open_requested);
    connect(window, &LogWindow::capture_requested, this, &LogWindows::ask_for_command);
    window->open(path, arguments);
  }
  window->show();
  window->raise();
  window->activateWindow();
  return *window;
}

void LogWindows::ask_for_command() {
  // Its status bar shows the progress.
  main_window_->show();
  auto* dialog = new QDialog(main_window_);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle("Capture a Log");
  auto* command = new QLineEdit(command_);
  command->setObjectName("command");
  command->setPlaceholderText("python3 blur.py, mlir-opt a.mlir --cse, or clang -O2 -c a.c");
  command->setMinimumWidth(480);
  auto* folder = new QLineEdit(folder_);
  folder->setObjectName("folder");
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  buttons->button(QDialogButtonBox::Ok)->setText("Run");
  auto* form = new QFormLayout(dialog);
  form->addRow(make_label(
      "Stepwell runs it with the variables or flags that make Halide, MLIR or LLVM print their passes.", "muted"));
  form->addRow("Command", command);
  form->addRow("In the folder", folder);
  form->addRow(buttons);
  connect(buttons, &QDialogButtonBox::accepted, dialog, &QDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  connect(dialog, &QDialog::accepted, this, [this, command, folder] { capture(command->text(), folder->text()); });
  dialog->open();
}

void LogWindows::capture(const QString& command, const QString& folder) {
  command_ = command;
  folder_ = folder;
  const auto work = [this, command, folder](const Job::Context& context) {
    if (!QFileInfo(folder).isDir()) throw refusal({}, "there is no folder '{}'", folder.toStdString());
    const Capture done = stepwell::capture(
        {.command = words_of(command), .folder = folder.toStdString(), .cancellation = context.cancellation});
    if (Log::open(done.log_path, context.cancellation).dumps.empty()) throw no_dumps_in(done);
    return [this, done] {
      open(done.log_path)
          .set_remark(
              to_qt((done.failure.empty() ? "" : "the command " + done.failure + "; ") + "it is in " + done.log_path));
    };
  };
  capturing_.start("Running the command", work, [this](const Error& error) {
    if (error.kind != ErrorKind::Cancelled) show_error(main_window_, "There is no log", error);
  });
}

LogWindow* LogWindows::latest() const {
  const auto found =
      std::find_if(windows_.rbegin(), windows_.rend(), [](LogWindow* window) { return window != nullptr; });
  return found == windows_.rend() ? nullptr : found->data();
}

bool LogWindows::busy() const {
  return std::ranges::any_of(windows_, [](LogWindow* window) { return window != nullptr && window->busy(); });
}

void LogWindows::close_all() {
  for (LogWindow* window : windows_) {
    if (window != nullptr) window->close();
  }
}

}  // namespace stepwell
