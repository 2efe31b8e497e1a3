#include "core/trace/token_diff.h"

#include <cctype>

#include "core/trace/alignment.h"

namespace stepwell {
namespace {

/// Adds a span for the tokens [begin, end), if there are any.
void mark(TokenLine line, int begin, int end, std::vector<TextSpan>& spans) {
  if (begin == end) return;
  spans.push_back({static_cast<int>(line.tokens[begin].text.begin() - line.text.begin()),
                   static_cast<int>(line.tokens[end - 1].text.end() - line.tokens[begin].text.begin())});
}

std::vector<KeyedPosition> positions(std::span<const KeyedToken> tokens, int begin, int end) {
  std::vector<KeyedPosition> keyed;
  for (int i = begin; i < end; ++i) keyed.push_back({tokens[i].key, i});
  return keyed;
}

}  // namespace

bool is_word_character(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return byte >= 0x80 || std::isalnum(byte) != 0 || letter == '_';
}

void mark_changed_tokens(TokenLine before, TokenLine after, DiffRow& row) {
  const std::span<const KeyedToken> a = before.tokens;
  const std::span<const KeyedToken> b = after.tokens;
  int begin = 0;
  Match end{static_cast<int>(a.size()), static_cast<int>(b.size())};
  while (begin < end.before && begin < end.after && a[begin].key == b[begin].key) ++begin;
  while (begin < end.before && begin < end.after && a[end.before - 1].key == b[end.after - 1].key) {
    --end.before;
    --end.after;
  }
  std::vector<Match> candidates;
  propose_matches(
      positions(a, begin, end.before), positions(b, begin, end.after),
      [&](int i, int /*j*/) { return static_cast<int>(a[i].text.size()) + 1; }, candidates);
  std::vector<Match> kept = heaviest_chain(std::move(candidates));
  kept.push_back(end);

  int i = begin;
  int j = begin;
  for (size_t k = 0; k < kept.size(); ++k) {
    // A lone bracket or operator amid changes on both sides would only cut one mark in two.
    const bool lone = k + 1 < kept.size() && !is_word_character(a[kept[k].before].text.back()) && kept[k].before > i &&
                      kept[k].after > j && kept[k + 1].before > kept[k].before + 1 &&
                      kept[k + 1].after > kept[k].after + 1;
    if (lone) continue;
    mark(before, i, kept[k].before, row.before_spans);
    mark(after, j, kept[k].after, row.after_spans);
    i = kept[k].before + 1;
    j = kept[k].after + 1;
  }
}

}  // namespace stepwell
