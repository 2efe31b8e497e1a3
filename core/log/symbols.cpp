#include "core/log/symbols.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/log/body_filter.h"
#include "core/support/function_ref.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

constexpr size_t none = std::string_view::npos;

bool is_in_name(char letter) {
  return is_in_identifier(letter) || letter == '-';
}

/// Without its quotes, if it has any.
std::string_view name_at(std::string_view text) {
  if (text.starts_with('"')) return text.substr(1, text.find('"', 1) - 1);
  return {text.begin(), std::ranges::find_if_not(text, is_in_name)};
}

struct SymbolText {
  SymbolLine symbol;
  size_t indent = 0;
  std::string_view text;
};

/// Outer ones first.
std::vector<SymbolText> symbols_in(LogFormat format, std::string_view text) {
  std::vector<SymbolText> symbols;
  std::vector<size_t> open;
  std::string_view previous;
  for (const std::string_view line : lines_of(text)) {
    const size_t indent = line.find_first_not_of(' ');
    if (indent == none) continue;
    if (const std::optional<SymbolLine> symbol = read_symbol(format, line)) {
      const char* begin = previous.starts_with("; Function Attrs") ? previous.data() : line.data();
      const bool is_declaration = format == LogFormat::Mlir && !line.ends_with('{');
      if (!is_declaration) open.push_back(symbols.size());
      symbols.push_back({*symbol, indent, text.substr(begin - text.data(), is_declaration ? line.size() + 1 : none)});
    } else if (!open.empty() && indent == symbols[open.back()].indent && !line.ends_with('{') &&
               (line[indent] == '}' || line.starts_with("# End machine"))) {
      std::string_view& own = symbols[open.back()].text;
      own = own.substr(0, line.data() + line.size() + 1 - own.data());
      open.pop_back();
    }
    previous = line;
  }
  return symbols;
}

std::string reindented(std::string_view text, size_t from, size_t to) {
  std::string result;
  for (const std::string_view line : lines_of(text)) {
    if (!line.empty())
      result.append(to, ' ').append(line.substr(std::min({from, line.find_first_not_of(' '), line.size()})));
    result += '\n';
  }
  return result;
}

std::string_view alias_defined_by(std::string_view line) {
  const bool is_alias = (line.starts_with('#') || line.starts_with('!')) && line.find(" = ") == line.find(' ');
  return is_alias ? line.substr(0, line.find(' ')) : std::string_view();
}

/// Calls `action` with each `#name` and `!name`.
void for_each_alias(std::string_view text, FunctionRef<void(std::string_view)> action) {
  for (size_t at = text.find_first_of("#!"); at != none; at = text.find_first_of("#!", at + 1))
    action({text.begin() + at, std::find_if_not(text.begin() + at + 1, text.end(), is_in_name)});
}

std::string aliases_used_by(std::string_view part, std::string_view text) {
  std::set<std::string_view> used;
  const auto note = [&](std::string_view alias) { used.insert(alias); };
  for_each_alias(part, note);
  const std::vector<std::string_view> lines = used.empty() ? std::vector<std::string_view>() : lines_of(text);
  std::string definitions;
  // An alias uses only those before it.
  for (const std::string_view line : std::views::reverse(lines)) {
    if (!used.contains(alias_defined_by(line))) continue;
    for_each_alias(line, note);
    definitions.insert(0, std::string(line) + "\n");
  }
  return definitions;
}

using Patches = std::map<std::pair<std::string_view, std::string_view>, std::pair<size_t, std::string_view>>;

std::string patched(LogFormat format, std::string_view text, const Patches& patches, size_t oldest) {
  std::string result;
  const auto* done = text.begin();
  for (const SymbolText& old : symbols_in(format, text)) {
    const auto patch = patches.find({old.symbol.operation, old.symbol.name});
    if (old.text.data() < done || patch == patches.end() || patch->second.first < oldest) continue;
    result.append(done, old.text.begin());
    result += reindented(patched(format, patch->second.second, patches, patch->second.first + 1), 0, old.indent);
    done = old.text.data() + old.text.size();
  }
  return result.append(done, text.end());
}

/// Their lines without indentation, sorted.
std::vector<std::string_view> sorted_lines(std::string_view text) {
  std::vector<std::string_view> lines = lines_of(text);
  for (std::string_view& line : lines) line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
  std::ranges::sort(lines);
  return lines;
}

/// Of the namesakes of `own`, the first with the fewest other lines.
std::optional<SymbolText> most_like(const SymbolText& own, std::string_view text) {
  const std::vector<std::string_view> lines = sorted_lines(own.text);
  std::optional<SymbolText> best;
  size_t fewest = none;
  for (const SymbolText& found : symbols_in(LogFormat::Mlir, text)) {
    if (found.symbol != own.symbol) continue;
    std::vector<std::string_view> others;
    std::ranges::set_symmetric_difference(lines, sorted_lines(found.text), std::back_inserter(others));
    if (others.size() < fewest) best = found;
    fewest = std::min(fewest, others.size());
  }
  return best;
}

}  // namespace

std::optional<SymbolLine> read_symbol(LogFormat format, std::string_view line) {
  constexpr std::string_view machine_code = "# Machine code for function ";
  constexpr std::string_view generic_name = "sym_name = ";
  if (format == LogFormat::Llvm) {
    if (line.starts_with(machine_code))
      return SymbolLine{"machine", line.substr(machine_code.size(), line.rfind(": ") - machine_code.size())};
    if (!line.starts_with("define ") || line.find('@') == none) return std::nullopt;
    return SymbolLine{"define", name_at(line.substr(line.find('@') + 1))};
  }
  if (format != LogFormat::Mlir) return std::nullopt;
  line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
  const std::string_view operation = name_at(line);
  if (!line.ends_with('{') && !operation.ends_with(".func")) return std::nullopt;
  if (line.starts_with('"')) {
    const size_t name = line.find(generic_name);
    if (name == none) return std::nullopt;
    return SymbolLine{operation, name_at(line.substr(name + generic_name.size()))};
  }
  // Only words such as `private` stand between the operation and its name.
  const auto* sigil = std::ranges::find_if_not(line, [](char letter) { return letter == ' ' || is_in_name(letter); });
  if (operation.empty() || sigil == line.end() || *sigil != '@') return std::nullopt;
  return SymbolLine{operation, name_at({sigil + 1, line.end()})};
}

std::string extract_symbol(LogFormat format, std::string_view text, SymbolLine wanted) {
  std::optional<SymbolText> best;
  for (const SymbolText& found : symbols_in(format, text)) {
    if (found.symbol.name != wanted.name) continue;
    if (!best || found.symbol == wanted || found.indent > best->indent) best = found;
    if (found.symbol == wanted) break;
  }
  if (!best) return {};
  return (format == LogFormat::Mlir ? aliases_used_by(best->text, text) : "") + reindented(best->text, best->indent, 0);
}

std::string patch_symbols(LogFormat format, std::string_view text, const std::vector<std::string>& patches) {
  Patches latest;
  for (size_t age = 0; age < patches.size(); ++age) {
    for (const SymbolText& found : symbols_in(format, patches[age])) {
      if (found.indent == 0) latest[{found.symbol.operation, found.symbol.name}] = {age, found.text};
    }
  }
  return patched(format, text, latest, 0);
}

std::string extract_most_like(std::string_view text, std::string_view own) {
  const std::vector<SymbolText> symbols = symbols_in(LogFormat::Mlir, own);
  const std::optional<SymbolText> best = symbols.empty() ? std::nullopt : most_like(symbols[0], text);
  return best ? aliases_used_by(best->text, text) + reindented(best->text, best->indent, 0) : "";
}

std::string patch_most_like(std::string_view text, std::string_view patch) {
  const std::vector<SymbolText> symbols = symbols_in(LogFormat::Mlir, patch);
  const std::optional<SymbolText> old = symbols.empty() ? std::nullopt : most_like(symbols[0], text);
  if (!old) return std::string(text);
  return std::string(text.begin(), old->text.begin()) + reindented(symbols[0].text, 0, old->indent) +
         std::string(old->text.end(), text.end());
}

std::set<std::string> symbols_reached_from(const std::string& name, std::string_view text) {
  const std::vector<SymbolText> symbols = symbols_in(LogFormat::Mlir, text);
  std::set<std::string> reached = {name};
  for (std::vector<std::string_view> open = {name}; !open.empty();) {
    const std::string_view user = open.back();
    open.pop_back();
    for (const SymbolText& found : symbols) {
      if (found.symbol.name != user) continue;
      for (size_t at = found.text.find('@'); at != none; at = found.text.find('@', at + 1)) {
        const std::string_view used = name_at(found.text.substr(at + 1));
        if (reached.emplace(used).second) open.push_back(used);
      }
    }
  }
  return reached;
}

std::string inline_aliases(std::string_view text) {
  // Aliases of aliases can grow without bound.
  constexpr size_t longest_alias = 4096;
  std::map<std::string_view, std::string> values;
  const auto expanded = [&](std::string_view line) {
    std::string result;
    const auto* done = line.begin();
    for_each_alias(line, [&](std::string_view alias) {
      const auto value = values.find(alias);
      if (value == values.end() || value->second.size() > longest_alias) return;
      // A use of a location has its own `loc(…)`.
      const std::string& own = value->second;
      result.append(done, alias.begin()).append(own.starts_with("loc(") ? own.substr(4, own.size() - 5) : own);
      done = alias.data() + alias.size();
    });
    return result.append(done, line.end());
  };
  const std::vector<std::string_view> lines = lines_of(text);
  for (const std::string_view line : lines) {
    if (const std::string_view alias = alias_defined_by(line); !alias.empty()) {
      std::string value = expanded(line.substr(std::min(alias.size() + 3, line.size())));
      values[alias] = std::move(value);
    }
  }
  std::string result;
  for (const std::string_view line : lines) {
    const std::string_view alias = alias_defined_by(line);
    if (alias.empty() || values[alias].size() > longest_alias) result += expanded(line) + "\n";
  }
  return result;
}

}  // namespace stepwell
