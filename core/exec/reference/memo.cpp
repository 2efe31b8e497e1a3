#include "core/exec/reference/memo.h"

#include <algorithm>

namespace stepwell::exec {

Memo::Memo(size_t rank, int value_bytes, std::string name, Meter& meter)
    : rank_(rank),
      value_bytes_(value_bytes),
      page_words_(1 + rank + (size_t{1} << run_bits) * value_bytes / sizeof(Page)),
      name_("the values of " + std::move(name)),
      meter_(meter),
      pages_(8),
      table_bytes_(meter) {}

size_t Memo::probe(const int32_t* point) const {
  uint64_t hash = 0;
  for (size_t d = 0; d < rank_; ++d) {
    hash = (hash + key(point, d)) * 0x9E3779B97F4A7C15ULL;
    hash ^= hash >> 32;
  }
  const size_t mask = pages_.size() - 1;
  size_t slot = hash & mask;
  while (pages_[slot] != nullptr && !holds(pages_[slot], point)) slot = (slot + 1) & mask;
  return slot;
}

Memo::Page* Memo::page_for(const int32_t* point) {
  if (2 * page_count_ >= pages_.size()) grow_table();
  Page*& page = pages_[probe(point)];
  if (page != nullptr) return page;
  if (unused_.empty()) {
    const size_t words = std::clamp<size_t>(page_count_ / 4, 4, 8192) * page_words_;
    chunks_.emplace_back(meter_).reserve(words * sizeof(Page), name_);
    unused_ = {chunks_.back().data<Page>(), words};
  }
  page = unused_.data();
  unused_ = unused_.subspan(page_words_);
  ++page_count_;
  for (size_t d = 0; d < rank_; ++d) page[1 + d] = key(point, d);
  return page;
}

void Memo::grow_table() {
  table_bytes_.set(2 * pages_.size() * sizeof(Page*), name_);
  const std::vector<Page*> old = std::exchange(pages_, std::vector<Page*>(2 * pages_.size()));
  std::vector<int32_t> point(rank_);
  for (Page* page : old) {
    if (page == nullptr) continue;
    for (size_t d = 0; d < rank_; ++d) point[d] = static_cast<int32_t>(page[1 + d] << (d == 0 ? run_bits : 0));
    pages_[probe(point.data())] = page;
  }
}

}  // namespace stepwell::exec
