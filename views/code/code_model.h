#pragma once

#include "core/codegen/ptx.h"
#include "core/support/function_ref.h"
#include "core/trace/trace.h"
#include "views/text/page_model.h"

namespace stepwell {

/// One kernel as PTX, and in a language that is easier to read.
struct KernelTexts {
  /// Llvm, Cuda or Mlir.
  Language language = Language::Llvm;
  GeneratedText source;
  /// For CUDA C++, the file with every kernel and the launcher. For the others, the same as `source`.
  std::string whole_source;
  GeneratedText ptx;
  /// CUDA C++ and MLIR need no CUDA Toolkit, so they may be there when PTX is not.
  std::string why_no_ptx;
  /// Whether `ptx` holds SASS instead.
  bool is_sass = false;
};

/// `source_ready` is given the texts while they still lack the PTX, which takes longest.
KernelTexts generate_texts(const Trace& trace, const std::string& kernel, Language language, bool with_sass,
                           const Cancellation& cancellation, FunctionRef<void(const KernelTexts&)> source_ready);

/// Generated text for reading: tabs become spaces and, unless `everything`, blank lines and the line information go.
/// CUDA C++ and MLIR are left as they are. Lines keep their numbers, and their links to the source.
Page page_of(const GeneratedText& generated, Language language, bool everything);

/// Indented lines that are not directives, comments or braces.
int count_instructions(const Page& page);

}  // namespace stepwell
