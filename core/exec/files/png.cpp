#include <png.h>

#include <array>
#include <csetjmp>

#include "core/exec/files/image.h"
#include "core/support/error.h"

namespace stepwell::exec {
namespace {

/// libpng's state for one file, read or written.
class Png {
 public:
  enum class Mode { Read, Write };

  explicit Png(Mode mode) : mode_(mode) {
    const auto create = mode == Mode::Read ? png_create_read_struct : png_create_write_struct;
    state = create(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(state);
    if (info == nullptr) throw std::bad_alloc();
    png_set_user_limits(state, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  Png(const Png&) = delete;
  ~Png() {
    if (mode_ == Mode::Read) {
      png_destroy_read_struct(&state, &info, nullptr);
    } else {
      png_destroy_write_struct(&state, &info);
    }
  }

  /// False if libpng fails, which it does by a long jump: `calls` may make nothing that needs destroying.
  template <class Calls>
  bool attempt(Calls calls) {
    if (setjmp(png_jmpbuf(state)) != 0) return false;
    calls();
    return true;
  }

  png_structp state = nullptr;
  png_infop info = nullptr;
  std::string failure;

 private:
  static void fail(png_structp state, png_const_charp message) {
    static_cast<Png*>(png_get_error_ptr(state))->failure = message;
    png_longjmp(state, 1);
  }

  Mode mode_;
};

void take_bytes(png_structp state, png_bytep to, size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(state));
  if (count > rest.size()) png_error(state, "it ends too soon");
  rest.remove_prefix(rest.copy(reinterpret_cast<char*>(to), count));
}

void append_bytes(png_structp state, png_bytep from, size_t count) {
  static_cast<std::string*>(png_get_io_ptr(state))->append(reinterpret_cast<const char*>(from), count);
}

}  // namespace

bool is_png(std::string_view bytes) {
  return bytes.starts_with("\x89PNG");
}

Array decode_png(std::string_view bytes, const std::string& path, Decode decode) {
  Png png(Png::Mode::Read);
  const auto attempt = [&](auto calls) {
    if (png.attempt(calls)) return;
    throw refusal({}, "{} is not a valid PNG image: {}", path, png.failure).help("export or copy it again");
  };
  const size_t file_bytes = bytes.size();
  Pixels pixels;
  attempt([&] {
    png_set_read_fn(png.state, &bytes, take_bytes);
    png_read_info(png.state, png.info);
    pixels.width = png_get_image_width(png.state, png.info);
    pixels.height = png_get_image_height(png.state, png.info);
    // Deflate packs at most 1032 bytes into one. Without this a few bytes could claim gigabytes.
    if (png_get_rowbytes(png.state, png.info) > file_bytes * 1032 / pixels.height) {
      png_error(png.state, "it is too short for its size");
    }
    png_uint_32 exif_bytes = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png.state, png.info, &exif_bytes, &exif) != 0) {
      pixels.orientation = exif_orientation({reinterpret_cast<const char*>(exif), exif_bytes});
    }
    png_set_expand(png.state);  // Palettes, transparent colours, and fewer than 8 bits.
    png_set_swap(png.state);
  });
  int passes = 1;
  attempt([&] {
    passes = png_set_interlace_handling(png.state);
    png_read_update_info(png.state, png.info);
  });
  pixels.channels = png_get_channels(png.state, png.info);
  pixels.type = png_get_bit_depth(png.state, png.info) == 16 ? types::u16 : types::u8;
  if (decode == Decode::Header) return pixels.upright();
  pixels.allocate(path);
  attempt([&] {
    for (int64_t row = 0; row < passes * pixels.height; ++row) {
      png_read_row(png.state, pixels.row(row % pixels.height), nullptr);
    }
    png_read_end(png.state, nullptr);
  });
  return pixels.upright();
}

std::string encode_png(const Array& image) {
  constexpr std::array colour_types = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
  Pixels pixels = Pixels::of(image);
  std::string bytes;
  Png png(Png::Mode::Write);
  const bool written = png.attempt([&] {
    png_set_write_fn(png.state, &bytes, append_bytes, [](png_structp) {});
    png_set_IHDR(png.state, png.info, pixels.width, pixels.height, pixels.type.bits, colour_types[pixels.channels - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png.state, png.info);
    png_set_swap(png.state);
    for (int64_t y = 0; y < pixels.height; ++y) png_write_row(png.state, pixels.row(y));
    png_write_end(png.state, nullptr);
  });
  if (!written) throw refusal({}, "cannot make a PNG image: {}", png.failure);
  return bytes;
}

}  // namespace stepwell::exec
