#pragma once

// An image is an Array of u8 or u16, [width, height, channels], with 1 to 4 channels: grey, grey and alpha, RGB, RGBA.

#include <string>
#include <string_view>
#include <vector>

#include "core/exec/array.h"

namespace stepwell::exec {

/// How much of a file to decode. An array from the header alone has its type and extents, and no elements.
enum class Decode { Header, All };

bool is_png(std::string_view bytes);
bool is_jpeg(std::string_view bytes);
/// `path` is for messages.
Array decode_png(std::string_view bytes, const std::string& path, Decode decode);
Array decode_jpeg(std::string_view bytes, const std::string& path, Decode decode);
std::string encode_png(const Array& image);
/// The image must be u8, with 1 or 3 channels.
std::string encode_jpeg(const Array& image);

/// Pixels as codecs have them: row by row, with each pixel's channels together.
struct Pixels {
  static Pixels of(const Array& image);

  /// Makes room for the samples. Refuses a size that no array can have.
  void allocate(const std::string& path);
  [[nodiscard]] unsigned char* row(int64_t y) { return samples.data() + y * width * channels * type.bytes(); }
  /// The image as a viewer would show it. It has no elements if there are no samples.
  [[nodiscard]] Array upright() const;

  Type type = types::u8;
  int64_t width = 0;
  int64_t height = 0;
  int channels = 0;
  /// As in Exif: from 1, which is upright, to 8.
  int orientation = 1;
  std::vector<unsigned char> samples;
};

/// The orientation in Exif data, which starts at its TIFF header; 1 if it has none or is damaged.
int exif_orientation(std::string_view exif);

/// "grey", "RGB", …
std::string_view channel_names(int64_t channels);
/// Grey is Rec. 601 luma, a new alpha is opaque, and an unwanted one is dropped.
Array with_channels(const Array& image, int64_t channels);

}  // namespace stepwell::exec
