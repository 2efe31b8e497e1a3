#pragma once

#include "views/data/data_model.h"

namespace stepwell {

/// Who last wrote one element of an array.
struct Writer {
  /// In a sentence.
  std::string text;
  std::optional<Actor> actor;
};

/// Runs the program again on the simulator, watching the element at this offset.
Writer find_writer(const RunRecord& run, const DataItem& item, int64_t offset, RunOptions options = {});

}  // namespace stepwell
