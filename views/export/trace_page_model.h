#pragma once

// A trace as one HTML page, with no script and nothing to load.

#include "views/session/runs.h"

namespace stepwell {

struct PagePicture {
  std::string title;
  std::string svg;
};

struct PageContents {
  std::shared_ptr<const Trace> trace;
  /// What differs from the source: "rows = 4".
  std::vector<std::string> settings;
  std::vector<PagePicture> pictures;
  /// Null without a run of this trace.
  std::shared_ptr<const RunRecord> run;
  std::optional<Error> run_failure;
};

std::string trace_page(const PageContents& contents);

}  // namespace stepwell
