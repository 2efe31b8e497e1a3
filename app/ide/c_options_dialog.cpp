#include "app/ide/c_options_dialog.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QRegularExpression>

#include "core/support/text.h"
#include "views/common/controls.h"

namespace stepwell {
namespace {

QPlainTextEdit* make_list(const char* name, const std::vector<std::string>& lines, const QString& example) {
  auto* list = new QPlainTextEdit(to_qt(join(lines, "\n")));
  list->setObjectName(name);
  list->setAccessibleName(name);
  list->setProperty("role", "field");
  list->setPlaceholderText(example);
  list->setTabChangesFocus(true);
  list->setLineWrapMode(QPlainTextEdit::NoWrap);
  return list;
}

/// A line may have been pasted from a Makefile, with its flag.
QStringList lines_of(const QPlainTextEdit& list, const QString& flag) {
  QStringList lines;
  for (QString line : list.toPlainText().split('\n')) {
    line = line.trimmed();
    if (line.startsWith(flag)) line = line.mid(flag.size()).trimmed();
    if (!line.isEmpty()) lines << line;
  }
  return lines;
}

}  // namespace

COptionsDialog::COptionsDialog(Session& session, QWidget* parent)
    : QDialog(parent),
      session_(session),
      folders_(make_list("folders", session.options().include_folders, "../include")),
      definitions_(make_list("definitions", session.options().definitions, "N=1024")),
      problem_(make_label({}, "error")) {
  setWindowTitle("C Options for " + QFileInfo(to_qt(session.source().path)).fileName());
  resize(480, 320);
  problem_->setWordWrap(true);
  problem_->hide();
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  QPushButton* browse = buttons->addButton("Add a Folder…", QDialogButtonBox::ResetRole);
  browse->setAutoDefault(false);
  auto* column = new QVBoxLayout(this);
  for (QWidget* part : std::initializer_list<QWidget*>{
           make_label("Include folders (-I), one a line", "title"), folders_,
           make_label("Definitions (-D), one a line: NAME or NAME=VALUE", "title"), definitions_, problem_, buttons}) {
    column->addWidget(part);
  }
  connect(browse, &QPushButton::clicked, this, &COptionsDialog::add_folder);
  connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
}

QString COptionsDialog::source_folder() const {
  return QFileInfo(to_qt(session_.source().path)).absolutePath();
}

void COptionsDialog::add_folder() {
  const QString folder = QFileDialog::getExistingDirectory(this, "Include Folder", source_folder());
  if (!folder.isEmpty()) folders_->setPlainText((lines_of(*folders_, "-I") << folder).join('\n'));
}

COptions COptionsDialog::entered() const {
  COptions options{.function = session_.options().function};
  for (const QString& line : lines_of(*folders_, "-I")) {
    const QString folder = QDir::cleanPath(QDir(source_folder()).absoluteFilePath(line));
    if (!QFileInfo(folder).isDir()) throw refusal({}, "There is no folder {}", folder.toStdString());
    options.include_folders.push_back(folder.toStdString());
  }
  static const QRegularExpression definition(R"(^[A-Za-z_]\w*(\([^)]*\))?(=.*)?$)");
  for (const QString& line : lines_of(*definitions_, "-D")) {
    if (!definition.match(line).hasMatch()) throw refusal({}, "'{}' is not NAME or NAME=VALUE", line.toStdString());
    options.definitions.push_back(line.toStdString());
  }
  return options;
}

void COptionsDialog::accept() {
  try {
    session_.set_c_options(entered());
    QDialog::accept();
  } catch (const Error& error) {
    problem_->setText(error.what());
    problem_->show();
  }
}

}  // namespace stepwell
