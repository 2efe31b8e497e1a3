#include "views/log/log_cursor_model.h"

#include <QFileInfo>
#include <algorithm>

#include "views/session/qt_text.h"

namespace stepwell {
namespace {

constexpr int quiet_milliseconds = 400;

/// The first such dump from this one on, or else the last.
int at_or_after(const History& history, int dump) {
  const auto found = std::ranges::lower_bound(history.dumps(), dump);
  return history.dumps().empty() ? -1 : found == history.dumps().end() ? history.dumps().back() : *found;
}

}  // namespace

LogCursor::LogCursor(QObject* parent) : QObject(parent) {
  quiet_.setSingleShot(true);
  quiet_.setInterval(quiet_milliseconds);
  connect(&watcher_, &QFileSystemWatcher::fileChanged, &quiet_, qOverload<>(&QTimer::start));
  connect(&quiet_, &QTimer::timeout, this, [this] { open(path_); });
}

void LogCursor::open(std::string path, std::string function, std::string pass) {
  // A log that is read again keeps the place, if it still has it.
  const bool is_again = history_ && path == path_;
  if (is_again && history_->function() >= 0) function = history_->log().functions[history_->function()].name;
  if (is_again && dump_ >= 0) pass = history_->log().name_of(dump_);
  path_ = std::move(path);
  if (QFileInfo(to_qt(path_)).isFile()) watcher_.addPath(to_qt(path_));
  const auto work = [this, path = path_, function, pass, is_again](const Job::Context& context) {
    const auto log = std::make_shared<const Log>(Log::open(path, context.cancellation));
    if (log->dumps.empty())
      throw refusal({}, "'{}' has no dump of Halide, MLIR or LLVM", path)
          .help("File ▸ Capture a Log runs a compiler with the right flags");
    auto history = std::make_shared<const History>(log, -1);
    int dump = 0;
    try {
      history = std::make_shared<const History>(log, log->find_function(function));
      dump = pass.empty() ? at_or_after(*history, 0) : history->find(pass);
    } catch (const Error&) {
      if (!is_again) throw;
    }
    return [this, history, dump, changes = changes_in(*history, false)] { adopt(history, changes, dump); };
  };
  opening_.start("Reading the log", work, [this](const Error& error) { fail(error); });
}

void LogCursor::choose_function(int function) {
  const auto work = [this, old = history_, function, dump = dump_](const Job::Context&) {
    const auto history = std::make_shared<const History>(old->of_function(function));
    return [this, history, dump, changes = changes_in(*history, false)] { adopt(history, changes, dump); };
  };
  opening_.start("Reading the log", work, [this](const Error& error) { fail(error); });
}

void LogCursor::adopt(const std::shared_ptr<const History>& history, std::vector<DumpChange> changes, int dump) {
  history_ = history;
  changes_ = std::move(changes);
  dump_ = at_or_after(*history, dump);
  base_ = -1;
  shown_.reset();
  failure_.reset();
  sightings_.reset();
  counting_.cancel();
  list_rows();
  Q_EMIT history_changed();
  read_dump();
  start_search(false);
  if (!is_small(history->log())) return;
  const auto work = [this, history](const Job::Context& context) {
    return [this, counted = changes_in(*history, true, context.cancellation)] {
      changes_ = counted;
      list_rows();
    };
  };
  counting_.start("Comparing the dumps", work, [this](const Error& error) {
    if (error.kind != ErrorKind::Cancelled) fail(error);
  });
}

void LogCursor::hide_unchanged(bool hides) {
  hides_unchanged_ = hides;
  list_rows();
}

void LogCursor::list_rows() {
  rows_.clear();
  for (int place = 0; place < std::ssize(changes_); ++place) {
    if (!hides_unchanged_ || changes_[place].change != History::Change::No) rows_.push_back(place);
  }
  Q_EMIT rows_changed();
}

void LogCursor::go_to(int dump) {
  if (std::exchange(dump_, dump) != dump) read_dump();
}

void LogCursor::step(int count) {
  if (rows_.empty()) return;
  const auto dump_of = [&](int place) { return changes_[place].dump; };
  const int64_t row = std::ranges::lower_bound(rows_, dump_, {}, dump_of) - rows_.begin();
  const bool is_hidden = row == std::ssize(rows_) || dump_of(rows_[row]) != dump_;
  go_to(dump_of(rows_[std::clamp<int64_t>(row + count - (is_hidden && count > 0 ? 1 : 0), 0, std::ssize(rows_) - 1)]));
}

void LogCursor::set_base(int dump) {
  base_ = dump;
  read_dump();
}

void LogCursor::read_dump() {
  Q_EMIT moved();
  if (dump_ < 0) return;
  const auto work = [this, history = history_, dump = dump_, base = base_](const Job::Context&) {
    History::Texts texts = history->texts_of(dump, base);
    const auto shown = std::make_shared<const Shown>(
        Shown{dump,
              {history->log().dumps[dump].format, std::move(texts.before), std::move(texts.after)},
              texts.note,
              texts.has_both,
              texts.is_certain});
    return [this, shown, base] {
      shown_ = shown;
      failure_.reset();
      if (base < 0) {
        *std::ranges::lower_bound(changes_, shown->dump, {}, &DumpChange::dump) =
            DumpChange::of(shown->dump, shown->difference.diff, shown->has_both, shown->is_certain);
        Q_EMIT figures_changed();
      }
      Q_EMIT read();
    };
  };
  reading_.start("Comparing", work, [this](const Error& error) { fail(error); });
}

void LogCursor::search(const std::string& words) {
  words_ = words;
  start_search(true);
}

void LogCursor::start_search(bool goes_there) {
  sightings_.reset();
  searching_.cancel();
  Q_EMIT figures_changed();
  if (words_.empty() || !history_) return;
  const auto work = [this, history = history_, words = words_, goes_there](const Job::Context& context) {
    return [this, goes_there, found = history->search(words, context.cancellation)] {
      sightings_ = found;
      Q_EMIT figures_changed();
      if (!goes_there || found.empty()) return;
      dump_ = found[0].dump;
      read_dump();
    };
  };
  searching_.start("Searching", work, [this](const Error& error) {
    if (error.kind != ErrorKind::Cancelled) fail(error);
  });
}

const History::Sighting* LogCursor::sighting_in(int dump) const {
  if (!sightings_) return nullptr;
  const auto found = std::ranges::lower_bound(*sightings_, dump, {}, &History::Sighting::dump);
  return found != sightings_->end() && found->dump == dump ? &*found : nullptr;
}

void LogCursor::step_to_sighting(int direction) {
  int nearest = -1;
  for (const History::Sighting& own : sightings_.value_or(std::vector<History::Sighting>())) {
    const bool is_ahead = own.lines != own.lines_before && (own.dump - dump_) * direction > 0;
    if (is_ahead && (nearest < 0 || direction < 0)) nearest = own.dump;
  }
  if (nearest >= 0) go_to(nearest);
}

void LogCursor::fail(const Error& error) {
  failure_ = error;
  Q_EMIT read();
}

}  // namespace stepwell
