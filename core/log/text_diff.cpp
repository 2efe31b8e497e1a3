#include "core/log/text_diff.h"

#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "core/support/text.h"
#include "core/trace/token_diff.h"

namespace stepwell {
namespace {

constexpr size_t none = std::string_view::npos;

Listing listing_of(std::string text) {
  Listing listing{std::move(text)};
  for (const std::string_view line : lines_of(listing.text)) {
    const std::string_view content = line.substr(std::min(line.find_first_not_of(' '), line.size()));
    using Role = ListingLine::Role;
    const Role role = content == "}" ? Role::Close : content == "} else {" ? Role::Else : Role::Statement;
    listing.lines.push_back({role, nullptr, 0, static_cast<size_t>(line.data() - listing.text.data()), line.size()});
  }
  return listing;
}

bool is_digit(unsigned char letter) {
  return std::isdigit(letter) != 0;
}

bool is_in_word(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == '$' || letter >= 0x80;
}

std::vector<std::string_view> tokens_of(LogFormat format, std::string_view line) {
  const std::string_view sigils = format == LogFormat::Halide ? "" : "%^#!@";
  std::vector<std::string_view> tokens;
  for (size_t begin = 0, end = 0; begin < line.size(); begin = end) {
    end = begin + 1;
    if (line[begin] == ' ' || line[begin] == '\t') continue;
    if (line[begin] == '"') {
      end = std::min(line.find('"', end), line.size() - 1) + 1;
    } else if (is_in_word(line[begin]) || sigils.find(line[begin]) != none) {
      while (end < line.size() && (is_in_word(line[end]) || (line[end] == '-' && line[begin] == '%'))) ++end;
    }
    tokens.push_back(line.substr(begin, end - begin));
  }
  return tokens;
}

/// The name that a token is, if its compiler numbers such names as it likes; else empty. `label` says that it starts
/// the line, before a colon.
std::string_view numbered_name(LogFormat format, std::string_view token, bool label) {
  if (format == LogFormat::Halide) {
    const std::string_view stem = token.substr(0, token.find('.'));
    return stem.size() > 1 && stem[0] == 't' && std::ranges::all_of(stem.substr(1), is_digit) ? token : "";
  }
  if (token.size() < 2 && !label) return "";
  if (format == LogFormat::Mlir)
    return token[0] == '%' || token[0] == '^' || (token[0] == '#' && token.find('.') == none && !is_digit(token[1]))
               ? token
               : "";
  if (label || token.starts_with("bb.")) return token.starts_with("bb.") ? token.substr(0, token.find('.', 3)) : token;
  for (const char* fixed : {"%struct.", "%class.", "%union.", "%subreg.", "%stack.", "%fixed-stack.", "%const."}) {
    if (token.starts_with(fixed)) return "";
  }
  return token[0] == '%' ? token.substr(1) : (token[0] == '!' || token[0] == '#') && is_digit(token[1]) ? token : "";
}

/// One text's tokens, with each numbered name tied to its definition.
class Side {
 public:
  struct Word {
    std::string_view text;
    std::string_view name;
    /// An index into `definitions`, or -1 if the text has none.
    int definition = -1;
  };
  struct Definition {
    int line;
    /// Among the definitions of its line.
    int rank;
  };

  Side(LogFormat format, const Listing& listing) : lines(listing.lines.size()), format_(format) {
    for (int line = 0; line < std::ssize(lines); ++line) read(line, listing.line(line));
  }

  /// Without the numbers.
  [[nodiscard]] std::string shape(int line) const {
    std::string text;
    for (const Word& word : lines[line])
      text.append(text.empty() ? "" : " ").append(word.name.empty() ? word.text : "%");
    return text;
  }

  std::vector<std::vector<Word>> lines;
  std::vector<Definition> definitions;

 private:
  static bool is_global(std::string_view name) { return name[0] == '#' || name[0] == '!'; }

  /// MLIR uses a name again once its region has ended, and LLVM in the next function.
  void leave_scopes(std::string_view text, size_t indent) {
    const bool is_new_function = text.starts_with("define ") || text.starts_with("# Machine code");
    while (!scoped_.empty() &&
           (format_ == LogFormat::Mlir ? indent < scoped_.back().second && text[indent] != '^' : is_new_function)) {
      known_.erase(scoped_.back().first);
      scoped_.pop_back();
    }
    if (is_new_function) std::erase_if(waiting_, [](const auto& use) { return !is_global(use.first); });
  }

  void read(int line, std::string_view text) {
    const size_t indent = text.find_first_not_of(" \t");
    if (indent == none) return;
    leave_scopes(text, indent);
    const std::vector<std::string_view> tokens = tokens_of(format_, text);
    const size_t equals = std::ranges::find(tokens, "=") - tokens.begin();
    const bool has_results = equals < tokens.size() && (tokens[0] == "let" || !is_in_word(tokens[0][0]));
    std::vector<Word>& words = lines[line];
    words.reserve(tokens.size());
    int rank = 0;
    for (size_t i = 0; i < tokens.size(); ++i) {
      const std::string_view next = i + 1 < tokens.size() ? tokens[i + 1] : "";
      const bool is_label = i == 0 && indent == 0 && next == ":";
      Word& word = words.emplace_back(Word{tokens[i], numbered_name(format_, tokens[i], is_label)});
      if (word.name.empty()) continue;
      const auto known = known_.find(word.name);
      const bool is_result = format_ == LogFormat::Halide ? i > 0 && tokens[i - 1] == "let" : has_results && i < equals;
      const bool is_block = is_label || (i == 0 && (word.name[0] == '^' || word.name.starts_with("bb.")));
      const bool is_argument = format_ == LogFormat::Mlir
                                   ? word.name[0] == '%' && (known == known_.end() || tokens[0][0] == '^')
                                   : tokens[0] == "define" && !is_global(word.name);
      if (is_result || is_block || is_argument) {
        define(word, {line, rank++}, is_result ? indent : indent + 1);
      } else if (known != known_.end()) {
        word.definition = known->second;
      } else {
        waiting_[word.name].push_back(&word);
      }
    }
  }

  void define(Word& word, Definition where, size_t least_indent) {
    word.definition = known_[word.name] = static_cast<int>(definitions.size());
    definitions.push_back(where);
    if (!is_global(word.name)) scoped_.emplace_back(word.name, least_indent);
    const auto uses = waiting_.find(word.name);
    if (uses == waiting_.end()) return;
    for (Word* use : uses->second) use->definition = word.definition;
    waiting_.erase(uses);
  }

  LogFormat format_;
  std::unordered_map<std::string_view, int> known_;
  /// The names that end with a scope, each with the least indentation at which it holds.
  std::vector<std::pair<std::string_view, size_t>> scoped_;
  std::unordered_map<std::string_view, std::vector<Word*>> waiting_;
};

uint64_t hash_of(std::string_view text) {
  return std::hash<std::string_view>()(text);
}

/// The lines without their numbers. Many are then alike, so those whose operands are alike too get one origin, which
/// the alignment takes as the surer sign.
Listing shapes_of(const Side& side, std::unordered_map<uint64_t, Origin>& origins) {
  std::string text;
  for (int line = 0; line < std::ssize(side.lines); ++line) text += side.shape(line) + "\n";
  Listing shapes = listing_of(std::move(text));
  std::vector<uint64_t> hashes;
  hashes.reserve(shapes.lines.size());
  for (size_t line = 0; line < shapes.lines.size(); ++line) hashes.push_back(hash_of(shapes.line(line)));
  for (size_t line = 0; line < shapes.lines.size(); ++line) {
    uint64_t key = hashes[line];
    for (const Side::Word& word : side.lines[line]) {
      if (word.definition < 0) continue;
      const Side::Definition& definition = side.definitions[word.definition];
      key = (key + hashes[definition.line] + definition.rank) * 0x9e3779b97f4a7c15;
    }
    Origin& origin = origins[key];
    if (!origin) origin = source_origin({});
    shapes.lines[line].origin = origin;
  }
  return shapes;
}

/// Keys under which the words of two sides are equal if they mean the same.
class Meanings {
 public:
  Meanings(const Side& before, const Side& after, const std::vector<DiffRow>& rows)
      : before_(before), after_(after), partners_(before.lines.size(), -1) {
    for (const DiffRow& row : rows) {
      if (row.before < 0 || row.after < 0) continue;
      partners_[row.before] = row.after;
      if (row.kind != DiffRow::Kind::Same) continue;
      // The dump of a function lacks the metadata that it names. Such a name keeps the first partner that it meets.
      const std::vector<Side::Word>& old_words = before.lines[row.before];
      const std::vector<Side::Word>& new_words = after.lines[row.after];
      for (size_t i = 0; i < std::min(old_words.size(), new_words.size()); ++i) {
        if (is_outside(old_words[i]) && is_outside(new_words[i]))
          renamed_.emplace(old_words[i].name, new_words[i].name);
      }
    }
  }

  [[nodiscard]] std::vector<KeyedToken> tokens(bool is_before, int line) const {
    const Side& side = is_before ? before_ : after_;
    std::vector<KeyedToken> keyed;
    for (const Side::Word& word : side.lines[line]) {
      const auto renamed = is_before && is_outside(word) ? renamed_.find(word.name) : renamed_.end();
      uint64_t key = hash_of(renamed != renamed_.end() ? renamed->second : word.text);
      if (word.definition >= 0) {
        const Side::Definition& definition = side.definitions[word.definition];
        const int64_t place = is_before ? partners_[definition.line] : definition.line;
        key = (static_cast<uint64_t>(place + 2) << 20) + definition.rank;
      }
      keyed.push_back({word.text, key});
    }
    return keyed;
  }

 private:
  static bool is_outside(const Side::Word& word) {
    return word.definition < 0 && (word.name.starts_with('!') || word.name.starts_with('#'));
  }

  const Side& before_;
  const Side& after_;
  std::vector<int> partners_;
  std::unordered_map<std::string_view, std::string_view> renamed_;
};

}  // namespace

TextDiff::TextDiff(LogFormat format, std::string old_text, std::string new_text)
    : before(listing_of(std::move(old_text))), after(listing_of(std::move(new_text))) {
  if (before.text == after.text) {
    for (int line = 0; line < std::ssize(after.lines); ++line) diff.rows.push_back({.before = line, .after = line});
    return;
  }
  const Side old_side(format, before);
  const Side new_side(format, after);
  std::unordered_map<uint64_t, Origin> origins;
  diff = diff_of_lines(shapes_of(old_side, origins), shapes_of(new_side, origins));
  const Meanings meanings(old_side, new_side, diff.rows);
  diff.changed = 0;
  for (DiffRow& row : diff.rows) {
    if (row.before < 0 || row.after < 0) continue;
    const std::vector<KeyedToken> old_tokens = meanings.tokens(true, row.before);
    const std::vector<KeyedToken> new_tokens = meanings.tokens(false, row.after);
    if (std::ranges::equal(old_tokens, new_tokens, {}, &KeyedToken::key, &KeyedToken::key)) {
      row.kind = DiffRow::Kind::Same;
      renumbered += std::ranges::equal(old_tokens, new_tokens, {}, &KeyedToken::text, &KeyedToken::text) ? 0 : 1;
      continue;
    }
    row.kind = DiffRow::Kind::Changed;
    ++diff.changed;
    mark_changed_tokens({before.line(row.before), old_tokens}, {after.line(row.after), new_tokens}, row);
  }
}

}  // namespace stepwell
