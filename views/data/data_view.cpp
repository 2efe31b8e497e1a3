#include "views/data/data_view.h"

#include <QComboBox>
#include <QDropEvent>
#include <QFileDialog>
#include <QMimeData>
#include <QPushButton>
#include <QSpinBox>

#include "core/exec/array_file.h"
#include "core/support/text.h"
#include "views/session/debugging.h"

namespace stepwell {
namespace {

using Role = DataItem::Role;

QString dropped_file(const QMimeData& data) {
  const QList<QUrl> urls = data.urls();
  // A program that is dropped here is for the window to open.
  const QString path = urls.size() == 1 ? urls.front().toLocalFile() : QString();
  return is_data_file(path) ? path : QString();
}

QString explanation(const Error& error) {
  return to_qt(error.diagnostic.message + (error.diagnostic.help.empty() ? "" : "; " + error.diagnostic.help));
}

}  // namespace

DataView::DataView(Session& session, Theme& theme, QWidget* parent)
    : DrawnView("data", session, theme, parent), store_(session, [this] { invalidate(); }, this) {
  setAcceptDrops(true);
  add_controls();
  connect(&session.runs(), &Runs::changed, this, [this] {
    saved_note_.clear();
    writer_.reset();
    watching_.cancel();
    invalidate();
  });
  connect(&session, &Session::opened, this, [this] {
    store_.forget();
    chosen_ = {};
    slice_.clear();
    invalidate();
  });
}

void DataView::add_controls() {
  const auto add_chooser = [&](size_t side, const char* name) {
    choosers_[side] = new QComboBox;
    choosers_[side]->setObjectName(name);
    choosers_[side]->setToolTip(QString("The array on the %1").arg(name));
    add_control(choosers_[side]);
    connect(choosers_[side], &QComboBox::currentTextChanged, this, [this, side](const QString& label) {
      chosen_[side] = label;
      invalidate();
    });
  };
  const auto add_button = [&](const char* name, const QString& text, const QString& tip,
                              const std::function<void()>& action) {
    auto* button = new QPushButton(text);
    button->setObjectName(name);
    button->setToolTip(tip);
    add_control(button);
    connect(button, &QPushButton::clicked, this, action);
    return button;
  };
  add_chooser(0, "left");
  choose_file_ =
      add_button("choose", "Choose file…", "Use your own PNG, JPEG or .npy file as this input, or drop one here",
                 [this] { ask_for_input(); });
  choose_file_->setIcon(theme().icon("open"));
  default_file_ = add_button("default", "Reset", "Go back to this input's default data",
                             [this] { session().set_input_file(input_to_replace(), {}); });
  add_chooser(1, "right");
  save_ = add_button("save", "Save as…", "Save the array on the right as PNG, JPEG or .npy",
                     [this] { ask_where_to_save(); });
  compare_ = add_button("compare", "Compare",
                        "Run the source by its definition, and mark where the outputs differ from it", [this] {
                          store_.compare();
                          invalidate();
                        });
  look_ = new QComboBox;
  look_->setObjectName("look");
  for (const auto& [name, look] : {std::pair("Picture", Look::Automatic), std::pair("Grey", Look::Grey),
                                   std::pair("Heat map", Look::Heat), std::pair("Table", Look::Table)}) {
    look_->addItem(name, static_cast<int>(look));
  }
  add_control(look_, "Show as");
  connect(look_, &QComboBox::currentIndexChanged, this, &DataView::invalidate);
}

void DataView::rebuild() {
  panes_.clear();
  if (!session().trace()) return show_empty().explain_no_trace(session());
  store_.update();
  if (std::exchange(generation_, store_.generation()) != store_.generation()) caches_ = {};
  choose_panes();
  show_slices();
  const std::string input = input_to_replace();
  choose_file_->setVisible(!input.empty());
  default_file_->setVisible(session().input_files().contains(input));
  save_->setEnabled(!panes_.empty() && panes_.back().plane.item->array && !saving_.busy());
  compare_->setEnabled(store_.can_compare());
  choose_notice();
  show_content();
}

void DataView::choose_panes() {
  const std::vector<const DataItem*> items = store_.items();
  QStringList labels;
  for (const DataItem* item : items) labels.append(to_qt(item->label()));
  const auto first = [&](Role role) {
    const auto found = std::ranges::find(items, role, &DataItem::role);
    return found == items.end() ? -1 : static_cast<int>(found - items.begin());
  };
  const std::array<int, 2> defaults = {first(Role::Input) >= 0 ? first(Role::Input) : first(Role::Reference),
                                       first(Role::Output)};
  const std::shared_ptr<const RunRecord> run = session().runs().latest();
  const std::vector<Argument>& arguments = session().trace()->snapshots.front().program.arguments;
  for (size_t side = 0; side < 2; ++side) {
    const int index = labels.contains(chosen_[side]) ? static_cast<int>(labels.indexOf(chosen_[side])) : defaults[side];
    set_choices(*choosers_[side], labels, index);
    choosers_[side]->setVisible(index >= 0);
    if (index < 0) continue;
    const DataItem& item = *items[index];
    const auto declared =
        std::ranges::find(arguments, item.name, [](const Argument& each) { return each.buffer.name(); });
    panes_.push_back({Plane(item, static_cast<Look>(look_->currentData().toInt()), slice_),
                      declared == arguments.end() ? nullptr : declared->origin,
                      item.role != Role::Input && run && !is_current(*run)});
  }
}

void DataView::show_slices() {
  std::vector<int64_t> extents;
  for (const DataPane& pane : panes_) {
    const DataItem& item = *pane.plane.item;
    for (size_t dimension = pane.plane.channels > 1 ? 3 : 2; dimension < item.extents.size() && item.array;
         ++dimension) {
      extents.resize(std::max(extents.size(), dimension - 1));
      extents[dimension - 2] = std::max(extents[dimension - 2], item.extent(dimension));
    }
  }
  slice_.resize(std::max(slice_.size(), extents.size()));
  for (size_t index = slice_controls_.size(); index < extents.size(); ++index) {
    auto* number = new QSpinBox;
    number->setObjectName(QString("slice %1").arg(index + 2));
    number->setToolTip(QString("Which slice to show, along dimension %1").arg(index + 2));
    slice_controls_.emplace_back(number, add_control(number, index == 0 ? "Slice" : "of slice"));
    connect(number, &QSpinBox::valueChanged, this, [this, index](int value) {
      slice_.at(index) = value;
      invalidate();
    });
  }
  for (size_t index = 0; index < slice_controls_.size(); ++index) {
    const auto& [number, whole] = slice_controls_[index];
    const bool needed = index < extents.size() && extents[index] > 1;
    whole->setVisible(needed);
    if (!needed) continue;
    const QSignalBlocker quiet(number);
    number->setRange(0, static_cast<int>(extents[index] - 1));
    number->setValue(static_cast<int>(slice_[index]));
  }
}

const std::optional<Error>& DataView::input_failure() const {
  return session().input_failure() ? session().input_failure() : store_.input_failure();
}

void DataView::choose_notice() {
  Runs& runs = session().runs();
  const std::optional<Error>& refused = input_failure();
  if (refused) {
    set_notice(explanation(*refused));
  } else if (store_.reading() || saving_.busy()) {
    set_notice(saving_.busy() ? "Saving…" : "Reading…");
  } else if (store_.comparing()) {
    set_notice("Running the reference…", "Cancel", [this] {
      store_.cancel_comparison();
      invalidate();
    });
  } else if (writer_ && writer_->actor && !writer_->actor->kernel.empty()) {
    offer_writer();
  } else if (!saved_note_.isEmpty()) {
    set_notice(saved_note_);
  } else if (store_.comparison_failure()) {
    set_notice("Not compared: " + explanation(*store_.comparison_failure()));
  } else if (runs.latest()) {
    set_notice(to_qt(join(store_.notes(), "; ")));
    set_run_notice(*runs.latest());
  } else if (runs.busy() || runs.failure()) {
    set_notice(runs.busy() ? "Running…" : explanation(*runs.failure()));
  } else {
    set_notice(to_qt(join(store_.notes(), "; ")), "Run", [&runs] { runs.run(); });
  }
}

std::string DataView::subject() const {
  std::vector<std::string> labels;
  labels.reserve(panes_.size());
  for (const DataPane& pane : panes_) labels.push_back(pane.plane.item->label());
  return list_of(labels);
}

void DataView::draw(Frame& frame) {
  // A hidden view is not rebuilt when the store changes, yet it may be asked for a picture.
  if (generation_ != store_.generation()) return;
  const std::optional<Error>& refused = input_failure();
  if (refused) {
    frame.paragraph(frame.bounds.adjusted(24, 0, -24, 0),
                    "The input cannot be used:\n" + explanation(*refused).toStdString(),
                    {frame.colours.text, Face::Plain, Qt::AlignCenter});
  } else {
    QRectF area = frame.bounds;
    // Its room is always kept, or a click would move the picture under the pointer.
    const QRectF footer = take_bottom(area, 22).adjusted(12, 0, -12, -4);
    if (writer_) frame.text(footer, writer_->text, {frame.colours.text, Face::Plain});
    draw_data(frame, area, panes_, viewport_, caches_,
              [this](const DataItem& item, int64_t offset) { ask_who_wrote(item, offset); });
  }
}

void DataView::ask_who_wrote(const DataItem& item, int64_t offset) {
  const std::shared_ptr<const RunRecord> run = session().runs().latest();
  if (!run) return;
  const auto adopt = [this, run](Writer writer) {
    writer_ = std::move(writer);
    // The statements of a stale run are no longer on the screen.
    if (!is_current(*run)) writer_->actor.reset();
    if (writer_->actor) session().select(Selection::of(writer_->actor->statement));
    invalidate();
  };
  const auto work = [run, item, offset, adopt](const Job::Context& context) {
    return [adopt, writer = find_writer(*run, item, offset, {.cancellation = context.cancellation})] { adopt(writer); };
  };
  watching_.start("Finding who wrote it", work, [adopt](const Error& error) { adopt({error.diagnostic.message}); });
}

void DataView::offer_writer() {
  set_notice({}, "Show the thread", [this, writer = *writer_] {
    session().select(Selection::of(writer.actor->statement));
    session().debugging().set_focus({{*writer.actor}, writer.text});
  });
}

std::string DataView::input_to_replace() const {
  if (!session().trace()) return {};
  for (const DataPane& pane : panes_) {
    if (generation_ == store_.generation() && pane.plane.item->role == Role::Input) return pane.plane.item->name;
  }
  // After a refusal no input is shown, and the one to put right is most likely one that has been given a file.
  std::string name;
  for (const Argument& argument : session().trace()->snapshots.front().program.arguments) {
    if (argument.direction == Direction::Output) continue;
    if (session().input_files().contains(argument.buffer.name())) return argument.buffer.name();
    if (name.empty()) name = argument.buffer.name();
  }
  return name;
}

void DataView::use_file(const QString& path) {
  const std::string input = input_to_replace();
  if (input.empty()) return;
  viewport_.fit();
  session().set_input_file(input, path.toStdString());
}

void DataView::ask_for_input() {
  const QString path =
      QFileDialog::getOpenFileName(this, to_qt("Choose the data for " + input_to_replace()), {}, data_filter);
  if (!path.isEmpty()) use_file(path);
}

void DataView::dragEnterEvent(QDragEnterEvent* event) {
  if (!dropped_file(*event->mimeData()).isEmpty() && !input_to_replace().empty()) event->acceptProposedAction();
}

void DataView::dropEvent(QDropEvent* event) {
  const QString path = dropped_file(*event->mimeData());
  if (path.isEmpty()) return;
  use_file(path);
  event->acceptProposedAction();
}

void DataView::ask_where_to_save() {
  const Plane& plane = panes_.back().plane;
  const bool is_image = plane.item->type == types::u8 && plane.item->extents.size() >= 2 &&
                        plane.item->extents.size() <= 3 && plane.item->extent(2) <= 4;
  const QString path =
      ask_for_file_to_write("Save " + to_qt(plane.item->name), to_qt(plane.item->name),
                            is_image ? QStringList{"PNG image (*.png)", "JPEG image (*.jpg)", "NumPy array (*.npy)"}
                                     : QStringList{"NumPy array (*.npy)", "PNG image (*.png)", "JPEG image (*.jpg)"});
  if (!path.isEmpty()) save_array(path);
}

void DataView::save_array(const QString& path) {
  if (panes_.empty() || generation_ != store_.generation() || !panes_.back().plane.item->array) return;
  const auto work = [this, path, item = *panes_.back().plane.item](const Job::Context&) {
    const Array& array = *item.array;
    const std::string note = array.extents == item.extents
                                 ? write_array_file(path.toStdString(), array)
                                 : write_array_file(path.toStdString(), {array.type, item.extents, array.bytes});
    return [this, path, note] {
      writer_.reset();
      saved_note_ = "Saved " + QFileInfo(path).fileName() + (note.empty() ? "" : ": " + to_qt(note));
      invalidate();
    };
  };
  saving_.start("Saving", work, [this](const Error& error) {
    invalidate();
    show_error(this, "The array was not saved", error);
  });
  invalidate();
}

}  // namespace stepwell
