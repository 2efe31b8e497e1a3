#include "views/problems/message_list.h"

#include <QApplication>
#include <QClipboard>
#include <QPainter>
#include <QStyledItemDelegate>

#include "views/common/controls.h"

namespace stepwell {
namespace {

constexpr int padding = 4;
constexpr int text_left = 30;
constexpr int wrapped = Qt::TextWordWrap | Qt::AlignTop;

QString place_of(const Message& message) {
  QStringList parts;
  if (!message.pass.empty()) parts << to_qt(message.pass);
  if (message.diagnostic.where.known()) parts << QString("line %1").arg(message.diagnostic.where.line);
  return parts.join(" · ");
}

bool relates(const Message& message, const Selection& selection) {
  if (message.selection.origins.empty()) return selection.relates_to(message.selection.source);
  return std::ranges::any_of(message.selection.origins,
                             [&](const Origin& origin) { return selection.relates_to(origin); });
}

class MessageDelegate : public QStyledItemDelegate {
 public:
  MessageDelegate(MessageList& list, const Session& session, const Theme& theme)
      : QStyledItemDelegate(&list), list_(list), session_(session), theme_(theme) {}

  [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const int width = list_.viewport()->width();
    const Parts parts = lay_out(list_.messages()[index.row()], option.font, {0, 0, width, 0});
    return {width, parts.text.height() + parts.detail.height() + 2 * padding};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const Message& message = list_.messages()[index.row()];
    const Colours& colours = theme_.colours();
    if (relates(message, session_.selection())) {
      painter->fillRect(option.rect, colours.pinned);
      painter->fillRect(QRect(option.rect.topLeft(), QSize(2, option.rect.height())), colours.pinned_edge);
    } else if (option.state.testFlag(QStyle::State_HasFocus)) {
      painter->fillRect(option.rect, colours.current);
    } else if (relates(message, session_.hovered())) {
      painter->fillRect(option.rect, colours.hovered);
    }
    const Parts parts = lay_out(message, option.font, option.rect);
    icon_of(message.diagnostic.severity, theme_).paint(painter, {option.rect.left() + 9, parts.text.top() + 1, 14, 14});
    painter->setFont(option.font);
    painter->setPen(colours.text);
    painter->drawText(parts.text, wrapped, to_qt(message.diagnostic.message));
    painter->setPen(colours.muted);
    painter->drawText(parts.detail, wrapped, to_qt(message.detail()));
    painter->drawText(option.rect.adjusted(0, padding, -10, 0), Qt::AlignRight | Qt::AlignTop, place_of(message));
  }

 private:
  struct Parts {
    QRect text;
    QRect detail;
  };

  [[nodiscard]] Parts lay_out(const Message& message, const QFont& font, const QRect& row) const {
    Labels& labels = theme_.labels();
    const int width = std::max(80, row.width() - text_left - qRound(labels.width(font, place_of(message))) - 24);
    const auto area = [&](int top, const std::string& text) {
      const int height = text.empty() ? 0 : labels.wrapped_height(font, width, to_qt(text));
      return QRect(row.left() + text_left, top, width, height);
    };
    const QRect text = area(row.top() + padding, message.diagnostic.message);
    return {text, area(text.bottom() + 2, message.detail())};
  }

  const MessageList& list_;
  const Session& session_;
  const Theme& theme_;
};

}  // namespace

QIcon icon_of(Severity severity, const Theme& theme) {
  if (severity == Severity::Error) return theme.icon("error", &Colours::error);
  return severity == Severity::Warning ? theme.icon("warning", &Colours::warning) : theme.icon("note");
}

MessageList::MessageList(Session& session, Theme& theme) : session_(session) {
  setItemDelegate(new MessageDelegate(*this, session, theme));
  setFont(theme.prose_font());
  connect(&theme, &Theme::changed, this, [this, &theme] { setFont(theme.prose_font()); });
  setResizeMode(Adjust);
  setWordWrap(true);
  setVerticalScrollMode(ScrollPerPixel);
  scroll_only_vertically(*this);
  setMouseTracking(true);
  setContextMenuPolicy(Qt::ActionsContextMenu);
  addAction("Copy All", this, [this] {
    std::string text;
    for (const Message& message : messages_) text += stepwell::render(message.diagnostic, session_.source());
    QApplication::clipboard()->setText(to_qt(text));
  });
  connect(this, &QListWidget::clicked, this, &MessageList::follow);
  connect(this, &QListWidget::activated, this, &MessageList::follow);
  connect(this, &QListWidget::entered, this,
          [this](const QModelIndex& index) { session_.hover(messages_[index.row()].selection); });
  connect(this, &QListWidget::viewportEntered, this, [this] { session_.hover({}); });
  connect(&session, &Session::selected, this, &MessageList::reveal_pinned);
  connect(&session, &Session::highlight_changed, viewport(), qOverload<>(&QWidget::update));
}

void MessageList::set_messages(std::vector<Message> messages) {
  QStringList texts;
  for (const Message& message : messages) texts << to_qt(message.diagnostic.message);
  const bool same = std::ranges::equal(messages, messages_, [](const Message& a, const Message& b) {
    return a.diagnostic.message == b.diagnostic.message;
  });
  // Following a message moves the cursor, which must not cost the reader's place in the list.
  if (!same) clear();
  messages_ = std::move(messages);
  // Wrapping thousands of messages at once would hold up a step between passes.
  setLayoutMode(texts.size() > batchSize() ? Batched : SinglePass);
  if (!same) addItems(texts);
  scheduleDelayedItemsLayout();
  if (!same) reveal_pinned();
}

void MessageList::reveal_pinned() {
  if (hasFocus() || layoutMode() == Batched) return;
  const auto pinned =
      std::ranges::find_if(messages_, [&](const Message& own) { return relates(own, session_.selection()); });
  if (pinned != messages_.end()) scrollToItem(item(static_cast<int>(pinned - messages_.begin())));
}

void MessageList::follow(const QModelIndex& index) {
  // A copy, because following it replaces the messages.
  Message(messages_[index.row()]).follow(session_);
}

void MessageList::leaveEvent(QEvent* /*event*/) {
  session_.hover({});
}

}  // namespace stepwell
