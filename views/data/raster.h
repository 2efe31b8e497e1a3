#pragma once

// Turns part of an array into pixels. It samples the array itself at the size of the screen, so its cost does not
// grow with the array, and nothing has to be prepared or kept.

#include <QImage>
#include <QRectF>

#include "views/data/data_model.h"

namespace stepwell {

enum class Look { Automatic, Colour, Grey, Heat, Plot, Table };

/// The first two dimensions of an item, at one place in the others.
struct Plane {
  /// `slice` has an index from 0 for each dimension from the third on; missing ones are 0, and all are clamped.
  /// Where the item cannot have the wanted look, it takes the one that suits it.
  Plane(const DataItem& shown, Look wanted, const std::vector<int64_t>& slice);

  /// Positions count from 0, whatever the item's first coordinates.
  [[nodiscard]] int64_t offset(int64_t x, int64_t y, int channel = 0) const {
    return first + x + width * (y + height * channel);
  }
  /// "photo[3, 4, 0..3]"
  [[nodiscard]] std::string element_name(int64_t x, int64_t y) const;
  /// The exact values of an array of the item's shape, one for each channel.
  [[nodiscard]] std::string values_at(const Array& array, int64_t x, int64_t y) const;
  [[nodiscard]] QRgb colour_at(int64_t x, int64_t y) const;
  [[nodiscard]] bool wrong_at(int64_t x, int64_t y) const;
  bool operator==(const Plane&) const = default;

  const DataItem* item;
  Look look;
  int64_t width;
  int64_t height;
  /// More than 1 only in colour, which takes the third dimension whole.
  int channels = 1;
  int64_t first = 0;
  /// The values at the two ends of the colour scale.
  double low = 0;
  double high = 0;
};

/// For a value from 0 to 1 along the scale of a grey or heat map.
QRgb scale_colour(Look look, double position);
/// NaN and the infinities; it is on no scale.
constexpr QRgb not_finite_colour = 0xffff2fd0;

/// `window` is in positions. Where a pixel covers many elements it is the mean of a few.
QImage rasterise(const Plane& plane, const QRectF& window, QSize pixels);
/// Transparent, but for every pixel that covers a wrong element, however small that is on the screen.
QImage rasterise_difference(const Plane& plane, const QRectF& window, QSize pixels, QRgb colour);

struct Envelope {
  /// The least and the greatest value in each column.
  std::vector<ValueRange> columns;
  bool sampled = false;
};

/// Of a one-dimensional plane's positions from `begin` to `end`, which must be at least `columns` apart.
Envelope find_envelope(const Plane& plane, int64_t begin, int64_t end, int columns);

/// At most `digits` significant digits, for where space is short.
std::string brief_value(double value, Type type, int digits = 4);

}  // namespace stepwell
