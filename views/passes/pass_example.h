#pragma once

#include <QDialog>

#include "views/session/session.h"

namespace stepwell {

class Theme;

/// What a pass is for, and its work on a tiny program. It has a session of its own, so the user's stays as it is.
class PassExample : public QDialog {
 public:
  PassExample(const Pass& pass, const Compiler& compile, Theme& theme, QWidget* parent);
  ~PassExample() override;

  [[nodiscard]] const Session& session() const { return session_; }

 private:
  Session session_;
};

}  // namespace stepwell
