#pragma once

#include <QTableView>

#include "views/log/log_cursor_model.h"
#include "views/theme/theme.h"

namespace stepwell {

/// A row for each dump. Only those in sight are made, for a log may have a million.
class DumpList : public QTableView {
 public:
  DumpList(LogCursor& cursor, const Theme& theme);

 private:
  void show_columns();
  void follow_cursor();

  LogCursor& cursor_;
  bool is_following_ = false;
};

}  // namespace stepwell
