#include <algorithm>

#include "views/canvas/quantities.h"

#include "views/threads/threads_pictures.h"

namespace stepwell {
namespace {

constexpr int warp_size = Architecture::warp_size;

void draw_marks(Frame& frame, const QRectF& strip, const Cells& steps, const ThreadsScene& scene) {
  const Walk& walk = scene.walk;
  // There may be far more steps than pixels.
  double last_barrier = -1;
  double last_stop = -1;
  for (int step = 0; step < walk.step_count(); ++step) {
    const double x = steps.edge(step + 0.5);
    if (walk.statement_of(step).as<Barrier>() != nullptr && x >= last_barrier + 3) {
      frame.vertical(last_barrier = x, strip.top() - 2, strip.bottom() + 2, frame.colours.text);
    }
    if (scene.stops[walk.recording().steps[step].statement] && x >= last_stop + 3) {
      frame.dot({last_stop = x, strip.center().y()}, 3, frame.colours.error);
    }
  }
}

/// Layers lie one under another.
struct BlockLayout {
  BlockLayout(const Recording& recording, const QRectF& area) {
    columns = threads_in_a_row(recording);
    const int rows = (recording.thread_count() + columns - 1) / columns;
    size = {std::min(area.width() / columns, 18.0), std::min(area.height() / rows, 18.0)};
    size.setHeight(std::min(size.height(), 2 * size.width()));
    size.setWidth(std::min(size.width(), 2 * size.height()));
    whole = {area.topLeft(), QSizeF(columns * size.width(), rows * size.height())};
  }

  [[nodiscard]] QRectF box(int thread) const {
    const int row = thread / columns;
    return {whole.topLeft() + QPointF(thread % columns * size.width(), row * size.height()), size};
  }
  [[nodiscard]] int thread_at(QPointF point) const {
    const QPointF offset = point - whole.topLeft();
    return static_cast<int>(offset.y() / size.height()) * columns +
           std::min(static_cast<int>(offset.x() / size.width()), columns - 1);
  }

  int columns = 1;
  QSizeF size;
  QRectF whole;
};

}  // namespace

int threads_in_a_row(const Recording& recording) {
  const bool is_flat = recording.block[0] == recording.thread_count();
  return recording.block[0] > (is_flat ? 1 : 2) * warp_size ? warp_size : recording.block[0];
}

std::string ThreadsScene::letter_of(int number) const {
  const auto found = std::ranges::find(suspects, number, &Suspect::thread);
  return found == suspects.end() ? "" : std::string(1, static_cast<char>('A' + (found - suspects.begin())));
}

void draw_timeline(Frame& frame, QRectF area, const ThreadsScene& scene) {
  const Colours& colours = frame.colours;
  const Walk& walk = scene.walk;
  QRectF line = take_top(area, Frame::line_height + 2);
  frame.flow(line,
             fmt::format("Step {} of {}{}", with_commas(walk.position() + 1), with_commas(walk.step_count()),
                         walk.recording().truncated ? " recorded" : ""),
             {colours.text, Face::Strong});
  if (const SourceRange where = walk.statement().where(); where.known()) {
    frame.flow(line, fmt::format("source line {}", where.line), {colours.muted, Face::Plain}, 12);
  }
  frame.text(line, walk.text_of(walk.position()), {colours.function, Face::Plain});
  frame.hotspot({line, [&walk](QPointF) { return "The statement that has just run\n" + walk.text_of(walk.position()); },
                 Selection::of(walk.statement().origin())});

  const QRectF strip(area.left(), area.center().y() - 2, area.width(), 4);
  const Cells steps{strip.left(), strip.width() / walk.step_count(), walk.step_count()};
  const double now = steps.edge(walk.position() + 0.5);
  frame.fill(strip, colours.grid);
  frame.fill({strip.left(), strip.top(), now - strip.left(), strip.height()}, mix(colours.base, colours.accent, 0.45));
  draw_marks(frame, strip, steps, scene);
  frame.dot({now, strip.center().y()}, 5, colours.accent);
  frame.hotspot({area,
                 [&walk, steps](QPointF point) {
                   const auto step = static_cast<int>(steps.at(point.x()));
                   return fmt::format("Step {}\n{}\nUpright lines are barriers, and red dots breakpoints",
                                      with_commas(step + 1), walk.text_of(step));
                 },
                 {},
                 [choose = scene.choose, steps, thread = scene.thread](QPointF point) {
                   choose(static_cast<int>(steps.at(point.x())), thread);
                 }});
  for (size_t i = 0; i < scene.suspects.size(); ++i) {
    const Suspect& suspect = scene.suspects[i];
    const bool shares_step = i > 0 && scene.suspects[0].step == suspect.step;
    const QRectF tag(steps.edge(suspect.step + 0.5) + (shares_step ? 21 : 7), strip.center().y() - 6, 13, 12);
    const QRectF inside = tag.translated(std::min(0.0, area.right() - tag.right()), 0);
    frame.fill(inside, colours.error);
    frame.text(inside, std::string(1, static_cast<char>('A' + i)), {colours.base, Face::Small, Qt::AlignHCenter});
    frame.hotspot({inside,
                   [text = scene.name_of(suspect.thread) + "\n" + walk.text_of(suspect.step)](QPointF) { return text; },
                   {},
                   [choose = scene.choose, suspect](QPointF) { choose(suspect.step, suspect.thread); }});
  }
}

void draw_block(Frame& frame, QRectF area, const ThreadsScene& scene) {
  const Colours& colours = frame.colours;
  const Walk& walk = scene.walk;
  const Recording& recording = walk.recording();
  const int count = recording.thread_count();
  frame.text(take_top(area, Frame::line_height),
             fmt::format("{} of {} active", walk.step().threads->size(), grouped_count(count, "thread")),
             {colours.muted});
  const QRectF caption = take_bottom(area, Frame::line_height);
  const BlockLayout layout(recording, area);
  const double gap = std::min(layout.size.width(), layout.size.height()) >= 5 ? 1 : 0;
  for (int thread = 0; thread < count; ++thread) {
    const bool in_warp = thread / warp_size == scene.warp();
    const QColor colour = walk.is_active(thread) ? mix(colours.base, colours.accent, in_warp ? 0.85 : 0.35)
                          : in_warp              ? colours.border
                                                 : colours.grid;
    frame.fill(layout.box(thread).adjusted(0, 0, -gap, -gap), colour);
  }
  for (const Suspect& suspect : scene.suspects) frame.fill(layout.box(suspect.thread), colours.error);
  frame.outline(layout.box(scene.thread).adjusted(-1.5, -1.5, 0.5, 0.5), colours.text, 1.5);
  frame.text({caption.left(), layout.whole.bottom() + 2, caption.width(), caption.height()},
             fmt::format("{} · warp {}, lane {}", scene.name_of(scene.thread), scene.warp(), scene.thread % warp_size),
             {colours.text});
  frame.hotspot({layout.whole,
                 [scene, layout, count](QPointF point) -> std::string {
                   const int thread = layout.thread_at(point);
                   if (thread >= count) return "";
                   return fmt::format("{}\nWarp {}, lane {}\n{}", scene.name_of(thread), thread / warp_size,
                                      thread % warp_size,
                                      scene.walk.is_active(thread) ? "Takes this step" : "Idle in this step");
                 },
                 {},
                 [scene, layout, count](QPointF point) {
                   scene.choose(scene.walk.position(), std::min(layout.thread_at(point), count - 1));
                 }});
}

}  // namespace stepwell
