#include "views/memory/lane_picture.h"

#include <algorithm>
#include <bit>

#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;

bool is_tall(const QRectF& room) {
  return room.height() >= 2 * line;
}

}  // namespace

LanePicture::LanePicture(Frame& frame, const MemoryTimeline& timeline, const MemoryLane& lane, const Geometry& geometry)
    : frame_(frame), timeline_(timeline), lane_(lane), geometry_(geometry) {
  geometry_.top = std::max<int64_t>(1, geometry_.top);
}

double LanePicture::y_of(int64_t bytes) const {
  return geometry_.whole.bottom() - geometry_.whole.height() * bytes / geometry_.top;
}

QRectF LanePicture::box_of(const TimelineBuffer& buffer, int64_t bottom) const {
  const Cells& stages = geometry_.stages;
  const double inset = std::min(5.0, stages.size / 12);
  const double top = y_of(bottom + buffer.height);
  const double gap = y_of(bottom) - top > 8 && bottom + buffer.height < lane_.top ? 1 : 0;
  return {QPointF(stages.edge(buffer.facts.live.first) + inset, top + gap),
          QPointF(stages.edge(buffer.facts.live.last + 1) - inset, y_of(bottom))};
}

void LanePicture::draw_byte_axis(double label_width) const {
  if (lane_.empty() || !lane_.to_scale || lane_.top == 0) return;
  const QRectF& plot = area();
  const Frame::Clip clip(frame_, plot.adjusted(-label_width, -7, 0, 7));
  const auto label = [&](int64_t bytes, const QColor& colour) {
    // One unit for the whole axis.
    const bool in_kibibytes = geometry_.top >= 16384 && bytes % 1024 == 0;
    frame_.text({plot.left() - label_width, y_of(bytes) - line / 2, label_width - 7, line},
                in_kibibytes ? with_commas(bytes / 1024) + " KiB" : format_bytes(bytes),
                {colour, Face::Small, Qt::AlignRight});
    frame_.horizontal(plot.left() - 3, plot.right(), y_of(bytes), frame_.colours.grid);
  };
  const double bytes_per_pixel = geometry_.top / std::max(1.0, geometry_.whole.height());
  const auto step = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max(1.0, 26 * bytes_per_pixel))));
  const auto lowest = static_cast<int64_t>((geometry_.whole.bottom() - plot.bottom()) * bytes_per_pixel);
  for (int64_t bytes = (lowest + step - 1) / step * step; y_of(bytes) >= plot.top() && bytes <= geometry_.top;
       bytes += step) {
    if (std::abs(y_of(bytes) - y_of(lane_.top)) >= 14) label(bytes, frame_.colours.muted);
  }
  label(lane_.top, frame_.colours.text);
}

void LanePicture::draw_level(int64_t bytes, const QColor& colour) const {
  const Frame::Clip clip(frame_, area().adjusted(0, -1, 0, 0));
  frame_.dashes(area().left(), area().right(), y_of(bytes), colour);
}

void LanePicture::draw_buffer(const TimelineBuffer& buffer) const {
  const Frame::Clip clip(frame_, area());
  const QRectF box = box_of(buffer, buffer.bottom);
  if (!box.intersects(area())) return;
  // The colour of the stage that fills it, as in the extents view.
  const auto writer = std::ranges::find(buffer.uses, true, &BufferUse::writes);
  const int series = writer == buffer.uses.end() ? buffer.facts.live.first : writer->stage;
  frame_.fill(box, frame_.theme.series_fill(series));
  frame_.outline(box, frame_.theme.series(series));
  frame_.highlight(box, buffer.facts.origin);
  frame_.hotspot({box, [&timeline = timeline_, &buffer](QPointF) { return timeline.describe(buffer); },
                  Selection::of(buffer.facts.origin)});
  draw_label(buffer, box);
  if (!shows_marks(geometry_.stages)) return;
  for (const BufferUse& use : buffer.uses) {
    const double size = mark_size(buffer, use);
    if (size >= 4 && use.reads) frame_.triangle(mark_of(buffer, use, false).centre, size, frame_.colours.text, false);
    if (size >= 4 && use.writes) frame_.triangle(mark_of(buffer, use, true).centre, size, frame_.colours.text, true);
  }
}

void LanePicture::draw_label(const TimelineBuffer& buffer, const QRectF& box) const {
  const AllocationFacts& facts = buffer.facts;
  const Colours& colours = frame_.colours;
  const Cells& stages = geometry_.stages;
  QRectF room = box.intersected(area());
  // The label keeps within one stage, so that no barrier strikes it through.
  const double end =
      crowded(stages) ? room.right() : std::min(box.right(), stages.edge(stages.at(room.left() + 8) + 1.0));
  const bool tall = is_tall(room);
  QRectF label(QPointF(room.left() + 5, room.top()), QPointF(end - 3, tall ? room.top() + line + 2 : room.bottom()));
  if (!tall && shows_marks(stages)) label.setRight(label.right() - 22);
  if (room.height() < 11 || label.width() < std::min(40.0, frame_.width_of(facts.name, Face::Strong))) {
    if (!tall && shows_marks(stages)) return;
    const QRectF upper = take_top(room, room.height() - (shows_marks(stages) ? line : 0));
    return frame_.upright_text({upper.topLeft(), QPointF(end, upper.bottom())}, facts.name, colours.text);
  }
  frame_.flow(label, facts.name, {colours.text, Face::Strong}, 6);
  if (buffer.allocation < 0) return;
  std::string size = !facts.bytes ? "size varies" : format_bytes(*facts.bytes);
  if (facts.bytes && facts.memory == Memory::Register) size += " a " + timeline_.owner_of(facts);
  const std::string shape =
      facts.bytes ? fmt::format("{}[{}] · ", to_string(facts.type), *facts.bytes / facts.type.bytes()) : "";
  for (const std::string& words : {shape + size, size}) {
    if (frame_.width_of(words) > label.width()) continue;
    frame_.text(label, words, {mix(colours.muted, colours.text, 0.4)});
    return;
  }
}

double LanePicture::mark_size(const TimelineBuffer& buffer, const BufferUse& use) const {
  const double height = box_of(buffer, buffer.bottom).intersected(area()).height();
  return std::min({9.0, height - 3, (geometry_.stages.size - 4) / (use.reads && use.writes ? 2 : 1)});
}

/// In the middle of its stage in a tall buffer, and in a flat one at the right, where it is clear of the label.
LanePicture::Mark LanePicture::mark_of(const TimelineBuffer& buffer, const BufferUse& use, bool is_write) const {
  const Cells& stages = geometry_.stages;
  QRectF room = box_of(buffer, buffer.bottom);
  if (room.intersects(area())) room = room.intersected(area());
  const bool tall = is_tall(room);
  const double pitch = std::max(0.0, mark_size(buffer, use)) + 1;
  const bool both = use.reads && use.writes;
  double x = !tall && stages.size > 48 ? stages.edge(use.stage + 1) - 9 - (both ? pitch : pitch / 2)
                                       : stages.edge(use.stage + 0.5);
  if (both) x += is_write ? pitch / 2 : -pitch / 2;
  if (tall) take_top(room, crowded(stages) ? room.height() - line : std::min(line, room.height() - 2 * line + 10));
  return {{x, room.center().y()}, !tall};
}

std::optional<LanePicture::Mark> LanePicture::mark_of(const AccessFacts& access) const {
  for (const TimelineBuffer& buffer : lane_.buffers) {
    if (!overlap(buffer.facts.live, {access.stage, access.stage}) || buffer.facts.name != access.buffer) continue;
    const auto use = std::ranges::find(buffer.uses, access.stage, &BufferUse::stage);
    return mark_of(buffer, use == buffer.uses.end() ? BufferUse{access.stage} : *use, access.is_write);
  }
  return std::nullopt;
}

}  // namespace stepwell
