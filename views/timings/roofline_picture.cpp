#include "views/timings/roofline_picture.h"

#include <algorithm>
#include <cmath>

#include "core/run/figures.h"
#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

constexpr double line = Frame::line_height;
/// A kernel with no float operations has no place on logarithmic axes, so it is drawn as if it had this few.
constexpr double least_intensity = 0.01;

std::string describe(const Profile& profile, const KernelProfile& kernel) {
  std::string text = "Kernel " + kernel.name;
  for (const FigureRow& row : compare_profiles(profile, profile)) {
    if (row.section == "kernel " + kernel.name) text += fmt::format("\n{}: {}", row.label, row.values[0]);
  }
  return text;
}

Hotspot hotspot_of(const QRectF& area, const Profile& profile, const KernelProfile& kernel) {
  return {area, [&profile, &kernel](QPointF) { return describe(profile, kernel); },
          kernel.line > 0 ? Selection::of_line(kernel.line) : Selection()};
}

void draw_plot(Frame& frame, QRectF area, const Profile& profile, Viewport& viewport) {
  const Colours& colours = frame.colours;
  const auto [bandwidth, peak] = *profile.ceilings;
  const QRectF axis = take_bottom(area, line);
  const QRectF labels = take_left(area, 46);
  area.adjust(0, 8, -8, 0);
  const auto place_of = [](const KernelProfile& kernel) {
    const double intensity = std::max(kernel.work->intensity(), least_intensity);
    return QPointF(std::log10(intensity), std::log10(std::max(intensity * *kernel.gigabytes_per_second(), 1e-3)));
  };
  const QPointF ridge(std::log10(peak / bandwidth), std::log10(peak));
  QPointF low = ridge - QPointF(1.5, 2);
  double right = ridge.x() + 1;
  for (const KernelProfile& kernel : profile.kernels) {
    if (!kernel.gigaflops()) continue;
    low = {std::min(low.x(), place_of(kernel).x() - 0.2), std::min(low.y(), place_of(kernel).y() - 0.3)};
    right = std::max(right, place_of(kernel).x() + 0.4);
  }
  const double top = ridge.y() + 0.45;
  const QRectF whole = frame.zoomable({&viewport, {area, area.size(), {16, 16}}});
  const auto at = [&](QPointF point) {
    return QPointF(whole.left() + (point.x() - low.x()) / (right - low.x()) * whole.width(),
                   whole.bottom() - (point.y() - low.y()) / (top - low.y()) * whole.height());
  };
  const auto power = [](int exponent) {
    return exponent >= 0 ? with_commas(std::llround(std::pow(10, exponent)))
                         : fmt::format("{:.{}f}", std::pow(10, exponent), -exponent);
  };
  for (auto exponent = static_cast<int>(std::ceil(low.y())); exponent < top; ++exponent) {
    const double y = at({0, 1.0 * exponent}).y();
    if (y < area.top() || y > area.bottom()) continue;
    frame.horizontal(area.left(), area.right(), y, colours.grid);
    frame.text({labels.left(), y - line / 2, labels.width() - 4, line}, power(exponent),
               {colours.muted, Face::Small, Qt::AlignRight});
  }
  const std::string unit = "FLOP/byte";
  frame.text(axis, unit, {colours.muted, Face::Small, Qt::AlignRight});
  for (auto exponent = static_cast<int>(std::ceil(low.x())); exponent < right; ++exponent) {
    const double x = at({1.0 * exponent, 0}).x();
    if (x < area.left() || x > area.right()) continue;
    frame.vertical(x, area.top(), area.bottom(), colours.grid);
    if (x + 24 < axis.right() - frame.width_of(unit))
      frame.text({x - 30, axis.top(), 60, line}, power(exponent), {colours.muted, Face::Small, Qt::AlignCenter});
  }
  frame.horizontal(area.left(), area.right(), area.bottom(), colours.border);
  frame.text({area.left() + 4, area.top() - 8, 80, line}, "GFLOP/s", {colours.muted});

  const Frame::Clip clip(frame, area);
  const double start = std::max(low.x(), ridge.x() - (ridge.y() - low.y()));
  frame.polyline({at({start, ridge.y() - (ridge.x() - start)}), at(ridge), at({right, ridge.y()})}, colours.text);
  frame.text({at(ridge).x(), at(ridge).y() - line, area.right() - at(ridge).x(), line},
             with_commas(std::llround(peak)) + " GFLOP/s", {colours.text, Face::Small, Qt::AlignRight});
  const QPointF slope = at(ridge - QPointF(0.6, 0.6));
  frame.text({slope.x() - 106, slope.y() - line + 2, 100, line}, with_commas(std::llround(bandwidth)) + " GB/s",
             {colours.text, Face::Small, Qt::AlignRight});
  for (int index = 0; const KernelProfile& kernel : profile.kernels) {
    const QColor colour = frame.theme.series(index++);
    if (!kernel.gigaflops() || !area.contains(at(place_of(kernel)))) continue;
    const QPointF point = at(place_of(kernel));
    frame.dot(point, 4.5, colour);
    frame.text({point.x() + 8, point.y() - line / 2 + 3, 160, line},
               kernel.name + (kernel.work->counters.float_operations == 0 ? " (no floats)" : ""), {colours.text});
    frame.hotspot(hotspot_of({point - QPointF(7, 7), QSizeF(14, 14)}, profile, kernel));
  }
}

void draw_table(Frame& frame, QRectF area, const Profile& profile) {
  const Colours& colours = frame.colours;
  struct Column {
    std::string heading;
    std::function<std::string(const KernelProfile&)> value;
  };
  const auto rate = [](std::optional<double> number) {
    return !number ? "-" : *number < 1000 ? three_digits(*number) : with_commas(std::llround(*number));
  };
  const auto beside = [](const KernelProfile& kernel, int64_t Counters::* counter, const Size& measured) {
    return (kernel.work ? with_commas(kernel.work->counters.*counter) : "-") + " / " +
           (measured ? with_commas(*measured) : "-");
  };
  std::vector<Column> columns = {
      {"FLOP/byte", [&](const KernelProfile& kernel) { return kernel.work ? rate(kernel.work->intensity()) : "-"; }}};
  if (profile.kernel_time()) {
    columns.push_back({"GB/s", [&](const KernelProfile& kernel) { return rate(kernel.gigabytes_per_second()); }});
    columns.push_back({"GFLOP/s", [&](const KernelProfile& kernel) { return rate(kernel.gigaflops()); }});
    columns.push_back({"of roof", [&](const KernelProfile& kernel) {
                         return profile.share_of_roof(kernel)
                                    ? fmt::format("{:.0f}%", 100 * *profile.share_of_roof(kernel))
                                    : "-";
                       }});
  } else {
    columns.push_back({"float operations", [](const KernelProfile& kernel) {
                         return kernel.work ? with_commas(kernel.work->counters.float_operations) : "-";
                       }});
    columns.push_back({"memory traffic", [](const KernelProfile& kernel) {
                         return kernel.work ? format_bytes(kernel.work->memory_bytes) : "-";
                       }});
  }
  if (std::ranges::any_of(profile.kernels,
                          [](const KernelProfile& kernel) { return kernel.measured_sectors.has_value(); })) {
    columns.push_back({"conflicts, sim / ncu", [&](const KernelProfile& kernel) {
                         return beside(kernel, &Counters::bank_conflicts, kernel.measured_conflicts);
                       }});
    columns.push_back({"sectors, sim / ncu", [&](const KernelProfile& kernel) {
                         return beside(kernel, &Counters::global_sectors, kernel.measured_sectors);
                       }});
  }
  const Frame::Clip clip(frame, area);
  const auto row_of = [&](const QRectF& column, int index) {
    return QRectF(column.left(), area.top() + line + 22 * index, column.width(), 22);
  };
  frame.horizontal(area.left(), area.right(), area.top() + line, colours.border);
  double name_width = 40;
  for (const KernelProfile& kernel : profile.kernels)
    name_width = std::max(name_width, frame.width_of(kernel.name, Face::Strong) + 4);
  QRectF rest = area;
  const QRectF names = take_left(rest, std::min(name_width, 120.0));
  frame.text({names.left(), area.top(), names.width(), line}, "kernel", {colours.muted});
  for (int index = 0; const KernelProfile& kernel : profile.kernels) {
    frame.text(row_of(names, index), kernel.name, {colours.text, Face::Strong});
    frame.hotspot(hotspot_of(row_of(area, index++), profile, kernel));
  }
  for (const auto& [heading, value] : columns) {
    double width = frame.width_of(heading);
    for (const KernelProfile& kernel : profile.kernels)
      width = std::max(width, frame.width_of(value(kernel), Face::Plain));
    const QRectF column = take_left(rest, width + 12);
    frame.text({column.left(), area.top(), column.width(), line}, heading,
               {colours.muted, Face::Small, Qt::AlignRight});
    for (int index = 0; const KernelProfile& kernel : profile.kernels)
      frame.text(row_of(column, index++), value(kernel), {colours.text, Face::Plain, Qt::AlignRight});
  }
}

}  // namespace

void draw_roofline(Frame& frame, QRectF area, const Profile& profile, Viewport& viewport) {
  const Colours& colours = frame.colours;
  if (profile.kernels.empty())
    return frame.paragraph(area, "This run has no figures of a GPU kernel.",
                           {colours.muted, Face::Plain, Qt::AlignCenter});
  const bool has_roof = profile.ceilings && profile.kernel_time();
  QRectF title = take_top(area, line + 4);
  frame.flow(title, has_roof ? "Measured on " + profile.device : "No roofline", {colours.text, Face::Strong});
  frame.text(title,
             has_roof ? "the ceilings are a copy and FP32 FMAs on this GPU; operations and bytes are the simulator's"
                      : "its ceilings and rates need a GPU; these counts are simulated",
             {colours.muted, Face::Plain});
  if (has_roof) {
    const bool has_ncu = std::ranges::any_of(
        profile.kernels, [](const KernelProfile& kernel) { return kernel.measured_sectors.has_value(); });
    draw_plot(frame, take_left(area, std::max(area.width() - (has_ncu ? 540 : 320), 0.35 * area.width())), profile,
              viewport);
    take_left(area, 12);
  }
  draw_table(frame, area, profile);
}

}  // namespace stepwell
