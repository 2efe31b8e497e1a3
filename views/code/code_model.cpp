#include "views/code/code_model.h"

#include <algorithm>
#include <deque>

#include "core/codegen/cuda/source.h"
#include "core/codegen/mlir/source.h"
#include "core/device/assembler.h"

namespace stepwell {
namespace {

std::string_view trimmed(std::string_view line) {
  return line.substr(std::min(line.size(), line.find_first_not_of(" \t")));
}

bool is_bookkeeping(std::string_view line, Language language) {
  if (language == Language::Cuda || language == Language::Mlir) return false;
  line = trimmed(line);
  if (line.empty()) return true;
  const auto starts_with_any = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return line.starts_with(start); });
  };
  if (language == Language::Llvm) return starts_with_any({"!", ";", "source_filename", "target datalayout"});
  return starts_with_any({".loc\t", ".loc ", ".file", "//", "$L__tmp", "$L__func_", ".section"});
}

/// PTX has a tab before each opcode and one before its operands, which then line up.
std::string without_tabs(std::string_view line) {
  constexpr size_t operand_column = 22;
  std::string text;
  for (const char letter : line) {
    if (letter != '\t') {
      text += letter;
    } else if (text.empty()) {
      text = "  ";
    } else {
      text.resize(std::max(text.find_last_not_of(' ') + 2, operand_column), ' ');
    }
  }
  return text;
}

GeneratedText as_text(const std::vector<SassLine>& lines) {
  GeneratedText generated;
  for (const auto& [text, line] : lines) {
    generated.text += text + "\n";
    generated.sources.push_back({line, 1, line, 1});
  }
  return generated;
}

/// Drops LLVM's `, !dbg !12` and the like.
void drop_attachments(std::string& line) {
  for (const std::string_view start : {", !", " !dbg"}) {
    const size_t at = line.find(start);
    if (at != std::string::npos) line.replace(at, std::string::npos, line.ends_with('{') ? " {" : "");
  }
}

}  // namespace

KernelTexts generate_texts(const Trace& trace, const std::string& kernel, Language language, bool with_sass,
                           const Cancellation& cancellation, FunctionRef<void(const KernelTexts&)> source_ready) {
  const bool llvm = language == Language::Llvm;
  KernelTexts texts{language};
  const auto set_source = [&](const GeneratedText& source) {
    texts.source = source;
    texts.whole_source = language == Language::Cuda ? generate_cuda_source(trace).text : source.text;
    source_ready(texts);
  };
  if (!llvm) set_source(language == Language::Mlir ? generate_mlir(trace) : generate_cuda_source(trace, kernel));
  try {
    const CodeOptions options{trace.source.path, llvm, cancellation, kernel, set_source};
    KernelCode code = generate_kernel_code(trace.result().program, *trace.architecture, options);
    if (with_sass) {
      Assembly assembly = assemble(code.ptx.text, *trace.architecture, true, cancellation);
      texts.is_sass = true;
      code.ptx = as_text(assembly.sass[code.entries.at(0).symbol]);
    }
    texts.ptx = std::move(code.ptx);
  } catch (const Error& error) {
    if (texts.source.text.empty() || error.kind != ErrorKind::Missing) throw;
    texts.why_no_ptx = error.diagnostic.message + (with_sass ? "; " + error.diagnostic.help : "");
  }
  return texts;
}

Page page_of(const GeneratedText& generated, Language language, bool everything) {
  auto lines = std::make_shared<std::deque<std::string>>();
  Page page{.language = language, .owner = lines};
  std::string_view rest = generated.text;
  for (size_t index = 0; !rest.empty(); ++index) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (!everything && is_bookkeeping(line, language)) continue;
    std::string& text = lines->emplace_back(without_tabs(line));
    if (!everything && language == Language::Llvm) drop_attachments(text);
    const SourceRange source = index < generated.sources.size() ? generated.sources[index] : SourceRange{};
    page.rows.push_back({{PageLine{PageLine::Mark::Same, text, static_cast<int>(index) + 1, {}, nullptr, source}}});
  }
  return page;
}

int count_instructions(const Page& page) {
  return static_cast<int>(std::ranges::count_if(page.rows, [](const PageRow& row) {
    const std::string_view line = row.sides[0].text;
    return line.starts_with(' ') && trimmed(line).find_first_of("./;{}") != 0 && !trimmed(line).empty();
  }));
}

}  // namespace stepwell
