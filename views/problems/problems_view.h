#pragma once

#include "views/common/view.h"
#include "views/problems/message_list.h"

namespace stepwell {

/// Errors, warnings and findings.
class ProblemsView : public View {
 public:
  ProblemsView(Session& session, Theme& theme, QWidget* parent = nullptr);

  [[nodiscard]] MessageList& list() const { return *list_; }

 protected:
  void refresh() override;

 private:
  MessageList* list_;
};

}  // namespace stepwell
