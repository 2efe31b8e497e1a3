#pragma once

#include <QDialog>

#include "views/session/session.h"

class QLabel;
class QPlainTextEdit;

namespace stepwell {

/// The include folders and the definitions of the session's C file.
class COptionsDialog : public QDialog {
 public:
  COptionsDialog(Session& session, QWidget* parent);

  /// Stays open, and says why, if a line is wrong.
  void accept() override;

 private:
  void add_folder();
  [[nodiscard]] QString source_folder() const;
  [[nodiscard]] COptions entered() const;

  Session& session_;
  QPlainTextEdit* folders_;
  QPlainTextEdit* definitions_;
  QLabel* problem_;
};

}  // namespace stepwell
