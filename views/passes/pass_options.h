#pragma once

#include <QWidget>

#include "views/passes/kernel_sizes_model.h"
#include "views/session/session.h"

class QComboBox;
class QGridLayout;
class QLineEdit;

namespace stepwell {

class LoopPlaces;

/// The editors of one pass's options. An editor's object name is "PASS.KEY", with ":KERNEL" for one kernel's sizes.
class PassOptions : public QWidget {
 public:
  PassOptions(Session& session, const Pass& pass);

  /// Follows the session, except in a field that the user is typing in.
  void show_values();

 private:
  [[nodiscard]] std::string name_of(const PassOption& option) const { return pass_.name + "." + option.key; }
  [[nodiscard]] std::string value_of(const PassOption& option) const;
  QWidget* make_editor(const PassOption& option);
  /// Takes effect on Return, or when the focus leaves: half of a size or of a path would only be refused.
  QLineEdit* make_field(const std::string& name, std::function<void(const std::string&)> entered);
  void add_schedule_buttons();
  void show_sizes();
  void make_size_rows(const std::vector<std::string>& kernels);

  Session& session_;
  const Pass& pass_;
  QGridLayout* grid_;
  LoopPlaces* places_ = nullptr;
  /// Whether its options are sizes, and so make a table with a row for each kernel.
  bool has_sizes_;
  /// The names of the table's rows, "" for all kernels first.
  std::vector<std::string> kernels_;
};

}  // namespace stepwell
