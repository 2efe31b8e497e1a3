#pragma once

#include <QDialog>
#include <functional>

#include "app/ide/settings.h"

namespace stepwell {

/// The lessons, a gallery of the samples, and the recent files. A choice closes it.
class WelcomePage : public QDialog {
 public:
  using Opener = std::function<void(const QString& path)>;

  WelcomePage(const Settings& settings, const Opener& open, QWidget* parent);
};

}  // namespace stepwell
