#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/json.h"
#include "app/cli/lowering.h"
#include "core/codegen/cuda/source.h"
#include "core/codegen/mlir/source.h"
#include "core/codegen/ptx.h"
#include "core/ir/polyhedral.h"
#include "core/run/execute.h"
#include "core/run/make_bundle.h"
#include "core/trace/report.h"

namespace stepwell::cli {
namespace {

std::string sass_text(const Assembly& assembly) {
  constexpr int comment_column = 60;
  std::string text;
  for (const auto& [symbol, lines] : assembly.sass) {
    text += symbol + ":\n";
    int shown = 0;
    for (const auto& [code, line] : lines)
      text += line == 0 || std::exchange(shown, line) == line
                  ? code + "\n"
                  : fmt::format("{:{}} // line {}\n", code, comment_column, line);
  }
  return text;
}

std::string generate(const Trace& trace, const Program& program, const Options& options, Console& console) {
  if (options.format == "bundle") {
    return make_bundle(trace, read_inputs(program, options, console),
                       {.seed = options.seed, .run = run_options(trace, options, console)});
  }
  if (options.format == "schedule") return schedule_text(trace);
  if (options.format == "cpu") return cpu_assembly(trace);
  if (options.format == "mlir") return generate_mlir(trace).text;
  if (options.format == "cuda") return generate_cuda_source(trace).text;
  const bool llvm = options.format == "llvm";
  const KernelCode code =
      generate_kernel_code(program, *trace.architecture, {.source_path = options.file, .with_llvm_ir = llvm});
  if (options.format == "sass") return sass_text(assemble(code.ptx.text, *trace.architecture, true));
  return llvm ? code.llvm_ir.text : code.ptx.text;
}

}  // namespace

int emit_code(const Options& options, Console& console) {
  const std::string path = options.output_path == "-" ? "" : options.output_path;
  if (!path.empty()) {
    check_destination(path, options);
  } else if (options.format == "bundle" && (options.json || console.prints_to_terminal())) {
    throw refusal({}, "a bundle is not text, so it needs a file").help("add -o NAME.bundle");
  }
  const Trace trace = lower(options, console);
  const Program& program = choose_snapshot(trace, "", console).program;
  const std::string code = generate(trace, program, options, console);
  if (program.kernels.empty() && options.format != "schedule" && options.format != "cpu") {
    console.diagnose({.severity = Severity::Warning,
                      .message = "the program has no kernels, so there is no GPU code in the output",
                      .help = trace.function.empty()
                                  ? "schedule a function with gpu_tile, or with gpu_blocks and gpu_threads"
                                  : "stepwell report says why no loop is parallel"});
  }
  if (!path.empty()) write_file(path, code);
  if (options.json) {
    console.print(emit_json(options.format, trace, path, code));
  } else if (path.empty()) {
    console.print(code);
  }
  return 0;
}

}  // namespace stepwell::cli
