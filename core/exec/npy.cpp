#include "core/exec/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

#include "core/support/error.h"

namespace stepwell {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
/// NumPy's own limit.
constexpr size_t most_dimensions = 64;

struct Header {
  Type type;
  bool big_endian = false;
  bool fortran_order = false;
  /// The shape, reversed.
  Extents extents;
  std::string_view data;
};

Error damaged(const std::string& path, std::string_view reason) {
  return refusal({}, "{} is not a valid .npy file: {}", path, reason).help("write it again with numpy.save");
}

char kind_letter(Type type) {
  return type.is_bool() ? 'b' : type.is_float() ? 'f' : type.is_signed() ? 'i' : 'u';
}

/// Reads the Python dictionary that describes the array.
class HeaderParser {
 public:
  HeaderParser(std::string_view text, const std::string& path) : text_(text), path_(path) {}

  Header parse() {
    std::vector<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      keys.push_back(string());
      expect(":");
      parse_value(keys.back());
      if (!accept(",") && !text_.starts_with("}")) throw malformed();
    }
    skip_space();
    std::ranges::sort(keys);
    if (!text_.empty() || keys != std::vector<std::string_view>{"descr", "fortran_order", "shape"}) throw malformed();
    return header_;
  }

 private:
  [[nodiscard]] Error malformed() const { return damaged(path_, "its header is malformed"); }

  void skip_space() { text_.remove_prefix(std::min(text_.find_first_not_of(" \t\r\n"), text_.size())); }

  bool accept(std::string_view token) {
    skip_space();
    if (!text_.starts_with(token)) return false;
    text_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) throw malformed();
  }

  std::string_view string() {
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const size_t end = text_.find(quote);
    if (end == std::string_view::npos) throw malformed();
    const std::string_view value = text_.substr(0, end);
    text_.remove_prefix(end + 1);
    return value;
  }

  void parse_value(std::string_view key) {
    if (key == "descr") return parse_type();
    if (key == "shape") return parse_shape();
    if (key != "fortran_order") throw malformed();
    header_.fortran_order = accept("True");
    if (!header_.fortran_order) expect("False");
  }

  void parse_type() {
    if (accept("[")) throw unsupported("records");
    const std::string_view whole = string();
    std::string_view code = whole;
    header_.big_endian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    for (const Type type : types::all) {
      header_.type = type;
      if (code == fmt::format("{}{}", kind_letter(type), type.bytes())) return;
    }
    if (code.starts_with('c')) throw unsupported("complex numbers");
    if (code.starts_with('O')) throw unsupported("pickled Python objects");
    const bool printable = std::ranges::all_of(whole, [](char letter) { return letter >= ' ' && letter <= '~'; });
    if (!printable || whole.size() > 16) throw malformed();
    throw unsupported(fmt::format("values of type '{}'", whole));
  }

  [[nodiscard]] Error unsupported(std::string_view what) const {
    return refusal({}, "{} holds {}, which Stepwell cannot read", path_, what)
        .help("convert it with astype to bool, an integer type, float16, float32 or float64");
  }

  void parse_shape() {
    expect("(");
    while (!accept(")")) {
      int64_t extent = 0;
      const auto [end, error] = std::from_chars(text_.data(), text_.data() + text_.size(), extent);
      if (error != std::errc() || extent < 0 || header_.extents.size() == most_dimensions) throw malformed();
      text_.remove_prefix(end - text_.data());
      header_.extents.insert(header_.extents.begin(), extent);
      accept("L");  // As Python 2 wrote long integers.
      if (!accept(",") && !text_.starts_with(")")) throw malformed();
    }
  }

  std::string_view text_;
  const std::string& path_;
  Header header_;
};

Header read_header(std::string_view bytes, const std::string& path) {
  if (!is_npy(bytes)) throw damaged(path, "it does not start as one does");
  if (bytes.size() < magic.size() + 2) throw damaged(path, "it ends inside its header");
  const int version = static_cast<uint8_t>(bytes[magic.size()]);
  if (version < 1 || version > 3) throw damaged(path, fmt::format("its version is {}, and only 1 to 3 exist", version));
  bytes.remove_prefix(magic.size() + 2);
  const size_t length_bytes = version == 1 ? 2 : 4;
  uint32_t length = 0;
  bytes.copy(reinterpret_cast<char*>(&length), length_bytes);
  if (bytes.size() < length_bytes + length) throw damaged(path, "it ends inside its header");

  Header header = HeaderParser(bytes.substr(length_bytes, length), path).parse();
  header.data = bytes.substr(length_bytes + length);
  const size_t expected = element_count(header.extents, path) * header.type.bytes();
  if (header.data.size() != expected) {
    throw damaged(path, fmt::format("{} takes {} bytes, but it has {}", describe_as_numpy(header.type, header.extents),
                                    expected, header.data.size()));
  }
  return header;
}

/// In Fortran order the last of our dimensions is the contiguous one.
void copy_transposed(std::string_view data, Array& array) {
  const size_t width = array.type.bytes();
  std::vector<int64_t> strides;
  auto stride = static_cast<int64_t>(width);
  for (const int64_t extent : array.extents) strides.push_back(std::exchange(stride, stride * extent));
  std::vector<int64_t> position(strides.size());
  int64_t target = 0;
  for (size_t source = 0; source < data.size(); source += width) {
    data.copy(reinterpret_cast<char*>(&array.bytes[target]), width, source);
    for (size_t d = strides.size(); d-- > 0;) {
      target += strides[d];
      if (++position[d] < array.extents[d]) break;
      target -= strides[d] * std::exchange(position[d], 0);
    }
  }
}

std::string shape_text(const Extents& extents) {
  std::string text;
  for (size_t d = extents.size(); d-- > 0;) text += std::to_string(extents[d]) + (d > 0 ? ", " : "");
  return "(" + text + (extents.size() == 1 ? ",)" : ")");
}

}  // namespace

bool is_npy(std::string_view bytes) {
  return bytes.starts_with(magic);
}

Array decode_npy_header(std::string_view bytes, const std::string& path) {
  const Header header = read_header(bytes, path);
  return {header.type, header.extents, {}};
}

Array decode_npy(std::string_view bytes, const std::string& path) {
  const Header header = read_header(bytes, path);
  Array array = Array::zeros(header.type, header.extents);
  if (array.bytes.empty()) return array;
  if (header.fortran_order) {
    copy_transposed(header.data, array);
  } else {
    header.data.copy(reinterpret_cast<char*>(array.bytes.data()), array.bytes.size());
  }
  if (header.big_endian) {
    const int width = array.type.bytes();
    for (auto at = array.bytes.begin(); at != array.bytes.end(); at += width) std::reverse(at, at + width);
  }
  if (array.type.is_bool()) {
    for (std::byte& element : array.bytes) element = std::min(element, std::byte{1});
  }
  return array;
}

std::string encode_npy(const Array& array) {
  std::string header =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': {}, }}", array.type.bytes() == 1 ? '|' : '<',
                  kind_letter(array.type), array.type.bytes(), shape_text(array.extents));
  constexpr size_t alignment = 64;
  header.append(alignment - 1 - (magic.size() + 4 + header.size()) % alignment, ' ');
  header += '\n';
  std::string bytes(magic);
  bytes += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  bytes += header;
  return bytes.append(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size());
}

std::string numpy_type_name(Type type) {
  const char* family = type.is_float() ? "float" : type.is_signed() ? "int" : "uint";
  return type.is_bool() ? "bool" : family + std::to_string(type.bits);
}

std::string describe_as_numpy(Type type, const Extents& extents) {
  return numpy_type_name(type) + " " + shape_text(extents);
}

}  // namespace stepwell
