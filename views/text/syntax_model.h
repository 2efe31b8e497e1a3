#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace stepwell {

enum class Language { Pipe, C, Mlir, Loop, Llvm, Ptx, Cuda, Halide };

/// `Gpu` is for the words that place work or data on the GPU, which is what Stepwell is about.
enum class Style : uint8_t { Plain, Keyword, Type, Number, String, Comment, Function, Gpu };
constexpr int style_count = 8;

/// By the extension; `.pipe` if it is unknown.
Language language_of(std::string_view path);

bool is_word_letter(char letter);

/// Gives each byte of `line` its style. `in_comment` tells whether a /* comment */ is open, before and after the line.
void style_line(Language language, std::string_view line, bool& in_comment, std::span<Style> styles);

}  // namespace stepwell
