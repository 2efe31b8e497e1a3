#include "core/exec/files/image.h"

#include <algorithm>
#include <array>
#include <limits>

namespace stepwell::exec {
namespace {

template <class Action>
void with_sample_type(Type type, Action action) {
  return type == types::u8 ? action(uint8_t{}) : action(uint16_t{});
}

}  // namespace

Pixels Pixels::of(const Array& image) {
  Pixels pixels{image.type, image.extents[0], image.extents[1], static_cast<int>(image.extents[2])};
  pixels.samples.resize(image.bytes.size());
  with_sample_type(image.type, [&]<class T>(T) {
    const T* planar = image.elements<T>().data();
    auto* interleaved = reinterpret_cast<T*>(pixels.samples.data());
    for (int c = 0; c < pixels.channels; ++c) {
      for (int64_t i = 0; i < pixels.width * pixels.height; ++i) interleaved[i * pixels.channels + c] = *planar++;
    }
  });
  return pixels;
}

void Pixels::allocate(const std::string& path) {
  samples.resize(element_count({width, height, channels}, path) * type.bytes());
}

Array Pixels::upright() const {
  const bool transposed = orientation >= 5;
  const bool columns_reversed = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool rows_reversed = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Array image{type, {transposed ? height : width, transposed ? width : height, channels}};
  if (samples.empty()) return image;
  image.bytes.resize(samples.size());
  const int64_t first = (columns_reversed ? width - 1 : 0) + (rows_reversed ? height - 1 : 0) * width;
  int64_t x_step = columns_reversed ? -1 : 1;
  int64_t y_step = rows_reversed ? -width : width;
  if (transposed) std::swap(x_step, y_step);
  with_sample_type(type, [&]<class T>(T) {
    const auto* interleaved = reinterpret_cast<const T*>(samples.data());
    T* planar = image.elements<T>().data();
    for (int c = 0; c < channels; ++c) {
      for (int64_t y = 0; y < image.extents[1]; ++y) {
        for (int64_t x = 0; x < image.extents[0]; ++x) {
          *planar++ = interleaved[(first + x * x_step + y * y_step) * channels + c];
        }
      }
    }
  });
  return image;
}

int exif_orientation(std::string_view exif) {
  const bool big_endian = exif.starts_with("MM");
  const auto number = [&](size_t at, size_t bytes) {
    size_t value = 0;
    for (size_t i = 0; i < bytes && at + bytes <= exif.size(); ++i) {
      value = value << 8 | static_cast<uint8_t>(exif[at + (big_endian ? i : bytes - 1 - i)]);
    }
    return value;
  };
  constexpr size_t tiff_mark = 42;
  constexpr size_t orientation_tag = 0x112;
  constexpr size_t entry_bytes = 12;
  if (number(2, 2) != tiff_mark) return 1;
  const size_t directory = number(4, 4);
  for (size_t i = 0; i < number(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * entry_bytes;
    const size_t value = number(entry + 8, 2);
    if (number(entry, 2) == orientation_tag && value >= 1 && value <= 8) return static_cast<int>(value);
  }
  return 1;
}

std::string_view channel_names(int64_t channels) {
  constexpr std::array<std::string_view, 4> names = {"grey", "grey and alpha", "RGB", "RGBA"};
  return names[channels - 1];
}

Array with_channels(const Array& image, int64_t channels) {
  const int64_t had = image.extents[2];
  const int64_t area = image.extents[0] * image.extents[1];
  Array result = Array::zeros(image.type, {image.extents[0], image.extents[1], channels});
  with_sample_type(image.type, [&]<class T>(T) {
    const T* from = image.elements<T>().data();
    T* to = result.elements<T>().data();
    if (channels >= 3 || had < 3) {
      for (int c = 0; c < (channels >= 3 ? 3 : 1); ++c)
        std::copy_n(from + (had >= 3 ? c : 0) * area, area, to + c * area);
    } else {
      for (int64_t i = 0; i < area; ++i) {
        to[i] = static_cast<T>((299 * from[i] + 587 * from[area + i] + 114 * from[2 * area + i] + 500) / 1000);
      }
    }
    if (channels % 2 == 1) return;
    if (had % 2 == 0) {
      std::copy_n(from + (had - 1) * area, area, to + (channels - 1) * area);
    } else {
      std::fill_n(to + (channels - 1) * area, area, std::numeric_limits<T>::max());
    }
  });
  return result;
}

}  // namespace stepwell::exec
