#include "views/theme/theme.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace stepwell {
namespace {

using Triple = std::array<double, 3>;
using Matrix = std::array<Triple, 3>;

/// Normal vision; then protanopia, deuteranopia and tritanopia after Machado, Oliveira and Fernandes (2009).
constexpr std::array<Matrix, 4> visions = {{
    {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}},
    {{{0.152286, 1.052583, -0.204868}, {0.114503, 0.786281, 0.099216}, {-0.003882, -0.048116, 1.051998}}},
    {{{0.367322, 0.860646, -0.227968}, {0.280085, 0.672501, 0.047413}, {-0.011820, 0.042940, 0.968881}}},
    {{{1.255528, -0.076749, -0.178779}, {-0.078411, 0.930809, 0.147602}, {0.004733, 0.691367, 0.303900}}},
}};
constexpr Matrix rgb_to_cones = {
    {{0.4122215, 0.5363325, 0.0514460}, {0.2119035, 0.6806995, 0.1073970}, {0.0883025, 0.2817188, 0.6299787}}};
constexpr Matrix cones_to_oklab = {
    {{0.2104543, 0.7936178, -0.0040720}, {1.9779985, -2.4285922, 0.4505937}, {0.0259040, 0.7827718, -0.8086758}}};

/// In Oklab. The nearest two of Okabe and Ito's own colours are 0.076 apart by the same measure.
constexpr double least_distance = 0.08;

Triple times(const Matrix& matrix, const Triple& column) {
  Triple product{};
  for (int row = 0; row < 3; ++row)
    product[row] = matrix[row][0] * column[0] + matrix[row][1] * column[1] + matrix[row][2] * column[2];
  return product;
}

Triple linear(const QColor& colour) {
  Triple rgb = {colour.redF(), colour.greenF(), colour.blueF()};
  for (double& part : rgb) part = part <= 0.04045 ? part / 12.92 : std::pow((part + 0.055) / 1.055, 2.4);
  return rgb;
}

Triple as_seen(const QColor& colour, const Matrix& vision) {
  Triple rgb = times(vision, linear(colour));
  for (double& part : rgb) part = std::clamp(part, 0.0, 1.0);
  Triple cones = times(rgb_to_cones, rgb);
  for (double& part : cones) part = std::cbrt(part);
  return times(cones_to_oklab, cones);
}

/// For whoever finds them most alike.
double distance(const QColor& first, const QColor& second) {
  double least = INFINITY;
  for (const Matrix& vision : visions) {
    const Triple a = as_seen(first, vision);
    const Triple b = as_seen(second, vision);
    least = std::min(least, std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]));
  }
  return least;
}

/// As WCAG 2 defines it.
double contrast(const QColor& first, const QColor& second) {
  const auto light = [](const QColor& colour) {
    const auto [red, green, blue] = linear(colour);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  return std::max(light(first) / light(second), light(second) / light(first));
}

void expect_apart(const std::vector<QColor>& colours) {
  for (size_t i = 0; i < colours.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      EXPECT_GE(distance(colours[i], colours[j]), least_distance)
          << colours[i].name().toStdString() << " and " << colours[j].name().toStdString();
    }
  }
}

TEST(Palette, TheMeasureFindsARedAndAGreenAlike) {
  EXPECT_LT(distance(0xc0392b, 0x4f7f28), least_distance);
}

TEST(Palette, ColoursOfDifferentMeaningsDifferForTheColourBlind) {
  for (const Theme::Mode mode : {Theme::Mode::Light, Theme::Mode::Dark}) {
    const Theme theme(mode);
    std::vector<QColor> series(Theme::series_count);
    for (int index = 0; index < Theme::series_count; ++index) series[index] = theme.series(index);
    expect_apart(series);
    expect_apart({theme.colours().error, theme.colours().warning, theme.colours().success});
    expect_apart({theme.colours().added, theme.colours().removed});
  }
}

TEST(Palette, TextAndMarksStandOutFromTheirBackgrounds) {
  for (const Theme::Mode mode : {Theme::Mode::Light, Theme::Mode::Dark}) {
    const Theme theme(mode);
    const Colours& all = theme.colours();
    for (const QColor& text :
         {all.text, all.muted, all.accent, all.error, all.warning, all.success, all.added, all.removed, all.keyword,
          all.type, all.number, all.string, all.comment, all.function, all.gpu})
      EXPECT_GE(contrast(text, all.base), 4.5) << text.name().toStdString();
    for (int index = 0; index < Theme::series_count; ++index) {
      EXPECT_GE(contrast(theme.series(index), all.base), 3) << index;
      EXPECT_GE(contrast(all.text, theme.series_fill(index)), 4.5) << index;
    }
  }
}

}  // namespace
}  // namespace stepwell
