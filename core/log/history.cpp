#include "core/log/history.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "core/log/control_flow.h"
#include "core/log/symbols.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

bool has(const Dump& dump, int symbol) {
  return std::ranges::find(dump.symbols, symbol) != dump.symbols.end();
}

/// The nearest of these dumps on one side that passes the test, or -1.
template <class Test>
int nearest(const std::vector<int>& sorted, int dump, int direction, const Test& test) {
  auto place = direction < 0 ? std::ranges::lower_bound(sorted, dump) - sorted.begin() - 1
                             : std::ranges::upper_bound(sorted, dump) - sorted.begin();
  for (; place >= 0 && place < std::ssize(sorted); place += direction) {
    if (test(sorted[place])) return sorted[place];
  }
  return -1;
}

std::string_view first_operation(LogFormat format, std::string_view text) {
  for (const std::string_view line : lines_of(text)) {
    if (const std::optional<SymbolLine> symbol = read_symbol(format, line)) return symbol->operation;
  }
  return {};
}

std::string without_attachments(std::string_view module) {
  std::string text;
  for (const std::string_view line : lines_of(module)) {
    if (!line.starts_with('!') && !line.starts_with("attributes #")) text.append(line) += '\n';
  }
  text.erase(text.find_last_not_of('\n') + 1);
  return text + '\n';
}

int lines_with(std::string_view words, std::string_view text) {
  int count = 0;
  for (size_t at = text.find(words); at != std::string_view::npos; at = text.find(words, text.find('\n', at + 1)))
    ++count;
  return count;
}

}  // namespace

History::History(std::shared_ptr<const Log> log, int function) : log_(std::move(log)), function_(function) {
  bool is_present = false;
  for (int index = 0; const Dump& dump : log_->dumps) {
    const bool was_present = is_present;
    if (dump.kind == DumpKind::Text && (dump.is_whole || has(dump, function))) is_present = has(dump, function);
    // A pass on the whole belongs here while the function exists, and once more if it removes it.
    const bool concerns = dump.subject < 0 ? is_present || was_present : !dump.is_whole && has(dump, function);
    if (function < 0 || dump.subject == function || concerns) dumps_.push_back(index);
    ++index;
  }
}

int History::find(const std::string& name) const {
  const auto pass_of = [&](int dump) -> const LogPass& { return log_->passes[log_->dumps[dump].pass]; };
  const std::array<std::function<bool(int)>, 3> ways = {
      [&](int dump) { return log_->name_of(dump) == name; },
      [&](int dump) {
        return (pass_of(dump).name == name || pass_of(dump).title == name) &&
               log_->dumps[dump].is_before == log_->has_only_befores;
      },
      [&](int dump) { return std::to_string(dump + 1) == name; }};
  for (const auto& way : ways) {
    if (const auto found = std::ranges::find_if(dumps_, way); found != dumps_.end()) return *found;
  }
  std::set<std::string> all;
  for (const int dump : dumps_) all.insert(pass_of(dump).name);
  std::vector<std::string> alike;
  std::ranges::copy_if(all, std::back_inserter(alike),
                       [&](const std::string& own) { return own.find(name) != std::string::npos; });
  if (alike.size() == 1 && alike[0] != name) return find(alike[0]);
  const std::string suggestion =
      alike.empty() ? did_you_mean(name, {all.begin(), all.end()}) : "it has " + list_of(alike);
  throw refusal({}, "the log has no dump named '{}'{}", name,
                function_ < 0 ? "" : " of " + log_->functions[function_].name)
      .help(suggestion.empty() ? "`stepwell passes` lists them" : suggestion);
}

int History::focus_of(int dump) const {
  const Dump& own = log_->dumps[dump];
  if (own.format == LogFormat::Halide) return -1;
  return function_ >= 0 ? function_ : own.is_whole ? -1 : own.subject;
}

int History::neighbour(int dump, int focus, int direction, bool takes_loops) const {
  const Dump& own = log_->dumps[dump];
  // A `gpu.module` and its kernel may have one name.
  const auto depth = function_ < 0 ? std::ranges::count(own.symbols, focus) : 0;
  const auto is_akin = [&](int index) {
    const Dump& other = log_->dumps[index];
    return other.format == own.format && (takes_loops || !other.is_loop) &&
           (other.is_whole || std::ranges::count(other.symbols, focus) >= depth);
  };
  int found = nearest(log_->wholes, dump, direction, is_akin);
  const int part = focus < 0 ? -1 : nearest(log_->functions[focus].holders, dump, direction, is_akin);
  if (part >= 0 && (found < 0 || (part - found) * direction < 0)) found = part;
  return found >= 0 && log_->dumps[found].program == own.program ? found : -1;
}

/// The dumps of functions on the way to `other`, or to the program's end. Of each function only the nearest to `dump`,
/// and that last.
std::vector<int> History::between(int dump, int other, int direction) const {
  std::vector<int> found;
  std::set<std::vector<int>> seen;
  for (int index = dump + direction; index != other && index >= 0 && index < std::ssize(log_->dumps);
       index += direction) {
    const Dump& met = log_->dumps[index];
    if (met.program != log_->dumps[dump].program) break;
    const bool is_function = met.kind == DumpKind::Text && !met.is_whole && !met.is_loop;
    if (is_function && met.format == log_->dumps[dump].format &&
        (seen.insert(met.symbols).second || has_namesakes(index)))
      found.push_back(index);
  }
  std::ranges::reverse(found);
  return found;
}

bool History::has_namesakes(int dump) const {
  return std::ranges::any_of(log_->dumps[dump].symbols,
                             [&](int symbol) { return log_->functions[symbol].has_namesakes; });
}

std::string History::patched(std::string text, const std::vector<int>& dumps, bool takes_results) const {
  if (dumps.empty()) return text;
  std::vector<std::string> patches;
  patches.reserve(dumps.size());
  for (const int dump : dumps) patches.push_back(takes_results ? result_of(dump) : log_->text_of(dump));
  if (std::ranges::none_of(dumps, [&](int dump) { return has_namesakes(dump); }))
    return patch_symbols(log_->dumps[dumps[0]].format, text, patches);
  for (const std::string& patch : patches) text = patch_most_like(text, patch);
  return text;
}

History::Change History::change_of(int dump) const {
  const Dump& own = log_->dumps[dump];
  if (own.kind != DumpKind::Text) return own.kind == DumpKind::Unchanged ? Change::No : Change::Yes;
  const int focus = focus_of(dump);
  if (focus >= 0 && has_namesakes(dump)) return Change::Unknown;
  const int index = neighbour(dump, focus, direction(), own.is_loop);
  const bool is_one_function = !own.is_whole && own.symbols.size() == 1;
  if (index < 0) return is_one_function || own.format == LogFormat::Halide ? Change::Yes : Change::Unknown;
  const Dump& other = log_->dumps[index];
  if (!is_one_function) {
    for (int step = dump + direction(); step != index; step += direction()) {
      if (log_->dumps[step].kind == DumpKind::Text) return Change::Unknown;
    }
  }
  if (other.hash == own.hash) return Change::No;
  const bool is_alike = own.is_whole
                            ? other.is_whole && focus < 0
                            : is_one_function && !other.is_whole && other.symbols == own.symbols && !own.is_loop;
  return is_alike ? Change::Yes : Change::Unknown;
}

std::string History::own_text(int dump) const {
  const Dump& own = log_->dumps[dump];
  if (own.kind == DumpKind::Unchanged) return text_beside(dump, -1, {}, focus_of(dump));
  std::string text = log_->text_of(dump);
  const bool is_more = function_ >= 0 && own.format != LogFormat::Halide && (own.is_whole || own.symbols.size() > 1);
  return is_more ? extract_symbol(own.format, text, {.name = log_->functions[function_].name}) : text;
}

/// How the focus stands just before or just after this dump, by the other dumps. With none it is `own`.
std::string History::text_beside(int dump, int direction, std::string_view own, int focus) const {
  const LogFormat format = log_->dumps[dump].format;
  if (focus >= 0 && !own.empty() && has_namesakes(dump)) {
    const std::string found = extract_most_like(text_beside(dump, direction, {}, -1), own);
    return std::string(found.empty() ? own : found);
  }
  const int index = neighbour(dump, focus, direction, false);
  std::string text = index < 0 ? std::string(own) : log_->text_of(index);
  if (index >= 0 && focus >= 0 && (log_->dumps[index].is_whole || log_->dumps[index].symbols.size() > 1))
    text = extract_symbol(format, text, {first_operation(format, own), log_->functions[focus].name});
  const bool has_parts =
      focus < 0 || (format == LogFormat::Mlir && log_->dumps[index < 0 ? dump : index].symbols.size() > 1);
  if (!has_parts || format == LogFormat::Halide) return text;
  std::vector<int> patches = between(dump, index, direction);
  std::erase_if(patches, [&](int later) {
    return focus >= 0 && text.find(log_->functions[log_->dumps[later].subject].name) == std::string::npos;
  });
  return patched(std::move(text), patches, false);
}

std::string History::module_after(int dump) const {
  if (function_ >= 0) return of_function(-1).module_after(dump);
  if (log_->dumps[dump].is_whole || log_->dumps[dump].kind != DumpKind::Text) return result_of(dump);
  const int whole = neighbour(dump, -1, -1, false);
  std::vector<int> parts = between(dump, whole, -1);
  std::erase_if(
      parts, [&](int part) { return log_->dumps[part].symbols == log_->dumps[dump].symbols && !has_namesakes(part); });
  parts.push_back(dump);
  if (whole >= 0) return patched(result_of(whole), parts, true);
  std::string text;
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    const auto holds_it = [&](int later) { return has(log_->dumps[later], log_->dumps[*part].subject); };
    if (std::none_of(part + 1, parts.end(), holds_it)) text += result_of(*part);
  }
  return text;
}

std::string History::result_of(int dump) const {
  return log_->has_only_befores ? texts_of(dump).after : own_text(dump);
}

/// Gives the text of a loop its other side. `other` is the dump next to it, or -1.
void History::compare_loop(int dump, int other, Texts& texts) const {
  const bool is_after_loop =
      other >= 0 && log_->dumps[other].is_loop && is_same_loop(log_->text_of(other), texts.after);
  texts.before = is_after_loop ? log_->text_of(other)
                               : blocks_like(text_beside(dump, direction(), texts.after, focus_of(dump)), texts.after);
  // Passes on other loops have changed the function since, or this one has numbered the blocks anew.
  texts.is_certain = is_after_loop || texts.before == texts.after || (other >= 0 && !log_->dumps[other].is_loop);
  texts.note = is_after_loop ? "LLVM printed only the loop."
                             : "LLVM printed only the loop; the other side is the function's blocks of the same "
                               "labels, which may have been renumbered.";
  if (!texts.is_certain) texts.note += " It is from before other loop passes, so the changes may be theirs.";
  if (!is_after_loop) texts.note += " With -print-loop-func-scope the diff is exact.";
}

/// Whether the log has another text of something inside this dump, though none of the dump as a whole.
bool History::has_part_beside(int dump) const {
  if (function_ >= 0) return false;
  const std::vector<int>& symbols = log_->dumps[dump].symbols;
  const int focus = focus_of(dump);
  const bool has_namesake = focus >= 0 && std::ranges::count(symbols, focus) > 1 &&
                            of_function(focus).neighbour(dump, focus, direction(), false) >= 0;
  return has_namesake || std::ranges::any_of(symbols, [&](int symbol) {
           return symbol != focus && neighbour(dump, symbol, direction(), false) >= 0;
         });
}

History::Texts History::texts_of(int dump, int from) const {
  const Dump& own = log_->dumps[dump];
  const int focus = focus_of(dump);
  Texts texts{.after = from < 0 ? own_text(dump) : result_of(dump)};
  const int other = from >= 0 ? from : neighbour(dump, focus, direction(), own.is_loop);
  if (from >= 0) {
    texts.before = of_function(focus).result_of(from);
  } else if (own.kind != DumpKind::Text) {
    texts.before = texts.after;
    texts.has_both = own.kind == DumpKind::Unchanged;
    if (own.kind == DumpKind::Missing)
      texts.note = "The log has no text here: the pass may have deleted what it ran on.";
    return texts;
  } else if (own.is_loop) {
    compare_loop(dump, other, texts);
  } else if (own.format == LogFormat::Llvm && function_ < 0 && !own.is_whole && own.symbols.size() > 1) {
    std::vector<std::string> functions;
    functions.reserve(own.symbols.size());
    for (const int symbol : own.symbols) functions.push_back(text_beside(dump, direction(), {}, symbol));
    texts.before = patch_symbols(own.format, texts.after, functions);
  } else {
    texts.before = text_beside(dump, direction(), texts.after, focus);
    if (neighbour(dump, focus, direction(), true) != other)
      texts.note = "This includes the work of the loop passes next to it, for which LLVM printed only loops.";
  }
  if (from < 0 && log_->has_only_befores) std::swap(texts.before, texts.after);
  const bool is_patched = from < 0 && focus < 0 && !between(dump, other, direction()).empty();
  if (is_patched && own.format == LogFormat::Llvm) {
    texts.before = without_attachments(texts.before);
    texts.after = without_attachments(texts.after);
    texts.note =
        "The passes next to it printed only functions, so a change of declarations may be theirs. Attribute groups and "
        "metadata are left out.";
  }
  texts.has_both = other >= 0 || is_patched || texts.before != texts.after || has_part_beside(dump);
  if (!texts.has_both)
    texts.note = log_->has_only_befores ? "The log ends before this pass's result."
                                        : "The log has nothing earlier to compare with.";
  if (focus >= 0 && log_->functions[focus].has_namesakes && texts.note.empty() &&
      (function_ >= 0 || std::ranges::count(own.symbols, focus) == 1))
    texts.note = "Several modules have a function of this name. The other side is the one most like it.";
  if (own.is_cut_short) texts.note = "The log is cut short in this dump, so its end is missing.";
  const auto has_aliases = [](const std::string& text) { return text.starts_with('#') || text.starts_with('!'); };
  const bool is_mixed = other < 0 || log_->dumps[other].is_whole != own.is_whole || std::abs(other - dump) > 1;
  if (own.format == LogFormat::Mlir && is_mixed && texts.before != texts.after &&
      (has_aliases(texts.before) || has_aliases(texts.after))) {
    texts.before = inline_aliases(texts.before);
    texts.after = inline_aliases(texts.after);
  }
  return texts;
}

std::vector<History::Sighting> History::search(std::string_view words, const Cancellation& cancellation) const {
  std::vector<Sighting> sightings;
  std::map<uint64_t, int> by_hash;
  std::map<int, int> by_subject;
  if (words.empty()) return sightings;
  for (const int dump : dumps_) {
    cancellation.check();
    const Dump& own = log_->dumps[dump];
    int& before = by_subject[function_ >= 0 ? function_ : own.subject];
    int lines = before;
    if (own.kind == DumpKind::Text) {
      const auto known = log_->has_only_befores ? by_hash.end() : by_hash.find(own.hash);
      lines = known != by_hash.end() ? known->second : by_hash[own.hash] = lines_with(words, result_of(dump));
    }
    if (lines > 0 || (before > 0 && !own.is_loop)) sightings.push_back({dump, lines, before});
    if (!own.is_loop) before = lines;
  }
  return sightings;
}

}  // namespace stepwell
