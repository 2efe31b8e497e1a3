#pragma once

#include <deque>
#include <span>
#include <vector>

#include "core/exec/meter.h"

namespace stepwell::exec {

/// Values at arbitrary integer coordinates. Demands cluster, so it hashes short runs along the first dimension.
class Memo {
 public:
  /// A run of points: a word with a bit for each that is present, then the run's coordinates, then the values.
  using Page = uint32_t;

  Memo(size_t rank, int value_bytes, std::string name, Meter& meter);

  /// Null if the point has no value. `hint` is the page that this caller used last, or null.
  [[nodiscard]] std::byte* find(const int32_t* point, Page*& hint) const {
    if (hint == nullptr || !holds(hint, point)) hint = pages_[probe(point)];
    return hint != nullptr && (hint[0] >> place(point) & 1) != 0 ? value_in(hint, point) : nullptr;
  }

  /// Where to put the point's value.
  std::byte* insert(const int32_t* point, Page*& hint) {
    if (hint == nullptr || !holds(hint, point)) hint = page_for(point);
    hint[0] |= 1U << place(point);
    return value_in(hint, point);
  }

 private:
  static constexpr int run_bits = 5;

  [[nodiscard]] static uint32_t key(const int32_t* point, size_t d) { return d == 0 ? point[0] >> run_bits : point[d]; }
  [[nodiscard]] int place(const int32_t* point) const { return rank_ == 0 ? 0 : point[0] & ((1 << run_bits) - 1); }

  [[nodiscard]] bool holds(const Page* page, const int32_t* point) const {
    for (size_t d = 0; d < rank_; ++d) {
      if (page[1 + d] != key(point, d)) return false;
    }
    return true;
  }

  [[nodiscard]] std::byte* value_in(Page* page, const int32_t* point) const {
    return reinterpret_cast<std::byte*>(page + 1 + rank_) + place(point) * value_bytes_;
  }

  /// The place in `pages_` of the point's page, or the empty one where that would go.
  [[nodiscard]] size_t probe(const int32_t* point) const;
  Page* page_for(const int32_t* point);
  void grow_table();

  size_t rank_;
  int value_bytes_;
  size_t page_words_;
  std::string name_;
  Meter& meter_;
  std::vector<Page*> pages_;
  Charge table_bytes_;
  size_t page_count_ = 0;
  std::deque<Bytes> chunks_;
  std::span<Page> unused_;
};

}  // namespace stepwell::exec
