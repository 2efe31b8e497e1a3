#include "views/memory/memory_picture.h"

#include <algorithm>

#include "views/canvas/quantities.h"
#include "views/memory/barrier_picture.h"
#include "views/memory/packing_picture.h"

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;
constexpr double gutter_width = 66;
constexpr double summary_width = 226;
constexpr double decision_width = 286;
constexpr double row_height = 19;
constexpr double lane_gap = 7;

class MemoryPicture {
 public:
  MemoryPicture(Frame& frame, const MemoryTimeline& timeline, const std::optional<ReplayPosition>& position)
      : frame_(frame),
        colours_(frame.colours),
        timeline_(timeline),
        position_(position),
        decision_(position ? &position->replay.decisions[position->decision] : nullptr) {}

  void draw(Viewport& viewport) {
    QRectF area = frame_.bounds.adjusted(0, 4, -14, -3);
    if (area.width() > 640 || decision_ != nullptr) {
      QRectF side = take_right(area, decision_ ? std::min(decision_width, area.width() / 2) : summary_width);
      frame_.vertical(side.left() - 10, side.top() + 2, side.bottom() - 2, colours_.grid);
      take_left(side, 4);
      decision_ ? draw_decision(frame_, side, *decision_) : draw_summary(side);
      take_right(area, 22);
    }
    take_left(area, gutter_width);
    const QRectF legend = take_bottom(area, line);
    const QRectF columns = area;
    const double loop_height = std::min(15.0, 0.25 * area.height() / std::max(1, timeline_.loop_rows));
    const QRectF loops = take_top(area, loop_height * timeline_.loop_rows);
    const QRectF names = take_top(area, line);
    take_top(area, 8);
    const QRectF captions = take_bottom(area, !shows_barriers() ? 0 : area.height() > 260 ? 3 * line : line);
    take_bottom(area, 4);
    lay_out_lanes(area, viewport);
    const BarrierPicture barriers(frame_, timeline_, stages_, area.adjusted(0, -5, 0, 4), captions);

    draw_legend(legend, barriers);
    draw_gutter_label(names.translated(0, -1), "stages");
    for (const LanePicture& lane : lanes_) draw_axis(lane);
    const Frame::Clip clip(frame_, columns.adjusted(0, 0, 2, 0));
    draw_stages(names, area.bottom());
    draw_loops(loops, loop_height);
    if (shows_barriers() && crowded(stages_)) barriers.draw_lines();
    for (const LanePicture& lane : lanes_) draw_lane(lane);
    if (shows_barriers() && !crowded(stages_)) barriers.draw_lines();
    if (shows_barriers()) barriers.draw_hazards(lanes_);
  }

 private:
  [[nodiscard]] bool shows_barriers() const { return !timeline_.barriers.empty() && decision_ == nullptr; }
  static bool shows_bound(const MemoryLane& lane) { return lane.lower_bound && *lane.lower_bound < lane.top; }
  [[nodiscard]] bool passes_limit() const {
    return timeline_.shared.to_scale && timeline_.shared.top > timeline_.limit;
  }

  /// The first lane takes the room that the others leave, and it alone zooms upwards.
  void lay_out_lanes(QRectF area, Viewport& viewport) {
    const MemoryLane& first = timeline_.shared.empty() && !timeline_.pool.empty() ? timeline_.pool : timeline_.shared;
    const double height = area.height();
    std::vector<std::pair<const MemoryLane*, QRectF>> lower;
    for (const MemoryLane* lane : {&timeline_.global, &timeline_.registers, &timeline_.pool}) {
      if (lane->empty() || lane == &first || (decision_ != nullptr && lane != &timeline_.pool)) continue;
      const double share = first.empty() ? 0.45 : 0.28;
      const double wanted = lane == &timeline_.pool ? height : row_height * static_cast<double>(lane->top);
      lower.emplace_back(lane, take_bottom(area, std::min(share * height, wanted)));
      take_bottom(area, lane == &timeline_.pool ? 2 * lane_gap : lane_gap);
    }
    const double count = timeline_.stage_count();
    const QRectF whole = frame_.zoomable({&viewport, {area, area.size(), {count, 4096}}, true});
    stages_ = {whole.left(), whole.width() / count, timeline_.stage_count()};
    const auto add = [&](const MemoryLane& lane, const QRectF& visible, const QRectF& all) {
      const int64_t top = position_ ? position_->replay.top_of(lane) : lane.top;
      lanes_.emplace_back(frame_, timeline_, lane, LanePicture::Geometry{visible, all, stages_, top});
    };
    add(first, area, whole);
    for (const auto& [lane, strip] : lower) add(*lane, strip, strip);
  }

  void draw_gutter_label(const QRectF& beside, const std::string& label) {
    frame_.text({0, beside.top(), gutter_width - 7, beside.height()}, label,
                {colours_.muted, Face::Small, Qt::AlignRight});
  }

  void draw_axis(const LanePicture& picture) {
    const MemoryLane& lane = picture.lane();
    const QRectF& area = picture.area();
    const char* name = lane.memory == Memory::Register ? "registers"
                       : lane.memory == Memory::Device ? "global"
                       : lane.memory == Memory::Pool   ? "pool"
                                                       : "shared";
    if (!lane.to_scale || lane.empty()) return draw_gutter_label(area, name);
    picture.draw_byte_axis(gutter_width);
    if (!timeline_.pool.empty()) frame_.upright_text({3, area.top() - 6, 12, area.height() + 12}, name, colours_.muted);
  }

  void draw_lane(const LanePicture& picture) {
    const MemoryLane& lane = picture.lane();
    if (lane.empty()) {
      const auto on_lanes = [](const TimelineBuffer& buffer) { return buffer.facts.scope == Scope::Warp; };
      const std::string advice = std::ranges::any_of(timeline_.registers.buffers, on_lanes)
                                     ? "The lanes of each warp exchange registers by shuffles instead."
                                     : "It helps where a block's threads share values; in a pipeline, see compute_at.";
      frame_.paragraph(picture.area().adjusted(12, 0, -12, 0), "This kernel uses no shared memory.\n" + advice,
                       {colours_.muted, Face::Plain, Qt::AlignCenter});
    }
    for (const TimelineBuffer& buffer : lane.buffers) {
      if (!position_ || position_->replay.is_placed(buffer, position_->decision)) picture.draw_buffer(buffer);
    }
    if (shows_bound(lane)) picture.draw_level(*lane.lower_bound, colours_.text);
    if (lane.memory == Memory::Shared && passes_limit()) picture.draw_level(timeline_.limit, colours_.error);
    if (decision_ != nullptr && decision_->buffer.facts.memory == lane.memory)
      draw_candidates(frame_, picture, *decision_);
  }

  void draw_summary(QRectF area) {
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
    if (!timeline_.shared.to_scale || area.height() < 6) return;
    QRectF gauge = take_top(area, 6).adjusted(0, 2, 0, 0);
    frame_.fill(gauge, colours_.raised);
    gauge.setWidth(gauge.width() * std::min(1.0, static_cast<double>(timeline_.shared.top) / timeline_.limit));
    frame_.fill(gauge, passes_limit() ? colours_.error : colours_.accent);
  }

  void draw_legend(QRectF area, const BarrierPicture& barriers) {
    std::vector<Frame::LegendEntry> entries;
    const auto dashed = [&](const QColor& colour) {
      return [this, colour](const QRectF& box) { frame_.dashes(box.left(), box.right(), box.center().y(), colour); };
    };
    const auto outlined = [&](const QColor& colour, double width) {
      return [this, colour, width](const QRectF& box) { frame_.outline(box, colour, width); };
    };
    const bool has_buffers = lanes_.size() > 1 || !lanes_[0].lane().empty();
    if (has_buffers) {
      entries.push_back({[&](const QRectF& box) {
                           frame_.fill(box, frame_.theme.series_fill(0));
                           frame_.outline(box, frame_.theme.series(0));
                         },
                         "live buffer"});
    }
    if (has_buffers && shows_marks(stages_)) {
      entries.push_back({[&](const QRectF& box) { frame_.triangle(box.center(), 9, colours_.text, true); }, "written"});
      entries.push_back({[&](const QRectF& box) { frame_.triangle(box.center(), 9, colours_.text, false); }, "read"});
    }
    if (decision_ != nullptr) {
      entries.push_back({outlined(colours_.accent, 3), "chosen"});
      entries.push_back({[&](const QRectF& box) {
                           frame_.hatch(box, colours_.error);
                           frame_.outline(box, colours_.error);
                         },
                         "taken"});
      entries.push_back({outlined(colours_.muted, 1), "free, but worse"});
    }
    if (shows_barriers()) {
      entries.push_back({[&](const QRectF& box) { barriers.draw_sample(box); },
                         grouped_count(std::ssize(timeline_.barriers), "barrier")});
    }
    const auto has_hazard = [](const BarrierFacts& barrier) { return barrier.hazard.has_value(); };
    if (shows_barriers() && !crowded(stages_) && std::ranges::any_of(timeline_.barriers, has_hazard)) {
      entries.push_back({[&](const QRectF& box) {
                           frame_.arrow({box.left(), box.center().y()}, {box.right() + 1, box.center().y()},
                                        colours_.muted, 1);
                         },
                         "must come before"});
    }
    if (!timeline_.loops.empty()) {
      entries.push_back({[&](const QRectF& box) { draw_bracket(box.adjusted(0, 3, 0, -3)); }, "serial loop"});
    }
    if (shows_bound(timeline_.shared) || shows_bound(timeline_.pool))
      entries.push_back({dashed(colours_.text), "lower bound"});
    if (passes_limit()) entries.push_back({dashed(colours_.error), "limit"});
    take_left(area, frame_.legend(area, entries));
    if (!shows_marks(stages_)) frame_.text(area, "Zoom in to see reads and writes.", {colours_.muted});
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
      frame_.fill(crowded(stages_) ? heading : heading.adjusted(1, 0, -1, 0), colours_.panel);
      if (!crowded(stages_) && stage > 0) frame_.vertical(heading.left(), heading.bottom(), bottom, colours_.grid);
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

  Frame& frame_;
  const Colours& colours_;
  const MemoryTimeline& timeline_;
  const std::optional<ReplayPosition>& position_;
  /// Null unless this is a replay.
  const PackingDecision* decision_;
  Cells stages_;
  std::vector<LanePicture> lanes_;
};

}  // namespace

void draw_memory(Frame& frame, const MemoryTimeline& timeline, Viewport& viewport,
                 const std::optional<ReplayPosition>& position) {
  MemoryPicture(frame, timeline, position).draw(viewport);
}

}  // namespace stepwell
