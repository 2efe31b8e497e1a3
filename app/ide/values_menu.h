#pragma once

#include <QMenu>

namespace stepwell {

class Session;

/// A popup that sets the program's consts and params without editing the source.
class ValuesMenu : public QMenu {
 public:
  ValuesMenu(Session& session, QWidget* parent);

 private:
  void fill();

  Session& session_;
};

}  // namespace stepwell
