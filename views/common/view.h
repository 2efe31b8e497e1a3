#pragma once

#include <QWidget>

#include "views/common/empty_state.h"
#include "views/session/session.h"
#include "views/theme/theme.h"

class QStackedLayout;

namespace stepwell {

/// A view that follows the cursor and the theme, and does no work while it is hidden.
class View : public QWidget {
 public:
  /// Shown in place of the content; null while the content is shown.
  [[nodiscard]] const EmptyState* shown_empty_state() const;

 protected:
  View(Session& session, Theme& theme, QWidget* parent);

  /// Brings the view up to date, and calls show_content() or show_empty(). Called only while it is visible.
  virtual void refresh() = 0;
  /// Refreshes now, or when the view is next shown. Changes of the cursor and of the theme call this.
  void invalidate();

  /// The widget to lay the view out in.
  [[nodiscard]] QWidget* content() const { return content_; }
  void show_content();
  /// `show_empty().explain(…)`
  EmptyState& show_empty();

  [[nodiscard]] Session& session() const { return session_; }
  [[nodiscard]] Theme& theme() const { return theme_; }

  void showEvent(QShowEvent* event) override;

 private:
  Session& session_;
  Theme& theme_;
  QStackedLayout* pages_;
  QWidget* content_;
  EmptyState* empty_;
  bool outdated_ = true;
};

}  // namespace stepwell
