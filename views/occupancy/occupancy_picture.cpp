#include "views/occupancy/occupancy_picture.h"

#include <bit>

#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;

std::string describe(const OccupancyCurve& curve, int64_t value) {
  const auto& [most, occupancy] = curve.at(value);
  return fmt::format("{} with up to {} {}\n{} and {} on a multiprocessor\nLimited by {}",
                     format_share(occupancy.share, 1), with_commas(most), curve.unit,
                     grouped_count(occupancy.blocks, "block"), grouped_count(occupancy.warps, "warp"),
                     occupancy.limiter());
}

/// `allowed` is the blocks that this resource would allow by itself.
void draw_curve(Frame& frame, QRectF area, const OccupancyCurve& curve, const Occupancy& now, int allowed,
                Viewport& viewport) {
  const Colours& colours = frame.colours;
  const bool is_bytes = curve.counts_bytes;
  const bool limits = allowed == now.blocks && now.share < 1;
  QRectF title = take_top(area, line + 2).adjusted(34, 0, 0, 0);
  frame.flow(title, curve.title, {colours.text, Face::Strong});
  frame.flow(title,
             is_bytes             ? format_bytes(curve.current)
             : curve.current == 0 ? "unknown"
                                  : with_commas(curve.current),
             {colours.text, Face::Plain});
  if (allowed != Occupancy::unlimited)
    frame.text(title, (limits ? "the limit: " : "room for ") + grouped_count(allowed, "block"),
               {limits ? colours.warning : colours.muted, Face::Plain});
  const QRectF axis = take_bottom(area, line);
  const QRectF labels = take_left(area, 34);
  area.adjust(0, 6, 0, 0);
  const QRectF whole = frame.zoomable({&viewport, {area, area.size(), {64, 1}}});
  const auto most = static_cast<double>(curve.points.back().value);
  const auto x_of = [&](int64_t value) { return whole.left() + whole.width() * static_cast<double>(value) / most; };
  const auto y_of = [&](double share) { return area.bottom() - share * area.height(); };
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    frame.horizontal(area.left(), area.right(), y_of(share), share == 0 ? colours.border : colours.grid);
    if (area.height() > 90 || share == 0 || share == 0.5 || share == 1)
      frame.text({labels.left(), y_of(share) - line / 2, labels.width() - 4, line}, format_share(share, 1),
                 {colours.muted, Face::Small, Qt::AlignRight});
  }
  const auto step =
      static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(56 * most / std::max(whole.width(), 1.0)) + 1));
  for (int64_t value = 0; x_of(value) <= area.right() + 1; value += step) {
    const std::string label =
        is_bytes && value >= 1024 && step >= 1024 ? fmt::format("{} KiB", value / 1024) : with_commas(value);
    const double left = std::min(x_of(value) - frame.width_of(label) / 2, area.right() - frame.width_of(label));
    if (x_of(value) >= area.left() - 1) frame.text({left, axis.top(), 70, line}, label, {colours.muted});
  }
  {
    const Frame::Clip clip(frame, area.adjusted(0, -2, 0, 1));
    int64_t begin = 0;
    for (auto point = curve.points.begin(); point != curve.points.end(); ++point) {
      const double share = point->occupancy.share;
      if (point + 1 != curve.points.end() && point[1].occupancy.share == share) continue;
      const QRectF bar(QPointF(x_of(std::exchange(begin, point->value)), y_of(share)),
                       QPointF(x_of(point->value), area.bottom()));
      frame.fill(bar, frame.theme.series_fill(0));
      frame.horizontal(bar.left(), bar.right(), bar.top(), frame.theme.series(0), 2);
    }
  }
  const double x = x_of(curve.current);
  if ((is_bytes || curve.current > 0) && x >= area.left() && x <= area.right() + 1) {
    frame.vertical(x, y_of(now.share), area.bottom(), colours.text);
    frame.dot({x, y_of(now.share)}, 4, limits ? colours.warning : colours.text);
  }
  frame.hotspot({area, [&curve, whole, most](QPointF point) {
                   return describe(curve, static_cast<int64_t>((point.x() - whole.left()) / whole.width() * most));
                 }});
}

}  // namespace

void draw_occupancy(Frame& frame, const Profile& profile, const KernelProfile& kernel,
                    const std::array<OccupancyCurve, 3>& curves, std::array<Viewport, 3>& viewports) {
  const Colours& colours = frame.colours;
  const Occupancy now = *profile.occupancy_of(kernel);
  QRectF area = frame.bounds.adjusted(12, 4, -14, -2);
  QRectF title = take_top(area, line + 6);
  frame.flow(title, format_share(now.share, 1) + " occupancy", {colours.text, Face::Strong});
  frame.flow(title, describe_warps(now, *profile.architecture), {colours.text, Face::Plain}, 16);
  if (const std::optional<KernelResources>& resources = kernel.resources) {
    frame.text(title, "ptxas: " + describe_resources(*resources),
               {resources->stack_bytes == 0 ? colours.muted : colours.warning, Face::Plain});
  }
  constexpr double gap = 22;
  const double width = (area.width() - 2 * gap) / 3;
  const std::array allowed = {now.by_warps, now.by_registers, now.by_shared_memory};
  for (size_t i = 0; i < curves.size(); ++i) {
    draw_curve(frame, take_left(area, width), curves[i], now, allowed[i], viewports[i]);
    take_left(area, gap);
  }
}

}  // namespace stepwell
