#include "views/memory/packing_picture.h"

#include <algorithm>

#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;
constexpr double label_width = 58;
/// A strategy that takes this many times the bytes of the next would flatten the others on a common axis.
constexpr int64_t most_on_one_axis = 4;

void draw_number(Frame& frame, QPointF centre, size_t index) {
  frame.dot(centre, 7, frame.colours.text);
  frame.text({centre.x() - 7, centre.y() - 7, 14, 14}, std::to_string(index + 1),
             {frame.colours.base, Face::Small, Qt::AlignHCenter});
}

/// The strategy's name and size, over a bar that compares its size with the largest.
void draw_heading(Frame& frame, QRectF area, const StrategyOutcome& outcome, int64_t largest) {
  const Colours& colours = frame.colours;
  QRectF row = take_top(area, line + 2);
  const std::string state = outcome.in_use                                           ? "✓ in use"
                            : frame.pointer && frame.clip().contains(*frame.pointer) ? "click to use"
                                                                                     : "";
  take_right(row,
             6 + frame.text(row, state, {colours.accent, outcome.in_use ? Face::Strong : Face::Small, Qt::AlignRight}));
  frame.flow(row, outcome.name, {colours.text, Face::Strong});
  frame.flow(row, outcome.bytes ? format_bytes(*outcome.bytes) : "size varies", {colours.text, Face::Plain});
  frame.text(row, outcome.verdict, {colours.muted});
  if (!outcome.bytes || largest == 0) return;
  QRectF gauge = take_top(area, 3);
  frame.fill(gauge, colours.raised);
  gauge.setWidth(gauge.width() * static_cast<double>(*outcome.bytes) / static_cast<double>(largest));
  frame.fill(gauge, outcome.in_use ? colours.accent : colours.faint);
}

}  // namespace

void draw_strategies(Frame& frame, const MemoryTimeline& timeline, const std::vector<StrategyOutcome>& outcomes,
                     Viewport& viewport, const std::function<void(const std::string&)>& choose) {
  const Colours& colours = frame.colours;
  std::vector<int64_t> tops;
  tops.reserve(outcomes.size());
  for (const StrategyOutcome& outcome : outcomes) tops.push_back(outcome.lane.top);
  std::ranges::sort(tops, std::greater());
  const bool one_axis = tops.size() < 2 || tops[0] <= most_on_one_axis * tops[1];

  QRectF area = frame.bounds.adjusted(4, 6, -4, -3);
  QRectF legend = take_bottom(area, line).adjusted(8, 0, -8, 0);
  take_bottom(area, 3);
  const double width = area.width() / static_cast<double>(outcomes.size());
  for (const StrategyOutcome& outcome : outcomes) {
    const QRectF card = take_left(area, width).adjusted(4, 0, -4, 0);
    const Frame::Clip clip(frame, card);
    frame.outline(card, outcome.in_use ? colours.accent : colours.border, outcome.in_use ? 2 : 1);
    const std::string tip = outcome.in_use ? "Lowering uses this strategy" : "Click to lower with this strategy";
    const auto click = [choose, name = outcome.name](QPointF) { choose(name); };
    frame.hotspot({card, [text = outcome.name + "\n" + tip](QPointF) { return text; }, {}, click});
    QRectF plot = card.adjusted(10, 4, -10, -10);
    draw_heading(frame, take_top(plot, line + 16), outcome, tops[0]);
    take_left(plot, outcome.lane.to_scale ? label_width - 8 : 0);

    const double count = timeline.stage_count();
    const QRectF whole = frame.zoomable({&viewport, {plot, plot.size(), {count, 4096}}, true});
    const int64_t top = one_axis ? tops[0] : std::max(outcome.lane.top, tops[1]);
    const LanePicture lane(frame, timeline, outcome.lane,
                           {plot, whole, {whole.left(), whole.width() / count, timeline.stage_count()}, top});
    lane.draw_byte_axis(label_width);
    const size_t first_hotspot = frame.hotspots.size();
    for (const TimelineBuffer& buffer : outcome.lane.buffers) lane.draw_buffer(buffer);
    for (size_t index = first_hotspot; !outcome.in_use && index < frame.hotspots.size(); ++index) {
      frame.hotspots[index].click = click;
    }
    if (outcome.lane.lower_bound) lane.draw_level(*outcome.lane.lower_bound, colours.text);
  }

  const MemoryLane& lane = outcomes.front().lane;
  if (lane.lower_bound) {
    const auto dashes = [&](const QRectF& box) {
      frame.dashes(box.left(), box.right(), box.center().y(), colours.text);
    };
    take_left(legend, frame.legend(legend, {{dashes, fmt::format("lower bound: {} are live in one stage",
                                                                 format_bytes(*lane.lower_bound))}}));
  }
  frame.text(legend,
             fmt::format("Stages run across, and bytes of {} up.{}",
                         lane.memory == Memory::Pool ? "the pool" : "shared memory",
                         one_axis ? "" : " The largest has an axis of its own."),
             {colours.muted});
}

void draw_candidates(Frame& frame, const LanePicture& lane, const PackingDecision& decision) {
  const Colours& colours = frame.colours;
  const Frame::Clip clip(frame, lane.area().adjusted(-8, -2, 8, 2));
  std::vector<QPointF> numbers;
  for (const PackingDecision::Loser& loser : decision.losers) {
    if (!loser.offset || !lane.lane().to_scale) break;
    const QRectF box = lane.box_of(decision.buffer, *loser.offset);
    const QColor& colour = loser.blocked ? colours.error : colours.muted;
    if (loser.blocked) frame.hatch(box, QColor(colour.red(), colour.green(), colour.blue(), 70));
    frame.outline(box, colour);
    // Numbers of candidates that are close together step aside.
    QPointF centre(box.width() < 24 ? box.right() + 9 : box.right() - 11, box.center().y());
    while (std::ranges::any_of(numbers, [&](QPointF other) { return (other - centre).manhattanLength() < 15; })) {
      centre.rx() += box.width() < 60 ? 16 : -16;
    }
    numbers.push_back(centre);
  }
  lane.draw_buffer(decision.buffer);  // Again, over any candidate that overlaps it.
  frame.outline(lane.box_of(decision.buffer, decision.buffer.bottom).adjusted(-1, -1, 1, 1), colours.accent, 3);
  for (size_t index = 0; index < numbers.size(); ++index) {
    draw_number(frame, numbers[index], index);
    frame.explain(QRectF(numbers[index] - QPointF(7, 7), QSizeF(14, 14)), decision.losers[index].text);
  }
}

void draw_decision(Frame& frame, QRectF area, const PackingDecision& decision) {
  const Colours& colours = frame.colours;
  const QRectF heading = take_top(area, line + 2);
  frame.text(heading, decision.heading, {colours.text, Face::Strong});
  frame.hotspot({heading, {}, Selection::of(decision.buffer.facts.origin)});
  const double for_losers = line * static_cast<double>(1 + std::min<size_t>(decision.losers.size(), 3));
  const QRectF reason = take_top(area, std::clamp(frame.paragraph_height(area.width(), decision.reason), line,
                                                  std::max(line, area.height() - for_losers)));
  frame.paragraph(reason, decision.reason, {colours.text});
  frame.explain(reason, decision.reason);
  take_top(area, 4);
  frame.text(take_top(area, line), decision.losers.empty() ? "No other place was weighed." : "Places that lost",
             {colours.muted});
  for (size_t index = 0; index < decision.losers.size() && area.height() >= line - 2; ++index) {
    const PackingDecision::Loser& loser = decision.losers[index];
    QRectF row = take_top(area, line - 1);
    const size_t left = decision.losers.size() - index;
    if (left > 1 && area.height() < line - 2) {
      std::string rest = "Other places that lost";
      for (size_t other = index; other < decision.losers.size(); ++other) rest += "\n" + decision.losers[other].text;
      frame.text(row, fmt::format("and {} more", left), {colours.muted});
      return frame.explain(row, rest);
    }
    frame.highlight(row.adjusted(-2, 0, 0, 0), loser.rival);
    frame.hotspot({row, [&loser](QPointF) { return loser.text; }, Selection::of(loser.rival)});
    draw_number(frame, take_left(row, 20).center() - QPointF(3, 0), index);
    frame.text(row, loser.text, {colours.text});
  }
}

}  // namespace stepwell
