#pragma once

#include <memory>

#include "core/support/function_ref.h"
#include "views/text/page_model.h"

namespace stepwell {

/// The difference between two snapshots of a trace, and which of its unchanged rows are folded away.
class DiffModel {
 public:
  /// With equal indices it is one snapshot's text.
  DiffModel(std::shared_ptr<const Trace> trace, int before, int after);
  /// Of two texts that `owner` keeps alive. It then has no snapshots, and each newer line is its own source.
  DiffModel(std::shared_ptr<const void> owner, const Listing& before, const Listing& after, Diff diff,
            Language language);

  [[nodiscard]] bool is_of(const std::shared_ptr<const Trace>& trace, int before, int after) const;
  [[nodiscard]] const Snapshot& before() const { return data_->trace->snapshots[before_]; }
  [[nodiscard]] const Snapshot& after() const { return data_->trace->snapshots[after_]; }
  [[nodiscard]] const Diff& difference() const { return data_->diff; }

  void unfold(DiffHunk rows);
  /// Unfolds the relatives of the selection, and tells whether any was folded.
  bool unfold(const Selection& selection);
  /// The same for the lines of the newer side whose numbers, from 1, pass the test.
  bool unfold_lines(FunctionRef<bool(int)> test);

  /// Where nothing differs there is one side, and nothing is folded.
  [[nodiscard]] Page page(bool side_by_side, bool folding) const;
  /// Every line, after "+", "-" or a space.
  [[nodiscard]] std::string as_text() const;

 private:
  struct Data {
    std::shared_ptr<const Trace> trace;
    Diff diff;
    std::shared_ptr<const void> owner;
    std::array<const Listing*, 2> texts;
    Language language = Language::Loop;
  };
  void unfold_changes();
  [[nodiscard]] PageLine line_of(int side, int index, PageLine::Mark mark, std::span<const TextSpan> spans) const;

  [[nodiscard]] PageRow both_sides(const DiffRow& row) const;

  std::shared_ptr<const Data> data_;
  int before_ = 0;
  int after_ = 0;
  std::vector<bool> unfolded_;
};

}  // namespace stepwell
