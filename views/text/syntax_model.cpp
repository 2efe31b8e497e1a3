#include "views/text/syntax_model.h"

#include <algorithm>
#include <cctype>

#include "core/ir/type.h"
#include "core/support/files.h"

namespace stepwell {
namespace {

/// Each list has a space on both sides of every word.
struct Vocabulary {
  std::string_view keywords;
  std::string_view gpu_words;
  std::string_view types;
};

Vocabulary vocabulary_of(Language language) {
  switch (language) {
    case Language::Pipe:
      return {" const param input output from rdom cast true false ",
              " gpu_blocks gpu_threads gpu_tile gpu_lanes gpu_single_thread GPUShared ",
              " float double int half TailStrategy MemoryType PrefetchBoundStrategy "};
    case Language::C:
      return {
          " auto break case const continue default do else enum extern for goto if inline register restrict return "
          "sizeof static struct switch typedef union volatile while true false ",
          "",
          " void bool _Bool char short int long signed unsigned float double size_t ptrdiff_t int8_t int16_t "
          "int32_t int64_t uint8_t uint16_t uint32_t uint64_t "};
    case Language::Mlir:
      return {
          " to step init iter_args in min max reduce ins outs module return call private attributes true false ",
          " mapping processor block_x block_y block_z thread_x thread_y thread_z sequential blocks threads workgroup ",
          " index i1 memref tensor vector strided affine_map affine_set dense "};
    case Language::Loop:
      return {
          " const param input output inout from let alloc for in if else produce over require assume unrolled "
          "vectorized parallel jointly wants awaits requested reduction alias atomic layout align fold at live true "
          "false stepwell next cores async fork task task_list parallel_for serial acquires captures min_threads "
          "semaphore acquire release prefetch ahead guarded clamped unchecked extents strides after line ",
          " gpu kernel launch grid block thread threads lanes warp shuffle shared pool global register device per "
          "barrier copy on ",
          ""};
    case Language::Cuda:
      return {
          " auto break case const constexpr continue define delete do else extern false for if include inline "
          "namespace new nullptr pragma reinterpret_cast return sizeof static static_cast struct switch template "
          "true typename using while ",
          " __global__ __device__ __host__ __shared__ __launch_bounds__ __syncthreads __syncwarp __shfl_sync "
          "blockIdx threadIdx blockDim gridDim ",
          " void bool char short int long unsigned float double __half size_t int8_t int16_t int32_t int64_t "
          "uint8_t uint16_t uint32_t uint64_t float2 float4 dim3 cudaError_t cudaStream_t "};
    case Language::Llvm:
      return {
          " define declare attributes target call tail br ret phi select load store alloca getelementptr icmp fcmp "
          "add sub mul sdiv udiv srem urem fadd fsub fmul fdiv fneg shl lshr ashr and or xor zext sext trunc fpext "
          "fptrunc sitofp uitofp fptosi fptoui bitcast addrspacecast switch freeze unreachable ",
          " ptx_kernel addrspace ", " i1 void float double half ptr label "};
    case Language::Halide:
      return {
          " let in for if else produce consume allocate realize free assert atomic predicate parallel unrolled "
          "vectorized fork acquire aligned ",
          " gpu_block gpu_thread gpu_lane gpu_thread_barrier GPUShared Register CUDA ",
          " void struct uint1 int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 "};
    case Language::Ptx: break;
  }
  return {};
}

bool listed(std::string_view words, std::string_view word) {
  for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    if (words[at - 1] == ' ' && words[at + word.size()] == ' ') return true;
  }
  return false;
}

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

Style style_of_ptx(std::string_view word) {
  if (word.starts_with("bar.") || word.starts_with("barrier") || word.starts_with("%tid") ||
      word.starts_with("%ctaid") || word.find(".shared") != std::string_view::npos) {
    return Style::Gpu;
  }
  if (word.starts_with('.')) return Style::Type;
  if (word.starts_with('$')) return Style::Function;
  const bool instruction = word.find('.') != std::string_view::npos || word == "bra" || word == "ret";
  return instruction && !word.starts_with('%') ? Style::Keyword : Style::Plain;
}

Style style_of_mlir(std::string_view word) {
  if (word.starts_with('%') || word.starts_with('^')) return Style::Plain;
  if (word.starts_with("gpu.") || word.starts_with("#gpu.")) return Style::Gpu;
  if (word.starts_with('@') || word.starts_with('#')) return Style::Function;
  const Vocabulary vocabulary = vocabulary_of(Language::Mlir);
  if (listed(vocabulary.gpu_words, word)) return Style::Gpu;
  // In `memref<?xf32>` the word is `xf32`.
  if (listed(vocabulary.types, word) || parse_type(word.substr(word.rfind('x') + 1))) return Style::Type;
  return listed(vocabulary.keywords, word) || word.find('.') != std::string_view::npos ? Style::Keyword : Style::Plain;
}

Style style_of_word(Language language, std::string_view word, std::string_view before, std::string_view after) {
  if (language == Language::Ptx) return style_of_ptx(word);
  if (language == Language::Mlir) return style_of_mlir(word);
  if (word.starts_with('@')) return word.starts_with("@llvm.nvvm") ? Style::Gpu : Style::Function;
  if (word.starts_with('!')) return Style::Comment;
  const Vocabulary vocabulary = vocabulary_of(language);
  const bool member = before.ends_with('.') && !before.ends_with("..");
  if (language == Language::Loop) {
    // No word is reserved: `in[x]` and `in: f32[w]` name a buffer, and `block.x` is one word to the eye.
    if (after.starts_with('[') || after.starts_with(':') || after.starts_with(',') || after.starts_with(".dev")) {
      return parse_type(word) ? Style::Type : Style::Plain;
    }
    if (word == "in" && after.starts_with('(')) return Style::Function;
    if (member) return before.ends_with("block.") || before.ends_with("thread.") ? Style::Gpu : Style::Plain;
  }
  if (language == Language::Halide && after.starts_with('[')) return Style::Plain;
  if (language == Language::Pipe && member && word == "gpu") return Style::Gpu;
  if (listed(vocabulary.gpu_words, word)) return Style::Gpu;
  if (listed(vocabulary.keywords, word)) return Style::Keyword;
  if (listed(vocabulary.types, word) || (language != Language::C && parse_type(word))) return Style::Type;
  if (language == Language::Pipe && before.ends_with("::")) return Style::Type;
  if (language == Language::Pipe && word == "in" && after.starts_with(" {")) return Style::Keyword;
  if (language == Language::Llvm || !after.starts_with('(')) return Style::Plain;
  return member ? Style::Keyword : Style::Function;
}

/// Of what starts with a `#` in C: the word of a directive, or the whole of a pragma, which steers parallelisation.
size_t style_directive(std::string_view line, size_t at, Style& style) {
  const size_t start = std::min(line.find_first_not_of(" \t", at + 1), line.size());
  size_t end = start;
  while (end < line.size() && is_word_letter(line[end])) ++end;
  const bool is_pragma = line.substr(start, end - start) == "pragma";
  style = is_pragma ? Style::Gpu : Style::Keyword;
  return is_pragma ? std::min({line.find("//", end), line.find("/*", end), line.size()}) : end;
}

/// What ends the string, character or header's name that starts here; 0 if none does.
char closing_quote(Language language, std::string_view line, size_t at) {
  if (line[at] == '"') return '"';
  if (language != Language::C) return 0;
  if (line[at] == '\'') return '\'';
  const std::string_view before = line.substr(0, at);
  return line[at] == '<' && (before.ends_with("include ") || before.ends_with("#include")) ? '>' : 0;
}

size_t end_of_number(std::string_view line, size_t at) {
  while (at < line.size() && (is_word_letter(line[at]) || (line[at] == '.' && !line.substr(at).starts_with(".."))))
    ++at;
  return at;
}

}  // namespace

Language language_of(std::string_view path) {
  const std::string extension = extension_of(std::string(path));
  if (extension == ".c") return Language::C;
  if (extension == ".mlir") return Language::Mlir;
  if (extension == ".stmt") return Language::Halide;
  return extension == ".loop" ? Language::Loop : Language::Pipe;
}

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

void style_line(Language language, std::string_view line, bool& in_comment, std::span<Style> styles) {
  const std::string_view sigils = language == Language::Llvm                                  ? ".%$@!"
                                  : language == Language::Mlir                                ? ".%$@#^"
                                  : language == Language::Ptx || language == Language::Halide ? ".%$"
                                                                                              : "";
  const auto in_word = [&](char letter) {
    return is_word_letter(letter) || sigils.find(letter) != std::string_view::npos;
  };
  for (size_t at = 0, end = 0; at < line.size(); at = end) {
    const std::string_view rest = line.substr(at);
    Style style = Style::Plain;
    end = at + 1;
    if (in_comment || rest.starts_with("/*")) {
      const size_t close = line.find("*/", in_comment ? at : at + 2);
      in_comment = close == std::string_view::npos;
      end = in_comment ? line.size() : close + 2;
      style = Style::Comment;
    } else if (rest.starts_with(language == Language::Llvm ? ";" : "//")) {
      end = line.size();
      style = Style::Comment;
    } else if (language == Language::C && rest.front() == '#') {
      end = style_directive(line, at, style);
    } else if (const char quote = closing_quote(language, line, at)) {
      while (end < line.size() && line[end] != quote) end += line[end] == '\\' ? 2 : 1;
      end = std::min(end + 1, line.size());
      style = Style::String;
    } else if (is_digit(rest.front())) {
      end = end_of_number(line, at);
      // In `f.0` it is a part of the name of a tuple's component.
      const bool in_name = at >= 2 && line[at - 1] == '.' && is_word_letter(line[at - 2]);
      style = in_name ? Style::Plain : Style::Number;
    } else if (in_word(rest.front())) {
      while (end < line.size() && in_word(line[end])) ++end;
      style = style_of_word(language, line.substr(at, end - at), line.substr(0, at), line.substr(end));
    }
    std::fill(styles.begin() + at, styles.begin() + end, style);
  }
}

}  // namespace stepwell
