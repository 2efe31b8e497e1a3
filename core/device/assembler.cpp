#include "core/device/assembler.h"

#include <charconv>

#include "core/device/process.h"
#include "core/device/toolkit.h"
#include "core/support/scratch_folder.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

int leading_number(std::string_view text) {
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// The number that stands just before these words, if the line has them.
void read_before(std::string_view line, std::string_view words, int& number) {
  const size_t end = line.find(words);
  if (end != std::string_view::npos && end > 0) number = leading_number(line.substr(line.rfind(' ', end - 1) + 1));
}

std::map<std::string, std::vector<SassLine>> read_sass(std::string_view listing) {
  constexpr std::string_view section = ".text.";
  constexpr std::string_view line_mark = "\", line ";
  std::map<std::string, std::vector<SassLine>> kernels;
  std::vector<SassLine>* code = nullptr;
  int source_line = 0;
  for (const std::string_view line : lines_of(listing)) {
    const size_t address_end = line.find("*/");
    if (line.starts_with(section) && line.ends_with(':')) {
      code = &kernels[std::string(line.substr(section.size(), line.size() - section.size() - 1))];
      source_line = 0;
    } else if (code == nullptr) {
      continue;
    } else if (line.find("//## File") != std::string_view::npos) {
      source_line = leading_number(line.substr(line.rfind(line_mark) + line_mark.size()));
    } else if (line.starts_with(".L") && line.ends_with(':')) {
      code->push_back({std::string(line)});
    } else if (address_end != std::string_view::npos && line.ends_with(';') && !line.ends_with(" NOP;")) {
      const size_t start = line.find_first_not_of(' ', address_end + 2);
      const size_t end = line.find_last_not_of(" ;") + 1;
      code->push_back({fmt::format("  {}", line.substr(start, end - start)), source_line});
    }
  }
  return kernels;
}

ChildOutcome run_tool(const char* name, const std::vector<std::string>& words, const Cancellation& cancellation) {
  ChildOutcome outcome = run_program(words, {}, [&](size_t) { cancellation.check(); });
  if (outcome.status == 0 && outcome.signal == 0) return outcome;
  throw Error(ErrorKind::Missing, {}, fmt::format("{} {}", name, outcome.ending()))
      .note("it said: " + outcome.errors + outcome.output)
      .help("a toolkit that is older than the architecture cannot assemble for it");
}

}  // namespace

std::map<std::string, KernelResources> read_resources(std::string_view log) {
  constexpr std::string_view heading = "Function properties for ";
  std::map<std::string, KernelResources> all;
  KernelResources* current = nullptr;
  for (const std::string_view line : lines_of(log)) {
    if (const size_t at = line.find(heading); at != std::string_view::npos)
      current = &all[std::string(line.substr(at + heading.size()))];
    if (current == nullptr) continue;
    read_before(line, " bytes stack frame", current->stack_bytes);
    read_before(line, " bytes spill stores", current->spill_bytes);
    read_before(line, " registers", current->registers);
  }
  return all;
}

Assembly assemble(const std::string& ptx, const Architecture& architecture, bool with_sass,
                  const Cancellation& cancellation) {
  const Toolkit toolkit = find_toolkit();
  if (toolkit.ptxas.empty()) throw Error(ErrorKind::Missing, {}, "there is no ptxas").help(toolkit.help);
  if (with_sass && toolkit.nvdisasm.empty())
    throw Error(ErrorKind::Missing, {}, "there is no nvdisasm").help(toolkit.help);
  const ScratchFolder folder;
  const std::string source = folder.path() + "/kernels.ptx";
  const std::string cubin = folder.path() + "/kernels.cubin";
  write_file(source, ptx);
  // Only the end of standard error is kept, and a long program's log is needed whole.
  const ChildOutcome log = run_tool("ptxas",
                                    {"/bin/sh", "-c", R"(exec "$@" 2>&1)", "ptxas", toolkit.ptxas, "-v", "-lineinfo",
                                     "-arch", std::string(architecture.name), source, "-o", cubin},
                                    cancellation);
  Assembly assembly{read_resources(log.output)};
  if (with_sass)
    assembly.sass = read_sass(run_tool("nvdisasm", {toolkit.nvdisasm, "-c", "-g", cubin}, cancellation).output);
  return assembly;
}

}  // namespace stepwell
