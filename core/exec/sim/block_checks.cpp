// The part of BlockMemory that looks for faults, and puts them into words.

#include <algorithm>
#include <cstring>

#include "core/exec/host_buffer.h"
#include "core/exec/sim/worker.h"

namespace stepwell::exec {
namespace {

std::string_view participle(const Site& site) {
  if (site.update != nullptr) return "updated atomically";
  return site.is_store ? "written" : "read";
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
    return transfer_watched(site, lanes, arenas_[number].shadow, cells);
  }
  uint8_t* written = storage.written;
  if (site.reads()) {
    for (const uint16_t lane : lanes) {
      if (written[offsets_[lane]] == 0) report_uninitialized(site, lane, 0);
    }
  }
  if (site.is_store) {
    for (const uint16_t lane : lanes) written[offsets_[lane]] = 1;
    if (plan.copies == BufferPlan::Copies::PerWarp) check_owners(site, lanes);
  }
  if (storage.shadow) return transfer_watched(site, lanes, *storage.shadow, {});
  transfer(site, lanes);
}

void BlockMemory::check_marks(const Site& site, Lanes lanes, const Arena& arena, Cells cells) {
  const uint32_t own = storage_[site.buffer].mark;
  uint32_t* marks = arena.marks.data<uint32_t>() + cells.first;
  const bool reads = site.reads();
  const bool writes = site.is_store;
  for (const uint16_t lane : lanes) {
    uint32_t* first = marks + offsets_[lane] * cells.per_element;
    bool reported = false;
    for (uint32_t* mark = first; mark != first + cells.per_element; ++mark) {
      if (reads && *mark != own && !std::exchange(reported, true)) report_uninitialized(site, lane, *mark);
      if (writes) *mark = own;
    }
  }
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

void BlockMemory::transfer_watched(const Site& site, Lanes lanes, const Shadow& shadow, Cells cells) {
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
      report_race(site, lane, *other);
    }
  }
  transfer(site, lanes.subspan(transferred));
}

std::string BlockMemory::describe(const Site& site, int lane) const {
  std::vector<int64_t> element;
  element.reserve(site.indices.size());
  for (const Value& index : site.indices) element.push_back(worker_.index_of(index, lane));
  return fmt::format("{} is {} by {}", subscripted(plan_.buffers[site.buffer].buffer.name(), element), participle(site),
                     worker_.describe_lane(lane));
}

void BlockMemory::report(const Site& site, int lane, FindingKind kind, Severity severity,
                         FunctionRef<std::string(Finding&)> explain) {
  worker_.findings.add(&site, kind, severity, [&](Finding& finding) {
    finding.buffer = plan_.buffers[site.buffer].buffer.name();
    finding.origin = site.origin;
    finding.message = describe(site, lane) + ", " + explain(finding);
  });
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
    return fmt::format("outside {}[{}]", finding.buffer, describe_ranges(begins, extents));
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

void BlockMemory::report_race(const Site& site, int lane, const AccessRecord& other) {
  const Site& other_site = plan_.sites[other.site];
  const int width = site.data.type.bytes();
  const std::byte* element = storage_[site.buffer].data + int64_t{offsets_[lane]} * width;
  const std::byte* value = worker_.at<std::byte>(site.data.slot) + (site.data.varying ? lane * width : 0);
  const bool harmless = !site.reads() && !other_site.reads() && other_site.buffer == site.buffer &&
                        std::memcmp(element, value, width) == 0;
  report(site, lane, FindingKind::Race, harmless ? Severity::Note : Severity::Error, [&](Finding& finding) {
    const std::optional<Position> thread = races_->thread_of(other);
    std::string text = fmt::format("and {}", participle(other_site));
    if (other_site.buffer != site.buffer) {
      text += fmt::format(" as {}, which shares its bytes,", plan_.buffers[other_site.buffer].buffer.name());
    }
    text += thread ? " by thread " + to_string(*thread) : " by block " + to_string(races_->block_of(other));
    if (other_site.origin->source.known()) text += fmt::format(" at line {}", other_site.origin->source.line);
    if (harmless) return text + "; both store the same value";
    if (!thread) {
      finding.help = "nothing orders one block against another: give each its own elements, or use two kernels";
    } else if (worker_.in_thread_body()) {
      const bool global = plan_.buffers[site.buffer].space == BufferPlan::Space::Global;
      finding.help =
          fmt::format("a barrier that fences {} memory must come between the two", global ? "global" : "shared");
    } else {
      finding.help = "the iterations of a thread loop run in any order: give each its own elements";
    }
    return text + ", with nothing to order the two";
  });
}

}  // namespace stepwell::exec
