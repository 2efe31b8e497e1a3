#include "views/session/job.h"

#include "views/session/qt_text.h"

namespace stepwell {
namespace {

Job::Delivery attempt(const Job::Work& work, const Job::Context& context,
                      const std::function<void(const Error&)>& failed) {
  const auto failure = [&](const Error& error) { return [failed, error] { failed(error); }; };
  try {
    context.cancellation.check();
    return work(context);
  } catch (const Error& error) {
    return failure(error);
  } catch (const std::bad_alloc&) {
    return failure(Error(ErrorKind::Budget, {}, "ran out of memory"));
  } catch (const std::exception& error) {
    return failure(internal_error("a bug in Stepwell: {}", error.what()));
  }
}

}  // namespace

Job::~Job() {
  cancellation_.request();
  threads_.waitForDone();
}

void Job::start(const QString& activity, Work work, std::function<void(const Error&)> failed) {
  cancellation_.request();
  cancellation_ = {};
  const int number = ++number_;
  busy_ = true;
  activity_ = activity;
  fraction_ = -1;
  failed_ = failed;

  const auto report = [this, number](const std::string& step, double fraction) {
    post(number, [this, step, fraction] {
      activity_ = to_qt(step);
      fraction_ = fraction;
    });
  };
  const Context context{cancellation_, report, [this, number](Delivery part) { post(number, std::move(part)); }};
  threads_.start([this, number, work = std::move(work), failed = std::move(failed), context] {
    post(number, [this, deliver = attempt(work, context, failed)] {
      busy_ = false;
      deliver();
    });
  });
  Q_EMIT progressed();
}

void Job::cancel() {
  if (!busy_) return;
  cancellation_.request();
  ++number_;
  busy_ = false;
  Q_EMIT progressed();
}

void Job::abort() {
  if (!busy_) return;
  cancel();
  const std::function<void(const Error&)> failed = failed_;
  failed(Error(ErrorKind::Cancelled, {}, "cancelled"));
}

void Job::post(int number, Delivery delivery) {
  const auto deliver_unless_stale = [this, number, delivery = std::move(delivery)] {
    if (number != number_) return;
    delivery();
    Q_EMIT progressed();
  };
  QMetaObject::invokeMethod(this, deliver_unless_stale, Qt::QueuedConnection);
}

}  // namespace stepwell
