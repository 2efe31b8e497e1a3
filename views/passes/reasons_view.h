#pragma once

#include "views/common/view.h"
#include "views/problems/message_list.h"

class QLabel;

namespace stepwell {

/// "Why": what the current pass is for, and the decisions that it made for this program.
class ReasonsView : public View {
 public:
  ReasonsView(Session& session, Theme& theme, QWidget* parent = nullptr);

  [[nodiscard]] MessageList& list() const { return *list_; }

 protected:
  void refresh() override;

 private:
  QLabel* summary_;
  MessageList* list_;
};

}  // namespace stepwell
