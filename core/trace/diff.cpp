#include "core/trace/diff.h"

#include <algorithm>
#include <unordered_set>

#include "core/trace/alignment.h"
#include "core/trace/token_diff.h"

namespace stepwell {
namespace {

using Role = ListingLine::Role;

uint64_t hash_of(std::string_view text) {
  return std::hash<std::string_view>{}(text);
}

uint64_t key_of(const OriginNode* origin) {
  return reinterpret_cast<uintptr_t>(origin);
}

bool is_long_operator(char first, char second) {
  constexpr std::string_view long_operators[] = {"..", "->", "<=", ">=", "==", "!=", "&&", "||", "<<", ">>"};
  return std::ranges::any_of(long_operators, [&](std::string_view op) { return op[0] == first && op[1] == second; });
}

/// Names such as `in.dev`, numbers such as `0.5f`, and operators. The tokens point into `line`.
std::vector<std::string_view> tokenize(std::string_view line) {
  std::vector<std::string_view> tokens;
  for (size_t begin = 0, end = 0; begin < line.size(); begin = end) {
    end = begin + 1;
    if (line[begin] == ' ') continue;
    if (is_word_character(line[begin])) {
      while (end < line.size() && (is_word_character(line[end]) ||
                                   (line[end] == '.' && end + 1 < line.size() && is_word_character(line[end + 1])))) {
        ++end;
      }
    } else if (end < line.size() && is_long_operator(line[begin], line[end])) {
      ++end;
    }
    tokens.push_back(line.substr(begin, end - begin));
  }
  return tokens;
}

/// One side of a diff.
class Side {
 public:
  explicit Side(const Listing& listing) : listing_(listing), words_(listing.lines.size()) {
    std::vector<int> open;
    for (int i = 0; i < size(); ++i) {
      std::string_view text = listing.line(i);
      text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
      const bool closes = role(i) == Role::Close || role(i) == Role::Else;
      lines_.push_back({text, hash_of(text), closes && !open.empty() ? open.back() : -1});
      if (role(i) == Role::Close && !open.empty()) open.pop_back();
      if (is_statement(i) && opens_body(i)) open.push_back(i);
    }
  }

  [[nodiscard]] int size() const { return static_cast<int>(listing_.lines.size()); }
  [[nodiscard]] Role role(int line) const { return listing_.lines[line].role; }
  [[nodiscard]] bool is_statement(int line) const { return role(line) == Role::Statement; }
  [[nodiscard]] const OriginNode* origin(int line) const { return listing_.lines[line].origin.get(); }
  /// Without indentation.
  [[nodiscard]] std::string_view text(int line) const { return lines_[line].text; }
  [[nodiscard]] uint64_t text_hash(int line) const { return lines_[line].hash; }
  [[nodiscard]] bool opens_body(int line) const { return text(line).ends_with('{'); }
  /// For `}` and `} else {`, the line of the statement they belong to; otherwise -1.
  [[nodiscard]] int opener(int line) const { return lines_[line].opener; }

  /// Hashes of the line's names and numbers, sorted.
  const std::vector<uint64_t>& words(int line) {
    std::vector<uint64_t>& words = words_[line];
    if (words.empty()) {
      for (const std::string_view token : tokenize(text(line))) {
        if (is_word_character(token[0])) words.push_back(hash_of(token));
      }
      std::ranges::sort(words);
    }
    return words;
  }

 private:
  struct Line {
    std::string_view text;
    uint64_t hash;
    int opener;
  };
  const Listing& listing_;
  std::vector<Line> lines_;
  std::vector<std::vector<uint64_t>> words_;
};

/// Lines [begin, end) of one side.
struct Lines {
  int begin;
  int end;
};

/// The lines for which `key` is not 0.
std::vector<KeyedPosition> keyed(Lines lines, FunctionRef<uint64_t(int)> key) {
  std::vector<KeyedPosition> positions;
  for (int line = lines.begin; line < lines.end; ++line) {
    if (const uint64_t value = key(line); value != 0) positions.push_back({value, line});
  }
  return positions;
}

std::vector<KeyedPosition> statements_by(const Side& side, Lines lines, FunctionRef<uint64_t(int)> key) {
  return keyed(lines, [&](int line) { return side.is_statement(line) ? key(line) : 0; });
}

std::vector<KeyedPosition> statements_by_origin(const Side& side, Lines lines) {
  return statements_by(side, lines, [&](int line) { return key_of(side.origin(line)); });
}

/// Keys each statement whose origin is not among `others` by its nearest ancestor that is.
std::vector<KeyedPosition> statements_by_ancestor(const Side& side, Lines lines,
                                                  const std::vector<KeyedPosition>& others) {
  constexpr int generations = 64;
  std::unordered_set<uint64_t> present;
  for (const KeyedPosition& other : others) present.insert(other.key);
  return statements_by(side, lines, [&](int line) -> uint64_t {
    const OriginNode* node = side.origin(line);
    for (int age = 0; node != nullptr && age < generations; node = node->parent.get(), ++age) {
      if (present.contains(key_of(node))) return age == 0 ? 0 : key_of(node);
    }
    return 0;
  });
}

/// Pairs lines in rounds, the surest evidence first. Each round works in the gaps that earlier ones left.
class LineAligner {
 public:
  LineAligner(const Listing& before, const Listing& after)
      : before_(before), after_(after), partner_(before.lines.size(), -1) {
    if (before_.size() > 0 && after_.size() > 0 && before_.role(0) == Role::Header && after_.role(0) == Role::Header) {
      partner_[0] = 0;
    }
    fill_gaps(&LineAligner::propose_kin);
    // Again, since a much repeated line may have been out of reach in a large gap.
    fill_gaps(&LineAligner::propose_kin);
    fill_gaps(&LineAligner::propose_lookalikes);
    fill_gaps(&LineAligner::propose_own_braces);
    fill_gaps(&LineAligner::propose_equal_text);
  }

  /// The line of `after` that stands for this line of `before`, or -1.
  [[nodiscard]] int partner(int line) const { return partner_[line]; }
  [[nodiscard]] bool same(int i, int j) const {
    return before_.text(i) == after_.text(j) || before_.role(i) == Role::Header;
  }

 private:
  using Proposer = void (LineAligner::*)(Lines, Lines, std::vector<Match>&);

  // Two rewritten lines outweigh one that moved past them untouched. Likeness adds up to 100.
  static constexpr int untouched_weight = 500;
  static constexpr int rewritten_weight = 400;
  static constexpr int descendant_weight = 200;
  static constexpr int equal_text_weight = 150;

  void fill_gaps(Proposer propose) {
    int first_before = 0;
    int first_after = 0;
    for (int i = 0; i <= before_.size(); ++i) {
      const int j = i < before_.size() ? partner_[i] : after_.size();
      if (j < 0) continue;
      if (first_before < i && first_after < j) {
        std::vector<Match> candidates;
        (this->*propose)({first_before, i}, {first_after, j}, candidates);
        for (const Match& match : heaviest_chain(std::move(candidates))) partner_[match.before] = match.after;
      }
      first_before = i + 1;
      first_after = j + 1;
    }
  }

  /// The percentage of words that two statements share; 0 if only one of them has a body.
  int likeness(int i, int j) {
    if (before_.opens_body(i) != after_.opens_body(j)) return 0;
    const std::vector<uint64_t>& a = before_.words(i);
    const std::vector<uint64_t>& b = after_.words(j);
    size_t shared = 0;
    for (size_t x = 0, y = 0; x < a.size() && y < b.size();) {
      const uint64_t smaller = std::min(a[x], b[y]);
      shared += a[x] == b[y] ? 1 : 0;
      x += a[x] == smaller ? 1 : 0;
      y += b[y] == smaller ? 1 : 0;
    }
    return static_cast<int>(200 * shared / std::max<size_t>(1, a.size() + b.size()));
  }

  void propose_kin(Lines left, Lines right, std::vector<Match>& candidates) {
    const auto old_origins = statements_by_origin(before_, left);
    const auto new_origins = statements_by_origin(after_, right);
    const auto weigh_rewritten = [&](int i, int j) { return same(i, j) ? untouched_weight : rewritten_weight; };
    propose_matches(old_origins, new_origins, weigh_rewritten, candidates);

    // A statement made *for* another, such as its guard or its barrier, is no new version of it.
    const auto weigh_descendant = [&](int i, int j) {
      const int alike = likeness(i, j);
      return alike >= 25 ? descendant_weight + alike : 0;
    };
    propose_matches(old_origins, statements_by_ancestor(after_, right, old_origins), weigh_descendant, candidates);
    propose_matches(statements_by_ancestor(before_, left, new_origins), new_origins, weigh_descendant, candidates);

    const auto weigh_equal = [&](int i, int j) {
      return before_.origin(i) == after_.origin(j) ? untouched_weight : equal_text_weight;
    };
    propose_matches(statements_by(before_, left, [&](int i) { return before_.text_hash(i); }),
                    statements_by(after_, right, [&](int j) { return after_.text_hash(j); }), weigh_equal, candidates);
  }

  /// Unrelated statements that begin with the same word and share most of the rest.
  void propose_lookalikes(Lines left, Lines right, std::vector<Match>& candidates) {
    const auto by_first_word = [](const Side& side, Lines lines) {
      return statements_by(side, lines, [&](int line) {
        const std::string_view text = side.text(line);
        return hash_of({text.begin(), std::ranges::find_if_not(text, is_word_character)});
      });
    };
    const auto weigh = [&](int i, int j) {
      const int alike = likeness(i, j);
      return alike > 50 ? alike : 0;
    };
    propose_matches(by_first_word(before_, left), by_first_word(after_, right), weigh, candidates);
  }

  /// A closing brace follows the line that opened it.
  void propose_own_braces(Lines left, Lines right, std::vector<Match>& candidates) {
    propose_matches(
        keyed(left, [&](int i) { return before_.opener(i) < 0 ? 0 : partner_[before_.opener(i)] + 1; }),
        keyed(right, [&](int j) { return after_.opener(j) + 1; }), [&](int i, int j) { return same(i, j) ? 1 : 0; },
        candidates);
  }

  /// What is left: blank lines, and braces whose statements have no partner.
  void propose_equal_text(Lines left, Lines right, std::vector<Match>& candidates) {
    propose_matches(
        keyed(left, [&](int i) { return before_.text_hash(i); }),
        keyed(right, [&](int j) { return after_.text_hash(j); }),
        [&](int i, int j) { return before_.text(i) == after_.text(j) ? 1 : 0; }, candidates);
  }

  Side before_;
  Side after_;
  std::vector<int> partner_;
};

std::vector<KeyedToken> keyed_tokens(std::string_view line) {
  std::vector<KeyedToken> tokens;
  for (const std::string_view token : tokenize(line)) tokens.push_back({token, hash_of(token)});
  return tokens;
}

}  // namespace

Diff diff_of_lines(const Listing& before, const Listing& after) {
  const LineAligner aligner(before, after);
  Diff result;
  int next_after = 0;
  const auto add_up_to = [&](int end) {
    for (; next_after < end; ++next_after, ++result.added) {
      result.rows.push_back({.kind = DiffRow::Kind::Added, .after = next_after});
    }
  };
  for (int i = 0; i < std::ssize(before.lines); ++i) {
    const int j = aligner.partner(i);
    if (j < 0) {
      result.rows.push_back({.kind = DiffRow::Kind::Removed, .before = i});
      ++result.removed;
      continue;
    }
    add_up_to(j);
    DiffRow& row = result.rows.emplace_back(DiffRow{.before = i, .after = next_after++});
    if (!aligner.same(i, j)) {
      row.kind = DiffRow::Kind::Changed;
      ++result.changed;
    }
  }
  add_up_to(static_cast<int>(after.lines.size()));
  return result;
}

Diff diff(const Listing& before, const Listing& after) {
  Diff result = diff_of_lines(before, after);
  for (DiffRow& row : result.rows) {
    if (row.kind != DiffRow::Kind::Changed) continue;
    const std::string_view old_line = before.line(row.before);
    const std::string_view new_line = after.line(row.after);
    mark_changed_tokens({old_line, keyed_tokens(old_line)}, {new_line, keyed_tokens(new_line)}, row);
  }
  return result;
}

std::string describe_counts(int added, int removed, int changed) {
  std::string text;
  for (const auto& [sign, count] : {std::pair('+', added), std::pair('-', removed), std::pair('~', changed)}) {
    if (count > 0) text += (text.empty() ? "" : " ") + (sign + std::to_string(count));
  }
  return text;
}

std::vector<DiffHunk> hunks(const Diff& diff, int context) {
  const int rows = static_cast<int>(diff.rows.size());
  context = std::clamp(context, 0, rows);
  std::vector<DiffHunk> found;
  for (int row = 0; row < rows; ++row) {
    if (diff.rows[row].kind == DiffRow::Kind::Same) continue;
    const int begin = row - context <= 1 ? 0 : row - context;
    const int end = row + context + 1 >= rows - 1 ? rows : row + context + 1;
    if (found.empty() || begin > found.back().end + 1) found.push_back({begin, end});
    found.back().end = end;
  }
  return found;
}

}  // namespace stepwell
