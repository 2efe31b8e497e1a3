#include "views/diff/diff_model.h"

#include <algorithm>

namespace stepwell {
namespace {

using Mark = PageLine::Mark;

constexpr int context_rows = 3;

}  // namespace

DiffModel::DiffModel(std::shared_ptr<const Trace> trace, int before, int after) : before_(before), after_(after) {
  Diff rows = diff(trace->snapshots[before].listing(), trace->snapshots[after].listing());
  data_ = std::make_shared<const Data>(Data{std::move(trace), std::move(rows)});
  unfold_changes();
}

DiffModel::DiffModel(std::shared_ptr<const void> owner, const Listing& before, const Listing& after, Diff diff,
                     Language language)
    : data_(
          std::make_shared<const Data>(Data{nullptr, std::move(diff), std::move(owner), {&before, &after}, language})) {
  unfold_changes();
}

PageLine DiffModel::line_of(int side, int index, Mark mark, std::span<const TextSpan> spans) const {
  if (index < 0) return {};
  if (!data_->trace)
    return {mark,      data_->texts[side]->line(index),
            index + 1, spans,
            nullptr,   side == 1 ? Selection::of_line(index + 1).source : SourceRange()};
  const Snapshot& snapshot = side == 0 ? before() : after();
  const Listing& listing = snapshot.listing();
  PageLine line{mark, listing.line(index), index + 1, spans, &listing.lines[index].origin};
  if (!snapshot.program.mlir.empty()) line.language = Language::Mlir;
  return line;
}

void DiffModel::unfold_changes() {
  unfolded_.assign(difference().rows.size(), difference().empty());
  for (const DiffHunk& hunk : hunks(difference(), context_rows)) unfold(hunk);
}

bool DiffModel::is_of(const std::shared_ptr<const Trace>& trace, int before, int after) const {
  return trace == data_->trace && before == before_ && after == after_;
}

void DiffModel::unfold(DiffHunk rows) {
  std::fill(unfolded_.begin() + rows.begin, unfolded_.begin() + rows.end, true);
}

bool DiffModel::unfold(const Selection& selection) {
  if (selection.empty()) return false;
  bool any = false;
  for (size_t row = 0; row < unfolded_.size(); ++row) {
    if (!unfolded_[row] && both_sides(difference().rows[row]).relates_to(selection)) unfolded_[row] = any = true;
  }
  return any;
}

bool DiffModel::unfold_lines(FunctionRef<bool(int)> test) {
  bool any = false;
  for (size_t row = 0; row < unfolded_.size(); ++row) {
    if (!unfolded_[row] && test(difference().rows[row].after + 1)) unfolded_[row] = any = true;
  }
  return any;
}

PageRow DiffModel::both_sides(const DiffRow& row) const {
  const bool same = row.kind == DiffRow::Kind::Same;
  return {{line_of(0, row.before, same ? Mark::Same : Mark::Removed, row.before_spans),
           line_of(1, row.after, same ? Mark::Same : Mark::Added, row.after_spans)}};
}

Page DiffModel::page(bool side_by_side, bool folding) const {
  const std::vector<DiffRow>& rows = difference().rows;
  Page page{.language = data_->language, .sides = side_by_side && !difference().empty() ? 2 : 1, .owner = data_};
  for (int index = 0; index < std::ssize(rows); ++index) {
    const int end = folding ? std::find(unfolded_.begin() + index, unfolded_.end(), true) - unfolded_.begin() : index;
    // The marker of a single row would take as much room as the row.
    if (end > index + 1) {
      page.rows.push_back({.folded = {index, end}});
      index = end - 1;
      continue;
    }
    const PageRow row = both_sides(rows[index]);
    if (page.sides == 2) {
      page.rows.push_back(row);
      continue;
    }
    if (row.sides[0].mark == Mark::Removed) page.rows.push_back({{row.sides[0]}});
    if (row.sides[1].mark != Mark::Absent) page.rows.push_back({{row.sides[1]}});
  }
  return page;
}

std::string DiffModel::as_text() const {
  std::string text = "--- " + before().name + "\n+++ " + after().name + "\n";
  for (const PageRow& row : page(false, false).rows) {
    const PageLine& line = row.sides[0];
    text += line.mark == Mark::Added ? '+' : line.mark == Mark::Removed ? '-' : ' ';
    text.append(line.text).push_back('\n');
  }
  return text;
}

}  // namespace stepwell
