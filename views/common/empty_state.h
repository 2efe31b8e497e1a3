#pragma once

#include <QWidget>
#include <functional>

class QLabel;
class QPushButton;

namespace stepwell {

class Error;
class Session;

/// Stands in for a view that has nothing to show: says why, and offers what would fill it.
class EmptyState : public QWidget {
 public:
  explicit EmptyState(QWidget* parent = nullptr);

  /// There is no button if `offer` is empty.
  void explain(const QString& title, const QString& detail, const QString& offer = {},
               std::function<void()> accept = {});
  /// For work that failed. `lack` is like "No graph".
  void explain_failure(const QString& lack, const Error& error, std::function<void()> try_again);
  /// For a view that needs the result of `pass`. Offers to go there or to stop skipping it, or else says that there
  /// is no trace yet, or that lowering fails before it. `detail` says what the pass provides.
  void explain_needs_pass(Session& session, const std::string& pass, const QString& title, const QString& detail);
  /// For a program that is lowered to host code alone.
  void explain_no_kernel(Session& session);
  /// For a view of the polyhedral model, if the trace has none. `offer` and `accept` lead away from that view.
  void explain_no_model(const Session& session, const QString& offer = {}, std::function<void()> accept = {});
  /// For a session without a trace. Offers the folder of a missing header, if the reader of C has found one.
  void explain_no_trace(Session& session);

  [[nodiscard]] QString title() const;

 private:
  QLabel* title_;
  QLabel* detail_;
  QPushButton* button_;
  std::function<void()> accept_;
};

}  // namespace stepwell
