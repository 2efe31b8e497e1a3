#include "core/log/header.h"

#include <cstring>

namespace stepwell {
namespace {

constexpr size_t none = std::string_view::npos;

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

/// From "Title (name)".
void take_names(std::string_view text, DumpHeader& header) {
  const size_t open = text.rfind(" (");
  const bool has_name = text.ends_with(')') && open != none && open + 3 < text.size();
  header.title = has_name ? text.substr(0, open) : text;
  header.has_failed |= take_suffix(header.title, " Failed");
  header.name = has_name ? text.substr(open + 2, text.size() - open - 3) : header.title;
  header.name = header.name.substr(0, header.name.find('{'));
}

DumpHeader halide_header(std::string_view text) {
  DumpHeader header;
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (take_suffix(text, " (unchanged)")) header.kind = DumpKind::Unchanged;
  take_suffix(text, ":");
  header.name = header.title = text;
  return header;
}

/// "After CSE (cse) ('func.func' operation: @a)"
std::optional<DumpHeader> mlir_header(std::string_view text) {
  DumpHeader header{.format = LogFormat::Mlir, .is_before = take_prefix(text, "Before ")};
  if (!header.is_before && !take_prefix(text, "After ")) return std::nullopt;
  if (const size_t scope = text.rfind(" ('"); scope != none && text.find("' operation", scope) != none) {
    const size_t symbol = text.find(": @", scope);
    if (symbol != none && text.substr(scope).find("builtin.module") == none)
      header.subject = text.substr(symbol + 3, text.size() - symbol - 4);
    text = text.substr(0, scope);
  }
  // Some releases write "After CSE: cse{options}".
  const size_t colon = text.find(": ");
  take_names(text.substr(0, colon), header);
  if (colon != none) header.name = text.substr(colon + 2, text.find('{', colon) - colon - 2);
  return header;
}

std::string_view llvm_subject(std::string_view unit) {
  constexpr std::string_view in_function = " in function ";
  if (unit == "[module]") return {};
  if (const size_t function = unit.rfind(in_function); function != none)
    return unit.substr(function + in_function.size());
  return take_prefix(unit, "(") ? unit.substr(0, unit.find_first_of(",)")) : unit;
}

/// "Dump After SROAPass on f omitted because no change"
std::optional<DumpHeader> llvm_header(std::string_view text) {
  DumpHeader header{.format = LogFormat::Llvm};
  if (text.starts_with("Dump At Start"))
    return DumpHeader{.format = LogFormat::Llvm, .name = "start", .title = "start"};
  header.is_before = take_prefix(text, "Dump Before ");
  if (take_prefix(text, "Deleted After ")) {
    header.kind = DumpKind::Missing;
  } else if (!header.is_before && !take_prefix(text, "Dump After ")) {
    header.is_ignored = true;
    return text.starts_with("Pass ") ? std::optional(header) : std::nullopt;
  }
  header.is_ignored = take_suffix(text, " filtered out");
  if (take_suffix(text, " omitted because no change")) header.kind = DumpKind::Unchanged;
  if (take_suffix(text, " (invalidated)")) header.kind = DumpKind::Missing;
  // An older pass's title is prose, which may have " on " in it, and ends with the pass's name.
  const size_t on = text.find(" on ");
  const size_t last_on = text.rfind(") on ");
  const bool is_prose = text.find(' ') < on && text.find('<') > text.find(' ');
  const size_t end = !is_prose ? on : last_on == none ? none : last_on + 1;
  if (end != none) header.subject = llvm_subject(text.substr(end + 4));
  take_names(text.substr(0, end), header);
  return header;
}

}  // namespace

std::string_view to_string(LogFormat format) {
  return format == LogFormat::Halide ? "Halide" : format == LogFormat::Mlir ? "MLIR" : "LLVM";
}

std::optional<DumpHeader> read_header(std::string_view line) {
  constexpr std::string_view halide = "Lowering after ";
  constexpr std::string_view mlir = "// -----// IR Dump ";
  constexpr std::string_view llvm = "*** IR ";
  if (line.size() > halide.size() && line.starts_with(halide)) return halide_header(line.substr(halide.size()));
  if (take_suffix(line, " //----- //")) {
    const size_t start = line.find(mlir);
    return start == none ? std::nullopt : mlir_header(line.substr(start + mlir.size()));
  }
  take_suffix(line, ":");
  const size_t start = take_suffix(line, " ***") ? line.find(llvm) : none;
  if (start == none) return std::nullopt;
  // MLIR used LLVM's form until its release 13.
  std::string_view text = line.substr(start + llvm.size());
  return line.starts_with("// ") && take_prefix(text, "Dump ") ? mlir_header(text) : llvm_header(text);
}

}  // namespace stepwell
