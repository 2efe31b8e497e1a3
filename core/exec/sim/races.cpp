#include "core/exec/sim/races.h"

#include <algorithm>

namespace stepwell::exec {
namespace {

constexpr std::string_view purpose = "the race checker's records";

}  // namespace

uint32_t RaceDetector::tick() {
  if (now_ == UINT32_MAX - 1) {
    throw Error(ErrorKind::Budget, {}, "the run has more steps than the race checker can count")
        .help("use smaller sizes");
  }
  return ++now_;
}

Shadow RaceDetector::make_shadow(size_t number, size_t cells, ShadowUse use) {
  while (shadows_.size() <= number) shadows_.push_back({Bytes(meter_), Bytes(meter_), Bytes(meter_), Bytes(meter_)});
  const auto records = [&](Bytes& memory, bool needed) -> RecordPair* {
    if (!needed) return nullptr;
    memory.reserve(cells * sizeof(RecordPair), purpose);
    return memory.data<RecordPair>();
  };
  ShadowMemory& memory = shadows_[number];
  memory.replaced.reserve(cells * sizeof(AccessRecord), purpose);
  return {records(memory.writers, true),
          records(memory.readers, use.loads),
          records(memory.updaters, use.atomic_stores),
          memory.replaced.data<AccessRecord>(),
          tick(),
          use.in_shared_memory};
}

void RaceDetector::begin_launch() {
  blocks_.clear();
  past_threads_.clear();
}

void RaceDetector::enter_block_loop() {
  const uint32_t start = tick();
  block_loops_.push_back({start, start});
}

void RaceDetector::begin_block(Position block) {
  block_loops_.back().iteration_start = tick();
  blocks_.push_back({now_, block});
  charge_tables();
}

void RaceDetector::enter_thread_body(Position extents) {
  if (body_ == extents) {
    joined_until_.fill(threads_start_ = tick());
    return first_strands_.push_back(0);
  }
  enter_thread_loop();
  for (int z = 0; z < extents[2]; ++z) {
    for (int y = 0; y < extents[1]; ++y) {
      for (int x = 0; x < extents[0]; ++x) add_strand(Strand::none, {x, y, z});
    }
  }
  body_ = extents;
}

void RaceDetector::enter_thread_loop() {
  if (first_strands_.empty()) {
    strands_.clear();
    body_.reset();
    joined_until_.fill(threads_start_ = tick());
  }
  first_strands_.push_back(next_strand());
}

void RaceDetector::add_strand(uint32_t parent, Position thread) {
  const bool grows = strands_.size() == strands_.capacity();
  const auto depth = static_cast<uint32_t>(first_strands_.size());
  strands_.push_back(depth == 1 ? Strand{Strand::none, next_strand(), depth, thread}
                                : Strand{parent, strands_[parent].root, depth, thread});
  if (grows) charge_tables();
}

void RaceDetector::leave_threads() {
  first_strands_.pop_back();
  if (!first_strands_.empty()) return;
  joined_until_.fill(UINT32_MAX);
  if (!sees_all_blocks_) return;
  std::vector<Position> threads(strands_.size());
  std::ranges::transform(strands_, threads.begin(), &Strand::thread);
  const auto [list, is_new] = thread_lists_.insert(std::move(threads));
  if (is_new) thread_list_bytes_ += list->size() * sizeof(Position);
  past_threads_.push_back({threads_start_, tick(), &*list});
  charge_tables();
}

void RaceDetector::barrier(bool fences_shared, bool fences_global) {
  if (fences_global) joined_until_[0] = tick();
  if (fences_shared) joined_until_[1] = tick();
}

void RaceDetector::charge_tables() {
  const size_t bytes = blocks_.capacity() * sizeof(Block) + strands_.capacity() * sizeof(Strand) +
                       past_threads_.capacity() * sizeof(PastThreads) + thread_list_bytes_;
  if (bytes != tables_.bytes()) tables_.set(bytes, purpose);
}

int RaceDetector::parting(const AccessRecord& record, const Shadow& shadow, uint32_t strand) const {
  if (record.time < shadow.born) return ordered;
  const int block_depth = static_cast<int>(block_loops_.size());
  for (int depth = block_depth; depth > 0 && record.time < block_loops_[depth - 1].iteration_start; --depth) {
    if (record.time >= block_loops_[depth - 1].start) return depth;
  }
  if (record.time < joined_until_[shadow.in_shared_memory ? 1 : 0] || record.strand == strand) return ordered;
  const int depth =
      first_strands_.size() == 1 && strands_[record.strand].depth == 1 ? 1 : thread_parting(record.strand, strand);
  return depth == ordered ? ordered : block_depth + depth;
}

int RaceDetector::thread_parting(uint32_t earlier, uint32_t strand) const {
  // Loops that ended since the earlier access have joined, and those that began since do not hold it.
  size_t depth = first_strands_.size();
  while (earlier < first_strands_[depth - 1]) --depth;
  while (strands_[earlier].depth > depth) earlier = strands_[earlier].parent;
  while (strands_[strand].depth > depth) strand = strands_[strand].parent;
  if (earlier == strand) return ordered;
  for (; depth > 1 && strands_[earlier].parent != strands_[strand].parent; --depth) {
    earlier = strands_[earlier].parent;
    strand = strands_[strand].parent;
  }
  return static_cast<int>(depth);
}

const AccessRecord* RaceDetector::unordered(const RecordPair* records, size_t cell, const Shadow& shadow,
                                            uint32_t strand) const {
  if (records == nullptr) return nullptr;
  for (const AccessRecord& record : records[cell]) {
    if (parting(record, shadow, strand) != ordered) return &record;
  }
  return nullptr;
}

const AccessRecord* RaceDetector::remember(RecordPair& pair, const Shadow& shadow, AccessRecord record) const {
  // A record that is ordered before the new one can go: what races with it from now on races with the new one too.
  const int first = parting(pair[0], shadow, record.strand);
  const int second = parting(pair[1], shadow, record.strand);
  if (first == ordered) {
    pair[0] = record;
    return second == ordered ? nullptr : &pair[1];
  }
  // If the new one parts from the two at different depths, they part from each other at the higher of these.
  if (second == ordered || second == first) pair[1] = record;
  return pair.data();
}

Shortcut RaceDetector::shortcut(const Shadow& shadow, uint32_t site) const {
  return {.shadow = shadow,
          .strands = strands_.data(),
          .site = site,
          .now = now_,
          .block_start = block_loops_.empty() ? 0 : block_loops_.back().iteration_start,
          .joined_until = joined_until_[shadow.in_shared_memory ? 1 : 0],
          .loop_start = first_strands_.empty() ? 0 : first_strands_.back()};
}

const AccessRecord* RaceDetector::read(const Shadow& shadow, size_t cell, uint32_t strand, uint32_t site) {
  remember(shadow.readers[cell], shadow, {now_, strand, site});
  const AccessRecord* writer = unordered(shadow.writers, cell, shadow, strand);
  return writer != nullptr ? writer : unordered(shadow.updaters, cell, shadow, strand);
}

const AccessRecord* RaceDetector::write(const Shadow& shadow, size_t cell, uint32_t strand, uint32_t site) {
  const AccessRecord* writer = remember(shadow.writers[cell], shadow, {now_, strand, site});
  for (const RecordPair* records : {shadow.readers, shadow.updaters}) {
    if (const AccessRecord* other = unordered(records, cell, shadow, strand)) return other;
  }
  return writer;
}

const AccessRecord* RaceDetector::update(const Shadow& shadow, size_t cell, uint32_t strand, uint32_t site) {
  remember(shadow.updaters[cell], shadow, {now_, strand, site});
  const AccessRecord* writer = unordered(shadow.writers, cell, shadow, strand);
  return writer != nullptr ? writer : unordered(shadow.readers, cell, shadow, strand);
}

bool RaceDetector::is_of_this_block(const AccessRecord& record) const {
  return block_loops_.empty() || record.time >= block_loops_.back().iteration_start;
}

std::optional<Position> RaceDetector::thread_of(const AccessRecord& record) const {
  if (is_of_this_block(record)) return strands_[record.strand].thread;
  const auto past = std::ranges::upper_bound(past_threads_, record.time, {}, &PastThreads::end);
  if (past == past_threads_.end() || record.time < past->start) return std::nullopt;
  return (*past->threads)[record.strand];
}

Position RaceDetector::block_of(const AccessRecord& record) const {
  return std::prev(std::ranges::upper_bound(blocks_, record.time, {}, &Block::start))->position;
}

}  // namespace stepwell::exec
