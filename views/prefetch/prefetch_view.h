#pragma once

#include "views/canvas/drawn_view.h"
#include "views/prefetch/prefetch_model.h"

class QSpinBox;

namespace stepwell {

/// What one prefetch does in one iteration. A loop's spin box has the object name "loop.DEPTH".
class PrefetchView : public DrawnView {
 public:
  PrefetchView(Session& session, Theme& theme, QWidget* parent = nullptr);

  /// Null until there is one. It may be of an earlier trace while the view is busy.
  [[nodiscard]] const PrefetchReport* report() const { return report_.get(); }
  [[nodiscard]] bool busy() const { return job_.busy(); }

 private:
  /// What a report is made from.
  struct Wish {
    std::shared_ptr<const Trace> trace;
    int site = 0;
    std::map<int, int64_t> values;

    bool operator==(const Wish&) const = default;
  };
  struct LoopEditor {
    QWidget* control;
    QSpinBox* value;
  };

  void rebuild() override;
  void draw(Frame& frame) override;
  [[nodiscard]] std::string subject() const override;
  void choose_site(int site);
  void set_index(int depth, int64_t value);
  void start();
  void show_loops();
  void explain_no_prefetch();

  QComboBox* chooser_;
  std::vector<LoopEditor> editors_;
  /// Of `wish_.trace`.
  std::vector<PrefetchSite> sites_;
  Wish wish_;
  Wish started_;
  bool seeks_selection_ = true;
  std::shared_ptr<const PrefetchReport> report_;
  Viewport viewport_;
  Job job_{this};
};

}  // namespace stepwell
