#pragma once

#include <QListWidget>

#include "views/passes/pass_list_model.h"
#include "views/theme/theme.h"

namespace stepwell {

/// The rows of the pass list. Choosing one moves the cursor, and its box, or Space, skips the pass.
class PassList : public QListWidget {
 public:
  PassList(Session& session, Theme& theme);

  void set_rows(std::vector<PassRow> rows);
  [[nodiscard]] const std::vector<PassRow>& rows() const { return rows_; }

 protected:
  void mousePressEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  void replace_items(std::vector<PassRow> rows);
  bool toggle_skip(int row);

  Session& session_;
  const Theme& theme_;
  std::vector<PassRow> rows_;
};

}  // namespace stepwell
