#pragma once

#include <QListWidget>

#include "views/problems/message_model.h"
#include "views/theme/theme.h"

namespace stepwell {

QIcon icon_of(Severity severity, const Theme& theme);

/// Messages with their text wrapped. A click goes to the message's pass, and pins what it is about.
class MessageList : public QListWidget {
 public:
  MessageList(Session& session, Theme& theme);

  void set_messages(std::vector<Message> messages);
  [[nodiscard]] const std::vector<Message>& messages() const { return messages_; }

 protected:
  void leaveEvent(QEvent* event) override;

 private:
  void reveal_pinned();
  void follow(const QModelIndex& index);

  Session& session_;
  std::vector<Message> messages_;
};

}  // namespace stepwell
