#pragma once

#include <QWidget>
#include <string>
#include <vector>

#include "views/session/session.h"

class QMenu;

namespace stepwell {

/// An editor for each `const` and `param` of the session's program. Each has its value's name as its object name.
class ValueBar : public QWidget {
 public:
  explicit ValueBar(Session& session, QWidget* parent = nullptr);

  /// Keeps the editors, and so the focus, while the program declares the same values.
  void show_values(const Program& program);

 private:
  struct Value {
    std::string name;
    Type type;
    bool is_const = false;
    std::vector<Scalar> choices;
    bool operator==(const Value&) const = default;
  };

  void make_editors();
  QWidget* make_editor(const Value& value);
  void apply(const Value& value, const QString& text);

  Session& session_;
  std::vector<Value> values_;
  std::vector<QWidget*> editors_;
  QWidget* holder_ = nullptr;
};

}  // namespace stepwell
