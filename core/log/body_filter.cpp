#include "core/log/body_filter.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace stepwell {
namespace {

constexpr size_t none = std::string_view::npos;

bool starts_with_any(std::string_view line, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return line.starts_with(start); });
}

size_t name_length(std::string_view line) {
  return std::ranges::find_if_not(line, is_in_identifier) - line.begin();
}

/// A frame of a stack trace, or the source that a diagnostic quotes.
bool is_indented_noise(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  const size_t digits = std::min(line.find_first_not_of("0123456789 "), line.size());
  return line.substr(digits).starts_with('|') || (line.starts_with('#') && line.find(" 0x") != none) ||
         line.find_first_not_of("^~ ") == none || starts_with_any(line, {"File \"", "what():", "Running pass "});
}

bool is_llvm_label(std::string_view line) {
  const size_t colon = leading_label(line).size();
  if (colon == 0) return false;
  const size_t next = line.find_first_not_of(' ', colon + 1);
  return next == none || line[next] == ';';
}

}  // namespace

std::string_view without_slot(std::string_view line) {
  const size_t digits = line.find_first_not_of("0123456789");
  return digits != none && digits > 0 && line.substr(digits).starts_with("B\t") ? line.substr(digits + 2) : line;
}

std::string_view leading_label(std::string_view line) {
  const size_t colon = line.starts_with('"') ? line.find("\":") + 1 : line.find(':');
  return colon != none && colon > 0 && (line[0] == '"' || line.find(' ') > colon) ? line.substr(0, colon) : "";
}

bool BodyFilter::is_complete() const {
  // Halide's statement is a list, which only a blank line ends.
  return is_loop_ || (!is_open_ && has_body_ && (format_ != LogFormat::Halide || is_over_ || follows_blank_));
}

bool BodyFilter::examine(std::string_view line) {
  if (line.find_first_not_of(" \t") == none) {
    follows_blank_ = has_text_;
    return false;
  }
  const bool is_indented = line[0] == ' ' || line[0] == '\t';
  const bool expects_indents = is_open_ || (format_ == LogFormat::Halide && has_text_ && !follows_blank_);
  const bool is_own = is_indented                    ? expects_indents && !is_indented_noise(line)
                      : format_ == LogFormat::Halide ? examine_halide(line)
                      : format_ == LogFormat::Mlir   ? examine_mlir(line)
                                                     : examine_llvm(line);
  follows_blank_ = false;
  return is_own;
}

bool BodyFilter::examine_halide(std::string_view line) {
  is_whole_ = true;
  const size_t name = name_length(line);
  const std::string_view rest = line.substr(name);
  const bool is_own = starts_with_any(line, {"let ", "assert(", "}", "allocate ", "free "}) || line == "0" ||
                      line.ends_with(" {") ||
                      (line.ends_with(')') && (rest.starts_with('(') || line.starts_with("predicate ("))) ||
                      (name > 0 && (rest.starts_with('[') || rest.starts_with('(')) && rest.find(" = ") != none);
  is_over_ = !is_own && follows_blank_ && !is_open_;
  if (line.ends_with(" {") || line[0] == '}') is_open_ = line.ends_with('{');
  has_body_ |= is_own;
  return is_own;
}

bool BodyFilter::examine_mlir(std::string_view line) {
  const bool is_alias = (line[0] == '#' || line[0] == '!') && line.find(" = ") != none;
  if (is_open_) {
    if (line[0] == '}' || line == "#-}") is_open_ = line.ends_with('{');
    return line[0] == '}' || line[0] == '^' || line == "#-}";
  }
  if (has_body_) {
    // The result that mlir-opt prints at its end starts with aliases too, but not those of locations.
    is_open_ = line == "{-#";
    is_over_ = !is_open_ && !(is_alias && !follows_blank_);
    return !is_over_;
  }
  if (is_alias) return true;
  const std::string_view operation = line.substr(line[0] == '"' ? 1 : 0);
  const std::string_view name = operation.substr(0, name_length(operation));
  is_whole_ = name == "module" || name == "builtin.module";
  const bool is_named =
      name.find('.') != none && !name.ends_with('.') && !operation.substr(name.size()).starts_with(':');
  has_body_ =
      is_whole_ || line[0] == '%' || (is_named && (line.ends_with('{') || line.find(" @") != none || line[0] == '"'));
  is_open_ = has_body_ && line.ends_with('{');
  return has_body_;
}

bool BodyFilter::examine_llvm(std::string_view line) {
  if (line.starts_with("; ModuleID")) {
    // A second one starts the compiler's own output.
    is_over_ = has_text_;
    is_whole_ |= !is_over_;
    has_body_ = true;
    return !is_over_;
  }
  if (!has_text_ && (line == "; Preheader:" || line == "; Loop:")) is_loop_ = is_open_ = true;
  if (starts_with_any(line, {"define ", "# Machine code for "})) return has_body_ = is_open_ = true;
  if (line[0] == '}' || line.starts_with("# End machine code")) return std::exchange(is_open_, false);
  if (line[0] == ';') return true;
  if (is_open_) {
    return is_llvm_label(line) || without_slot(line).size() < line.size() ||
           starts_with_any(line, {"bb.", "Function Live", "Frame Objects", "Constant Pool", "Jump Tables", "%jump-",
                                  "save/restore points", "save points", "restore points"});
  }
  has_body_ |= line.starts_with("declare ");
  return line.starts_with("declare ") ||
         (is_whole_ && starts_with_any(line, {"@", "!", "%", "$", "attributes ", "target ", "source_", "module asm"}));
}

bool is_dirty(std::string_view bytes) {
  return bytes.find('\x1b') != none || bytes.find('\r') != none || bytes.find('\0') != none;
}

std::string_view clean_line(std::string_view line, std::string& room) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (!is_dirty(line)) return line;
  room.clear();
  for (size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '\x1b' && line.substr(at + 1).starts_with('[')) {
      for (at += 2; at < line.size() && (line[at] < '@' || line[at] > '~');) ++at;
    } else if (line[at] != '\0' && line[at] != '\r' && line[at] != '\x1b') {
      room += line[at];
    }
  }
  return room;
}

}  // namespace stepwell
