#include "views/memory/barrier_picture.h"

#include <algorithm>

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;
/// Narrower stages have no room for the text of every barrier's accesses.
constexpr double least_captioned_stage = 100;
constexpr double mark_room = 12;

}  // namespace

BarrierPicture::BarrierPicture(Frame& frame, const MemoryTimeline& timeline, const Cells& stages, const QRectF& area,
                               const QRectF& captions)
    : frame_(frame), timeline_(timeline), stages_(stages), area_(area), captions_(captions) {
  const auto is_chosen = [&](const BarrierFacts& barrier) { return frame.is_chosen(barrier.origin); };
  chosen_ = std::ranges::find_if(timeline.barriers, is_chosen) - timeline.barriers.begin();
}

/// Several barriers after one stage stand side by side.
double BarrierPicture::x_of(size_t barrier) const {
  const std::vector<BarrierFacts>& barriers = timeline_.barriers;
  size_t last = barrier;
  while (last + 1 < barriers.size() && barriers[last + 1].after_stage == barriers[barrier].after_stage) ++last;
  return stages_.edge(barriers[barrier].after_stage + 1) - 4.0 * static_cast<double>(last - barrier);
}

Hotspot BarrierPicture::hotspot_of(const BarrierFacts& barrier, const QRectF& area) const {
  return {area, [&timeline = timeline_, &barrier](QPointF) { return timeline.describe(barrier); },
          selection_of(barrier)};
}

void BarrierPicture::draw_line(double x, double top, double bottom) const {
  const bool thin = crowded(stages_);
  frame_.vertical(x, top, bottom, mix(frame_.colours.base, frame_.colours.text, thin ? 0.4 : 0.8), thin ? 1 : 2);
}

void BarrierPicture::draw_sample(const QRectF& box) const {
  draw_line(box.center().x(), box.top(), box.bottom());
}

void BarrierPicture::draw_lines() const {
  for (size_t index = 0; index < timeline_.barriers.size(); ++index) {
    const BarrierFacts& barrier = timeline_.barriers[index];
    const double x = x_of(index);
    if (x < area_.left() - 1 || x > area_.right() + 1) continue;
    const double reach = std::min(4.0, stages_.size / 2);
    const QRectF strip(x - reach, area_.top(), 2 * reach, area_.height());
    const double top = stages_.size < 4 ? area_.bottom() - 3 : area_.top();
    // A barrier descends from a statement that its neighbour separates, and must not look chosen with that one.
    const Highlight state =
        chosen_ < timeline_.barriers.size() ? Highlight::None : frame_.highlight_of({barrier.origin});
    if (state == Highlight::None) {
      draw_line(x, top, area_.bottom());
    } else {
      frame_.vertical(x, area_.top(), area_.bottom(), frame_.colours.pinned_edge, state == Highlight::Pinned ? 4 : 2);
    }
    frame_.hotspot(hotspot_of(barrier, strip));
  }
}

void BarrierPicture::draw_hazards(const std::vector<LanePicture>& lanes) const {
  const std::vector<BarrierFacts>& barriers = timeline_.barriers;
  if (barriers.empty()) return;
  for (size_t index = 0; index < barriers.size(); ++index) {
    const double x = x_of(index);
    if (index == chosen_ || crowded(stages_) || x < area_.left() - 1 || x > area_.right() + 1) continue;
    if (barriers[index].hazard) draw_arrow(*barriers[index].hazard, lanes, false);
  }
  if (chosen_ < barriers.size()) {
    frame_.vertical(x_of(chosen_), area_.top(), area_.bottom(), frame_.colours.accent, crowded(stages_) ? 2 : 4);
    if (barriers[chosen_].hazard) draw_arrow(*barriers[chosen_].hazard, lanes, true);
  }

  const bool roomy = stages_.size >= least_captioned_stage;
  for (size_t index = 0; roomy && index < barriers.size(); ++index) {
    const double x = x_of(index);
    if (x < area_.left() - 1 || x > area_.right() + 1 || x != stages_.edge(barriers[index].after_stage + 1)) continue;
    frame_.hotspot(
        hotspot_of(barriers[index], {x - stages_.size / 2, captions_.top(), stages_.size, captions_.height()}));
    if (chosen_ == barriers.size()) draw_caption(index);
  }
  if (chosen_ < barriers.size()) {
    draw_chosen_caption(chosen_);
  } else if (!roomy) {
    frame_.text({captions_.topLeft(), QSizeF(captions_.width(), line)},
                "Point at a barrier, or walk them with PgDn and PgUp, to see the two accesses that it separates.",
                {frame_.colours.muted, Face::Small, Qt::AlignHCenter});
  }
}

void BarrierPicture::draw_arrow(const Hazard& hazard, const std::vector<LanePicture>& lanes, bool chosen) const {
  const auto mark_of = [&](const AccessFacts& access) {
    std::optional<LanePicture::Mark> mark;
    for (const LanePicture& lane : lanes) mark = mark ? mark : lane.mark_of(access);
    return mark;
  };
  const std::optional<LanePicture::Mark> from = mark_of(hazard.earlier);
  const std::optional<LanePicture::Mark> to = mark_of(hazard.later);
  // An arrow into a flat buffer's first stage would strike its label through.
  if (!from || !to || (!chosen && to->beside_label && hazard.later.is_write)) return;
  const Frame::Clip clip(frame_, area_.adjusted(0, -4, 0, 4));
  const QColor colour = chosen ? frame_.colours.accent : frame_.colours.muted;
  const double width = chosen ? 2 : 1;
  const QPointF clear(std::min(8.0, stages_.size / 4), 0);
  if (const std::optional<Lifetime> loop = timeline_.loop_around(hazard)) {
    // Out at the loop's end, and in again at its start.
    frame_.arrow(from->centre + clear, {stages_.edge(loop->last + 1) - 1, from->centre.y()}, colour, width);
    frame_.arrow({stages_.edge(loop->first) + 1, to->centre.y()}, to->centre - clear, colour, width);
  } else {
    frame_.arrow(from->centre + clear, to->centre - clear, colour, width);
  }
  if (!chosen) return;
  const double size = std::clamp(stages_.size, 6.0, 11.0);
  frame_.triangle(from->centre, size, colour, hazard.earlier.is_write);
  frame_.triangle(to->centre, size, colour, hazard.later.is_write);
}

/// Its mark and then its text, against the side of the area that the style names.
void BarrierPicture::draw_access(QRectF area, const AccessFacts& access, const std::string& words,
                                 const TextStyle& style) const {
  area = area.intersected(captions_);
  const double width = mark_room + frame_.width_of(words, style.face);
  if (style.alignment.testFlag(Qt::AlignRight)) take_left(area, std::max(0.0, area.width() - width));
  if (area.width() < 2 * mark_room) return;
  frame_.triangle(take_left(area, mark_room).center() - QPointF(2, 0), 8, style.colour, access.is_write);
  frame_.text(area, words, {style.colour, style.face});
}

/// The earlier access stands to the left of the line, and the later to its right.
void BarrierPicture::draw_caption(size_t barrier) const {
  const BarrierFacts& facts = timeline_.barriers[barrier];
  const QColor& colour = frame_.colours.muted;
  const double x = x_of(barrier);
  const double before = barrier == 0 ? area_.left() : (x + x_of(barrier - 1)) / 2 + 3;
  const double after = barrier + 1 == timeline_.barriers.size() ? area_.right() : (x + x_of(barrier + 1)) / 2 - 3;
  QRectF room(QPointF(std::max(before, area_.left()), captions_.top()),
              QPointF(std::min(after, area_.right()), captions_.bottom()));
  QRectF row = take_top(room, line);
  if (!facts.hazard) {
    const double half = std::max(stages_.size / 2 - 3, std::min(x - row.left(), row.right() - x));
    frame_.text({x - half, row.top(), 2 * half, line}, facts.reason, {colour, Face::Small, Qt::AlignHCenter});
    return;
  }
  const auto& [earlier, later] = *facts.hazard;
  // A barrier at either end of the kernel has no room on one side, so both accesses move inwards.
  const auto width_of = [&](const AccessFacts& access) { return frame_.width_of(access.text) + mark_room + 6; };
  double middle = x;
  if (row.right() - x < 3 * mark_room) middle = std::max(row.center().x(), x - width_of(later));
  if (x - row.left() < 3 * mark_room) middle = std::min(row.center().x(), x + width_of(earlier));
  frame_.vertical(middle, middle == x ? area_.bottom() : row.top() + 3, row.bottom() - 4, frame_.colours.border);
  const auto fitting = [&](const AccessFacts& access, const QRectF& area) {
    return frame_.width_of(access.text) + mark_room <= area.width() ? access.text : access.buffer;
  };
  const QRectF left = take_left(row, middle - row.left()).adjusted(0, 0, -4, 0);
  const QRectF right = row.adjusted(5, 0, 0, 0);
  draw_access(left, earlier, fitting(earlier, left), {colour, Face::Small, Qt::AlignRight});
  draw_access(right, later, fitting(later, right), {colour});
}

void BarrierPicture::draw_chosen_caption(size_t barrier) const {
  const BarrierFacts& facts = timeline_.barriers[barrier];
  const Colours& colours = frame_.colours;
  QRectF room = captions_;
  QRectF row = take_top(room, line);
  if (!facts.hazard) {
    frame_.text(row, facts.reason, {colours.text, Face::Plain, Qt::AlignHCenter});
    return;
  }
  if (room.height() >= line) frame_.paragraph(room, facts.reason, {colours.muted, Face::Small, Qt::AlignHCenter});
  const std::string earlier = timeline_.describe(facts.hazard->earlier);
  const std::string later =
      timeline_.describe(facts.hazard->later) + (timeline_.loop_around(*facts.hazard) ? ", one iteration on" : "");
  const double before = frame_.width_of(earlier, Face::Plain) + mark_room + 8;
  const double after = frame_.width_of(later, Face::Plain) + mark_room + 8;
  // Under the barrier, as far as both texts then fit.
  const double x = before + after > row.width() ? row.left() + row.width() * before / (before + after)
                                                : std::clamp(x_of(barrier), row.left() + before, row.right() - after);
  frame_.vertical(x, row.top() + (x == x_of(barrier) ? 0 : 3), row.bottom() - 2, colours.accent, 2);
  draw_access(take_left(row, x - row.left()).adjusted(0, 0, -7, 0), facts.hazard->earlier, earlier,
              {colours.text, Face::Plain, Qt::AlignRight});
  draw_access(row.adjusted(7, 0, 0, 0), facts.hazard->later, later, {colours.text, Face::Plain});
}

}  // namespace stepwell
