#pragma once

#include <QFileSystemWatcher>
#include <QTimer>

#include "core/log/dump_changes.h"
#include "core/log/text_diff.h"
#include "views/session/job.h"

namespace stepwell {

/// An open log, and the one dump that its views follow. All reading is done in the background.
class LogCursor : public QObject {
  Q_OBJECT

 public:
  struct Shown {
    int dump = 0;
    TextDiff difference;
    std::string note;
    bool has_both = true;
    bool is_certain = true;
  };

  explicit LogCursor(QObject* parent = nullptr);

  /// A file is read again whenever it changes. `function` and `pass` may be empty.
  void open(std::string path, std::string function = {}, std::string pass = {});
  [[nodiscard]] const std::string& path() const { return path_; }
  /// Null until it is open.
  [[nodiscard]] const std::shared_ptr<const History>& history() const { return history_; }
  /// Why the log, or the current dump, could not be read.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }
  /// An index into Log::functions, or -1.
  void choose_function(int function);

  /// Those of the history that are listed, as places in `changes`.
  [[nodiscard]] const std::vector<int>& rows() const { return rows_; }
  [[nodiscard]] const std::vector<DumpChange>& changes() const { return changes_; }
  void hide_unchanged(bool hides);

  /// An index into Log::dumps, or -1.
  [[nodiscard]] int dump() const { return dump_; }
  void go_to(int dump);
  /// By listed rows, and stops at either end.
  void step(int count);
  /// The dump to compare with; -1 for the one before.
  [[nodiscard]] int base() const { return base_; }
  void set_base(int dump);
  /// Null until there is one. It is of an earlier dump while the next is being read.
  [[nodiscard]] const std::shared_ptr<const Shown>& shown() const { return shown_; }

  /// Goes to where the words first appear.
  void search(const std::string& words);
  [[nodiscard]] const std::string& words() const { return words_; }
  /// Empty while there are no words, or the search goes on.
  [[nodiscard]] const std::optional<std::vector<History::Sighting>>& sightings() const { return sightings_; }
  [[nodiscard]] const History::Sighting* sighting_in(int dump) const;
  /// The next dump, or the one before, in which the number of lines with the words changes.
  void step_to_sighting(int direction);

 Q_SIGNALS:
  /// Another log or function.
  void history_changed();
  void rows_changed();
  /// The figures of some rows, or the search's.
  void figures_changed();
  void moved();
  /// shown() or failure() differs.
  void read();

 private:
  void adopt(const std::shared_ptr<const History>& history, std::vector<DumpChange> changes, int dump);
  void list_rows();
  void read_dump();
  void start_search(bool goes_there);
  void fail(const Error& error);

  std::string path_;
  std::shared_ptr<const History> history_;
  std::optional<Error> failure_;
  std::vector<DumpChange> changes_;
  std::vector<int> rows_;
  bool hides_unchanged_ = false;
  int dump_ = -1;
  int base_ = -1;
  std::shared_ptr<const Shown> shown_;
  std::string words_;
  std::optional<std::vector<History::Sighting>> sightings_;

  QFileSystemWatcher watcher_;
  /// Runs out once the file has been left alone for a while.
  QTimer quiet_;
  Job opening_{this};
  Job reading_{this};
  Job counting_{this};
  Job searching_{this};
};

}  // namespace stepwell
