#include "views/editor/editor_view.h"

#include <QFileInfo>
#include <QTabBar>
#include <QTabWidget>

#include "core/support/files.h"
#include "core/support/text.h"
#include "views/common/controls.h"
#include "views/common/empty_state.h"

namespace stepwell {
namespace {

/// A draft outlives its file: if that is gone, the text comes back as an untitled one.
Document document_for_draft(const std::string& path) {
  if (!path.starts_with('/')) return Document::untitled(path);
  try {
    return Document::open(path);
  } catch (const Error&) {
    return Document::untitled(file_name_of(path));
  }
}

}  // namespace

EditorView::EditorView(Session& session, Theme& theme, QString draft_folder)
    : session_(session),
      theme_(theme),
      draft_folder_(std::move(draft_folder)),
      tabs_(new QTabWidget),
      empty_(new EmptyState) {
  tabs_->setDocumentMode(true);
  tabs_->setTabsClosable(true);
  tabs_->setMovable(true);
  tabs_->tabBar()->setExpanding(false);
  tabs_->tabBar()->setFocusPolicy(Qt::NoFocus);
  empty_->explain("No file is open", "Open a .pipe, .c, .mlir or .loop file, or one of File ▸ Samples.", "Open…",
                  [this] { Q_EMIT open_requested(); });
  stack_in(this, {tabs_, empty_}, 0);
  tabs_->hide();
  connect(tabs_, &QTabWidget::currentChanged, this, &EditorView::follow_current_tab);
  connect(tabs_, &QTabWidget::tabCloseRequested, this, [this](int index) { close_tab(tabs()[index]); });
  connect(&session, &Session::rewritten, this, [this] {
    if (EditorTab* tab = current())
      tab->editor().replace_contents(with_line_ends(session_.source().text, tab->document().line_end()));
  });
  // Save As shows only as a new trace.
  for (const auto signal : {&Session::options_changed, &Session::trace_changed}) {
    connect(&session, signal, this, [this] {
      if (session_.source().path.starts_with('/'))
        c_options_[session_.source().path] = COptions::of(session_.options());
    });
  }
}

/// The tabs go after this object's members, and must not call back then.
EditorView::~EditorView() {
  tabs_->disconnect(this);
}

std::vector<EditorTab*> EditorView::tabs() const {
  std::vector<EditorTab*> all(tabs_->count());
  for (int index = 0; index < tabs_->count(); ++index) all[index] = static_cast<EditorTab*>(tabs_->widget(index));
  return all;
}

EditorTab* EditorView::find(const std::string& path) const {
  for (EditorTab* tab : tabs()) {
    const Document& document = tab->document();
    if (!document.is_untitled() && QFileInfo(to_qt(document.path())) == QFileInfo(to_qt(path))) return tab;
  }
  return nullptr;
}

EditorTab& EditorView::open(const std::string& path) {
  EditorTab* tab = find(path);
  if (tab == nullptr) return add(Document::open(path), Draft(draft_folder_));
  tabs_->setCurrentWidget(tab);
  return *tab;
}

void EditorView::bring_to_front(EditorTab& tab) {
  tabs_->setCurrentWidget(&tab);
}

EditorTab& EditorView::open_untitled(const std::string& name, std::string_view text) {
  EditorTab& tab = add(Document::untitled(name), Draft(draft_folder_));
  tab.editor().replace_contents(text);
  tab.editor().setModified(false);
  return tab;
}

void EditorView::recover_drafts() {
  for (Draft::Orphan& orphan : Draft::adopt_orphans(draft_folder_)) {
    // A tab with unsaved text stays, for two windows may each have left a draft of one file.
    EditorTab* open_already = find(orphan.path);
    add(document_for_draft(orphan.path), std::move(orphan.draft)).recover(orphan.text);
    if (open_already != nullptr && !open_already->modified()) close_tab(open_already);
  }
}

EditorTab& EditorView::add(Document document, Draft draft) {
  auto* tab = new EditorTab(session_, theme_, std::move(document), std::move(draft));
  if (const auto known = c_options_.find(tab->document().path()); known != c_options_.end()) {
    tab->set_options(known->second.applied_to({}), {});
  }
  connect(tab, &EditorTab::title_changed, this, &EditorView::show_titles);
  tabs_->setCurrentIndex(tabs_->addTab(tab, {}));
  return *tab;
}

void EditorView::cycle(int direction) {
  if (tabs_->count() > 0) tabs_->setCurrentIndex((tabs_->currentIndex() + direction + tabs_->count()) % tabs_->count());
}

void EditorView::close_tab(EditorTab* tab) {
  if (tab == nullptr || !tab->confirm_close()) return;
  tab->discard_draft();
  tabs_->removeTab(tabs_->indexOf(tab));
  delete tab;
}

bool EditorView::confirm_close_all() {
  for (EditorTab* tab : tabs()) {
    if (tab->modified()) tabs_->setCurrentWidget(tab);
    if (!tab->confirm_close()) return false;
  }
  for (EditorTab* tab : tabs()) tab->discard_draft();
  return true;
}

void EditorView::follow_current_tab() {
  auto* front = static_cast<EditorTab*>(tabs_->currentWidget());
  if (front == current_) return;
  if (current_) current_->leave();
  current_ = front;
  empty_->setVisible(front == nullptr);
  tabs_->setVisible(front != nullptr);
  setFocusProxy(front);
  if (front != nullptr) {
    front->enter();
    front->setFocus();
  } else {
    session_.open({}, {.architecture = session_.options().architecture});
  }
  show_titles();
}

void EditorView::show_titles() {
  for (const EditorTab* tab : tabs()) {
    const int index = tabs_->indexOf(tab);
    tabs_->setTabText(index, to_qt(tab->document().name()).replace("&", "&&") + (tab->modified() ? " •" : ""));
    tabs_->setTabToolTip(index, tooltip_markup(tab->document().path()));
  }
  Q_EMIT changed();
}

}  // namespace stepwell
