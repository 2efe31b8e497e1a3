#pragma once

#include "views/canvas/drawn_view.h"
#include "views/data/data_picture.h"
#include "views/data/data_store_model.h"
#include "views/data/writer_model.h"

class QSpinBox;

namespace stepwell {

/// Two of the program's arrays side by side: at first, an input and an output.
class DataView : public DrawnView {
 public:
  DataView(Session& session, Theme& theme, QWidget* parent = nullptr);

  [[nodiscard]] const std::vector<DataPane>& panes() const { return panes_; }
  /// Whether it is reading, comparing or saving in the background.
  [[nodiscard]] bool busy() const {
    return store_.reading() || store_.comparing() || saving_.busy() || watching_.busy();
  }
  /// Of the element that was clicked last.
  [[nodiscard]] const std::optional<Writer>& writer() const { return writer_; }
  /// Takes the file for the input that is shown, or else for the first.
  void use_file(const QString& path);
  /// Saves the array on the right in the background, as the path's extension says.
  void save_array(const QString& path);

 protected:
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  void rebuild() override;
  void draw(Frame& frame) override;
  [[nodiscard]] std::string subject() const override;

  void add_controls();
  void choose_panes();
  void show_slices();
  [[nodiscard]] const std::optional<Error>& input_failure() const;
  void choose_notice();
  /// Empty if the program has no input.
  [[nodiscard]] std::string input_to_replace() const;
  void ask_who_wrote(const DataItem& item, int64_t offset);
  void offer_writer();
  void ask_for_input();
  void ask_where_to_save();

  DataStore store_;
  /// What `panes_` and `caches_` point into.
  int generation_ = -1;
  std::vector<DataPane> panes_;
  std::array<RasterCache, 2> caches_;
  Viewport viewport_;
  /// The labels that the user chose; empty for the default.
  std::array<QString, 2> chosen_;
  std::vector<int64_t> slice_;
  QString saved_note_;
  std::optional<Writer> writer_;

  std::array<QComboBox*, 2> choosers_;
  QComboBox* look_;
  QPushButton* choose_file_;
  QPushButton* default_file_;
  QPushButton* save_;
  QPushButton* compare_;
  std::vector<std::pair<QSpinBox*, QWidget*>> slice_controls_;
  Job saving_{this};
  Job watching_{this};
};

}  // namespace stepwell
