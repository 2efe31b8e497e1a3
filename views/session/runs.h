#pragma once

#include <QObject>

namespace stepwell {

/// The runs and checks of the session's program.
class Runs : public QObject {
  Q_OBJECT

 Q_SIGNALS:
  void changed();
};

}  // namespace stepwell
