#include "views/memory/memory_picture.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;
constexpr double gutter_width = 66;
constexpr double summary_width = 226;
/// A stage this wide has room for words beside its marks, and for a barrier's reason.
constexpr double roomy_stage = 150;

class MemoryPicture {
 public:
  MemoryPicture(Frame& frame, const MemoryTimeline& timeline)
      : frame_(frame), colours_(frame.colours), timeline_(timeline) {}

  void draw(Viewport& viewport) {
    QRectF area = frame_.bounds.adjusted(0, 4, -14, -3);
    if (area.width() > 640) {
      draw_summary(take_right(area, summary_width));
      take_right(area, 22);
    }
    take_left(area, gutter_width);
    const QRectF legend = take_bottom(area, line);
    const QRectF columns = area;
    const double loop_height = std::min(15.0, 0.25 * area.height() / std::max(1, timeline_.loop_rows));
    const QRectF loops = take_top(area, loop_height * timeline_.loop_rows);
    const QRectF names = take_top(area, line);
    take_top(area, 8);
    const bool roomy = area.width() / timeline_.stage_count() >= roomy_stage;
    const QRectF reasons = take_bottom(area, !roomy || timeline_.barriers.empty() ? 4
                                             : area.height() > 260                ? 60
                                                                                  : line);
    const double lane_height = std::min(0.4 * area.height(), 20.0 * timeline_.register_rows);
    const QRectF lane = take_bottom(area, lane_height);
    if (lane_height > 0) take_bottom(area, 8);
    plot_ = area;
    whole_ = frame_.zoomable({&viewport, {plot_, plot_.size(), {timeline_.stage_count() * 1.0, 4096}}, true});
    stages_ = {whole_.left(), whole_.width() / timeline_.stage_count(), timeline_.stage_count()};

    draw_legend(legend);
    draw_byte_axis();
    frame_.text({0, names.top() - 1, gutter_width - 7, line}, "stages", {colours_.muted, Face::Small, Qt::AlignRight});
    if (lane_height > 0) {
      frame_.text({0, lane.top(), gutter_width - 7, lane.height()}, "registers",
                  {colours_.muted, Face::Small, Qt::AlignRight});
    }
    const Frame::Clip clip(frame_, columns.adjusted(0, 0, 2, 0));
    draw_stages(names, lane.bottom());
    draw_loops(loops, loop_height);
    // Close barriers go behind the buffers, which they would otherwise cut to ribbons.
    if (crowded()) draw_barriers(plot_.top() - 5, lane.bottom() + 3, reasons);
    draw_shared();
    for (const TimelineBuffer& buffer : timeline_.registers) {
      const double height = lane.height() / timeline_.register_rows;
      draw_buffer(buffer, lane.top() + buffer.bottom * height, height - (height > 6 ? 1 : 0));
    }
    if (!crowded()) draw_barriers(plot_.top() - 5, lane.bottom() + 3, reasons);
  }

 private:
  [[nodiscard]] double y_of(int64_t bytes) const {
    return whole_.bottom() - whole_.height() * bytes / std::max<int64_t>(1, timeline_.top);
  }
  [[nodiscard]] bool shows_marks() const { return stages_.size >= 12; }
  [[nodiscard]] bool crowded() const { return stages_.size < 24; }
  void draw_barrier_line(double x, double top, double bottom) {
    frame_.vertical(x, top, bottom, mix(colours_.base, colours_.text, crowded() ? 0.4 : 0.8), crowded() ? 1 : 2);
  }
  [[nodiscard]] bool shows_peak() const {
    return timeline_.peak_live_bytes && *timeline_.peak_live_bytes < timeline_.top;
  }

  void draw_summary(QRectF area) {
    frame_.vertical(area.left() - 10, area.top() + 2, area.bottom() - 2, colours_.grid);
    take_left(area, 4);
    const double height = std::min(22.0, area.height() / timeline_.figures.size());
    for (const MemoryFigure& figure : timeline_.figures) {
      const bool headline = &figure == &timeline_.figures.front();
      QRectF row = take_top(area, height);
      frame_.explain(row, figure.label + "\n" + figure.explanation);
      take_right(row, 6 + frame_.text(row, figure.value,
                                      {colours_.text, headline ? Face::Strong : Face::Plain, Qt::AlignRight}));
      frame_.text(row, figure.label,
                  {headline ? colours_.text : colours_.muted, headline ? Face::Strong : Face::Plain});
    }
    if (!timeline_.to_scale || area.height() < 6) return;
    QRectF gauge = take_top(area, 6).adjusted(0, 2, 0, 0);
    frame_.fill(gauge, colours_.raised);
    gauge.setWidth(gauge.width() * std::min(1.0, static_cast<double>(timeline_.top) / timeline_.limit));
    frame_.fill(gauge, timeline_.top > timeline_.limit ? colours_.error : colours_.accent);
  }

  void draw_legend(QRectF area) {
    std::vector<Frame::LegendEntry> entries;
    const auto dashed = [&](const QColor& colour) {
      return [this, colour](const QRectF& box) { frame_.dashes(box.left(), box.right(), box.center().y(), colour); };
    };
    if (!timeline_.shared.empty() || !timeline_.registers.empty()) {
      entries = {{[&](const QRectF& box) {
                    frame_.fill(box, frame_.theme.series_fill(0));
                    frame_.outline(box, frame_.theme.series(0));
                  },
                  "buffer, while it is live"},
                 {[&](const QRectF& box) { frame_.triangle(box.center(), 9, colours_.text, true); }, "written"},
                 {[&](const QRectF& box) { frame_.triangle(box.center(), 9, colours_.text, false); }, "read"}};
    }
    if (!timeline_.barriers.empty()) {
      entries.push_back({[&](const QRectF& box) { draw_barrier_line(box.center().x(), box.top(), box.bottom()); },
                         grouped_count(std::ssize(timeline_.barriers), "barrier")});
    }
    if (!timeline_.loops.empty()) {
      entries.push_back({[&](const QRectF& box) { draw_bracket(box.adjusted(0, 3, 0, -3)); }, "serial loop"});
    }
    if (shows_peak()) entries.push_back({dashed(colours_.text), "peak of live bytes"});
    if (timeline_.top > timeline_.limit) entries.push_back({dashed(colours_.error), "limit"});
    if (!shows_marks())
      std::erase_if(entries, [](const auto& each) { return each.text == "written" || each.text == "read"; });
    take_left(area, frame_.legend(area, entries));
    if (!shows_marks()) frame_.text(area, "Zoom in to see reads and writes.", {colours_.muted});
  }

  void draw_byte_axis() {
    if (timeline_.shared.empty() || !timeline_.to_scale || timeline_.top == 0) return;
    const Frame::Clip clip(frame_, QRectF(0, plot_.top() - 7, plot_.right(), plot_.height() + 14));
    const auto label = [&](int64_t bytes, const QColor& colour) {
      // One unit for the whole axis.
      const bool in_kibibytes = timeline_.top >= 16384 && bytes % 1024 == 0;
      frame_.text({0, y_of(bytes) - line / 2, gutter_width - 7, line},
                  in_kibibytes ? grouped(bytes / 1024) + " KiB" : format_bytes(bytes),
                  {colour, Face::Small, Qt::AlignRight});
      frame_.horizontal(plot_.left() - 3, plot_.right(), y_of(bytes), colours_.grid);
    };
    const double bytes_per_pixel = timeline_.top / whole_.height();
    const auto step = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max(1.0, 26 * bytes_per_pixel))));
    const auto lowest = static_cast<int64_t>((whole_.bottom() - plot_.bottom()) * bytes_per_pixel);
    for (int64_t bytes = (lowest + step - 1) / step * step; y_of(bytes) >= std::max(plot_.top(), whole_.top() + 14);
         bytes += step) {
      label(bytes, colours_.muted);
    }
    label(timeline_.top, colours_.text);
  }

  /// Empty where the facts do not say.
  static std::string threads_of(const StageFacts& stage) {
    if (!std::ranges::all_of(stage.threads, &Size::has_value)) return {};
    const std::string shape = format_shape(stage.threads);
    return shape + (shape == "1" ? " thread" : " threads");
  }

  void draw_stages(const QRectF& names, double bottom) {
    const int first = static_cast<int>(stages_.at(names.left()));
    const int last = static_cast<int>(stages_.at(names.right()));
    for (int stage = first; stage <= last; ++stage) {
      const QRectF heading(stages_.edge(stage), names.top(), stages_.size, names.height() - 2);
      const Origin& origin = timeline_.stages[stage].origin;
      frame_.fill(crowded() ? heading : heading.adjusted(1, 0, -1, 0), colours_.panel);
      if (!crowded() && stage > 0) frame_.vertical(heading.left(), heading.bottom(), bottom, colours_.grid);
      frame_.highlight(heading, origin);
      frame_.hotspot({heading, [&timeline = timeline_, stage](QPointF) { return timeline.describe_stage(stage); },
                      Selection::of(origin)});
    }
    draw_stage_names(names, first, last);
  }

  /// With their threads if there is room, and only some of them if there is not even room for the names.
  void draw_stage_names(const QRectF& names, int first, int last) {
    const auto full_width = [&](const StageFacts& stage) {
      return frame_.width_of(stage.name, Face::Strong) + 6 + frame_.width_of(threads_of(stage));
    };
    double widest_name = 0;
    double widest_in_full = 0;
    for (int stage = first; stage <= last; stage += 1 + (last - first) / 32) {
      widest_name = std::max(widest_name, frame_.width_of(timeline_.stages[stage].name, Face::Plain));
      widest_in_full = std::max(widest_in_full, full_width(timeline_.stages[stage]));
    }
    const int64_t step = stages_.step_for(std::min(widest_name, 64.0) + 10);
    for (int64_t stage = (first + step - 1) / step * step; stage <= last; stage += step) {
      const StageFacts& facts = timeline_.stages[stage];
      QRectF room =
          QRectF(stages_.edge(stage), names.top(), step * stages_.size, names.height() - 2).intersected(names);
      if (widest_in_full + 10 > stages_.size) {
        frame_.text(room, facts.name, {colours_.text, Face::Plain, step == 1 ? Qt::AlignHCenter : Qt::AlignLeft});
        continue;
      }
      take_left(room, std::max(0.0, room.width() - full_width(facts)) / 2);
      frame_.flow(room, facts.name, {colours_.text, Face::Strong}, 6);
      frame_.text(room, threads_of(facts), {colours_.muted});
    }
  }

  void draw_bracket(const QRectF& box) {
    frame_.horizontal(box.left(), box.right(), box.top(), colours_.muted);
    frame_.vertical(box.left(), box.top(), box.bottom(), colours_.muted);
    frame_.vertical(box.right(), box.top(), box.bottom(), colours_.muted);
  }

  void draw_loops(const QRectF& area, double height) {
    for (const TimelineLoop& loop : timeline_.loops) {
      const QRectF row(QPointF(stages_.edge(loop.facts.stages.first) + 2, area.top() + loop.depth * height),
                       QPointF(stages_.edge(loop.facts.stages.last + 1) - 2, area.top() + (loop.depth + 1) * height));
      const std::string label = "for " + loop.facts.name +
                                (loop.facts.iterations ? " · " + grouped_count(*loop.facts.iterations, "time") : "");
      frame_.highlight(row, loop.facts.origin);
      const double width =
          height < 11 ? 0
                      : frame_.text(row.adjusted(8, 0, -8, 0), label, {colours_.muted, Face::Small, Qt::AlignHCenter});
      // The label stays in the middle of what is in view.
      const double middle = row.intersected(frame_.clip()).center().x();
      for (const QRectF& side : {QRectF(QPointF(area.left(), row.top()), QPointF(middle - width / 2 - 4, row.bottom())),
                                 QRectF(QPointF(middle + width / 2 + 4, row.top()), area.bottomRight())}) {
        const Frame::Clip clip(frame_, width > 0 ? side : area);
        draw_bracket(row.adjusted(0, height / 2, 0, 0));
      }
      frame_.hotspot({row, [&timeline = timeline_, &loop](QPointF) { return timeline.describe(loop); },
                      Selection::of(loop.facts.origin)});
    }
  }

  void draw_shared() {
    const Frame::Clip clip(frame_, plot_);
    if (timeline_.shared.empty()) {
      frame_.paragraph(
          plot_.adjusted(12, 0, -12, 0),
          "This kernel uses no shared memory.\nTo keep a function there, compute it at a block loop with compute_at.",
          {colours_.muted, Face::Plain, Qt::AlignCenter});
    }
    for (const TimelineBuffer& buffer : timeline_.shared) {
      const double top = y_of(buffer.bottom + buffer.height);
      const double height = y_of(buffer.bottom) - top;
      const double gap = height > 8 && buffer.bottom + buffer.height < timeline_.top ? 1 : 0;
      draw_buffer(buffer, top + gap, height - gap);
    }
    if (shows_peak()) frame_.dashes(plot_.left(), plot_.right(), y_of(*timeline_.peak_live_bytes), colours_.text);
    if (timeline_.top > timeline_.limit)
      frame_.dashes(plot_.left(), plot_.right(), y_of(timeline_.limit), colours_.error);
  }

  void draw_buffer(const TimelineBuffer& buffer, double top, double height) {
    const AllocationFacts& facts = buffer.facts;
    const double inset = std::min(5.0, stages_.size / 12);
    const QRectF box(QPointF(stages_.edge(facts.live.first) + inset, top),
                     QPointF(stages_.edge(facts.live.last + 1) - inset, top + height));
    if (!box.intersects(frame_.clip())) return;
    // The colour of the stage that fills it, as in the extents view.
    const auto writer = std::ranges::find(buffer.uses, true, &BufferUse::writes);
    const int series = writer == buffer.uses.end() ? facts.live.first : writer->stage;
    frame_.fill(box, frame_.theme.series_fill(series));
    frame_.outline(box, frame_.theme.series(series));
    frame_.highlight(box, facts.origin);
    frame_.hotspot({box, [&timeline = timeline_, &buffer](QPointF) { return timeline.describe(buffer); },
                    Selection::of(facts.origin)});

    QRectF room = box.intersected(frame_.clip());
    // The label keeps within one stage, so that no barrier strikes it through.
    const double label_end =
        crowded() ? room.right() : std::min(box.right(), stages_.edge(stages_.at(room.left() + 8) + 1.0));
    const bool tall = room.height() >= 2 * line;
    QRectF label(QPointF(room.left() + 6, room.top()),
                 QPointF(label_end - 4, tall ? room.top() + line + 2 : room.bottom()));
    if (!tall) label.setRight(label.right() - 28);
    if (room.height() >= 12 && label.width() >= std::min(50.0, frame_.width_of(facts.name, Face::Strong))) {
      frame_.flow(label, facts.name, {colours_.text, Face::Strong}, 6);
      draw_size(buffer, label);
      if (tall) take_top(room, std::min(line, room.height() - 2 * line + 10));
    } else if (tall || !shows_marks()) {
      const QRectF upper = take_top(room, room.height() - (shows_marks() ? line : 0));
      frame_.upright_text({upper.topLeft(), QPointF(label_end, upper.bottom())}, facts.name, colours_.text);
    }
    if (!shows_marks()) return;
    for (const BufferUse& use : buffer.uses) draw_use(use, room, tall);
  }

  void draw_size(const TimelineBuffer& buffer, const QRectF& area) {
    const AllocationFacts& facts = buffer.facts;
    const std::string size =
        !facts.bytes ? "size varies" : format_bytes(*facts.bytes) + (facts.memory == Memory::Shared ? "" : " a thread");
    const std::string shape =
        facts.bytes ? fmt::format("{}[{}] · ", to_string(facts.type), *facts.bytes / facts.type.bytes()) : "";
    for (const std::string& words : {shape + size, size}) {
      if (frame_.width_of(words) > area.width()) continue;
      frame_.text(area, words, {mix(colours_.muted, colours_.text, 0.4)});
      return;
    }
  }

  /// In the middle of its stage in a tall buffer, and in a flat one at the right, where it is clear of the label.
  void draw_use(const BufferUse& use, const QRectF& room, bool tall) {
    const int marks = use.reads && use.writes ? 2 : 1;
    const double size = std::min({9.0, room.height() - 3, (stages_.size - 4) / marks});
    if (size < 4) return;
    const std::string words = !tall || stages_.size < roomy_stage ? ""
                              : marks == 2                        ? "read and written"
                              : use.reads                         ? "read"
                                                                  : "written";
    const double width = marks * (size + 1) + (words.empty() ? 0 : 4 + frame_.width_of(words));
    double x = stages_.edge(use.stage + 0.5) - width / 2;
    if (!tall && stages_.size > 48) x = stages_.edge(use.stage + 1) - 11 - width;
    for (const bool writes : {false, true}) {
      if (!(writes ? use.writes : use.reads)) continue;
      frame_.triangle({x + (size + 1) / 2, room.center().y()}, size, colours_.text, writes);
      x += size + 1;
    }
    if (!words.empty()) frame_.text({x + 4, room.top(), width, room.height()}, words, {colours_.text});
  }

  /// Where the whole reason does not fit, its first clause says the most.
  void draw_reason(const QRectF& area, const std::string& reason) {
    const TextStyle style = {colours_.muted, Face::Small, Qt::AlignHCenter};
    const bool fits = frame_.width_of(reason) <= area.width();

    if (!fits && frame_.clip().contains(area) && frame_.paragraph_height(area.width(), reason) <= area.height()) {
      frame_.paragraph(area, reason, style);
      return;
    }
    frame_.text({area.topLeft(), QSizeF(area.width(), line - 2)},
                fits ? reason : reason.substr(0, reason.find_first_of(",;:")), style);
  }

  void draw_barriers(double top, double bottom, const QRectF& reasons) {
    const std::vector<BarrierFacts>& barriers = timeline_.barriers;
    for (size_t index = 0; index < barriers.size(); ++index) {
      const BarrierFacts& barrier = barriers[index];
      // Several barriers after one stage stand side by side.
      int later = 0;
      while (index + later + 1 < barriers.size() && barriers[index + later + 1].after_stage == barrier.after_stage)
        ++later;
      const double x = stages_.edge(barrier.after_stage + 1) - 4 * later;
      if (x < plot_.left() - 1 || x > plot_.right() + 1) continue;
      const double reach = std::min(3.0, stages_.size / 5);
      const QRectF strip(x - reach, top, 2 * reach, bottom - top);
      frame_.highlight(strip, barrier.origin);
      draw_barrier_line(x, stages_.size < 4 ? bottom - 3 : top, bottom);
      const auto describe = [&timeline = timeline_, &barrier](QPointF) { return timeline.describe(barrier); };
      frame_.hotspot({strip, describe, Selection::of(barrier.origin)});
      if (reasons.height() < line || later > 0) continue;
      const double half = stages_.size * (barriers.size() == 1 ? 1 : 0.5) - 6;
      const QRectF caption(x - half, reasons.top() + 2, 2 * half, reasons.height() - 2);
      draw_reason(caption, barrier.reason);
      frame_.hotspot({caption, describe, Selection::of(barrier.origin)});
    }
  }

  Frame& frame_;
  const Colours& colours_;
  const MemoryTimeline& timeline_;
  /// The part of the window that shows shared memory, and where all of it lies at the current zoom.
  QRectF plot_;
  QRectF whole_;
  Cells stages_;
};

}  // namespace

void draw_memory(Frame& frame, const MemoryTimeline& timeline, Viewport& viewport) {
  MemoryPicture(frame, timeline).draw(viewport);
}

}  // namespace stepwell
