#pragma once

#include "core/support/function_ref.h"
#include "views/canvas/canvas.h"
#include "views/common/controls.h"
#include "views/common/view.h"
#include "views/session/runs.h"

class QComboBox;
class QHBoxLayout;
class QLabel;
class QPushButton;
class QSplitter;

namespace stepwell {

/// A canvas under one bar, which holds the view's own controls, a notice, and the buttons for zoom and export.
class DrawnView : public View {
 public:
  [[nodiscard]] Canvas& canvas() const { return *canvas_; }
  /// What the bar says about the picture; empty if nothing.
  [[nodiscard]] QString notice() const;
  /// Saves the picture as SVG or PNG, with a caption that says what it shows. Refuses if it cannot.
  void export_to(const QString& path);

 protected:
  /// `name` is the view's, as in `--view`.
  DrawnView(const QString& name, Session& session, Theme& theme, QWidget* parent);

  /// Brings the model and the controls up to date. The notice and the kernel chooser have been cleared.
  virtual void rebuild() = 0;
  virtual void draw(Frame& frame) = 0;
  /// What an exported picture shows.
  [[nodiscard]] virtual std::string subject() const = 0;

  /// Adds to the bar, from the left, and returns what to show or hide: the control with its label.
  QWidget* add_control(QWidget* control, const QString& label = {});
  /// To the right of the canvas, with a border that can be dragged.
  void add_beside(QWidget* panel);
  /// There is no button if `offer` is empty.
  void set_notice(const QString& text, const QString& offer = {}, std::function<void()> accept = {});
  /// Says that the picture is of passes that the cursor has not reached, and offers to go to the first.
  void set_preview_notice(const std::vector<int>& snapshots);
  /// For a picture of the polyhedral model: says if it is of another pass than the cursor's.
  void set_model_notice(const Snapshot& shown);
  /// Whether the run is of the program as it is now.
  [[nodiscard]] bool is_current(const RunRecord& run) const;
  /// Says if the run is stale or had a fault, or if another is under way or has failed.
  void set_run_notice(const RunRecord& run);
  /// The session's kernel among these, which must not be empty. Shows a chooser if there are several.
  const KernelFacts& choose_kernel(const Facts& facts);
  /// For a view of kernels, when the trace has no facts of any.
  void explain_no_kernels(const std::string& needed_pass);
  /// Each format is like "PNG image (*.png)", and the first is the default. Empty if the user cancels.
  QString ask_for_file_to_write(const QString& title, const QString& name, const QStringList& formats);
  /// Asks for a file named after the source, and reports how saving `what` to it went.
  void ask_and_save(const QString& what, const QString& name_ending, const QStringList& formats,
                    FunctionRef<void(const QString& path)> save);

 private:
  struct Notice {
    QString text;
    QString offer;
    std::function<void()> accept;
  };

  void refresh() final;
  void ask_where_to_export();

  Canvas* canvas_;
  QSplitter* panes_;
  QHBoxLayout* controls_;
  QComboBox* kernels_;
  QWidget* kernel_control_;
  bool several_kernels_ = false;
  QLabel* notice_label_;
  QPushButton* notice_button_;
  Notice notice_;
};

}  // namespace stepwell
