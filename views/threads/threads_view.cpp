#include "views/threads/threads_view.h"

#include <QBoxLayout>
#include <QSpinBox>
#include <QToolButton>

#include "core/ir/traverse.h"
#include "views/canvas/quantities.h"
#include "views/common/mode_buttons.h"
#include "views/data/data_model.h"
#include "views/session/debugging.h"

namespace stepwell {
namespace {

constexpr int warp_size = Architecture::warp_size;
enum Mode { Access, Step };

/// Whether the block's shape is known, and each buffer in a kernel has its kind of memory.
bool can_be_recorded(const Program& program) {
  bool measured = !program.kernels.empty();
  bool placed = true;
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    const auto* region = stmt.as<GpuRegion>();
    if (region == nullptr) return;
    measured = static_cast<bool>(region->block[0]);
    placed &= !any_stmt(region->body, [](const Stmt& inner) {
      return inner.as<Allocate>() != nullptr && inner.as<Allocate>()->memory == Memory::Auto;
    });
  });
  return measured && placed;
}

/// The first step with a store to shared or global memory; else the first.
int first_store(const Recording& recording) {
  const auto found = std::ranges::find_if(recording.steps, [&](const Recording::Step& step) {
    return std::ranges::any_of(step.accesses, [&](const Recording::Access& access) {
      return access.is_store && recording.buffers[access.buffer].space != Recording::Space::Private;
    });
  });
  return found == recording.steps.end() ? 0 : static_cast<int>(found - recording.steps.begin());
}

}  // namespace

ThreadsView::ThreadsView(Session& session, Theme& theme, QWidget* parent)
    : DrawnView("threads", session, theme, parent),
      modes_(new ModeButtons({{"access", "Access", "One warp's lanes against banks or sectors"},
                              {"step", "Step", "A thread's variables, and shared memory as it fills"}},
                             [this] { canvas().redraw(); })) {
  add_controls();
  canvas().on_arrow = [this](int across, int down) {
    if (!walk_) return;
    const Recording& recording = walk_->recording();
    const int thread = thread_ + across + down * threads_in_a_row(recording);
    if (thread >= 0 && thread < recording.thread_count()) choose(walk_->position(), thread);
  };
  connect(&session, &Session::opened, this, [this] {
    forget();
    choice_ = {};
    thread_ = 0;
    inputs_.reset();
  });
  connect(&session, &Session::selected, this, &ThreadsView::follow_selection);
  connect(&session.debugging(), &Debugging::focused, this, &ThreadsView::follow_focus);
  connect(&session.debugging(), &Debugging::breakpoints_changed, this, &ThreadsView::find_stops);
}

void ThreadsView::add_controls() {
  add_control(modes_);
  auto* buttons = new QWidget;
  auto* row = new QHBoxLayout(buttons);
  row->setContentsMargins({});
  row->setSpacing(0);
  const auto add_button = [&](const char* icon, const QString& tip, Stride stride, int direction) {
    QToolButton* button = make_tool_button(theme().icon(icon, &Colours::text), tip);
    button->setObjectName(icon);
    button->setAutoRepeat(true);
    connect(button, &QToolButton::clicked, this, [this, stride, direction] { advance(stride, direction); });
    row->addWidget(button);
  };
  add_button("rewind", "Back to a breakpoint (Shift+F8)", Stride::Breakpoint, -1);
  add_button("first", "Back to a barrier (Shift+F12)", Stride::Barrier, -1);
  add_button("previous", "Back one statement (Shift+F11)", Stride::Statement, -1);
  add_button("next", "On one statement (F11)", Stride::Statement, 1);
  add_button("last", "On to a barrier (F12)", Stride::Barrier, 1);
  add_button("continue", "On to a breakpoint (F8); F9 sets one", Stride::Breakpoint, 1);
  add_control(buttons);

  const auto add_chooser = [&](const QString& name, std::function<void(int)> changed) {
    auto* number = new QSpinBox;
    number->setObjectName(name);
    number->setKeyboardTracking(false);
    connect(number, &QSpinBox::valueChanged, this, std::move(changed));
    return Chooser{number, add_control(number, name)};
  };
  launch_ = add_chooser("launch", [this](int launch) {
    choice_.launch = launch;
    invalidate();
  });
  for (int axis = 0; axis < 3; ++axis) {
    block_[axis] = add_chooser(QString("block.%1").arg(axis_names[axis]), [this, axis](int index) {
      choice_.block[axis] = index;
      invalidate();
    });
  }
  warp_ = add_chooser("warp", [this](int warp) {
    if (!walk_) return;
    choose(walk_->position(), std::min(warp * warp_size + thread_ % warp_size, walk_->recording().thread_count() - 1));
  });
}

void ThreadsView::forget() {
  canvas().redraw();
  job_.cancel();
  wish_ = {};
  contents_.reset();
  walk_.reset();
  requests_.clear();
  suspects_.clear();
  variables_viewport_.fit();
}

void ThreadsView::hideEvent(QHideEvent* /*event*/) {
  if (job_.busy()) wish_ = {};
  job_.cancel();
  session().debugging().set_marks({});
}

void ThreadsView::showEvent(QShowEvent* event) {
  DrawnView::showEvent(event);
  if (!wish_.snapshot) invalidate();
  if (seeks_selection_) follow_selection();
  if (walk_) show_place();
}

void ThreadsView::follow_focus() {
  const Focus& focus = session().debugging().focus();
  seeks_focus_ = !focus.actors.empty();
  canvas().redraw();
  suspects_.clear();
  wish_ = {};
  if (seeks_focus_) {
    const Actor& actor = focus.actors.front();
    choice_ = {session().kernel_name(), actor.launch, actor.block.at};
    modes_->choose(Step);
  }
  invalidate();
}

void ThreadsView::follow_selection() {
  if (selecting_) return;
  seeks_selection_ = true;
  if (!isVisible() || !walk_ || job_.busy()) return;
  seeks_selection_ = false;
  canvas().redraw();
  if (walk_->go_to(session().selection())) show_place();
}

void ThreadsView::rebuild() {
  const std::shared_ptr<const Trace>& trace = session().trace();
  int index = trace ? session().pass_index() : 0;
  const int count = trace ? static_cast<int>(trace->snapshots.size()) : 0;
  // `promote` fixes a block's size long before its kernel has been measured.
  const auto is_ready = [](const Snapshot& each) {
    return !each.facts->kernels.empty() && can_be_recorded(each.program);
  };
  while (index < count && !is_ready(trace->snapshots[index])) ++index;
  if (index == count) {
    forget();
    return explain_no_kernels("place-allocations");
  }
  const std::string& kernel = choose_kernel(*trace->snapshots[index].facts).name;
  if (kernel != choice_.kernel) choice_ = {kernel};
  // Passes that change nothing leave the recording as it is.
  int first = index;
  while (first > 0 && !trace->snapshots[first].changed) --first;
  const Wish wish{trace, &trace->snapshots[first], choice_, session().debugging().focus().sizes};
  if (wish != wish_) start(wish);
  choose_notice(index);
  show_choosers();
}

void ThreadsView::choose_notice(int snapshot) {
  Debugging& debugging = session().debugging();
  const Focus& focus = debugging.focus();
  if (std::exchange(ran_out_, false)) {
    set_notice("No breakpoint lies that way in this block");
  } else if (focus.actors.size() == 2 && focus.actors[0].block != focus.actors[1].block) {
    const bool shows_first = choice_.block == focus.actors[0].block.at;
    const Actor& other = focus.actors[shows_first ? 1 : 0];
    set_notice({}, to_qt("Show block " + to_string(other.block)), [this, block = other.block.at] {
      choice_.block = block;
      seeks_focus_ = true;
      invalidate();
    });
  } else if (!focus.actors.empty()) {
    set_notice({}, "Dismiss", [&debugging] { debugging.set_focus({}); });
  } else if (snapshot > session().pass_index()) {
    set_preview_notice({snapshot});
  }
}

/// The last recording stays until the new one is ready, so that stepping and typing do not make the view flicker.
void ThreadsView::start(const Wish& wish) {
  wish_ = wish;
  if (!walk_) show_empty().explain("Recording a block…", {});
  const InputRequest request = session().input_request();
  const std::string signature = inputs_signature(wish.snapshot->program, request);
  const auto work = [this, wish, request, signature,
                     known = signature == inputs_signature_ ? inputs_ : nullptr](const Job::Context& context) {
    const Program& program = wish.snapshot->program;
    std::shared_ptr<const Inputs> inputs = known;
    if (!inputs) {
      Inputs loaded = load_inputs(program, request);
      loaded.params.clear();  // The program has them, and may have others by the time that these are used again.
      inputs = std::make_shared<const Inputs>(std::move(loaded));
    }
    const RunOptions options{.architecture = wish.trace->architecture,
                             .cancellation = context.cancellation,
                             .progress = [&](const Progress& progress) {
                               context.report("Running " + progress.activity, progress.fraction);
                             }};
    const auto record = [&](const Inputs& data) { return record_block(program, data, wish.choice, options); };
    Recording recording = wish.sizes.empty() ? record(*inputs) : record(with_sizes(program, *inputs, wish.sizes));
    const int64_t launches = recording.launches;
    auto walk =
        recording.steps.empty() ? nullptr : std::make_shared<Walk>(wish.trace, *wish.snapshot, std::move(recording));
    return [this, inputs, signature, walk, launches] {
      inputs_ = inputs;
      inputs_signature_ = signature;
      if (launches > 0 && choice_.launch >= launches) {
        choice_.launch = launches - 1;
        return invalidate();
      }
      adopt(walk);
    };
  };
  job_.start("Recording a block", work, [this](const Error& error) {
    adopt(nullptr);
    show_empty().explain_failure("No recording", error, [this] {
      wish_ = {};
      invalidate();
    });
  });
}

void ThreadsView::adopt(std::shared_ptr<Walk> walk) {
  canvas().redraw();
  contents_.reset();
  const std::shared_ptr<Walk> before = std::exchange(walk_, std::move(walk));
  if (!walk_) {
    return show_empty().explain("No block of this kernel runs",
                                "With these values its grid is empty, or it is never launched.");
  }
  choice_ = wish_.choice = walk_->recording().choice;
  contents_.emplace(walk_->recording());
  thread_ = std::min(thread_, walk_->recording().thread_count() - 1);
  const bool is_sought = seeks_focus_;
  find_stops();
  find_place(before.get());
  show_place();
  show_content();
  if (is_sought) canvas().setFocus();
}

void ThreadsView::find_place(const Walk* before) {
  suspects_.clear();
  for (const Actor& actor : session().debugging().focus().actors) {
    if (actor.block.at != choice_.block || actor.launch != choice_.launch) continue;
    if (const auto place = walk_->find(actor))
      suspects_.push_back({place->first, place->second, actor.buffer, actor.element});
  }
  const bool seeks_selection = std::exchange(seeks_selection_, false);
  if (std::exchange(seeks_focus_, false) && !suspects_.empty()) {
    thread_ = suspects_[0].thread;
    return walk_->go_to(suspects_[0].step);
  }
  const bool same_kernel = before != nullptr && before->recording().choice.kernel == choice_.kernel;
  walk_->go_to(same_kernel ? before->position() : first_store(walk_->recording()));
  if (seeks_selection && walk_->go_to(session().selection())) return;
  if (same_kernel && !walk_->go_to(Selection::of(before->statement().origin()))) {
    walk_->go_to(Selection::of_line(before->statement().where().line));
  }
}

void ThreadsView::advance(Stride stride, int direction) {
  if (!walk_) return;
  canvas().redraw();
  const bool found = walk_->go_until(direction, [&](int step) {
    if (stride == Stride::Statement || stops_[walk_->recording().steps[step].statement]) return true;
    return stride == Stride::Barrier && walk_->statement_of(step).as<Barrier>() != nullptr;
  });
  choose(walk_->position(), thread_);
  ran_out_ = stride == Stride::Breakpoint && !found;
  invalidate();
}

void ThreadsView::choose(int step, int thread) {
  canvas().redraw();
  const bool keeps_request = thread != thread_ && step == walk_->position();
  const int request = request_;
  walk_->go_to(step);
  thread_ = thread;
  show_place();
  if (keeps_request && request < std::ssize(requests_)) request_ = request;
  selecting_ = true;
  session().select({});  // The next copy of an unrolled statement is the same selection, and must be scrolled to too.
  session().select(Selection::of(walk_->statement().origin()));
  selecting_ = false;
}

void ThreadsView::show_place() {
  contents_->advance_to(walk_->position());
  show_marks();
  requests_ = requests_of(walk_->recording(), walk_->step(), thread_ / warp_size);
  const auto waste = [](const ServedRequest& request) { return request.cost - request.ideal; };
  request_ = static_cast<int>(std::ranges::max_element(requests_, {}, waste) - requests_.begin());
  show_choosers();
}

void ThreadsView::show_marks() {
  std::vector<Debugging::Mark> marks;
  const auto mark = [&](int step, char letter) {
    marks.push_back({walk_->statement_of(step).origin(), walk_->line_of(step), letter});
  };
  mark(walk_->position(), Debugging::here);
  for (size_t i = 0; i < suspects_.size(); ++i) mark(suspects_[i].step, static_cast<char>('A' + i));
  session().debugging().set_marks(std::move(marks));
}

void ThreadsView::find_stops() {
  if (!walk_) return;
  canvas().redraw();
  std::vector<Stmt> statements;
  for (const Recording::Statement& each : walk_->recording().statements) statements.push_back(each.stmt);
  stops_ = session().debugging().stops_among(statements);
}

void ThreadsView::show_choosers() {
  const auto show = [](const Chooser& chooser, int64_t value, int64_t count) {
    const QSignalBlocker quiet(chooser.number);
    chooser.number->setRange(0, static_cast<int>(std::clamp<int64_t>(count - 1, 0, INT32_MAX)));
    chooser.number->setValue(static_cast<int>(value));
    chooser.whole->setVisible(count > 1);
  };
  const Recording none;
  const Recording& recording = walk_ ? walk_->recording() : none;
  show(launch_, choice_.launch, recording.launches);
  for (int axis = 0; axis < 3; ++axis) show(block_[axis], choice_.block[axis], recording.grid[axis]);
  show(warp_, thread_ / warp_size, (recording.thread_count() + warp_size - 1) / warp_size);
}

std::string ThreadsView::subject() const {
  if (!walk_) return "a block's threads";
  return fmt::format("block {} of {}, simulated",
                     to_string(Coordinates::within(walk_->recording().grid, choice_.block)),
                     kernel_title(choice_.kernel));
}

void ThreadsView::draw(Frame& frame) {
  if (!walk_) return;
  const Focus& focus = session().debugging().focus();
  const ThreadsScene scene{*walk_,    *contents_, stops_,
                           suspects_, thread_,    [this](int step, int thread) { choose(step, thread); }};
  QRectF area = frame.bounds.adjusted(12, 2, -12, -4);
  if (!focus.actors.empty()) {
    const std::string text = focus.message + (focus.sizes.empty() ? "" : " (with " + describe_sizes(focus.sizes) + ")");
    const QRectF line = take_top(area, Frame::line_height);
    frame.text(line, text, {focus.is_fault ? frame.colours.error : frame.colours.text, Face::Plain});
    frame.explain(line, text);
  }
  draw_timeline(frame, take_top(area, 36), scene);
  const auto divide = [&] {
    frame.vertical(take_left(area, 20).center().x(), area.top() + 3, area.bottom(), frame.colours.grid);
  };
  draw_block(frame, take_left(area, std::clamp(0.19 * area.width(), 150.0, 420.0)), scene);
  divide();
  if (modes_->current() == Access) {
    return draw_requests(frame, area, scene, requests_, request_, [this](int request) {
      canvas().redraw();
      request_ = request;
    });
  }
  const QRectF variables = take_left(area, std::clamp(0.4 * area.width(), 200.0, 460.0));
  divide();
  // The first pane is the one that the zoom buttons act on.
  draw_shared_memory(frame, area, scene, shared_viewport_);
  draw_variables(frame, variables, scene, variables_viewport_);
}

}  // namespace stepwell
