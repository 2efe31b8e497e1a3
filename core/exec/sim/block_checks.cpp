// The part of BlockMemory that looks for faults, and puts them into words.

#include <algorithm>
#include <cstring>

#include "core/exec/host_buffer.h"
#include "core/exec/sim/worker.h"

namespace stepwell::exec {

void BlockMemory::check(const Site& site, Lanes lanes) {
  const Storage& storage = storage_[site.buffer];
  const int width = site.data.type.bytes();
  const size_t granules = std::max(width / plan_.arena_granule, 1);
  const size_t first_granule = storage.arena_offset.value_or(0) / plan_.arena_granule;
  if (!site.is_store) transfer(site, lanes);
  for (const uint16_t lane : lanes) {
    const size_t offset = offsets_[lane];
    if (storage.arena_offset) {
      auto* marks = arena_marks_.data<uint32_t>() + first_granule + offset * granules;
      const auto* foreign = std::find_if(marks, marks + granules, [&](uint32_t mark) { return mark != storage.mark; });
      if (!site.is_store && foreign != marks + granules) report_uninitialized(site, lane, *foreign);
      bool raced = false;
      for (size_t i = 0; i < granules; ++i) {
        raced |= check_race(site, lane, arena_shadow_, first_granule + offset * granules + i, raced);
        if (site.is_store) marks[i] = storage.mark;
      }
    } else {
      if (storage.shadow) check_race(site, lane, *storage.shadow, offset, false);
      if (site.is_store) storage.written[offset] = 1;
      if (storage.written[offset] == 0) report_uninitialized(site, lane, 0);
    }
    // Lane by lane, so that the next can tell whether it stores what is there already.
    if (site.is_store) copy_element(storage.data + offset * width, stored_value(site, lane), width);
  }
}

const std::byte* BlockMemory::stored_value(const Site& site, int lane) const {
  return worker_.at<std::byte>(site.data.slot) + (site.data.varying ? lane * site.data.type.bytes() : 0);
}

bool BlockMemory::check_race(const Site& site, int lane, const Shadow& shadow, size_t cell, bool quiet) {
  const uint32_t strand = worker_.strand(lane);
  const auto [writer, reader] = site.is_store ? races_->write(shadow, cell, strand, site.number)
                                              : races_->read(shadow, cell, strand, site.number);
  if (quiet || (!writer && !reader)) return false;
  const int width = site.data.type.bytes();
  const std::byte* element = storage_[site.buffer].data + int64_t{offsets_[lane]} * width;
  const bool harmless = site.is_store && !reader && plan_.sites[writer->site].buffer == site.buffer &&
                        std::memcmp(element, stored_value(site, lane), width) == 0;
  report_race(site, lane, reader ? *reader : *writer, harmless);
  return true;
}

std::string BlockMemory::describe(const Site& site, int lane) const {
  std::vector<int64_t> element;
  element.reserve(site.indices.size());
  for (const Value& index : site.indices) element.push_back(worker_.index_of(index, lane));
  return fmt::format("{} is {} by {}", subscripted(plan_.buffers[site.buffer].buffer.name(), element),
                     site.is_store ? "written" : "read", worker_.describe_lane(lane));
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

void BlockMemory::report_race(const Site& site, int lane, const AccessRecord& other, bool harmless) {
  report(site, lane, FindingKind::Race, harmless ? Severity::Note : Severity::Error, [&](Finding& finding) {
    const Site& other_site = plan_.sites[other.site];
    const std::optional<Position> thread = races_->thread_of(other);
    std::string text = other_site.is_store ? "and written" : "and read";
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
