#include "core/trace/diff.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "core/trace/alignment.h"

namespace stepwell {
namespace {

using Texts = std::vector<std::string>;

class DiffTest : public testing::Test {
 protected:
  /// Each line is "origin|text", a brace, or a header. The origin "a.1" is made from "a".
  Listing listing(const Texts& lines) {
    using Role = ListingLine::Role;
    Listing result;
    std::vector<Origin> open;
    for (const std::string& line : lines) {
      const size_t bar = line.find('|');
      const std::string text = bar == std::string::npos ? line : line.substr(bar + 1);
      ListingLine row;
      if (bar != std::string::npos) {
        row = {Role::Statement, origin(line.substr(0, bar))};
      } else if (text.starts_with('}')) {
        row = {text == "}" ? Role::Close : Role::Else, open.back()};
        open.pop_back();
      }
      row.depth = static_cast<int>(open.size());
      row.offset = result.text.size();
      row.length = 2 * open.size() + text.size();
      result.text += std::string(2 * open.size(), ' ') + text + "\n";
      result.lines.push_back(row);
      if (text.ends_with('{')) open.push_back(row.origin);
    }
    return result;
  }

  /// One character for each row.
  std::string marks(const Texts& before, const Texts& after) {
    std::string text;
    for (const DiffRow& row : diff(listing(before), listing(after)).rows) text += "=+-~"[static_cast<int>(row.kind)];
    return text;
  }

  /// The marked tokens on the two sides of one changed, indented line.
  std::pair<Texts, Texts> marked(const std::string& before, const std::string& after) {
    const Listing a = listing({"l|if c {", "s|" + before, "}"});
    const Listing b = listing({"l|if c {", "s|" + after, "}"});
    const DiffRow row = diff(a, b).rows.at(1);
    std::pair<Texts, Texts> texts;
    for (const TextSpan& span : row.before_spans) texts.first.emplace_back(a.line(1).substr(span.offset, span.length));
    for (const TextSpan& span : row.after_spans) texts.second.emplace_back(b.line(1).substr(span.offset, span.length));
    return texts;
  }

 private:
  Origin origin(const std::string& label) {
    if (!origins_.contains(label)) {
      const size_t dot = label.rfind('.');
      const Origin parent = dot == std::string::npos ? nullptr : origin(label.substr(0, dot));
      origins_[label] = std::make_shared<const OriginNode>(OriginNode{{}, parent, "test"});
    }
    return origins_[label];
  }

  std::map<std::string, Origin> origins_;
};

TEST_F(DiffTest, EmptyListings) {
  EXPECT_EQ(marks({}, {}), "");
  EXPECT_EQ(marks({}, {"a|let a = 1"}), "+");
  EXPECT_EQ(marks({"a|let a = 1"}, {}), "-");
}

TEST_F(DiffTest, TheNextPassIsNoChange) {
  EXPECT_EQ(marks({"stepwell-loop 1 next unroll", "", "a|let a = 1"}, {"stepwell-loop 1", "", "a|let a = 1"}), "===");
}

TEST_F(DiffTest, WrappingLeavesTheBodyAlone) {
  const Texts bare = {"x|for x in 0..4 {", "s|f[x] = 1", "}"};
  const Texts outside = {"x.1|for y in 0..4 {", "x|for x in 0..4 {", "s|f[x] = 1", "}", "}"};
  const Texts inside = {"x|for x in 0..4 {", "s.1|if x < 3 {", "s|f[x] = 1", "}", "}"};
  EXPECT_EQ(marks(bare, outside), "+===+");
  EXPECT_EQ(marks(bare, inside), "=+=+=");
  EXPECT_EQ(marks(inside, bare), "=-=-=");
}

TEST_F(DiffTest, ElseBelongsToItsOwnIf) {
  EXPECT_EQ(marks({"i|if a {", "s|f[0] = 1", "} else {", "t|f[0] = 2", "}"},
                  {"i|if a {", "j|if b {", "s|f[0] = 1", "} else {", "}", "} else {", "t|f[0] = 2", "}"}),
            "=+=++===");
}

TEST_F(DiffTest, OriginBeatsText) {
  EXPECT_EQ(marks({"a|f[0] = 1"}, {"b|f[0] = 1", "a|g[7] = 9"}), "+~");
}

TEST_F(DiffTest, AHoistedLineMovesAndWhatItPassedStays) {
  EXPECT_EQ(marks({"a|f[0] = p*q", "b|g[0] = p*q", "c|let k = 3"}, {"c|let k = 3", "a|f[0] = t", "b|g[0] = t"}),
            "+~~-");
}

TEST_F(DiffTest, TheFirstCopyOfARepeatedStatementIsTheOriginal) {
  EXPECT_EQ(marks({"l|for i in 0..3 unrolled {", "s|f[i] = i", "}"}, {"s|f[0] = 0", "s|f[1] = 1", "s|f[2] = 2"}),
            "-~-++");
}

TEST_F(DiffTest, RepeatedOriginsAlignByText) {
  EXPECT_EQ(marks({"s|f[0] = 0", "s|f[1] = 1", "s|f[2] = 2"}, {"s|f[0] = 0", "s|f[2] = 2"}), "=-=");
}

TEST_F(DiffTest, FallsBackOnAncestryInBothDirections) {
  const Texts definition = {"d|bx(x, y) = in(x, y)"};
  const Texts loops = {"d.1|for x in a..b {", "d.2.1|t[x, y] = u[x + 1, z]*2", "}"};
  EXPECT_EQ(marks(definition, loops), "+~+");
  EXPECT_EQ(marks(loops, definition), "-~-");
  EXPECT_EQ(marks({"d|f[x] = 1"}, {"d.3|barrier shared"}), "-+");
}

TEST_F(DiffTest, FallsBackOnText) {
  EXPECT_EQ(marks({"a|for x in 0..4 {", "b|f[x] = g[x] + 1", "c|let k = 2", "}"},
                  {"p|for x in 0..4 {", "q|f[x] = g[x] + 2", "r|barrier shared", "}"}),
            "=~-+=");
}

TEST_F(DiffTest, MarksWholeTokens) {
  EXPECT_EQ(marked("shared a: f32[67]", "shared a: f32[67] at 0"), std::pair(Texts{}, Texts{"at 0"}));
  EXPECT_EQ(marked("f[x] = in[x]*0.5f", "f[x] = in.dev[x]*0.25f"),
            std::pair(Texts{"in", "0.5f"}, Texts{"in.dev", "0.25f"}));
  EXPECT_EQ(marked("let a = x < 0..10", "let a = x <= 0..12"), std::pair(Texts{"<", "10"}, Texts{"<=", "12"}));
  EXPECT_EQ(marked("let a = p + q", "let a = r + s"), std::pair(Texts{"p + q"}, Texts{"r + s"}));
  EXPECT_EQ(marked("require c, \"größe\"", "require c, \"grüße\""), std::pair(Texts{"größe"}, Texts{"grüße"}));
}

TEST_F(DiffTest, LongListingsOfOneRepeatedLine) {
  Texts before;
  Texts after;
  for (int i = 0; i < 10'000; ++i) {
    before.insert(before.end(), {"s|f[" + std::to_string(i) + "] = 1", "b|barrier shared"});
    if (i % 100 != 0) after.insert(after.end(), before.end() - 2, before.end());
  }
  const Diff result = diff(listing(before), listing(after));
  EXPECT_EQ(result.removed, 200);
  EXPECT_EQ(result.added, 0);
  EXPECT_EQ(result.changed, 0);
}

TEST_F(DiffTest, RowsCoverBothListingsInOrder) {
  std::mt19937 random(1);
  const auto random_listing = [&] {
    Texts lines;
    int depth = 0;
    for (unsigned left = random() % 60; left > 0; --left) {
      const std::string label = std::to_string(random() % 6) + (random() % 2 == 0 ? ".1|" : "|");
      const unsigned kind = random() % 4;
      if (kind == 0 && depth > 0) {
        lines.emplace_back("}");
        --depth;
      } else {
        lines.push_back(label + "f[" + std::to_string(random() % 5) + (kind == 1 ? "] {" : "] = 1"));
        depth += kind == 1 ? 1 : 0;
      }
    }
    lines.insert(lines.end(), depth, "}");
    return listing(lines);
  };
  const auto trimmed = [](std::string_view line) { return line.substr(line.find_first_not_of(' ')); };
  for (int round = 0; round < 300; ++round) {
    const Listing a = random_listing();
    const Listing b = random_listing();
    EXPECT_TRUE(diff(a, a).empty());
    const Diff result = diff(a, b);
    int i = 0;
    int j = 0;
    for (const DiffRow& row : result.rows) {
      ASSERT_EQ(row.before, row.kind == DiffRow::Kind::Added ? -1 : i++);
      ASSERT_EQ(row.after, row.kind == DiffRow::Kind::Removed ? -1 : j++);
      if (row.before < 0 || row.after < 0) continue;
      EXPECT_EQ(row.kind == DiffRow::Kind::Same, trimmed(a.line(row.before)) == trimmed(b.line(row.after)));
      EXPECT_EQ(row.kind == DiffRow::Kind::Same, row.before_spans.empty() && row.after_spans.empty());
    }
    EXPECT_EQ(i, std::ssize(a.lines));
    EXPECT_EQ(j, std::ssize(b.lines));
    EXPECT_EQ(result.added - result.removed, j - i);
  }
}

TEST(Hunks, FoldOnlyRunsWorthFolding) {
  const auto hunks_of = [](std::string_view marks) {
    Diff result;
    for (const char mark : marks) result.rows.push_back({mark == '+' ? DiffRow::Kind::Added : DiffRow::Kind::Same});
    return hunks(result, 1);
  };
  using Hunks = std::vector<DiffHunk>;
  EXPECT_EQ(hunks_of("===="), Hunks{});
  EXPECT_EQ(hunks_of("===+==="), (Hunks{{2, 5}}));
  EXPECT_EQ(hunks_of("==+===+=="), (Hunks{{0, 9}}));
  EXPECT_EQ(hunks_of("+====+"), (Hunks{{0, 2}, {4, 6}}));
}

TEST(HeaviestChain, EqualsTheQuadraticAnswer) {
  std::mt19937 random(2);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  for (int round = 0; round < 200; ++round) {
    std::vector<Match> candidates(below(30));
    for (Match& match : candidates) match = {5 + below(10), below(10), 1 + below(9)};
    std::ranges::sort(candidates, {}, &Match::after);
    std::vector<int> ending_at;
    int best = 0;
    for (const Match& last : candidates) {
      int prefix = 0;
      for (size_t k = 0; k < ending_at.size(); ++k) {
        if (candidates[k].before < last.before && candidates[k].after < last.after) {
          prefix = std::max(prefix, ending_at[k]);
        }
      }
      best = std::max(best, ending_at.emplace_back(prefix + last.weight));
    }
    int found = 0;
    for (const Match& match : heaviest_chain(candidates)) found += match.weight;
    EXPECT_EQ(found, best);
  }
}

}  // namespace
}  // namespace stepwell
