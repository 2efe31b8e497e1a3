#pragma once

#include <QObject>
#include <QString>
#include <QThreadPool>
#include <functional>

#include "core/support/error.h"

namespace stepwell {

/// One kind of background work. Each start has a number, and only the newest one's result is delivered.
class Job : public QObject {
  Q_OBJECT

 public:
  /// Runs on the window's thread.
  using Delivery = std::function<void()>;
  /// What the work, on its own thread, may use.
  struct Context {
    Cancellation cancellation;
    /// Tells the window what is being done, and how much is done from 0 to 1; negative if that is unknown.
    std::function<void(const std::string& activity, double fraction)> report;
    /// Hands over a part of the result before the rest is ready.
    std::function<void(Delivery)> deliver_early;
  };

  /// Runs in the background, on its own copies of what it needs, and returns what to do with the result.
  using Work = std::function<Delivery(const Context&)>;

  /// The window shows the progress of the jobs that are its descendants, and waits for them before a screenshot.
  explicit Job(QObject* parent = nullptr) : QObject(parent) {}
  /// Cancels the work and waits for it.
  ~Job() override;

  /// Cancels any earlier work. `failed` receives what `work` throws.
  void start(const QString& activity, Work work, std::function<void(const Error&)> failed);
  /// Nothing more is delivered.
  void cancel();
  /// Cancels at the user's wish, and tells `failed` so.
  void abort();

  [[nodiscard]] bool busy() const { return busy_; }
  [[nodiscard]] const QString& activity() const { return activity_; }
  [[nodiscard]] double fraction() const { return fraction_; }

 Q_SIGNALS:
  /// It started, advanced or ended.
  void progressed();

 private:
  void post(int number, Delivery delivery);

  int number_ = 0;
  bool busy_ = false;
  QString activity_;
  double fraction_ = -1;
  Cancellation cancellation_;
  std::function<void(const Error&)> failed_;
  QThreadPool threads_;
};

}  // namespace stepwell
