#include "app/ide/panels.h"

#include <QAbstractButton>
#include <QApplication>
#include <QDockWidget>
#include <QMainWindow>
#include <QTabBar>

#include "core/support/text.h"
#include "views/code/code_view.h"
#include "views/common/controls.h"
#include "views/compare/compare_view.h"
#include "views/data/data_view.h"
#include "views/diff/diff_view.h"
#include "views/extents/extents_view.h"
#include "views/graph/graph_view.h"
#include "views/iterations/iterations_view.h"
#include "views/memory/memory_view.h"
#include "views/occupancy/occupancy_view.h"
#include "views/passes/passes_view.h"
#include "views/passes/reasons_view.h"
#include "views/prefetch/prefetch_view.h"
#include "views/problems/problems_view.h"
#include "views/threads/threads_view.h"
#include "views/timings/timings_view.h"
#include "views/tune/tune_view.h"

namespace stepwell {
namespace {

constexpr int layout_version = 5;

struct PanelKind {
  const char* name;
  const char* title;
  Qt::DockWidgetArea area;
  QWidget* (*make)(Session&, Theme&);
};

template <class ViewType>
QWidget* make(Session& session, Theme& theme) {
  return new ViewType(session, theme, nullptr);
}

/// A new view needs only a row here. Those at the bottom are tabs.
constexpr PanelKind kinds[] = {
    {"passes", "Passes", Qt::LeftDockWidgetArea, make<PassesView>},
    {"diff", "Diff", Qt::RightDockWidgetArea, make<DiffView>},
    {"why", "Why", Qt::RightDockWidgetArea, make<ReasonsView>},
    {"memory", "Memory", Qt::BottomDockWidgetArea, make<MemoryView>},
    {"extents", "Extents", Qt::BottomDockWidgetArea, make<ExtentsView>},
    {"graph", "Graph", Qt::BottomDockWidgetArea, make<GraphView>},
    {"code", "Code", Qt::BottomDockWidgetArea, make<CodeView>},
    {"timings", "Timings", Qt::BottomDockWidgetArea, make<TimingsView>},
    {"occupancy", "Occupancy", Qt::BottomDockWidgetArea, make<OccupancyView>},
    {"compare", "Compare", Qt::BottomDockWidgetArea, make<CompareView>},
    {"tune", "Tune", Qt::BottomDockWidgetArea, make<TuneView>},
    {"data", "Data", Qt::BottomDockWidgetArea, make<DataView>},
    {"threads", "Threads", Qt::BottomDockWidgetArea, make<ThreadsView>},
    {"iterations", "Iterations", Qt::BottomDockWidgetArea, make<IterationsView>},
    {"prefetch", "Prefetch", Qt::BottomDockWidgetArea, make<PrefetchView>},
    {"problems", "Problems", Qt::BottomDockWidgetArea, make<ProblemsView>},
};

QDockWidget* make_dock(const PanelKind& kind, QWidget* view, QMainWindow& window) {
  auto* dock = new QDockWidget(kind.title, &window);
  dock->setObjectName(kind.name);
  auto* holder = new QWidget;
  holder->setMinimumSize(160, 60);
  stack_in(holder, {view}, 0);
  dock->setWidget(holder);
  // Qt only moves a dock behind another tab out of sight. Its view must be hidden, or it would keep working.
  view->hide();
  QObject::connect(dock, &QDockWidget::visibilityChanged, view, &QWidget::setVisible);
  return dock;
}

}  // namespace

std::vector<std::string> Panels::names() {
  std::vector<std::string> names = {"editor"};
  for (const PanelKind& kind : kinds) names.emplace_back(kind.name);
  return names;
}

Panels::Panels(QMainWindow& window, QWidget* editor, Session& session, Theme& theme) : window_(window) {
  window.setCentralWidget(editor);
  window.setDockOptions(QMainWindow::AllowNestedDocks | QMainWindow::AllowTabbedDocks);
  window.setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
  window.setDocumentMode(true);
  window.setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
  panels_.push_back({"editor", "Editor", editor});
  for (const PanelKind& kind : kinds) {
    QWidget* view = kind.make(session, theme);
    panels_.push_back({kind.name, kind.title, view, make_dock(kind, view, window)});
  }
}

const Panels::Panel& Panels::named(const QString& name) const {
  const auto found = std::ranges::find(panels_, name, &Panel::name);
  if (found == panels_.end()) throw internal_error("there is no view '{}'", name.toStdString());
  return *found;
}

void Panels::show(const QString& name) {
  const Panel& panel = named(name);
  if (!layout_before_maximising_.isEmpty() && !panel.view->isVisible()) toggle_maximised();
  if (panel.dock == nullptr) return;
  panel.dock->show();
  panel.dock->raise();
}

void Panels::choose_mode(const QString& name, const QString& mode) const {
  std::vector<std::string> known;
  for (QAbstractButton* button : named(name).view->findChildren<QAbstractButton*>()) {
    if (button->property("role") != "mode") continue;
    if (button->objectName() == mode) return button->click();
    known.push_back(button->objectName().toStdString());
  }
  throw refusal({}, "the view '{}' has no mode '{}'", name.toStdString(), mode.toStdString())
      .help(known.empty() ? "it has no modes" : "its modes are " + list_of(known));
}

void Panels::reset_layout() {
  layout_before_maximising_.clear();
  window_.centralWidget()->show();
  QDockWidget* first_tab = nullptr;
  for (const PanelKind& kind : kinds) {
    QDockWidget* dock = named(kind.name).dock;
    dock->setFloating(false);
    window_.addDockWidget(kind.area, dock, Qt::Vertical);
    if (kind.area == Qt::BottomDockWidgetArea && first_tab != nullptr) window_.tabifyDockWidget(first_tab, dock);
    if (kind.area == Qt::BottomDockWidgetArea && first_tab == nullptr) first_tab = dock;
    dock->show();
  }
  first_tab->raise();
  show_title_bars();

  const int passes_width = std::clamp(window_.width() / 7, 264, 300);
  // On a wide screen the spare room goes to the diff, which can then stand side by side.
  const int editor_width = std::min((window_.width() - passes_width) * 45 / 100, 600);
  const int height = window_.height() - 80;
  QDockWidget* diff = named("diff").dock;
  window_.resizeDocks({named("passes").dock, diff}, {passes_width, window_.width() - passes_width - editor_width},
                      Qt::Horizontal);
  window_.resizeDocks({first_tab, diff, named("why").dock}, {height * 39 / 100, height * 45 / 100, height * 16 / 100},
                      Qt::Vertical);
}

void Panels::note_shares() {
  int tabs_height = 0;
  for (const QTabBar* tabs : window_.findChildren<QTabBar*>(Qt::FindDirectChildrenOnly)) {
    if (tabs->isVisible()) tabs_height = tabs->height();
  }
  shares_.clear();
  for (QDockWidget* dock : window_.findChildren<QDockWidget*>(Qt::FindDirectChildrenOnly)) {
    if (dock->isFloating() || dock->visibleRegion().isEmpty()) continue;
    QSizeF size = dock->size();
    // resizeDocks() counts a dock's tabs as part of it.
    if (!window_.tabifiedDockWidgets(dock).empty()) size.rheight() += tabs_height;
    shares_.emplace_back(dock, QSizeF(size.width() / window_.width(), size.height() / window_.height()));
  }
}

void Panels::restore_shares() {
  QList<QDockWidget*> docks;
  QList<int> widths;
  QList<int> heights;
  for (const auto& [dock, share] : std::exchange(shares_, {})) {
    docks << dock;
    widths << qRound(share.width() * window_.width());
    heights << qRound(share.height() * window_.height());
  }
  if (docks.empty()) return;
  window_.resizeDocks(docks, widths, Qt::Horizontal);
  window_.resizeDocks(docks, heights, Qt::Vertical);
}

QByteArray Panels::save_layout() const {
  return layout_before_maximising_.isEmpty() ? window_.saveState(layout_version) : layout_before_maximising_;
}

bool Panels::restore_layout(const QByteArray& layout) {
  const bool restored = window_.restoreState(layout, layout_version);
  show_title_bars();
  return restored;
}

void Panels::set_locked(bool locked) {
  locked_ = locked;
  show_title_bars();
}

void Panels::show_title_bars() {
  for (const Panel& panel : panels_) {
    if (panel.dock == nullptr) continue;
    const std::unique_ptr<QWidget> old_bar(panel.dock->titleBarWidget());
    panel.dock->setTitleBarWidget(locked_ && !panel.dock->isFloating() ? new QWidget : nullptr);
  }
}

void Panels::toggle_maximised() {
  if (!layout_before_maximising_.isEmpty()) {
    window_.centralWidget()->show();
    restore_layout(std::exchange(layout_before_maximising_, {}));
    return;
  }
  const QWidget* focus = QApplication::focusWidget();
  auto chosen = std::ranges::find_if(panels_, [&](const Panel& panel) { return panel.view->isAncestorOf(focus); });
  if (chosen == panels_.end()) chosen = panels_.begin();
  layout_before_maximising_ = window_.saveState(layout_version);
  for (const Panel& panel : panels_) {
    if (&panel != &*chosen) (panel.dock ? panel.dock : panel.view)->hide();
  }
}

}  // namespace stepwell
