#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <utility>

// libjpeg's headers need <cstdio> first, and one another in this order.
#include <jpeglib.h>

#include <jerror.h>

#include "core/exec/files/image.h"
#include "core/support/error.h"

namespace stepwell::exec {
namespace {

/// libjpeg's state for one file. State is jpeg_decompress_struct or jpeg_compress_struct.
template <class State>
class Jpeg {
 public:
  Jpeg() {
    state.err = jpeg_std_error(&errors_);
    state.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = warn;
  }
  Jpeg(const Jpeg&) = delete;
  ~Jpeg() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&state)); }

  /// False if libjpeg fails, which it does by a long jump: `calls` may make nothing that needs destroying.
  template <class Calls>
  bool attempt(Calls calls) {
    if (setjmp(escape_) != 0) return false;
    calls();
    return true;
  }

  State state = {};
  std::array<char, JMSG_LENGTH_MAX> failure = {};

 private:
  static void fail(j_common_ptr state) {
    auto& self = *static_cast<Jpeg*>(state->client_data);
    state->err->format_message(state, self.failure.data());
    std::longjmp(self.escape_, 1);
  }

  /// libjpeg only warns of lost pixels, and paints them grey. The warnings let through here are quirks of cameras.
  static void warn(j_common_ptr state, int level) {
    const int code = state->err->msg_code;
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL ||
                          code == JWRN_ADOBE_XFORM;
    if (level < 0 && !harmless) fail(state);
  }

  jpeg_error_mgr errors_ = {};
  std::jmp_buf escape_ = {};
};

int orientation_of(const jpeg_decompress_struct& state) {
  constexpr std::string_view exif_mark("Exif\0\0", 6);
  for (jpeg_saved_marker_ptr marker = state.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with(exif_mark)) return exif_orientation(data.substr(exif_mark.size()));
  }
  return 1;
}

}  // namespace

bool is_jpeg(std::string_view bytes) {
  return bytes.starts_with("\xFF\xD8\xFF");
}

Array decode_jpeg(std::string_view bytes, const std::string& path, Decode decode) {
  Jpeg<jpeg_decompress_struct> jpeg;
  jpeg_decompress_struct* state = &jpeg.state;
  const auto damaged = [&](std::string_view reason) -> Error {
    return refusal({}, "{} is not a valid JPEG image: {}", path, reason).help("export or copy it again");
  };
  const auto attempt = [&](auto calls) {
    if (!jpeg.attempt(calls)) throw damaged(jpeg.failure.data());
  };
  attempt([&] {
    jpeg_create_decompress(state);
    jpeg_mem_src(state, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(state, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(state, TRUE);
  });
  if (state->out_color_space != JCS_GRAYSCALE && state->out_color_space != JCS_RGB) {
    const char* space = state->out_color_space == JCS_CMYK ? "CMYK" : "an unknown colour space";
    throw refusal({}, "{} is in {}; only grey and RGB images can be read", path, space).help("export it as RGB");
  }
  Pixels pixels{types::u8, state->image_width, state->image_height, state->num_components, orientation_of(*state)};
  // Huffman codes spend at least a bit on each 8×8 block. Without this a few bytes could claim gigabytes.
  if (state->arith_code == FALSE && std::cmp_greater(pixels.width * pixels.height / (8 * 8 * 8), bytes.size())) {
    throw damaged("it is too short for its size");
  }
  if (decode == Decode::Header) return pixels.upright();
  pixels.allocate(path);
  attempt([&] {
    jpeg_start_decompress(state);
    while (state->output_scanline < state->output_height) {
      JSAMPROW row = pixels.row(state->output_scanline);
      jpeg_read_scanlines(state, &row, 1);
    }
    jpeg_finish_decompress(state);
  });
  return pixels.upright();
}

std::string encode_jpeg(const Array& image) {
  constexpr int quality = 95;
  Pixels pixels = Pixels::of(image);
  Jpeg<jpeg_compress_struct> jpeg;
  jpeg_compress_struct* state = &jpeg.state;
  unsigned char* buffer = nullptr;
  unsigned long size = 0;
  const bool written = jpeg.attempt([&] {
    jpeg_create_compress(state);
    jpeg_mem_dest(state, &buffer, &size);
    state->image_width = pixels.width;
    state->image_height = pixels.height;
    state->input_components = pixels.channels;
    state->in_color_space = pixels.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(state);
    jpeg_set_quality(state, quality, TRUE);
    jpeg_start_compress(state, TRUE);
    while (state->next_scanline < state->image_height) {
      JSAMPROW row = pixels.row(state->next_scanline);
      jpeg_write_scanlines(state, &row, 1);
    }
    jpeg_finish_compress(state);
  });
  // After a failure `buffer` may be one that libjpeg has outgrown and freed.
  if (!written) throw refusal({}, "cannot make a JPEG image: {}", jpeg.failure.data());
  std::string bytes(reinterpret_cast<const char*>(buffer), size);
  std::free(buffer);
  return bytes;
}

}  // namespace stepwell::exec
