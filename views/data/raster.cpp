#include "views/data/raster.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "core/support/text.h"

namespace stepwell {
namespace {

/// Elements read for one picture, beyond one for each pixel.
constexpr double sample_budget = 2e6;

Look look_for(const DataItem& item, Look wanted) {
  if (wanted == Look::Table || item.extents.empty()) return Look::Table;
  if (item.extents.size() == 1) return Look::Plot;
  if (wanted == Look::Grey || wanted == Look::Heat) return wanted;
  if (item.extent(2) == 3 || item.extent(2) == 4) return Look::Colour;
  return item.type == types::u8 || item.type.is_bool() ? Look::Grey : Look::Heat;
}

/// For each pixel along one axis, the positions of its samples.
std::vector<int64_t> sample_positions(double start, double length, int pixels, int taps, int64_t count) {
  std::vector<int64_t> positions(static_cast<size_t>(pixels) * taps);
  for (size_t index = 0; index < positions.size(); ++index) {
    const double position = start + (static_cast<double>(index) + 0.5) * length / positions.size();
    positions[index] = static_cast<int64_t>(std::clamp(position, 0.0, static_cast<double>(count - 1)));
  }
  return positions;
}

template <class T>
void fill_pixels(QImage& image, const Plane& plane, const QRectF& window) {
  const int colours = std::min(plane.channels, 3);
  const double pixels = static_cast<double>(image.width()) * image.height();
  const double wanted = std::ceil(std::max(window.width() / image.width(), window.height() / image.height()) - 0.01);
  const int taps =
      static_cast<int>(std::clamp(std::min(wanted, std::sqrt(sample_budget / pixels / colours)), 1.0, 4.0));
  const std::vector<int64_t> xs = sample_positions(window.left(), window.width(), image.width(), taps, plane.width);
  const std::vector<int64_t> ys = sample_positions(window.top(), window.height(), image.height(), taps, plane.height);
  std::array<QRgb, 256> scale{};
  for (int level = 0; level < 256; ++level) scale[level] = scale_colour(plane.look, level / 255.0);
  // Halved, so that the difference of two finite doubles is finite.
  const double half_span = plane.high / 2 - plane.low / 2;
  const double gain = half_span > 0 ? 255 / half_span : 0;
  const double weight = 0.5 / (taps * taps);
  const T* values = plane.item->array->elements<T>().data();

  for (int row = 0; row < image.height(); ++row) {
    auto* out = reinterpret_cast<QRgb*>(image.scanLine(row));
    for (int column = 0; column < image.width(); ++column) {
      std::array<int, 3> levels = {};
      bool finite = true;
      for (int channel = 0; channel < colours; ++channel) {
        double half_mean = 0;
        for (int down = 0; down < taps; ++down) {
          const T* source = values + plane.offset(0, ys[row * taps + down], channel);
          for (int across = 0; across < taps; ++across) half_mean += weight * source[xs[column * taps + across]];
        }
        finite &= std::isfinite(half_mean);
        const double level = (half_mean - plane.low / 2) * gain + 0.5;
        levels[channel] = level > 0 ? static_cast<int>(std::min(level, 255.0)) : 0;
      }
      out[column] = !finite        ? not_finite_colour
                    : colours == 3 ? qRgb(levels[0], levels[1], levels[2])
                                   : scale[levels[0]];
    }
  }
}

}  // namespace

Plane::Plane(const DataItem& shown, Look wanted, const std::vector<int64_t>& slice)
    : item(&shown), look(look_for(shown, wanted)), width(shown.extent(0)), height(shown.extent(1)) {
  if (look == Look::Colour) channels = static_cast<int>(shown.extent(2));
  int64_t stride = width * height;
  for (size_t dimension = 2; dimension < shown.extents.size() && shown.array; ++dimension) {
    const bool sliced = dimension - 2 < slice.size() && !(dimension == 2 && look == Look::Colour);
    if (sliced) first += stride * std::max<int64_t>(0, std::min(slice[dimension - 2], shown.extent(dimension) - 1));
    stride *= shown.extent(dimension);
  }
  low = shown.range.low;
  high = shown.range.high;
  // A picture keeps its brightness. A heat map is stretched over the values that it has.
  const bool picture = look == Look::Colour || look == Look::Grey;
  if (picture && low >= 0 && (shown.type == types::u8 || (high <= 1 && !shown.type.is_integer()))) {
    low = 0;
    high = shown.type == types::u8 ? 255 : 1;
  }
}

std::string Plane::element_name(int64_t x, int64_t y) const {
  std::vector<std::string> indices;
  int64_t rest = offset(x, y);
  for (size_t dimension = 0; dimension < item->extents.size(); ++dimension) {
    const int64_t index = item->begin(dimension) + rest % item->extent(dimension);
    rest /= item->extent(dimension);
    indices.push_back(dimension == 2 && channels > 1 ? fmt::format("{}..{}", index, index + channels)
                                                     : std::to_string(index));
  }
  return fmt::format("{}[{}]", item->name, join(indices, ", "));
}

std::string Plane::values_at(const Array& array, int64_t x, int64_t y) const {
  std::vector<std::string> values;
  values.reserve(channels);
  for (int channel = 0; channel < channels; ++channel) values.push_back(to_string(array.at(offset(x, y, channel))));
  return join(values, ", ");
}

QRgb Plane::colour_at(int64_t x, int64_t y) const {
  return rasterise(*this, QRectF(x, y, 1, 1), {1, 1}).pixel(0, 0);
}

bool Plane::wrong_at(int64_t x, int64_t y) const {
  for (int channel = 0; channel < channels && item->difference; ++channel) {
    if (item->difference->wrong[offset(x, y, channel)] != 0) return true;
  }
  return false;
}

QRgb scale_colour(Look look, double position) {
  if (look != Look::Heat) {
    const int level = static_cast<int>(std::lround(255 * position));
    return qRgb(level, level, level);
  }
  // Viridis, whose lightness rises steadily, so that it also reads without colour.
  constexpr std::array<QRgb, 9> stops = {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                         0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
  const double along = position * (stops.size() - 1);
  const size_t stop = std::min(static_cast<size_t>(along), stops.size() - 2);
  const auto between = [&](int (*channel)(QRgb)) {
    return static_cast<int>(std::lround(std::lerp(channel(stops[stop]), channel(stops[stop + 1]), along - stop)));
  };
  return qRgb(between(qRed), between(qGreen), between(qBlue));
}

QImage rasterise(const Plane& plane, const QRectF& window, QSize pixels) {
  QImage image(pixels, QImage::Format_RGB32);
  if (!image.isNull()) with_native_type(plane.item->type, [&]<class T>(T) { fill_pixels<T>(image, plane, window); });
  return image;
}

QImage rasterise_difference(const Plane& plane, const QRectF& window, QSize pixels, QRgb colour) {
  QImage image(pixels, QImage::Format_ARGB32_Premultiplied);
  image.fill(Qt::transparent);
  const auto covered = [](double start, double length, int pixel, int count, int64_t extent) {
    const auto begin = std::clamp<int64_t>(std::floor(start + length * pixel / count + 1e-6), 0, extent - 1);
    return std::pair(begin,
                     std::clamp<int64_t>(std::ceil(start + length * (pixel + 1) / count - 1e-6), begin + 1, extent));
  };
  std::vector<std::pair<int64_t, int64_t>> columns(image.width());
  for (int column = 0; column < image.width(); ++column) {
    columns[column] = covered(window.left(), window.width(), column, image.width(), plane.width);
  }
  const auto any_wrong = [](const uint8_t* line, int64_t begin, int64_t end) {
    return std::memchr(line + begin, 1, end - begin) != nullptr;
  };
  for (int row = 0; row < image.height(); ++row) {
    auto* out = reinterpret_cast<QRgb*>(image.scanLine(row));
    const auto [top, bottom] = covered(window.top(), window.height(), row, image.height(), plane.height);
    for (int64_t y = top; y < bottom; ++y) {
      for (int channel = 0; channel < plane.channels; ++channel) {
        const uint8_t* line = plane.item->difference->wrong.data() + plane.offset(0, y, channel);
        if (!any_wrong(line, columns.front().first, columns.back().second)) continue;
        for (int column = 0; column < image.width(); ++column) {
          if (out[column] == 0 && any_wrong(line, columns[column].first, columns[column].second)) out[column] = colour;
        }
      }
    }
  }
  return image;
}

Envelope find_envelope(const Plane& plane, int64_t begin, int64_t end, int columns) {
  const int64_t stride = 1 + static_cast<int64_t>((end - begin) / sample_budget);
  Envelope envelope{std::vector<ValueRange>(columns, {INFINITY, -INFINITY}), stride > 1};
  with_native_type(plane.item->type, [&]<class T>(T) {
    const std::span<const T> values = plane.item->array->elements<T>();
    for (int column = 0; column < columns; ++column) {
      ValueRange& range = envelope.columns[column];
      const int64_t stop = begin + (end - begin) * (column + 1) / columns;
      for (int64_t x = begin + (end - begin) * column / columns; x < stop; x += stride) {
        const auto value = static_cast<double>(values[x]);
        if (std::isfinite(value)) {
          range.low = std::min(range.low, value);
          range.high = std::max(range.high, value);
        } else {
          ++range.not_finite;
        }
      }
    }
  });
  return envelope;
}

std::string brief_value(double value, Type type, int digits) {
  if (!type.is_float() && std::fabs(value) < 1e7) return std::to_string(std::llround(value));
  return fmt::format("{:.{}g}", value, digits);
}

}  // namespace stepwell
