#include "core/exec/sim/block_memory.h"

#include <algorithm>
#include <cstring>

#include "core/exec/sim/memory_costs.h"
#include "core/exec/sim/recorder.h"
#include "core/exec/sim/worker.h"
#include "core/support/limits.h"

namespace stepwell::exec {

using Copies = BufferPlan::Copies;
using Space = BufferPlan::Space;

BlockMemory::BlockMemory(Worker& worker) : worker_(worker), plan_(worker.launch.plan), races_(worker.races) {
  while (arenas_.size() < arena_kinds.size()) {
    arenas_.push_back({Bytes(worker.launch.meter), Bytes(worker.launch.meter)});
  }
  storage_.reserve(plan_.buffers.size());
  while (storage_.size() < plan_.buffers.size()) {
    storage_.push_back({Bytes(worker.launch.meter), Bytes(worker.launch.meter)});
  }
}

void BlockMemory::attach_host_buffers() {
  for (size_t buffer = 0; buffer < worker_.launch.views.size(); ++buffer) {
    const BufferView& view = *worker_.launch.views[buffer];
    const BufferPlan& plan = plan_.buffers[buffer];
    storage_[buffer].data = view.host != nullptr ? view.host : reinterpret_cast<std::byte*>(view.address);
    storage_[buffer].written = view.filled ? nullptr : view.written;
    storage_[buffer].watch = view.watch;
    worker_.index(plan.size.slot) = static_cast<int32_t>(view.elements);
    for (size_t d = 0; d < plan.shape.size(); ++d) {
      worker_.index(plan.shape[d].begin.slot) = view.begins[d];
      worker_.index(plan.shape[d].extent.slot) = view.extents[d];
    }
    if (worker_.launch.recorder != nullptr) worker_.launch.recorder->allocate(buffer, view.elements, std::nullopt);
    if (worker_.launch.screen != nullptr) {
      storage_[buffer].screen_cells = worker_.launch.screen_cells[buffer];
    } else {
      watch_for_races(buffer, view.elements);
    }
  }
}

void BlockMemory::watch_for_races(size_t buffer, int64_t elements) {
  const BufferPlan& plan = plan_.buffers[buffer];
  if (races_ == nullptr || !plan.stored || !plan.contended) return;
  storage_[buffer].shadow = races_->make_shadow(arenas_.size() + buffer, elements,
                                                {plan.loaded, plan.updated_atomically, plan.space != Space::Global});
}

void BlockMemory::set_arena(ArenaKind kind, int64_t bytes) {
  const auto number = static_cast<size_t>(kind);
  Arena& arena = arenas_[number];
  arena.bytes = std::max<int64_t>(bytes, 0);
  if (arena.bytes == 0) return;
  arena.data.reserve(arena.bytes, to_string(kind));
  if (races_ == nullptr) return;
  const ArenaPlan& plan = plan_.arenas[number];
  const size_t granules = arena.bytes / plan.granule;
  arena.marks.reserve(granules * sizeof(uint32_t), to_string(kind));
  arena.shadow = races_->make_shadow(number, granules, {true, plan.updated_atomically, kind == ArenaKind::Shared});
}

void BlockMemory::begin_block() {
  if (races_ == nullptr) return;
  const uint32_t now = races_->tick();
  for (Arena& arena : arenas_) arena.shadow.born = now;
}

int64_t BlockMemory::largest_copy(const BufferPlan& plan, std::span<const Value> ends) const {
  constexpr int64_t too_many = limits::buffer_elements + 1;
  const bool varies = !plan.shape.empty() && plan.shape[0].extent.varying;
  int64_t largest = 0;
  for (const uint16_t lane : varies ? worker_.lanes() : worker_.lanes().first(1)) {
    int64_t size = 1;
    for (size_t d = 0; d < ends.size(); ++d) {
      const int64_t span = int64_t{worker_.index_of(ends[d], lane)} - worker_.index_of(plan.shape[d].begin, lane);
      const int64_t extent = std::clamp<int64_t>(span, 0, too_many);
      worker_.at<int32_t>(plan.shape[d].extent.slot)[varies ? lane : 0] = static_cast<int32_t>(extent);
      size = std::min(size * extent, too_many);
    }
    largest = std::max(largest, size);
  }
  return largest;
}

void BlockMemory::allocate(size_t buffer, std::span<const Value> ends) {
  const BufferPlan& plan = plan_.buffers[buffer];
  const std::string& name = plan.buffer.name();
  const int64_t size = largest_copy(plan, ends);
  int64_t copies = 1;
  if (plan.copies == Copies::PerLane) copies = worker_.end_lane;
  if (plan.copies == Copies::PerThread) copies = worker_.block_size().value_or(most_lanes);
  if (plan.copies == Copies::PerWarp) copies = (worker_.block_size().value_or(most_lanes) + warp_size - 1) / warp_size;
  const int64_t elements = size * copies;
  if (elements > limits::buffer_elements) {
    throw refusal(plan.origin->source, "{} needs more than {} elements for one block", name, limits::buffer_elements)
        .help("compute it further in, where it is smaller");
  }
  worker_.index(plan.size.slot) = static_cast<int32_t>(size);
  if (plan.copies == Copies::PerLane) {
    auto* bases = worker_.at<int32_t>(plan.base.slot);
    for (int lane = 0; lane < copies; ++lane) bases[lane] = static_cast<int32_t>(lane * size);
  }

  Storage& storage = storage_[buffer];
  const int64_t bytes = elements * plan.buffer.type().bytes();
  storage.arena_offset.reset();
  const bool in_arena = plan.arena_offset && place_in_arena(plan, storage, bytes);
  if (worker_.launch.recorder != nullptr) worker_.launch.recorder->allocate(buffer, size, storage.arena_offset);
  if (in_arena) return;
  storage.own_data.reserve(bytes, name);
  storage.data = storage.own_data.data();
  if (races_ == nullptr) return;
  storage.own_written.reserve(elements, name);
  storage.written = storage.own_written.data<uint8_t>();
  std::fill_n(storage.written, elements, 0);
  worker_.pacer.spend(elements / 16);
  watch_for_races(buffer, elements);
}

bool BlockMemory::place_in_arena(const BufferPlan& plan, Storage& storage, int64_t bytes) {
  const int64_t offset = worker_.index(plan.arena_offset->slot);
  const int width = plan.buffer.type().bytes();
  const bool aligned = offset % width == 0;
  const Arena& arena = arenas_[static_cast<size_t>(plan.arena())];
  if (bytes == 0) return false;
  if (aligned && offset >= 0 && offset + bytes <= arena.bytes) {
    storage.arena_offset = offset;
    storage.data = arena.data.data() + offset;
    if (races_ != nullptr) storage.mark = races_->tick();
    return true;
  }
  const FindingKind kind = aligned ? FindingKind::OutOfBounds : FindingKind::Misaligned;
  worker_.findings.add(&plan, kind, Severity::Error, [&](Finding& finding) {
    finding.buffer = plan.buffer.name();
    finding.origin = plan.origin;
    finding.message = aligned ? fmt::format("{} takes bytes {}..{} of {}, but the block has only {}", finding.buffer,
                                            offset, offset + bytes, to_string(plan.arena()), arena.bytes)
                              : fmt::format("{} starts at byte {} of {}, but its elements are {} bytes wide",
                                            finding.buffer, offset, to_string(plan.arena()), width);
  });
  return false;
}

void BlockMemory::access(const Site& site) {
  const Lanes lanes = locate(site);
  if (lanes.empty()) return;
  if (site.bytes_moved > site.data.type.bytes()) check_alignment(site, lanes);
  if (site.bytes_moved > 0) count(site, lanes);
  if (races_ != nullptr) {
    check(site, lanes);
  } else {
    transfer(site, lanes);
  }
  if (site.is_store && storage_[site.buffer].watch != nullptr) note_writer(site, lanes);
  if (Recorder* recorder = worker_.launch.recorder) {
    recorder->access(worker_, site, lanes, offsets_.data(), storage_[site.buffer].data);
  }
}

void BlockMemory::add_dimension(const Value& index, const Dimension& dimension, bool is_first) {
  const auto extend = [](int32_t offset, uint32_t position, uint32_t extent) {
    return offset >= 0 && position < extent ? static_cast<int32_t>(offset * extent + position) : -1;
  };
  const int first = worker_.first_lane;
  const int end = worker_.end_lane;
  int32_t* __restrict offsets = offsets_.data();
  if (!index.varying || dimension.extent.varying) {
    for (int lane = first; lane < end; ++lane) {
      const uint32_t position =
          static_cast<uint32_t>(worker_.index_of(index, lane)) - worker_.index_of(dimension.begin, lane);
      offsets[lane] = extend(is_first ? 0 : offsets[lane], position, worker_.index_of(dimension.extent, lane));
    }
    return;
  }
  const auto* indices = worker_.at<uint32_t>(index.slot);
  const uint32_t begin = worker_.index(dimension.begin.slot);
  const uint32_t extent = worker_.index(dimension.extent.slot);
  if (is_first) {
    for (int lane = first; lane < end; ++lane) offsets[lane] = extend(0, indices[lane] - begin, extent);
  } else {
    for (int lane = first; lane < end; ++lane) offsets[lane] = extend(offsets[lane], indices[lane] - begin, extent);
  }
}

void BlockMemory::add_copy_of_group(const BufferPlan& plan, int group_bits) {
  const int32_t* threads = worker_.thread_numbers();
  const uint32_t size = worker_.index(plan.size.slot);
  const int64_t block = worker_.block_size().value_or(most_lanes);
  for (int lane = worker_.first_lane, end = worker_.end_lane; lane < end; ++lane) {
    const bool exists = offsets_[lane] >= 0 && threads[lane] >= 0 && threads[lane] < block;
    offsets_[lane] = exists ? static_cast<int32_t>(offsets_[lane] + (threads[lane] >> group_bits) * size) : -1;
  }
}

BlockMemory::Lanes BlockMemory::locate(const Site& site) {
  const BufferPlan& plan = plan_.buffers[site.buffer];
  const int first = worker_.first_lane;
  const int end = worker_.end_lane;
  if (site.indices.empty()) std::fill(offsets_.begin() + first, offsets_.begin() + end, 0);
  for (size_t d = site.indices.size(); d-- > 0;)
    add_dimension(site.indices[d], site.shape[d], d + 1 == site.indices.size());

  // Idle lanes may hold anything, so the sums are unsigned.
  if (plan.copies == Copies::PerLane) {
    const auto* bases = worker_.at<uint32_t>(site.base.slot);
    for (int lane = first; lane < end; ++lane) {
      offsets_[lane] = offsets_[lane] < 0 ? -1 : static_cast<int32_t>(offsets_[lane] + bases[lane]);
    }
  } else if (plan.copies != Copies::One) {
    add_copy_of_group(plan, plan.copies == Copies::PerWarp ? warp_bits : 0);
  }

  int32_t signs = 0;
  if (std::ssize(worker_.lanes()) == end - first) {
    for (int lane = first; lane < end; ++lane) signs |= offsets_[lane];
  } else {
    for (const uint16_t lane : worker_.lanes()) signs |= offsets_[lane];
  }
  if (signs >= 0) return worker_.lanes();

  size_t kept = 0;
  const int width = site.data.type.bytes();
  for (const uint16_t lane : worker_.lanes()) {
    if (offsets_[lane] >= 0) {
      lanes_in_bounds_[kept++] = lane;
      continue;
    }
    report_out_of_bounds(site, lane);
    if (!site.is_store) std::memset(worker_.at<std::byte>(site.data.slot) + lane * width, 0, width);
  }
  return {lanes_in_bounds_.data(), kept};
}

void BlockMemory::count(const Site& site, Lanes lanes) {
  const Space space = plan_.buffers[site.buffer].space;
  if (space == Space::Private) return;
  const auto cost_of = [space](const auto& access) {
    return space == Space::Global ? count_sectors(access) : count_bank_conflicts(access);
  };
  LaneAccess access{lanes,
                    worker_.thread_numbers(),
                    offsets_.data(),
                    site.data.type.bytes(),
                    site.bytes_moved,
                    storage_[site.buffer].arena_offset.value_or(0)};
  const Cost cost = cost_of(access);
  Tally::Traffic& traffic = worker_.tally.sites[site.number];
  if (traffic.requests == 0 || (cost.is_wasteful() && !traffic.example_is_wasteful)) {
    traffic.example_block = worker_.findings.current_block;
    traffic.example_is_wasteful = cost.is_wasteful();
    traffic.example = take_first_request(access);
    while (cost.is_wasteful() && !access.lanes.empty() && !cost_of(traffic.example).is_wasteful()) {
      traffic.example = take_first_request(access);
    }
  }
  traffic.requests += worker_.running_warps();
  traffic.lanes += std::ssize(lanes);
  traffic.cost += cost.actual;
  traffic.ideal_cost += cost.ideal;
}

void BlockMemory::note_writer(const Site& site, Lanes lanes) const {
  Watch& watch = *storage_[site.buffer].watch;
  for (const uint16_t lane : lanes) {
    if (offsets_[lane] == watch.element) watch.writer = actor(site, lane);
  }
}

void BlockMemory::transfer(const Site& site, Lanes lanes) const {
  if (site.update != nullptr) {
    const int64_t width = site.data.type.bytes();
    const std::byte* values = worker_.at<std::byte>(site.data.slot);
    for (const uint16_t lane : lanes) {
      site.update(storage_[site.buffer].data + offsets_[lane] * width, values + (site.data.varying ? lane * width : 0));
    }
    return;
  }
  with_element_size(site.data.type.bytes(), [&]<class Word>(Word) {
    auto* elements = reinterpret_cast<Word*>(storage_[site.buffer].data);
    Word* values = worker_.at<Word>(site.data.slot);
    const int32_t* offsets = offsets_.data();
    if (!site.is_store) {
      for (const uint16_t lane : lanes) values[lane] = elements[offsets[lane]];
    } else if (site.data.varying) {
      for (const uint16_t lane : lanes) elements[offsets[lane]] = values[lane];
    } else {
      for (const uint16_t lane : lanes) elements[offsets[lane]] = *values;
    }
  });
}

}  // namespace stepwell::exec
