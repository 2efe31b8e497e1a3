#include "views/session/selection.h"

#include <algorithm>
#include <cctype>

namespace stepwell {
namespace {

bool share_a_line(SourceRange a, SourceRange b) {
  return a.known() && b.known() && a.line <= std::max(b.line, b.end_line) && b.line <= std::max(a.line, a.end_line);
}

/// A loop comes both from the directive that shaped it and, through its parent, from a definition.
bool comes_from(const Origin& origin, SourceRange lines) {
  for (const OriginNode* node = origin.get(); node != nullptr; node = node->parent.get()) {
    if (share_a_line(node->source, lines)) return true;
  }
  return false;
}

/// Lines after the first difference between the texts move by as many lines as the text grew.
int line_after_edit(int line, std::string_view before, std::string_view after) {
  const auto difference = std::ranges::mismatch(before, after).in1;
  const int edited_line = 1 + std::count(before.begin(), difference, '\n');
  const bool at_line_start = difference == before.begin() || difference[-1] == '\n';
  if (line < edited_line || (line == edited_line && !at_line_start)) return line;
  const int growth = std::ranges::count(after, '\n') - std::ranges::count(before, '\n');
  return std::max(edited_line, line + growth);
}

/// What a statement is, without the sizes that an edit is likely to change: `for xi in` or `shared bx`.
std::string_view head_of(std::string_view line) {
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(' ')));
  size_t end = 0;
  for (int words = 0; end < line.size(); ++end) {
    const unsigned char letter = line[end];
    if (letter == ' ' ? ++words == 2 : std::isalpha(letter) == 0 && std::isdigit(letter) == 0 && letter != '_') break;
  }
  return line.substr(0, end);
}

/// The origins of the statements that look like line `model` of `original`, in the order of the text.
std::vector<Origin> lookalikes(const Listing& listing, const Listing& original, size_t model) {
  std::vector<Origin> found;
  for (size_t i = 0; i < listing.lines.size(); ++i) {
    const ListingLine& line = listing.lines[i];
    if (line.role == ListingLine::Role::Statement && line.origin &&
        line.origin->pass == original.lines[model].origin->pass &&
        head_of(listing.line(i)) == head_of(original.line(model))) {
      found.push_back(line.origin);
    }
  }
  return found;
}

/// Looks in the snapshot of the pass that made the statement, where it is the nth of its lookalikes in both traces.
Origin counterpart(const Origin& origin, const Trace& from, const Trace& to) {
  const Snapshot* before = from.find(origin->pass);
  const Snapshot* after = to.find(origin->pass);
  if (before == nullptr || after == nullptr) return nullptr;
  const Listing& listing = before->listing();
  const auto line = std::ranges::find(listing.lines, origin, &ListingLine::origin);
  if (line == listing.lines.end()) return nullptr;
  const std::vector<Origin> were = lookalikes(listing, listing, line - listing.lines.begin());
  const std::vector<Origin> are = lookalikes(after->listing(), listing, line - listing.lines.begin());
  const size_t rank = std::ranges::find(were, origin) - were.begin();
  return rank < are.size() ? are[rank] : nullptr;
}

}  // namespace

Selection Selection::of(Origin origin) {
  return origin ? Selection{.origins = {std::move(origin)}} : Selection{};
}

Selection Selection::of_line(int line) {
  return {.source = {line, 1, line, 1}};
}

Selection Selection::of(const Remark& remark) {
  return remark.subjects.empty() ? Selection{.source = remark.where} : Selection{.origins = remark.subjects};
}

bool Selection::holds(const Origin& origin) const {
  return origin && (std::ranges::count(origins, origin) > 0 || share_a_line(origin->source, source));
}

bool Selection::relates_to(const Origin& origin) const {
  if (!origin) return false;
  return comes_from(origin, source) || std::ranges::any_of(origins, [&](const Origin& selected) {
           return descends_from(origin, selected) || descends_from(selected, origin);
         });
}

bool Selection::relates_to(SourceRange range) const {
  return share_a_line(source, range) ||
         std::ranges::any_of(origins, [&](const Origin& selected) { return share_a_line(selected->source, range); });
}

SourceRange Selection::where() const {
  return source.known() || origins.empty() ? source : origins.front()->source;
}

Selection carry_over(const Selection& selection, const Trace& from, const Trace& to) {
  Selection carried;
  for (const Origin& origin : selection.origins) {
    if (Origin found = counterpart(origin, from, to)) carried.origins.push_back(std::move(found));
  }
  const SourceRange where = selection.where();
  if (carried.origins.empty() && where.known()) {
    carried = Selection::of_line(line_after_edit(where.line, from.source.text, to.source.text));
  }
  return carried;
}

}  // namespace stepwell
