#include "views/log/dump_list.h"

#include <QAction>
#include <QHeaderView>

#include "views/common/controls.h"
#include "views/session/qt_text.h"

namespace stepwell {
namespace {

enum Column { Name, Function, Lines, Found, ColumnCount };

class DumpRows : public QAbstractTableModel {
 public:
  DumpRows(const LogCursor& cursor, const Theme& theme, QObject* parent)
      : QAbstractTableModel(parent), cursor_(cursor), theme_(theme) {
    connect(&cursor, &LogCursor::rows_changed, this, [this] {
      beginResetModel();
      endResetModel();
    });
  }

  [[nodiscard]] int rowCount(const QModelIndex& parent) const override {
    return parent.isValid() ? 0 : static_cast<int>(cursor_.rows().size());
  }
  [[nodiscard]] int columnCount(const QModelIndex& /*parent*/) const override { return ColumnCount; }

  [[nodiscard]] QVariant headerData(int column, Qt::Orientation /*side*/, int role) const override {
    if (role == Qt::TextAlignmentRole) return alignment_of(column);
    return role == Qt::DisplayRole ? QVariant(QStringList{"pass", "on", "lines", "found"}.value(column)) : QVariant();
  }

  [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override {
    const DumpChange& own = cursor_.changes()[cursor_.rows()[index.row()]];
    switch (role) {
      case Qt::DisplayRole: return to_qt(text_of(own, index.column()));
      case Qt::TextAlignmentRole: return alignment_of(index.column());
      case Qt::ForegroundRole: return colour_of(own, index.column());
      case Qt::ToolTipRole:
        return tooltip_markup(fmt::format("{}\nOn {}\nDump {}, at line {} of the log",
                                          log().passes[log().dumps[own.dump].pass].title, text_of(own, Function),
                                          own.dump + 1, log().dumps[own.dump].line));
      default: return {};
    }
  }

 private:
  [[nodiscard]] const Log& log() const { return cursor_.history()->log(); }

  static QVariant alignment_of(int column) {
    return ((column < Lines ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter).toInt();
  }

  [[nodiscard]] std::string text_of(const DumpChange& own, int column) const {
    const int subject = log().dumps[own.dump].subject;
    if (column == Name) return (own.dump == cursor_.base() ? "from: " : "") + log().name_of(own.dump);
    if (column == Function) return subject < 0 ? "the module" : log().functions[subject].name;
    if (column == Lines) return own.change == History::Change::No ? "" : own.describe(log());
    const History::Sighting* sighting = cursor_.sighting_in(own.dump);
    return sighting == nullptr ? "" : sighting->lines == 0 ? "gone" : std::to_string(sighting->lines);
  }

  [[nodiscard]] QColor colour_of(const DumpChange& own, int column) const {
    const Colours& colours = theme_.colours();
    const Dump& dump = log().dumps[own.dump];
    const History::Sighting* sighting = cursor_.sighting_in(own.dump);
    if (column == Found)
      return sighting != nullptr && sighting->lines != sighting->lines_before ? colours.accent : colours.faint;
    if (dump.has_failed || dump.is_cut_short) return colours.error;
    return own.change == History::Change::No ? colours.faint : column == Name ? colours.text : colours.muted;
  }

  const LogCursor& cursor_;
  const Theme& theme_;
};

}  // namespace

DumpList::DumpList(LogCursor& cursor, const Theme& theme) : cursor_(cursor) {
  constexpr int row_height = 20;
  setObjectName("dumps");
  setAccessibleName("The log's dumps");
  setModel(new DumpRows(cursor, theme, this));
  setShowGrid(false);
  setWordWrap(false);
  setTabKeyNavigation(false);
  setTextElideMode(Qt::ElideMiddle);
  setSelectionBehavior(SelectRows);
  setSelectionMode(SingleSelection);
  verticalHeader()->hide();
  verticalHeader()->setMinimumSectionSize(row_height);
  verticalHeader()->setDefaultSectionSize(row_height);
  horizontalHeader()->setHighlightSections(false);
  setContextMenuPolicy(Qt::ActionsContextMenu);
  addAction("Compare Others with This", this, [this] { cursor_.set_base(cursor_.dump()); });
  addAction("Compare Each with the One Before", this, [this] { cursor_.set_base(-1); });
  connect(selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this](const QModelIndex& row) {
    if (!is_following_ && row.isValid()) cursor_.go_to(cursor_.changes()[cursor_.rows()[row.row()]].dump);
  });
  for (const auto signal : {&LogCursor::rows_changed, &LogCursor::moved})
    connect(&cursor, signal, this, &DumpList::follow_cursor);
  for (const auto signal : {&LogCursor::rows_changed, &LogCursor::figures_changed})
    connect(&cursor, signal, this, &DumpList::show_columns);
  show_columns();
}

void DumpList::show_columns() {
  const History* history = cursor_.history().get();
  horizontalHeader()->setSectionResizeMode(Name, QHeaderView::Stretch);
  setColumnHidden(Function, history == nullptr || history->function() >= 0 || history->log().functions.size() < 2);
  setColumnHidden(Found, cursor_.words().empty());
  for (const auto& [column, width] : {std::pair(Function, 78), std::pair(Lines, 98), std::pair(Found, 48)})
    setColumnWidth(column, width);
  viewport()->update();
}

void DumpList::follow_cursor() {
  const std::vector<int>& rows = cursor_.rows();
  const auto row =
      std::ranges::lower_bound(rows, cursor_.dump(), {}, [&](int place) { return cursor_.changes()[place].dump; });
  const bool is_listed = row != rows.end() && cursor_.changes()[*row].dump == cursor_.dump();
  is_following_ = true;
  setCurrentIndex(is_listed ? model()->index(static_cast<int>(row - rows.begin()), Name) : QModelIndex());
  is_following_ = false;
  viewport()->update();
}

}  // namespace stepwell
