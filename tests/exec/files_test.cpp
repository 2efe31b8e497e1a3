#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <filesystem>

#include "core/exec/array_file.h"
#include "core/exec/files/formats.h"
#include "core/exec/input_files.h"
#include "core/exec/npy.h"
#include "tests/exec/helpers.h"

namespace stepwell::testing {
namespace {

using namespace std::string_literals;
using Values = std::map<std::string, std::string>;

std::string npy(const std::string& header, const std::string& data, char version = 1) {
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) + std::string(version == 1 ? 1 : 3, '\0') +
         header + data;
}

std::string npy(const std::string& type, bool fortran, const std::string& shape, const std::string& data) {
  return npy(
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", type, fortran ? "True" : "False", shape),
      data);
}

TEST(Npy, WritesWhatNumpyWrites) {
  const std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (1, 2), }";
  EXPECT_EQ(encode_npy(array_of(types::i16, {2, 1}, {1, -2})),
            npy(header + std::string(117 - header.size(), ' ') + "\n", "\x01\x00\xFE\xFF"s));
  for (const Type type : types::all) {
    for (const Extents& extents : {Extents{}, Extents{5}, Extents{0, 3}, Extents{2, 3, 4}}) {
      const Array array = Array::random(type, extents, 3);
      EXPECT_EQ(decode_npy(encode_npy(array), "a.npy"), array);
    }
  }
}

TEST(Npy, ReadsEveryOrderAndVersion) {
  // numpy.arange(12).reshape(2, 3, 2), stored with its first index changing fastest.
  const Array fortran = decode_npy(npy("|u1", true, "(2, 3, 2)", "\0\6\2\10\4\12\1\7\3\11\5\13"s), "a");
  EXPECT_EQ(fortran, array_of(types::u8, {2, 3, 2}, tabulate(12, [](int i) { return i; })));
  EXPECT_EQ(decode_npy(npy(">u2", true, "(2, 2)", "\0\1\0\3\1\0\0\4"s), "a"),
            array_of(types::u16, {2, 2}, {1, 256, 3, 4}));
  EXPECT_EQ(numbers(decode_npy(npy(">f4", false, "()", "\x3F\xC0\0\0"s), "a")), Numbers{1.5});
  EXPECT_EQ(decode_npy(npy("|b1", false, "(3L,)", "\0\1\xFF"s), "a"), array_of(types::boolean, {3}, {0, 1, 1}));
  for (const char version : {2, 3}) {
    EXPECT_EQ(numbers(decode_npy(npy(R"({"shape":(1,),"fortran_order":False,"descr":"i1"})", "\xFF", version), "a")),
              Numbers{-1});
  }
}

TEST(Npy, RefusesWhatItCannotRead) {
  const auto refusal = [](const std::string& bytes) { return refusal_of([&] { decode_npy(bytes, "a.npy"); }); };
  const std::string good = npy("<f4", false, "(2,)", std::string(8, '\0'));
  for (size_t length = 0; length < good.size(); ++length)
    EXPECT_TRUE(mentions(refusal(good.substr(0, length)), "a.npy is not a valid"));
  EXPECT_TRUE(mentions(refusal(good + "x"), "float32 (2,) takes 8 bytes, but it has 9"));
  EXPECT_TRUE(mentions(refusal(npy("<f16", false, "(1,)", std::string(16, 'a'))), "type '<f16'"));
  EXPECT_TRUE(mentions(refusal(npy("<c8", false, "(0,)", "")), "complex"));
  EXPECT_TRUE(mentions(refusal(npy("|O", false, "(1,)", "")), "pickled"));
  EXPECT_TRUE(mentions(refusal(npy("<U3", false, "(0,)", "")), "'<U3'"));
  EXPECT_TRUE(mentions(refusal(npy("{'descr': [('a', '<f4')]}", "")), "records"));
  EXPECT_TRUE(mentions(refusal(npy("|u1", false, "(4294967296, 4294967296)", "")), "at most 2100000000"));
  EXPECT_TRUE(mentions(refusal(npy("{}", "", 4)), "version is 4"));
  for (const char* shape : {"(-1,)", "(99999999999999999999,)", "(1 1)", "[1]"}) {
    EXPECT_TRUE(mentions(refusal(npy("|u1", false, shape, "x")), "malformed"));
  }
  EXPECT_TRUE(mentions(refusal(npy("{'descr': '|u1', 'shape': (1,)}", "x")), "malformed"));
}

TEST(RandomData, IsSeededAndCoversItsRange) {
  const auto range = [](Type type) {
    const Numbers values = numbers(Array::random(type, {5000}, 1));
    return std::pair(std::ranges::min(values), std::ranges::max(values));
  };
  EXPECT_EQ(range(types::u8), std::pair(0.0, 255.0));
  EXPECT_EQ(range(types::i8), std::pair(-128.0, 127.0));
  EXPECT_EQ(range(types::i32), std::pair(0.0, 99.0));
  EXPECT_EQ(range(types::boolean), std::pair(0.0, 1.0));
  for (const Type type : {types::f32, types::f64}) {
    EXPECT_TRUE(range(type).first >= 0 && range(type).first < 0.01 && range(type).second > 0.99 &&
                range(type).second < 1);
  }
  const Program program = loop_program("\ninput a: f32[9]\ninput b: f32[9]");
  const Inputs inputs = complete_inputs(program);
  EXPECT_EQ(inputs.arrays, complete_inputs(program).arrays);
  EXPECT_NE(inputs.arrays, complete_inputs(program, {}, 2).arrays);
  EXPECT_NE(inputs.arrays.at("a"), inputs.arrays.at("b"));
}

std::string big_endian(uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

std::string chunk(const std::string& name, const std::string& data) {
  const std::string body = name + data;
  return big_endian(data.size()) + body +
         big_endian(crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

/// Built from the specification, without libpng. Each of the rows starts with its filter byte.
std::string png(int width, int height, char depth, char colour, const std::string& rows, const std::string& extra = "",
                char interlace = 0) {
  std::string packed(rows.size() + 64, '\0');
  uLongf size = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(rows.data()), rows.size());
  return "\x89PNG\r\n\x1A\n" +
         chunk("IHDR", big_endian(width) + big_endian(height) + depth + colour + "\0\0"s + interlace) + extra +
         chunk("IDAT", packed.substr(0, size)) + chunk("IEND", "");
}

std::string exif(char orientation) {
  return "MM\0*\0\0\0\10\0\1\x01\x12\0\3\0\0\0\1\0"s + orientation + "\0\0\0\0\0\0"s;
}

class Files : public ::testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string save(const std::string& name, const std::string& bytes) {
    write_file(folder + name, bytes);
    return folder + name;
  }
  std::string save(const std::string& name, const Array& array) {
    write_array_file(folder + name, array);
    return folder + name;
  }
  static Array read(const std::string& bytes) {
    return exec::decode_array_file(bytes, "image", exec::Decode::All).array;
  }
  static std::string refusal(const std::string& bytes) {
    return refusal_of([&] { read(bytes); });
  }

  Inputs load(const std::string& declarations, const Values& files, const Values& values = {}) {
    return load_inputs(loop_program("\nparam w: i32 = 9\nparam h: i32 = 8\n" + declarations),
                       {files, values, folder + "a.loop"});
  }

  const std::string folder = fmt::format("{}stepwell data é {}/", ::testing::TempDir(), getpid());
};

TEST_F(Files, ReadsEveryKindOfPng) {
  EXPECT_EQ(read(png(2, 1, 8, 2, "\0\1\2\3\4\5\6"s)), array_of(types::u8, {2, 1, 3}, {1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(read(png(1, 1, 16, 4, "\0\1\2\xFF\xFF"s)), array_of(types::u16, {1, 1, 2}, {258, 65535}));
  EXPECT_EQ(read(png(3, 1, 1, 0, "\0\xA0"s)), array_of(types::u8, {3, 1, 1}, {255, 0, 255}));
  const std::string palette = chunk("PLTE", "\1\2\3\4\5\6");
  EXPECT_EQ(read(png(2, 1, 4, 3, "\0\x10"s, palette)), array_of(types::u8, {2, 1, 3}, {4, 1, 5, 2, 6, 3}));
  EXPECT_EQ(read(png(1, 1, 8, 3, "\0\0"s, palette + chunk("tRNS", "\7"))),
            array_of(types::u8, {1, 1, 4}, {1, 2, 3, 7}));
  EXPECT_EQ(read(png(2, 2, 8, 0, "\0\1\0\2\0\3\4"s, "", 1)), array_of(types::u8, {2, 2, 1}, {1, 2, 3, 4}));
}

TEST_F(Files, TurnsImagesUpright) {
  const std::vector<Numbers> shown = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1}, {4, 5, 6, 1, 2, 3},
                                      {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3}, {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  for (char orientation = 1; orientation <= 8; ++orientation) {
    EXPECT_EQ(read(png(3, 2, 8, 0, "\0\1\2\3\0\4\5\6"s, chunk("eXIf", exif(orientation)))),
              array_of(types::u8, orientation < 5 ? Extents{3, 2, 1} : Extents{2, 3, 1}, shown[orientation - 1]));
  }
  // Dark on the left. A camera held upright says 6, and the left edge becomes the top.
  const std::string jpeg =
      read_file(save("a.jpg", array_of(types::u8, {16, 8}, tabulate(128, [](int i) { return i % 16 < 8 ? 0 : 200; }))));
  const std::string little_endian = "Exif\0\0II*\0\10\0\0\0\1\0\x12\x01\3\0\1\0\0\0\6\0\0\0\0\0\0\0"s;
  const auto with_marker = [&](const std::string& data) {
    return jpeg.substr(0, 2) + "\xFF\xE1\0"s + static_cast<char>(data.size() + 2) + data + jpeg.substr(2);
  };
  EXPECT_EQ(read(with_marker(little_endian)),
            array_of(types::u8, {8, 16, 1}, tabulate(128, [](int i) { return i < 64 ? 0 : 200; })));
  EXPECT_EQ(read(with_marker(little_endian.substr(0, 20))).extents, (Extents{16, 8, 1}));
}

TEST_F(Files, RefusesDamagedAndForeignFiles) {
  const Array noise = Array::random(types::u8, {24, 24, 3}, 1);
  for (const char* name : {"a.png", "a.jpg"}) {
    const std::string whole = read_file(save(name, noise));
    for (size_t length = 4; length < whole.size() - 2; length += 37)
      EXPECT_TRUE(mentions(refusal(whole.substr(0, length)), "is not a valid"));
  }
  std::string flipped = read_file(folder + "a.png");
  flipped[100] ^= 1;
  EXPECT_TRUE(mentions(refusal(flipped), "not a valid PNG"));
  EXPECT_TRUE(mentions(refusal(png(40000, 40000, 8, 0, "\0"s)), "too short for its size"));
  EXPECT_TRUE(mentions(
      refusal(
          "\xFF\xD8\xFF\xC0\0\x14\10\0\1\0\1\4\1\x11\0\2\x11\0\3\x11\0\4\x11\0\xFF\xDA\0\x0E\4\1\0\2\0\3\0\4\0\0\x3F\0"s),
      "is in CMYK"));
  EXPECT_TRUE(mentions(refusal(""), "is empty"));
  EXPECT_TRUE(mentions(refusal("PK\3\4"), "numpy.save"));
  EXPECT_TRUE(mentions(refusal("GIF89a"), "not a .npy, PNG or JPEG"));
}

TEST_F(Files, WritesImages) {
  for (const Type type : {types::u8, types::u16}) {
    for (int channels = 1; channels <= 4; ++channels) {
      const Array image = Array::random(type, {5, 3, channels}, 1);
      EXPECT_EQ(write_array_file(folder + "a.PNG", image), "");
      EXPECT_EQ(read(read_file(folder + "a.PNG")), image);
    }
  }
  EXPECT_TRUE(
      mentions(write_array_file(folder + "a.png", array_of(types::f32, {4, 1}, {-1, 0.5, 1, 7})), "2 values outside"));
  EXPECT_EQ(numbers(read(read_file(folder + "a.png"))), (Numbers{0, 128, 255, 255}));
  EXPECT_TRUE(mentions(write_array_file(folder + "a.jpeg", array_of(types::u8, {1, 1, 4}, {200, 100, 50, 9})),
                       "alpha was dropped"));
  const Numbers colour = numbers(read(read_file(folder + "a.jpeg")));
  ASSERT_EQ(colour.size(), 3);
  for (int c = 0; c < 3; ++c) EXPECT_NEAR(colour[c], 200 >> c, 2);
  for (const Extents& extents : {Extents{4}, Extents{2, 2, 5}, Extents{0, 2}}) {
    EXPECT_TRUE(mentions(refusal_of([&] { check_writable("a.png", types::u8, extents); }), "write it as .npy"));
  }
  EXPECT_TRUE(mentions(refusal_of([] { check_writable("a.bmp", types::u8, {2, 2}); }), "which format"));
}

TEST_F(Files, ConvertsAnImageToTheDeclaredArray) {
  const Values colour = {{"p", save("c.png", array_of(types::u8, {2, 1, 3}, {255, 0, 0, 255, 0, 51}))}};
  const Values grey = {{"p", save("g.png", array_of(types::u16, {1, 1}, {257 * 7}))}};
  EXPECT_TRUE(load("input p: u8[w, h, 3]", colour).notes.empty());
  const Inputs luma = load("input p: u8[w, h]", colour);
  EXPECT_EQ(luma.arrays.at("p"), array_of(types::u8, {2, 1}, {76, 155}));
  EXPECT_TRUE(mentions(luma.notes.at(0), "RGB became grey"));
  const Inputs floats = load("input p: f32[w, h, 4]", colour);
  EXPECT_EQ(floats.arrays.at("p"), array_of(types::f32, {2, 1, 4}, {1, 0, 0, 1, 0, 0.2, 1, 1}));
  EXPECT_TRUE(mentions(floats.notes.at(0), "8-bit samples became f32 from 0 to 1"));
  EXPECT_EQ(numbers(load("input p: u16[w, h, 3]", colour).arrays.at("p")), (Numbers{65535, 0, 0, 65535, 0, 13107}));
  EXPECT_EQ(numbers(load("input p: u8[w, h, 3]", grey).arrays.at("p")), (Numbers{7, 7, 7}));
  EXPECT_EQ(numbers(load("input p: i32[w, h]", grey).arrays.at("p")), Numbers{257 * 7});
  EXPECT_EQ(load("param c: i32 = 1\ninput p: u8[w, h, c]", colour).params.at("c").integer(), 3);
  EXPECT_EQ(load("param c: i32 = 1\ninput p: u8[w, h, c]", colour, {{"c", "4"}}).arrays.at("p").extents[2], 4);
  EXPECT_TRUE(mentions(refusal_of([&] { load("input p: u8[w]", colour); }), "an image binds to"));
  EXPECT_TRUE(mentions(refusal_of([&] { load("input p: u8[w, h, 5]", colour); }), "an image binds to"));
  EXPECT_TRUE(mentions(refusal_of([&] { load("input p: i8[w, h]", colour); }), "cannot hold"));
}

TEST_F(Files, SizesComeFromFilesAndMustAgree) {
  const std::string a = save("a.npy", Array::random(types::f32, {4, 3}, 1));
  const std::string b = save("b.npy", Array::random(types::f32, {5}, 1));
  const std::string two = "input a: f32[w, h]\ninput b: f32[w]";
  const Inputs inputs = load(two, {{"a", a}}, {{"h", "3"}});
  EXPECT_EQ(inputs.params.at("w").integer(), 4);
  EXPECT_EQ(inputs.arrays.at("b").extents, Extents{4});
  EXPECT_EQ(inputs.random, std::set<std::string>{"b"});
  const auto refusal = [&](const std::string& text, const Values& files, const Values& values = {}) {
    return refusal_of([&] { load(text, files, values); });
  };
  EXPECT_TRUE(mentions(refusal(two, {{"a", a}}, {{"w", "7"}}), "makes w 4, but you set w to 7"));
  EXPECT_TRUE(mentions(refusal(two, {{"a", a}, {"b", b}}), "a.npy sets w to 4"));
  EXPECT_TRUE(mentions(refusal("input a: f32[w, w]", {{"a", a}}), "makes w 3"));
  EXPECT_TRUE(mentions(refusal("input a: f32[w + 2, h + 2]", {{"a", a}}), "fits with --set w=2 --set h=1"));
  EXPECT_TRUE(
      mentions(refusal("input a: f32[3, 4]", {{"a", a}}), "a must be float32 (4, 3), but " + a + " is float32 (3, 4)"));
  EXPECT_TRUE(mentions(refusal("input a: f64[w, h]", {{"a", a}}), "needs float64 values"));
  EXPECT_TRUE(mentions(refusal("input a: f32[w]", {{"a", a}}), "with 1 dimension"));
  EXPECT_TRUE(mentions(refusal("input photo: u8[w]", {{"phot", a}}), "did you mean 'photo'"));
  EXPECT_TRUE(mentions(refusal("output a: f32[w, h]", {{"a", a}}), "is an output"));
}

TEST_F(Files, ADefaultFileGivesWayToTheUser) {
  const Array photo = Array::random(types::u8, {4, 3}, 1);
  save("photo.png", photo);
  const std::string other = save("other.npy", Array::random(types::u8, {6, 2}, 1));
  const std::string text = "input p: u8[w, h] from \"photo.png\"\ninput q: u8[w, h]";
  EXPECT_EQ(load(text, {}).arrays.at("p"), photo);
  EXPECT_EQ(load(text, {}, {{"w", "4"}}).arrays.at("p"), photo);
  EXPECT_EQ(load(text, {{"p", other}}).arrays.at("p").extents, (Extents{6, 2}));
  const Inputs resized = load(text, {}, {{"h", "5"}});
  EXPECT_EQ(resized.arrays.at("p").extents, (Extents{9, 5}));
  EXPECT_TRUE(
      mentions(resized.notes.at(0), "p is random data, because " + folder + "photo.png is 4×3 and you set h to 5"));
  EXPECT_TRUE(load(text, {{"q", other}}).random.contains("p"));
  EXPECT_TRUE(load("input p: u8[w + 1, 3] from \"photo.png\"", {}, {{"w", "5"}}).random.contains("p"));

  const Program program = loop_program("\nparam w: i32 = 9\nparam h: i32 = 8\n" + text);
  EXPECT_EQ(implied_values(program, {.source_path = folder + "a.loop"}), (Values{{"w", "4"}, {"h", "3"}}));
  const InputRequest elsewhere{.source_path = folder + "elsewhere/a.loop"};
  EXPECT_TRUE(implied_values(program, elsewhere).empty());
  EXPECT_TRUE(mentions(refusal_of([&] { load_inputs(program, elsewhere); }), "--input p=FILE"));
}

}  // namespace
}  // namespace stepwell::testing
