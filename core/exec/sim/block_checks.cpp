// The part of BlockMemory that looks for faults, and puts them into words.

#include <algorithm>
#include <cstring>

#include "core/exec/host_buffer.h"
#include "core/exec/sim/worker.h"
#include "core/support/text.h"

namespace stepwell::exec {
namespace {

std::string_view participle(const Site& site) {
  if (site.update != nullptr) return "updated atomically";
  return site.is_store ? "written" : "read";
}

std::string_view verb(const Site& site) {
  if (site.update != nullptr) return "atomically updates";
  return site.is_store ? "writes" : "reads";
}

/// Within one block, the block goes without saying.
std::string short_name(const Actor& actor, bool one_block) {
  return one_block && actor.thread ? "thread " + to_string(*actor.thread) : to_string(actor);
}

}  // namespace

void BlockMemory::check(const Site& site, Lanes lanes) {
  const BufferPlan& plan = plan_.buffers[site.buffer];
  const Storage& storage = storage_[site.buffer];
  if (storage.arena_offset) {
    const auto number = static_cast<size_t>(plan.arena());
    const int granule = plan_.arenas[number].granule;
    const Cells cells{static_cast<size_t>(*storage.arena_offset / granule),
                      static_cast<size_t>(site.data.type.bytes() / granule)};
    check_marks(site, lanes, arenas_[number], cells);
    if (worker_.in_thread_body() && defer(site, lanes, arenas_[number], cells)) return transfer(site, lanes);
    return transfer_watched(site, lanes, arenas_[number].shadow, cells);
  }
  if (storage.screen_cells != nullptr) screen(site, lanes);
  uint8_t* written = storage.written;
  if (written != nullptr && site.reads()) {
    for (const uint16_t lane : lanes) {
      if (written[offsets_[lane]] == 0) report_uninitialized(site, lane, 0);
    }
  }
  if (written != nullptr && site.is_store) {
    for (const uint16_t lane : lanes) written[offsets_[lane]] = 1;
    if (plan.copies == BufferPlan::Copies::PerWarp) check_owners(site, lanes);
  }
  if (storage.shadow) return transfer_watched(site, lanes, *storage.shadow, {});
  transfer(site, lanes);
}

void BlockMemory::screen(const Site& site, Lanes lanes) const {
  const Visit visit = worker_.visit(!site.is_store ? AccessKind::Read
                                    : site.reads() ? AccessKind::Update
                                                   : AccessKind::Write);
  uint64_t* cells = storage_[site.buffer].screen_cells;
  const uint32_t first_strand = worker_.strand(0);
  // An atomic exchange waits for its own cache miss alone, so the misses are started together.
  constexpr size_t cells_in_a_line = 8;
  for (size_t place = 0; place < lanes.size(); place += cells_in_a_line)
    __builtin_prefetch(&cells[offsets_[lanes[place]]], 1);
  for (const uint16_t lane : lanes) {
    if (!visit.admits(cells[offsets_[lane]], first_strand + lane)) throw SuspectedRace();
  }
}

void BlockMemory::check_marks(const Site& site, Lanes lanes, const Arena& arena, Cells cells) {
  const uint32_t own = storage_[site.buffer].mark;
  uint32_t* marks = arena.marks.data<uint32_t>() + cells.first;
  const bool reads = site.reads();
  const bool writes = site.is_store;
  if (cells.per_element == 1 && reads != writes) {
    const int32_t* offsets = offsets_.data();
    uint32_t differences = 0;
    if (writes) {
      for (const uint16_t lane : lanes) marks[offsets[lane]] = own;
    } else {
      for (const uint16_t lane : lanes) differences |= marks[offsets[lane]] ^ own;
    }
    if (differences == 0) return;
  }
  for (const uint16_t lane : lanes) {
    uint32_t* first = marks + offsets_[lane] * cells.per_element;
    bool reported = false;
    for (uint32_t* mark = first; mark != first + cells.per_element; ++mark) {
      if (reads && *mark != own && !std::exchange(reported, true)) report_uninitialized(site, lane, *mark);
      if (writes) *mark = own;
    }
  }
}

bool BlockMemory::defer(const Site& site, Lanes lanes, Arena& arena, Cells cells) {
  const uint32_t epoch = races_->epoch(arena.shadow.in_shared_memory);
  if (!site.is_store) {
    DeferredReads::Read* read = arena.deferred.defer(epoch);
    if (read == nullptr) return false;
    read->site = site.number;
    read->first_cell = cells.first;
    read->cells_per_element = cells.per_element;
    read->lanes.assign(lanes.begin(), lanes.end());
    read->offsets.assign(offsets_.begin(), offsets_.begin() + lanes.back() + 1);
    return true;
  }
  for (const DeferredReads::Read& read : arena.deferred.take(epoch)) {
    const Shortcut shortcut = races_->shortcut(arena.shadow, read.site);
    for (const uint16_t lane : read.lanes) {
      const size_t first = read.first_cell + read.offsets[lane] * read.cells_per_element;
      for (size_t cell = first; cell < first + read.cells_per_element; ++cell) {
        if (!shortcut.settles(false, cell, worker_.strand(lane)))
          races_->read(arena.shadow, cell, worker_.strand(lane), read.site);
      }
    }
  }
  return false;
}

void BlockMemory::check_owners(const Site& site, Lanes lanes) {
  const int32_t size = worker_.index(plan_.buffers[site.buffer].size.slot);
  for (const uint16_t lane : lanes) {
    const int owner = offsets_[lane] % size % warp_size;
    const int place = worker_.thread_numbers()[lane] % warp_size;
    if (place == owner) continue;
    report(site, lane, FindingKind::Race, Severity::Error, [&](Finding& finding) {
      finding.help = "a lane can read another's register through a shuffle, but store only to its own";
      return fmt::format("which is lane {} of its warp, but the element is a register of lane {}", place, owner);
    });
  }
}

void BlockMemory::check_alignment(const Site& site, Lanes lanes) {
  const int64_t start = storage_[site.buffer].arena_offset.value_or(0);
  for (const uint16_t lane : lanes) {
    const int64_t element = worker_.index_of(site.indices[0], lane) - worker_.index_of(site.shape[0].begin, lane);
    const int64_t address = start + element * site.data.type.bytes();
    if (address % site.bytes_moved == 0) continue;
    report(site, lane, FindingKind::Misaligned, Severity::Error, [&](Finding& finding) {
      finding.help = "use ramp in place of aligned_ramp, unless both the buffer's offset and the index are aligned";
      return fmt::format("as the start of a {0}-byte access, but it lies at byte {1}, which is no multiple of {0}",
                         site.bytes_moved, address);
    });
  }
}

bool BlockMemory::stores_what_is_there(const Site& site, int lane) const {
  const int width = site.data.type.bytes();
  const std::byte* element = storage_[site.buffer].data + int64_t{offsets_[lane]} * width;
  return std::memcmp(element, worker_.at<std::byte>(site.data.slot) + (site.data.varying ? lane * width : 0), width) ==
         0;
}

void BlockMemory::note_replaced_values(const Site& site, Lanes lanes, const Shadow& shadow, Cells cells) const {
  for (const uint16_t lane : lanes) {
    const size_t cell = cells.first + offsets_[lane] * cells.per_element;
    const AccessRecord& last = shadow.writers[cell][0];
    if (last.time >= shadow.born && !stores_what_is_there(site, lane)) shadow.replaced[cell] = last;
  }
}

void BlockMemory::transfer_watched(const Site& site, Lanes lanes, const Shadow& shadow, Cells cells) {
  if (!site.reads()) note_replaced_values(site, lanes, shadow, cells);
  const Shortcut shortcut = races_->shortcut(shadow, site.number);
  const uint32_t first_strand = worker_.strand(0);
  const bool is_store = site.is_store;
  const auto record = !is_store ? &RaceDetector::read : site.reads() ? &RaceDetector::update : &RaceDetector::write;
  size_t transferred = 0;
  for (size_t place = 0; place < lanes.size(); ++place) {
    const int lane = lanes[place];
    const uint32_t strand = first_strand + lane;
    const size_t first = cells.first + offsets_[lane] * cells.per_element;
    bool reported = false;
    for (size_t cell = first; cell < first + cells.per_element; ++cell) {
      if (shortcut.settles(is_store, cell, strand)) continue;
      const AccessRecord* other = (races_->*record)(shadow, cell, strand, site.number);
      if (other == nullptr || std::exchange(reported, true)) continue;
      // Whether a race is harmless depends on what the lanes before this one have stored.
      transfer(site, lanes.subspan(transferred, place - transferred));
      transferred = place;
      const Site& other_site = plan_.sites[other->site];
      report_race(site, lane, *other,
                  !site.reads() && !other_site.reads() && other_site.buffer == site.buffer &&
                      stores_what_is_there(site, lane) && races_->is_ordered(shadow.replaced[first], shadow, strand));
    }
  }
  transfer(site, lanes.subspan(transferred));
}

std::string BlockMemory::element_name(const Site& site, int lane) const {
  std::vector<int64_t> element;
  element.reserve(site.indices.size());
  for (const Value& index : site.indices) element.push_back(worker_.index_of(index, lane));
  return subscripted(plan_.buffers[site.buffer].buffer.name(), element);
}

Actor BlockMemory::actor(const Site& site, int lane) const {
  const BufferPlan& plan = plan_.buffers[site.buffer];
  Actor actor = worker_.actor(lane, site.origin);
  actor.buffer = plan.buffer.name();
  if (offsets_[lane] >= 0) actor.element = offsets_[lane] % worker_.index(plan.size.slot);
  return actor;
}

void BlockMemory::add_finding(const Site& site, int lane, FindingKind kind, Severity severity,
                              FunctionRef<void(Finding&)> describe) {
  worker_.findings.add(&site, kind, severity, [&](Finding& finding) {
    finding.actors = {actor(site, lane)};
    finding.buffer = finding.actors[0].buffer;
    finding.origin = site.origin;
    describe(finding);
  });
}

void BlockMemory::report(const Site& site, int lane, FindingKind kind, Severity severity,
                         FunctionRef<std::string(Finding&)> explain) {
  add_finding(site, lane, kind, severity, [&](Finding& finding) {
    finding.message = fmt::format("{} is {} by {}, {}", element_name(site, lane), participle(site),
                                  to_string(finding.actors[0]), explain(finding));
  });
}

std::string BlockMemory::describe_neighbour(const Site& site, int lane) const {
  const std::optional<int64_t>& start = storage_[site.buffer].arena_offset;
  if (!start || site.indices.size() != 1) return "";
  const int64_t element =
      int64_t{worker_.index_of(site.indices[0], lane)} - worker_.index_of(site.shape[0].begin, lane);
  const int64_t address = *start + element * site.data.type.bytes();
  std::vector<std::string> neighbours;
  for (size_t other = 0; other < storage_.size(); ++other) {
    const BufferPlan& plan = plan_.buffers[other];
    const std::optional<int64_t>& offset = storage_[other].arena_offset;
    if (!offset || plan.arena() != plan_.buffers[site.buffer].arena() || address < *offset) continue;
    const int64_t bytes = int64_t{worker_.index(plan.size.slot)} * plan.buffer.type().bytes();
    if (address < *offset + bytes) neighbours.push_back(plan.buffer.name());
  }
  return neighbours.empty() ? "" : " and in the bytes of " + list_of(neighbours);
}

void BlockMemory::report_out_of_bounds(const Site& site, int lane) {
  report(site, lane, FindingKind::OutOfBounds, Severity::Error, [&](const Finding& finding) {
    std::vector<int32_t> begins;
    std::vector<int32_t> extents;
    bool inside = true;
    for (size_t d = 0; d < site.shape.size(); ++d) {
      begins.push_back(worker_.index_of(site.shape[d].begin, lane));
      extents.push_back(worker_.index_of(site.shape[d].extent, lane));
      const int64_t position = int64_t{worker_.index_of(site.indices[d], lane)} - begins.back();
      inside = inside && position >= 0 && position < extents.back();
    }
    if (inside)
      return fmt::format("which is outside the block's declared shape and has no {} of its own", finding.buffer);
    return fmt::format("outside {}[{}]{}", finding.buffer, describe_ranges(begins, extents),
                       describe_neighbour(site, lane));
  });
}

void BlockMemory::report_uninitialized(const Site& site, int lane, uint32_t mark) {
  report(site, lane, FindingKind::Uninitialized, Severity::Error, [&](Finding&) -> std::string {
    const auto other = std::ranges::find(storage_, mark, &Storage::mark);
    if (mark == 0 || other == storage_.end()) return "but has not been written";
    return fmt::format("but its bytes were last written as {}, which shares them",
                       plan_.buffers[other - storage_.begin()].buffer.name());
  });
}

void BlockMemory::report_race(const Site& site, int lane, const AccessRecord& other, bool harmless) {
  const Site& other_site = plan_.sites[other.site];
  add_finding(site, lane, FindingKind::Race, harmless ? Severity::Note : Severity::Error, [&](Finding& finding) {
    const Actor first = finding.actors[0];
    Actor second = first;
    second.statement = other_site.origin;
    second.buffer = plan_.buffers[other_site.buffer].buffer.name();
    const std::optional<Position> thread = races_->thread_of(other);
    second.thread = thread ? std::optional(worker_.thread_coordinates(*thread)) : std::nullopt;
    const bool in_one_block = races_->is_of_this_block(other);
    if (!in_one_block) second.block.at = races_->block_of(other);
    if (other_site.buffer != site.buffer) {
      const int64_t address = *storage_[site.buffer].arena_offset + int64_t{offsets_[lane]} * site.data.type.bytes();
      const int64_t start = storage_[other_site.buffer].arena_offset.value_or(0);
      second.element = std::max<int64_t>(address - start, 0) / other_site.data.type.bytes();
    }
    finding.actors.push_back(second);

    std::string_view reason = "both store the same value";
    if (!harmless) reason = explain_race(site, in_one_block, finding.help);
    finding.message = fmt::format(
        "{} {} {}{} while {} {} {}{}; {}", short_name(first, in_one_block), verb(site), element_name(site, lane),
        on_line(site.origin), short_name(second, in_one_block), verb(other_site),
        other_site.buffer == site.buffer ? "it" : "the same bytes as " + subscripted(second.buffer, {*second.element}),
        on_line(other_site.origin), reason);
  });
}

std::string_view BlockMemory::explain_race(const Site& site, bool in_one_block, std::string& help) const {
  if (!in_one_block) {
    help = "give each block its own elements, or use two kernels";
    return "nothing orders one block against another";
  }
  if (!worker_.in_thread_body()) {
    help = "give each iteration of the thread loop its own elements";
    return "nothing orders the iterations of a thread loop";
  }
  const bool global = plan_.buffers[site.buffer].space == BufferPlan::Space::Global;
  help = fmt::format("a barrier that fences {} memory must come between the two", global ? "global" : "shared");
  return "no barrier between them";
}

}  // namespace stepwell::exec
