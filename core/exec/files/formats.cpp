#include "core/exec/files/formats.h"

#include <algorithm>
#include <cmath>

#include "core/exec/array_file.h"
#include "core/exec/npy.h"
#include "core/support/error.h"
#include "core/support/files.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

enum class Format { Npy, Png, Jpeg };

Format format_for(const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension == ".npy") return Format::Npy;
  if (extension == ".png") return Format::Png;
  if (extension == ".jpg" || extension == ".jpeg") return Format::Jpeg;
  throw refusal({}, "cannot tell in which format to write {}", path).help("end its name in .npy, .png or .jpg");
}

/// The array as 8-bit samples, and what that did to it.
Array to_bytes(const Array& array, std::vector<std::string>& changes) {
  const bool is_fraction = array.type.is_float() || array.type.is_bool();
  const double scale = is_fraction ? 255 : array.type == types::u16 ? 1.0 / 257 : 1;
  Array result = Array::zeros(types::u8, array.extents);
  int64_t clamped = 0;
  with_native_type(array.type, [&]<class T>(T) {
    std::ranges::transform(array.elements<T>(), result.elements<uint8_t>().begin(), [&](T element) {
      const double sample = std::round(static_cast<double>(element) * scale);
      if (sample >= 0 && sample <= 255) return static_cast<uint8_t>(sample);
      ++clamped;
      return static_cast<uint8_t>(sample > 255 ? 255 : 0);
    });
  });
  const char* range = is_fraction ? "0 to 1" : array.type == types::u16 ? "0 to 65535" : "0 to 255";
  changes.push_back(fmt::format("{} values from {} became 8-bit samples", to_string(array.type), range));
  if (clamped > 0) changes.push_back(count_of(clamped, "value") + " outside that range had to be clamped");
  return result;
}

}  // namespace

exec::ArrayFile exec::decode_array_file(std::string_view bytes, const std::string& path, Decode decode) {
  if (is_npy(bytes)) return {decode == Decode::All ? decode_npy(bytes, path) : decode_npy_header(bytes, path), false};
  if (is_png(bytes)) return {decode_png(bytes, path, decode), true};
  if (is_jpeg(bytes)) return {decode_jpeg(bytes, path, decode), true};
  if (bytes.empty()) throw refusal({}, "{} is empty", path).help("give a .npy, PNG or JPEG file");
  if (bytes.starts_with("PK")) {
    throw refusal({}, "{} is an archive, not one array", path).help("save the array by itself, with numpy.save");
  }
  throw refusal({}, "{} is not a .npy, PNG or JPEG file", path).help("convert it to one of these");
}

void check_writable(const std::string& path, Type type, const Extents& extents) {
  const Format format = format_for(path);
  if (format == Format::Npy) return;
  const bool is_image = extents.size() == 2 || (extents.size() == 3 && extents[2] <= 4);
  if (!is_image || std::ranges::min(extents) < 1) {
    throw refusal({}, "{} cannot be written to {} as an image", describe(type, extents), path)
        .note("an image is [width, height], or [width, height, channels] with 1 to 4 channels, and is not empty")
        .help("write it as .npy");
  }
  constexpr int64_t largest_jpeg = 65500;
  if (format == Format::Jpeg && std::max(extents[0], extents[1]) > largest_jpeg) {
    throw refusal({}, "{}×{} is too large for {}: JPEG allows {} pixels a side", extents[0], extents[1], path,
                  largest_jpeg)
        .help("write it as .png or .npy");
  }
}

std::string write_array_file(const std::string& path, const Array& array) {
  check_writable(path, array.type, array.extents);
  const Format format = format_for(path);
  if (format == Format::Npy) {
    write_file(path, encode_npy(array));
    return {};
  }
  std::vector<std::string> changes;
  const bool fits = array.type == types::u8 || (array.type == types::u16 && format == Format::Png);
  Array image = fits ? array : to_bytes(array, changes);
  image.extents.resize(3, 1);
  if (format == Format::Jpeg && image.extents[2] % 2 == 0) {
    image = exec::with_channels(image, image.extents[2] - 1);
    changes.emplace_back("alpha was dropped");
  }
  write_file(path, format == Format::Png ? exec::encode_png(image) : exec::encode_jpeg(image));
  return changes.empty() ? "" : fmt::format("in {}, {}", path, join(changes, "; "));
}

}  // namespace stepwell
